"""The rulings table, as a person types it or as the page saves it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from evalarc_report.errors import InputError
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Position, Side, Subject
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import OWNER, JudgeMarks, Ruling, Split
from evalarc_report.model.verdict_labels import VERDICT_WORDS, is_missing_value
from evalarc_report.readers import files, ruling_copies, table
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.columns import CASE_ID_NAMES, EVALUATOR_NAMES, Fields
from evalarc_report.readers.source import Source

_OF_PEOPLE = ("ruling", "human_label", "human_score", "gold", "gold_label", "truth")
_LIKELY_OF_PEOPLE = re.compile(
    r"human|expert|(human|expert|manual|my)_(label|verdict|score|grade|rating|ruling|judge?ment)"
)
_OPTIONAL = {
    "output": ("model_output", "actual_output", "response", "completion"),
    "output_a": (), "output_b": (), "side": (), "split": (),
}  # fmt: skip
LAYOUT = Fields(
    {
        "case_id": CASE_ID_NAMES,
        "evaluator": EVALUATOR_NAMES,
        "label": (*_OF_PEOPLE, "ground_truth", "verdict", "passed", "score", "value"),
        "annotator": ("rater", "reviewer", "labeller", "labeler"),
        "failure_class": (), "note": ("notes", "comment", "reason"),
        "trace_id": (), "span_id": (), "queue": (), "output_sha256": (), "provenance": (),
        **_OPTIONAL,
    },
    required=("case_id", "label"),
    option="--label-column",
    optional=frozenset(_OPTIONAL),
)  # fmt: skip
_SAVED_BY_THE_PAGE = frozenset({"case_id", "label", "queue", "output_sha256"})
_SIDES: dict[str, Side] = {"before": "before", "old": "before", "after": "after", "new": "after"}
_TEST_SET = frozenset({"test", "holdout", "hold_out", "heldout", "held_out"})
# The page puts an apostrophe before any cell that a spreadsheet would take for a formula.
_ESCAPED = re.compile(r"'(?=\s*[=+\-@'\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


def read(sources: Sequence[Source], judged: Sequence[Source], context: Context) -> list[Ruling]:
    """Every ruling, in the order of the files. A row with no label is counted and left out.

    `judged` are the judgment tables, since one file may hold both.
    """
    headers = ruling_copies.headers_of(judged, context)
    rulings: list[Ruling] = []
    for number, source in enumerate(sources):
        rulings += _read_file(source, number, headers, context)
    _note_corrections(rulings, context)
    return rulings


def _note_corrections(rulings: Sequence[Ruling], context: Context) -> None:
    """Where the first release read the same files otherwise."""
    if any(ruling.output is not None for ruling in rulings):
        context.corrected("A ruling is now set aside when its output is not the one judged.")
    if any(ruling.split == "test" for ruling in rulings):
        context.corrected("The decision now rests on the rulings whose split is test.")
    if rulings and rulings[0].file != rulings[-1].file:
        keys = {(r.file, r.case_id, r.evaluator, r.annotator, r.label) for r in rulings}
        if len({key[1:] for key in keys}) < len(keys):
            context.corrected("A ruling that a later file repeats now keeps its note and class.")


def _read_file(
    source: Source, number: int, judged: Mapping[Source, frozenset[str]], context: Context
) -> list[Ruling]:
    options = context.options
    twins = ruling_copies.twins_of(source, judged, context)
    rulings: list[Ruling] = []
    rows = 0
    made: Mapping[Position, str] = {}
    for block in files.read_blocks(source, LAYOUT.telling(options.last_label_columns), context):
        chosen = _choices(block, options)
        if "case_id" not in LAYOUT.match(block, chosen):
            made = made or _made_ids(source, block, context)
            block = block.with_columns({"case_id": [made.get(row) for row in block.rows]})
        at = LAYOUT.locate(block, chosen, context)
        if "label" not in chosen:
            _refuse_a_rival(block, at["label"])
        if "output" not in at and "output" not in chosen:
            at |= _judged_output(block, judged, options)
        copied = False
        for twin in twins:
            copied |= _shares_the_verdict(block, at, twin, context)
            at = _less_the_judges_reason(block, at, options)
        marks = ruling_copies.marks_of(block, at["label"], copied, judged.values())
        rulings += _rulings(block, at, number, marks, context)
        rows += len(block.rows)
    kept = [r for r in rulings if not is_missing_value(r.label, options.missing_values)]
    if blank := rows - len(kept):
        what = "no label" if len(kept) == len(rulings) else "no label or a --missing-value"
        message = f"{source.name} has {counted(blank, 'row')} with {what}, left out."
        context.warn("rulings_blank", message)
    if options.omit_text:
        return [ruling._replace(label=public_label(ruling.label), note=None) for ruling in kept]
    return kept


def _made_ids(source: Source, block: TableChunk, context: Context) -> dict[Position, str]:
    """By row, the ids that `judge` gives a table of answers that has none."""
    from evalarc_report.readers import cases

    quiet = Context(context.options)
    try:
        found = cases.with_ids(list(cases.table_cases(source, quiet)), quiet)
    except InputError:
        raise LAYOUT.missing(block, "case_id") from None
    if any(each.case.subject.digest() is None for each in found):
        raise LAYOUT.missing(block, "case_id")
    return {each.position: each.case.key.case_id for each in found}


def _choices(block: TableChunk, options: Options) -> Mapping[str, str]:
    """`--label-column` is meant for the user's own files, which may come with one from the page."""
    chosen = options.last_label_columns
    if not _SAVED_BY_THE_PAGE.issubset(map(header_key, block.header)):
        return chosen
    return {
        field: name
        for field, name in chosen.items()
        if not name or paths.find(block.header, name) is not None
    }


