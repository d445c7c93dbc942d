"""The columns of a table of cases: its fields, its rulings, and the others."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pydantic import JsonValue

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted
from evalarc_report.model.case import SHOWN_WHEN_NAMED, CaseColumn
from evalarc_report.model.judgment import Agents
from evalarc_report.model.verdict_labels import VERDICT_WORDS, pair_label
from evalarc_report.readers import jsondata, layout
from evalarc_report.readers.files import TableChunk, header_key
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.files.columns import (
    CASE_ID_NAMES,
    EVALUATOR_NAMES,
    VERDICT_HEADERS,
    FieldNames,
)

_PAIR = ("output_a", "output_b")
_OPTIONAL = (*_PAIR, *SHOWN_WHEN_NAMED)
LAYOUT = FieldNames(
    {
        "case_id": CASE_ID_NAMES,
        "evaluator": EVALUATOR_NAMES,
        **{name: layout.JUDGMENT_FIELDS.fields[name] for name in ("input", "output", *_OPTIONAL)},
        "claim": (), "lines": (), "address": (), "finder": (), "counterexample": (),
        "has_counterexample": (), "trace_id": (), "span_id": (), "text_ids": (),
        **dict.fromkeys(Agents._fields, ()),
    },
    required=(),
    optional=(*SHOWN_WHEN_NAMED, *Agents._fields),
)  # fmt: skip
_OTHER_INPUTS = ("user_input", "request", "instruction")
_WRITTEN_BY_JUDGE = ("configured_model", "model_source")

_SURELY_RULINGS = re.compile(
    r"rulings?|failure_class|(human|expert|annotator|rater|reviewer|manual|owner|gold|true|my)_?"
    r"[0-9]*_?(label|score|rating|verdict|grade|ruling|judge?ment|pass|passed|vote|preference)"
    r"s?(_?[0-9]+)?"
)
_USUALLY_RULINGS = frozenset({
    "label", "verdict", "passed", "pass", "is_pass", "score", "rating", "gold", "truth", "correct",
    "is_correct", "winner", "preference", "preferred", "judgment", "judgement", "vote",
})  # fmt: skip
_PASS_OR_FAIL = {*VERDICT_WORDS, *"✓✔✅✗✘❌"} - {"true", "false", "yes", "no"}
_UNDECIDED = frozenset({"unsure", "unclear", "unknown", "skip", "skipped", "n/a", "?", "-"})
_PEOPLE = frozenset({"human", "expert", "sme"})
_ROLES = frozenset({"annotator", "rater", "reviewer", "labeler", "labeller"})
"""Alone, one of these heads a column that says who ruled."""
_VERDICT = re.compile(r"(label|score|rating|verdict|grade|ruling|judge?ment|vote|preference)s?")
_NO_VERDICT = frozenset({
    "id", "name", "answer", "response", "reference", "solution", "count", "turns", "messages",
})  # fmt: skip
_RATING = re.compile(r"([0-9]|10)([.,][0-9]+)?|a|b|tie")


def holds_results(block: TableChunk, chosen: Mapping[str, str]) -> bool:
    """Whether the table has verdicts beside case ids or runs, as saved judgments do."""
    named = {field for field, name in chosen.items() if name}
    header = named.union(map(header_key, block.header))
    has_ids = not header.isdisjoint(LAYOUT.names("case_id"))
    if header.isdisjoint(VERDICT_HEADERS):
        return has_ids and not header.isdisjoint(layout.JUDGMENT_FIELDS.names("error"))
    return has_ids or not header.isdisjoint(layout.JUDGMENT_FIELDS.names("run_id"))


def locate(block: TableChunk, named: Mapping[str, str]) -> dict[str, int]:
    """Find each field's column by name. Rulings are no text, nor is a pair beside an output."""
    chosen = dict(named)
    keys = [header_key(name) for name in block.header]
    for field in _OPTIONAL:
        if _SURELY_RULINGS.fullmatch(header_key(chosen.get(field, "").rpartition(".")[2])):
            found = f"{quoted(chosen[field])} holds rulings, which a judge must not see"
            raise InputError(f"--column {field}", found, "If it does not, rename the column.")
    single = {"output", "claim", *LAYOUT.fields["output"]}
    asked_for_pair = any(chosen.get(field) for field in _PAIR)
    if asked_for_pair:
        chosen.setdefault("output", "")
    elif chosen.get("output") or ("output" not in chosen and single.intersection(keys)):
        chosen.update(dict.fromkeys(_PAIR, ""))
    at = LAYOUT.match(block, chosen)
    for field in SHOWN_WHEN_NAMED:
        if (
            field in at
            and field not in chosen
            and _is_ruling(keys[at[field]], block.texts(at[field]), "output_a" in at)
        ):
            del at[field]
    # Only with no ids: the first release's folders were made from tables that lacked these.
    if at.keys().isdisjoint(("input", "case_id")) and "input" not in chosen:
        for index, key in enumerate(keys):
            if key in _OTHER_INPUTS and index not in at.values():
                at.setdefault("input", index)
    if len(lacking := [field for field in _PAIR if field not in at]) == 1:
        raise LAYOUT.missing(block, lacking[0])
    return at


