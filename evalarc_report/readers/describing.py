"""How one file would be read, as far as that can be told even when it would be refused."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from evalarc_report.errors import InputError
from evalarc_report.formatting import clipped, natural_key, value_text
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, Judgment, Reading
from evalarc_report.model.options import Options
from evalarc_report.model.preview import InputPreview
from evalarc_report.model.verdict_labels import VERDICT_WORDS, is_missing_value
from evalarc_report.readers import case_columns, decisions, files, formats, rulings, table
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.files.columns import Fields, column_names
from evalarc_report.readers.source import Source
from evalarc_report.readers.table.failures import with_nested_marks

_ROWS_SHOWN = 5
_ROWS_COUNTED = 10_000
_VALUES_SHOWN = 12
_VERDICT_HINTS = ("score", "verdict", "label", "rating", "grade", "pass", "correct", "judg")


def judgments(source: Source, name: str | None, options: Options) -> InputPreview:
    """A file of judgments in the format of this name; None if it was not recognised."""
    context = Context(options, by_optional=True)
    found = InputPreview(name=source.shown, role="judgments")
    if name in (None, "table", formats.UNJUDGED):
        found = _of_table(found, source, name, context)
    read: list[Judgment] = []
    if name is not None and not source.is_empty:
        with suppress(InputError):
            read.extend(islice(formats.read([(source, name)], context), _ROWS_COUNTED))
    verdicts = [(each.evaluator, _verdict(each.reading, options)) for each in read]
    changes = {
        "format": name,
        "encoding": _encoding(source),
        "rows": [_row(judgment, options) for judgment in read[:_ROWS_SHOWN]] or found.rows,
        "values": _tally(verdicts),
        "counted": len(read),
    }
    return found.model_copy(update=changes)


def other_table(source: Source, role: str, options: Options) -> InputPreview:
    """A file of rulings, or of decisions."""
    layout, chosen, verdict = rulings.LAYOUT, options.last_label_columns, "label"
    if role == "decisions":
        layout, chosen, verdict = decisions.LAYOUT, options.last_columns, "failure_class"
    found = InputPreview(name=source.shown, role=role)
    blocks: list[TableChunk] = []
    with suppress(InputError):
        for block in files.read_blocks(source, layout.telling(chosen), Context(options)):
            blocks.append(block)
            if sum(len(each.rows) for each in blocks) >= _ROWS_COUNTED:
                break
    if not blocks:
        return found
    at = _lenient(layout, blocks[0], chosen)
    found = _with_columns(found, blocks[0], layout, at, options)
    verdicts = []
    for block in blocks if verdict in at else ():
        own = _lenient(layout, block, chosen)
        names = block.texts(None if options.omit_text else own.get("evaluator"))
        for evaluator, text in zip(names, block.texts(own.get(verdict)), strict=True):
            shown = _label(cells.label(text), options) or "(empty)"
            verdicts.append((evaluator or DEFAULT_EVALUATOR, shown))
    changes: dict[str, object] = {
        "format": "table",
        "encoding": _encoding(source),
        "values": _tally(verdicts),
    }
    if verdicts and not options.omit_text:
        changes["rows"] = _first_rows(blocks[0], at)
    return found.model_copy(update={**changes, "counted": len(verdicts)})


def _of_table(
    found: InputPreview, source: Source, name: str | None, context: Context
) -> InputPreview:
    options = context.options
    try:
        block = next(files.read_blocks(source, table.known_headers(context), context))
    except InputError:
        return found
    if name == formats.UNJUDGED:
        at = _lenient(case_columns.LAYOUT, block, options.last_columns)
        return _with_columns(found, block, case_columns.LAYOUT, at, options)
    try:
        block = with_nested_marks(block, options.last_columns)
        at, by, runs = table.columns_of(block, context)
        at = {**at, **{f"run {run}": index for run, index in runs.items()}}
        at |= {f"--by {field}": index for field, index in by.items()}
    except InputError:
        at = _lenient(table.LAYOUT, block, options.last_columns)
    return _with_columns(found, block, table.LAYOUT, at, options)


def _lenient(layout: Fields, block: TableChunk, chosen: Mapping[str, str]) -> dict[str, int]:
    """The columns that can be told, less each that is not there or has a rival."""
    present = {
        field: name
        for field, name in chosen.items()
        if field in layout.fields and (not name or paths.find(block.header, name) is not None)
    }
    at: dict[str, int] = {}
    for field in layout.fields:
        others = {other: "" for other in layout.fields if other != field}
        with suppress(InputError):
            at |= layout.match(block, {**others, **present})
    return at


def _with_columns(
    found: InputPreview, block: TableChunk, layout: Fields, at: dict[str, int], options: Options
) -> InputPreview:
    columns = {field: block.header[index].strip() for field, index in at.items()}
    used = tuple(columns.values())
    inside = tuple(f"{name}." for name in used)
    unread = [n for n in column_names(block) if n not in used and not n.startswith(inside)]
    headers = {name.strip(): index for index, name in enumerate(block.header) if name.strip()}
    changes = {
        "columns": columns,
        "unread": unread,
        "rows": [] if options.omit_text else _first_rows(block, headers),
        "flags": [] if options.run_columns else _suggested(block, layout, at, unread),
    }
    return found.model_copy(update=changes)


def _first_rows(block: TableChunk, at: Mapping[str, int]) -> list[dict[str, str]]:
    columns = {name: block.texts(index)[:_ROWS_SHOWN] for name, index in at.items()}
    rows = zip(*columns.values(), strict=True)
    return [_filled(zip(columns, row, strict=True)) for row in rows]


def _suggested(
    block: TableChunk, layout: Fields, at: Mapping[str, int], unread: Sequence[str]
) -> list[str]:
    """A flag for each missing field, with the likeliest column or else HEADER."""
    texts = {}
    for name in unread:
        column = paths.path_column(block, name) or ()
        texts[name] = {cell_text(cell) or "" for cell in column} - {""}
    wanted = {field: "HEADER" for field in layout.required if field not in at}
    if "case_id" in wanted:
        ids = [name for name in unread if header_key(name).rpartition("_")[2] in ("id", "uuid")]
        wanted["case_id"] = ids[0] if ids else "HEADER"
    if "label" in wanted or (layout is table.LAYOUT and at.keys().isdisjoint(table.VALUES)):
        name = _likeliest_verdict({n: t for n, t in texts.items() if n != wanted.get("case_id")})
        is_score = "label" not in wanted and all(map(cells.is_number, texts.get(name, ())))
        wanted["score" if is_score else "label"] = name
    return [f"{layout.option} {shlex.quote(f'{field}={name}')}" for field, name in wanted.items()]


def _likeliest_verdict(texts: Mapping[str, set[str]]) -> str:
    """One that is named like a verdict, else one of passes and fails, else the only numbers."""
    short = [name for name, values in texts.items() if values and max(map(len, values)) < 25]
    named = [name for name in short if any(hint in name.lower() for hint in _VERDICT_HINTS)]
    words = [name for name in short if all(t.casefold() in VERDICT_WORDS for t in texts[name])]
    numbers = [name for name in short if all(map(cells.is_number, texts[name]))]
    return next((names[0] for names in (named, words, numbers) if len(names) == 1), "HEADER")


def _row(judgment: Judgment, options: Options) -> dict[str, str]:
    judge = judgment.judge
    fields = {
        "case_id": judgment.case_id,
        "evaluator": None if judgment.evaluator == DEFAULT_EVALUATOR else judgment.evaluator,
        "judge": judge.name or judge.model,
        "run_id": value_text(judgment.run),
        "probe": judgment.probe,
        "side": judgment.side,
        "verdict": _verdict(judgment.reading, options),
        "threshold": value_text(judgment.reading.threshold),
    }
    if not options.omit_text:
        fields |= {"error": judgment.error, "explanation": judgment.explanation}
        fields |= judgment.subject.texts() if judgment.subject else {}
    return _filled(fields.items())


def _filled(pairs: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    return {name: clipped(" ".join(text.split())) for name, text in pairs if text}


def _verdict(reading: Reading, options: Options) -> str:
    """`0.9`, `good`, or with the tool's own flag `0.9 (passed)`."""
    if reading.status != "assessed":
        return f"({reading.status.replace('_', ' ')})"
    if any(is_missing_value(v, options.missing_values) for v in (reading.score, reading.label)):
        return "(unassessed)"
    parts = [value_text(reading.score), _label(reading.label, options)]
    if reading.passed is not None:
        word = "passed" if reading.passed else "rejected"
        parts.append(f"({word})" if any(parts) else word)
    return " ".join(filter(None, parts))


def _label(label: str | None, options: Options) -> str | None:
    return label and clipped(public_label(label) if options.omit_text else label, 40)


def _tally(verdicts: Iterable[tuple[str, str]]) -> dict[str, dict[str, int]]:
    """Past a dozen different values, the commonest, and the rest as one entry."""
    counters: dict[str, Counter[str]] = {}
    for evaluator, value in verdicts:
        counters.setdefault(evaluator, Counter())[value] += 1
    tallies = {}
    for evaluator, counter in counters.items():
        common = dict(counter.most_common(_VALUES_SHOWN))
        tally = {value: common[value] for value in sorted(common, key=natural_key)}
        if rest := counter.total() - sum(common.values()):
            tally[f"({len(counter) - len(common):,} other values)"] = rest
        tallies[evaluator] = tally
    return tallies


def _encoding(source: Source) -> str | None:
    with suppress(InputError):
        if not source.is_binary_format and not source.encoding.startswith("utf-8"):
            return source.encoding
    return None