def _refuse_a_rival(block: TableChunk, index: int) -> None:
    """Beside a column that is plainly the people's, `label` may well be the judge's."""
    for other, name in enumerate(block.header):
        key = header_key(name)
        # Just as often, ground_truth is the reference answer.
        likely = key == "ground_truth" or _LIKELY_OF_PEOPLE.fullmatch(key)
        rival = key in _OF_PEOPLE or (likely and _share_values(block, index, other))
        if rival and other != index:
            found = f"the columns {quoted(block.header[index])} and {quoted(name)} could each be "
            fix = "Choose with --label-column label=HEADER."
            raise block.source.error("", found + "the ruling", fix)


def _share_values(block: TableChunk, first: int, second: int) -> bool:
    ours, theirs = ({cells.label(t) for t in block.texts(i)} - {None} for i in (first, second))
    return bool(ours & theirs or (theirs and theirs <= {*VERDICT_WORDS, "0", "1"}))


def _judged_output(
    block: TableChunk, judged: Mapping[Source, frozenset[str]], options: Options
) -> dict[str, int]:
    """A header such as `answer` is the output only if the judgments use it so."""
    name = header_key(options.last_columns.get("output", "answer"))
    keys = [header_key(each) for each in block.header]
    used = any(name in header and "output" not in header for header in judged.values())
    return {"output": keys.index(name)} if used and name in keys else {}


def _shares_the_verdict(
    block: TableChunk, at: Mapping[str, int], judged: Source, context: Context
) -> bool:
    """Whether the ruling's column is also the judge's verdict, in a table given as both.

    In one and the same file that is an error. A copy may be innocent: a judge that is always right
    can write the very rows that its owner does.
    """
    theirs = table.LAYOUT.match(block, _present(block, context.options.last_columns))
    field = next((field for field in table.VALUES if theirs.get(field) == at["label"]), None)
    if field is None:
        return False
    name = quoted(block.header[at["label"]])
    found = f"the column {name} is read both as the judge's verdict and as the ruling"
    fix = (
        "If it is the judge's, name the rulings with --label-column label=HEADER; "
        f"if it holds the rulings, add --column {field}= to keep it from the judge."
    )
    if block.source.is_same_file(judged):
        raise block.source.error("", found, fix)
    message = f"{block.source.name} has the same rows as the judgments, so {found}. {fix}"
    context.warn("rulings_copy_judgments", message)
    return True


def _less_the_judges_reason(
    block: TableChunk, at: dict[str, int], options: Options
) -> dict[str, int]:
    reason = table.LAYOUT.match(block, _present(block, options.last_columns)).get("explanation")
    return {field: index for field, index in at.items() if (field, index) != ("note", reason)}


def _present(block: TableChunk, chosen: Mapping[str, str]) -> dict[str, str]:
    """A path that `--column` names is no column of a table that is read as rulings."""
    return {f: "" if paths.find(block.header, n) is None else n for f, n in chosen.items()}


def _rulings(
    block: TableChunk, at: dict[str, int], file: int, marks: Sequence[JudgeMarks], context: Context
) -> Iterator[Ruling]:
    block.required_texts(at["case_id"])
    columns = {field: block.texts(at.get(field)) for field in LAYOUT.fields}
    context.declare_provenance(columns["provenance"])
    if "queue" in at and "output_sha256" in at:
        columns = {field: list(map(_unescaped, texts)) for field, texts in columns.items()}
    sides = _sides(context.options)
    for offset, row in enumerate(block.rows):
        cell = {field: texts[offset] for field, texts in columns.items()}
        label = cells.label(cell["label"])
        if label is None:
            continue
        try:
            number = cells.number(label, block.decimal_comma)
            queue = _queue(cell["queue"])
        except cells.CellError as error:
            raise block.error(offset, error.found, error.fix) from None
        yield Ruling(
            file, block.source.shown, row, cell["case_id"] or "", cell["evaluator"],
            cell["trace_id"], cell["span_id"], label, number, cell["annotator"] or OWNER,
            cells.failure_class(cell["failure_class"]), cell["note"], queue, _digest(cell),
            cell["output"], sides.get((cell["side"] or "").casefold()), _split(cell["split"]),
            marks[offset],
        )  # fmt: skip


def _queue(text: str | None) -> Literal["random", "contested"] | None:
    if text is None:
        return None
    if text.casefold() not in ("random", "contested"):
        fix = "Write random or contested, or leave it empty."
        raise cells.CellError(f"queue is {quoted(text)}", fix)
    return "random" if text.casefold() == "random" else "contested"


def _digest(cell: Mapping[str, str | None]) -> str | None:
    if given := cell["output_sha256"]:
        return given.lower()
    if cell["output"] is None and None in (cell["output_a"], cell["output_b"]):
        return None
    subject = Subject(output=cell["output"], output_a=cell["output_a"], output_b=cell["output_b"])
    return subject.digest()


def _sides(options: Options) -> dict[str, Side]:
    if options.names is None:
        return _SIDES
    old, new = (name.strip().casefold() for name in options.names)
    return {**_SIDES, old: "before", new: "after", "before": "before", "after": "after"}


def _split(text: str | None) -> Split | None:
    """Any set but the test set, such as `train`, may be looked at."""
    if text is None:
        return None
    return "test" if header_key(text) in _TEST_SET else "dev"


def _unescaped(text: str | None) -> str | None:
    return text[1:].strip() if text and _ESCAPED.match(text) else text