def describe(
    headers: Sequence[str],
    texts: Callable[[int], Iterable[str | None]],
    at: dict[str, int],
    from_results: bool,
) -> list[CaseColumn]:
    """What each column is. Those that a report would take for the judge's own get `case_`."""
    fields = {index: field for field, index in at.items()}
    of_cases = LAYOUT.known({})
    reserved = of_cases.union(layout.JUDGMENT_FIELDS.known({}), _WRITTEN_BY_JUDGE)
    taken = {name.strip() for name in headers}
    columns = []
    for index, written in enumerate(headers):
        header, key = written.strip(), header_key(written)
        if fields.get(index) in Agents._fields:
            columns.append(
                CaseColumn(header, saved_as=fields[index] if key in reserved else header)
            )
        elif index in fields:
            columns.append(CaseColumn(header, field=fields[index]))
        elif _is_ruling(key, texts(index), "output_a" in at):
            is_persons = _is_persons(key) and any(texts(index))
            columns.append(CaseColumn(header, is_ruling=True, is_persons=is_persons))
        elif not header or (from_results and key in reserved and key not in of_cases):
            columns.append(CaseColumn(header))
        elif key in reserved:
            name = f"case_{key}"
            while name in taken or name in reserved:
                name += "_"
            taken.add(name)
            columns.append(CaseColumn(header, saved_as=name))
        else:
            columns.append(CaseColumn(header, saved_as=header))
    return columns


def usual_names(at: dict[str, int], columns: Sequence[CaseColumn]) -> list[CaseColumn]:
    """`answer` for `output` and the like: saved judgments have lost the headers of their cases."""
    taken = {header_key(column.header) for column in columns}
    return [
        CaseColumn(name, field)
        for field in at
        for name in LAYOUT.fields[field]
        if name not in taken
    ]


def other_cells(block: TableChunk, columns: Sequence[CaseColumn]) -> Iterator[dict[str, JsonValue]]:
    """For each row, the cells that are saved with its judgments."""
    saved = {c.saved_as: block.column(index) for index, c in enumerate(columns) if c.saved_as}
    for offset in range(len(block.rows)):
        values = {name: _value(column[offset]) for name, column in saved.items()}
        yield {name: value for name, value in values.items() if value is not None}


def _value(cell: object) -> JsonValue:
    if isinstance(cell, str):
        return cell if cell.strip() else None
    if isinstance(cell, dict | list):
        nested: JsonValue = json.loads(
            jsondata.as_text(cell) or "", object_hook=_less_rulings, parse_constant=lambda _: None
        )
        return nested
    return cell_text(cell)


def _less_rulings(members: dict[str, JsonValue]) -> dict[str, JsonValue]:
    return {key: value for key, value in members.items() if not _names_rulings(header_key(key))}


def _names_rulings(key: str) -> bool:
    """A usual header, or one with both a person and a verdict, as `Human score (1-5)` has."""
    if key in _USUALLY_RULINGS or _SURELY_RULINGS.fullmatch(key):
        return True
    words = _words(key)
    return not (_PEOPLE | _ROLES).isdisjoint(words) and any(map(_VERDICT.fullmatch, words))


def _names_a_person(key: str) -> bool:
    """As `human`, `annotator_2` and `expert_accuracy` do, and `annotator_id` does not."""
    words = _words(key)
    named = not (_PEOPLE | _ROLES).isdisjoint(words)
    return named and key not in _ROLES and _NO_VERDICT.isdisjoint(words)


def _is_persons(key: str) -> bool:
    """Whether a column of verdicts is a person's. One headed `label` could be anyone's."""
    return _names_a_person(key) or (key != "failure_class" and bool(_SURELY_RULINGS.fullmatch(key)))


def _words(key: str) -> list[str]:
    return re.findall(r"[a-z]+", key)


def _is_ruling(key: str, texts: Iterable[str | None], of_pairs: bool) -> bool:
    """By its header, or because it holds nothing but verdicts."""
    if _names_rulings(key):
        return True
    values = {text.casefold().rstrip("\ufe0f") for text in texts if text} - _UNDECIDED
    if not values:
        return False
    if values <= _PASS_OR_FAIL or (of_pairs and _are_sides(key, values)):
        return True
    if _names_a_person(key):
        return all(value in VERDICT_WORDS or _RATING.fullmatch(value) for value in values)
    # Just as often, ground_truth is the reference answer.
    return key == "ground_truth" and values <= {*VERDICT_WORDS, "0", "1", "a", "b", "tie"}


def _are_sides(key: str, values: Iterable[str]) -> bool:
    """Under `model_a`, an `A` is the name of a model."""
    return not key.endswith(("_a", "_b")) and all(map(pair_label, values))
