"""The columns of a table of cases: its fields, its rulings, and the others.

A field is found by its name. The id, the agent, the input and the output are also found by their
values.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from pydantic import JsonValue

from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.case import SHOWN_WHEN_NAMED, CaseColumn
from evalarc_report.model.judgment import Agents
from evalarc_report.model.options import Options
from evalarc_report.model.verdict_labels import VERDICT_WORDS, pair_label
from evalarc_report.readers import files, jsondata, layout
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, header_key
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.files.columns import (
    CASE_ID_NAMES,
    EVALUATOR_NAMES,
    VERDICT_HEADERS,
    FieldNames,
    headers_at,
)
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.profile import Profile
from evalarc_report.readers.layout.sample import FirstRows
from evalarc_report.readers.source import Source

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
JUDGED = ("output", "output_a", "claim")
_JUDGED_HEADERS = frozenset(name for field in JUDGED for name in LAYOUT.names(field))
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


def is_unjudged(source: Source, context: Context) -> bool:
    """Whether the file is a table with outputs or claims, and no column of verdicts."""
    chosen = context.options.last_columns
    if chosen.keys() - LAYOUT.fields.keys() or context.options.run_columns:
        return False
    header = set(files.peek_header(source, LAYOUT.telling(chosen)))
    if not header.isdisjoint(VERDICT_HEADERS):
        return False
    if header & _JUDGED_HEADERS or any(map(chosen.get, JUDGED)):
        return True
    try:
        first = next(files.read_blocks(source, LAYOUT.telling(chosen), Context(context.options)))
        return "output" in find_by_values([first], context.options)
    except InputError as error:
        return any(choice.flags[-1].startswith(("input=", "output=")) for choice in error.choices)


def has_ids_and_texts(source: Source, context: Context) -> bool:
    """Whether the file is a table whose header names both the cases and what is to be judged."""
    chosen = context.options.last_columns
    header = set(files.peek_header(source, LAYOUT.telling(chosen)))
    ids = {*LAYOUT.names("case_id"), header_key(chosen.get("case_id", "case_id"))}
    texts = _JUDGED_HEADERS.union(map(header_key, chosen.values()))
    return bool(header & ids and header & (texts - ids))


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
    """Say what each column is. One that a report would take for the judge's own gets `case_`."""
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
    """List names such as `answer` for `output`, since saved judgments lack their cases' headers."""
    taken = {header_key(column.header) for column in columns}
    return [
        CaseColumn(name, field)
        for field in at
        for name in LAYOUT.fields[field]
        if name not in taken
    ]


def other_cells(block: TableChunk, columns: Sequence[CaseColumn]) -> Iterator[dict[str, JsonValue]]:
    """Yield for each row the cells that are saved with its judgments."""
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
    """Whether it is a usual header, or has a person and a verdict, as `Human score (1-5)` has."""
    if key in _USUALLY_RULINGS or _SURELY_RULINGS.fullmatch(key):
        return True
    words = _words(key)
    return not (_PEOPLE | _ROLES).isdisjoint(words) and any(map(_VERDICT.fullmatch, words))


def _names_a_person(key: str) -> bool:
    """Whether it is like `human`, `annotator_2` or `expert_accuracy`, and unlike `annotator_id`."""
    words = _words(key)
    named = not (_PEOPLE | _ROLES).isdisjoint(words)
    return named and key not in _ROLES and _NO_VERDICT.isdisjoint(words)


def _is_persons(key: str) -> bool:
    """Whether a column of verdicts is a person's. One headed `label` could be anyone's."""
    return _names_a_person(key) or (key != "failure_class" and bool(_SURELY_RULINGS.fullmatch(key)))


def _words(key: str) -> list[str]:
    return re.findall(r"[a-z]+", key)


def _is_ruling(key: str, texts: Iterable[str | None], of_pairs: bool) -> bool:
    """Whether a column holds rulings: by its header, or because it has nothing but verdicts."""
    if _names_rulings(key):
        return True
    values = {text.casefold().rstrip("\ufe0f") for text in texts if text} - _UNDECIDED
    if not values:
        return False
    if values <= _PASS_OR_FAIL:
        return True
    # Under `model_a`, an `A` is the name of a model.
    if of_pairs and not key.endswith(("_a", "_b")) and all(map(pair_label, values)):
        return True
    if _names_a_person(key):
        return all(value in VERDICT_WORDS or _RATING.fullmatch(value) for value in values)
    # Just as often, ground_truth is the reference answer.
    return key == "ground_truth" and values <= {*VERDICT_WORDS, "0", "1", "a", "b", "tie"}


def find_by_values(blocks: Sequence[TableChunk], options: Options) -> dict[str, str]:
    """Return a column for each field that no name gives. Ask if the output is in doubt."""
    table, block, chosen = FirstRows(blocks, None, True), blocks[-1], options.last_columns
    at = locate(block, chosen)
    named = headers_at(block, at)
    columns = describe(block.header, block.texts, at, from_results=False)
    unread = {column.header for column in columns if column.saved_as}
    free = [
        each
        for each in table.profiles.values()
        if each.steps[0] in unread and each.name not in named.values()
    ]
    texts = list(filter(_could_be_judged, free))
    inputs = [each for each in texts if names.has(each.name, names.INPUT)]
    inputs = inputs or list(filter(_holds_questions, texts))
    found = {}
    if at.keys().isdisjoint(JUDGED) and "output" not in chosen and texts:
        has_input = "input" in at
        output = _output(texts, [] if has_input else inputs, has_input, block, options)
        if output:
            found["output"] = output.name
            inputs = [each for each in inputs or texts if each is not output]
    if "input" not in {*at, *chosen} and "claim" not in at:
        if len(inputs) == 1:
            found["input"] = inputs[0].name
        elif inputs and found:
            raise _question("input", "what the agent was asked", inputs, block, options)
    return found | _identity(table, free, named, chosen.keys())


def _could_be_judged(column: Profile) -> bool:
    """Whether it holds text that differs by row, and is no reference answer or person's note."""
    if names.has(column.name, names.REFERENCE | names.EXPLANATION | names.ID | {"note"}):
        return False
    if len(column.values) == 1 and column.values.total() > 1:
        return names.ends_with(column.name, names.OUTPUT)
    named = column.kind in ("labels", "names") and names.ends_with(
        column.name, names.INPUT | names.OUTPUT
    )
    return column.kind == "prose" or named or _holds_questions(column)


def _holds_questions(column: Profile) -> bool:
    return 2 * sum(text.endswith(("?", "\uff1f")) for text in column.values) > len(column.values)


def _output(
    texts: list[Profile],
    inputs: list[Profile],
    has_input: bool,
    block: TableChunk,
    options: Options,
) -> Profile | None:
    """Return the text that is named for an output, or else the only one beside the input."""
    named = [each for each in texts if names.ends_with(each.name, names.OUTPUT)]
    others = [each for each in texts if each not in inputs]
    likely = named or [each for each in others if names.has(each.name, names.OUTPUT | names.AGENT)]
    if len(likely) == 1:
        return likely[0]
    if len(others) == 1 and (has_input or inputs):
        return others[0]
    if not others:
        return None
    # An answer usually stands to the right of what it answers.
    rivals = likely or others[::-1]
    error = _question("output", "the answer to be judged", rivals, block, options)
    if len(texts) == len(others) == 2 and not (has_input or likely):
        error.choices = [
            Choice(
                f"{meaning}, and {quoted(other.name)} is what it answers",
                (*flags, "--column", f"input={other.name}"),
            )
            for (meaning, flags, _), other in zip(error.choices, others, strict=True)
        ]
    raise error


def _question(
    field: str, meaning: str, columns: list[Profile], block: TableChunk, options: Options
) -> InputError:
    choices = [
        LAYOUT.choice(field, each.name, f"is {meaning}", each.examples, options.omit_text)
        for each in columns[:4]
    ]
    if field == "input":
        choices.append(Choice("The judge needs none of them", ("--column", "input=")))
    found = f"no column is named {field}, and {listed(quoted(c.name) for c in columns)} could be it"
    return InputError(block.source.shown, found, f"Which column is {meaning}?", choices)


def _identity(
    table: FirstRows,
    free: list[Profile],
    named: dict[str, str],
    chosen: Collection[str],
) -> dict[str, str]:
    """Find the column of ids, and one of agents if the rows cannot be told apart without it."""
    narrowing = ("evaluator", "trace_id", "span_id", *Agents._fields)
    others = [named[field] for field in narrowing if field in named]

    def tell_rows_apart(*columns: str) -> bool:
        rows = list(zip(*map(table.texts, (*columns, *others)), strict=True))
        return len(set(rows)) == len(rows) and all(row[0] for row in rows)

    ids = [each.name for each in free if _holds_ids(each) and "case_id" not in chosen]
    agents = [
        each.name
        for each in free
        if each.kind == "labels" and names.has(each.name, names.AGENT)
        and not names.has(each.name, names.JUDGE) and "agent" not in {*named, *chosen}
    ]  # fmt: skip
    for name in [named["case_id"]] if "case_id" in named else ids:
        found = {} if "case_id" in named else {"case_id": name}
        if tell_rows_apart(name):
            return found
        if len(agents) == 1 and tell_rows_apart(name, agents[0]):
            return found | {"agent": agents[0]}
    return {}


def _holds_ids(column: Profile) -> bool:
    """Whether it is named as `ticket_id` is, or holds codes such as T-17. Row numbers are none."""
    if column.kind == "prose" or names.has(column.name, names.RUN | names.AGENT | names.RATER):
        return False
    return column.are_codes or names.ends_with(column.name, {"id", "uid", "uuid", "qid"})
