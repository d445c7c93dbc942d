"""How one file would be read, as far as that can be told even when it would be refused."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from evalarc_report.errors import InputError
from evalarc_report.formatting import clipped, natural_key, value_text
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, Judgment, Reading
from evalarc_report.model.options import Options
from evalarc_report.model.preview import InputPreview
from evalarc_report.model.verdict_labels import is_missing_value
from evalarc_report.readers import (
    case_columns,
    decisions,
    files,
    formats,
    ruling_columns,
    rulings,
)
from evalarc_report.readers.context import Context, JudgedInputs
from evalarc_report.readers.files import TableChunk, cells
from evalarc_report.readers.files.columns import column_names, headers_at
from evalarc_report.readers.files.paths import parts_of
from evalarc_report.readers.layout import known_headers
from evalarc_report.readers.layout.sample import FirstRows
from evalarc_report.readers.source import Source

_ROWS_SHOWN = 5
_ROWS_COUNTED = 10_000
_VALUES_SHOWN = 12


def judgments(source: Source, name: str | None, options: Options) -> InputPreview:
    """Describe a file of judgments in the named format, which is None if none fits."""
    context = Context(options, by_optional=True)
    read: list[Judgment] = []
    if name is not None and not source.is_empty:
        with suppress(InputError):
            read.extend(islice(formats.read([(source, name)], context), _ROWS_COUNTED))
    found: dict[str, Any] = {"role": "judgments", "format": name}
    if name in (None, "table", formats.UNJUDGED):
        with suppress(InputError):
            path = source.layout.rows if source.layout else None
            block = next(files.read_blocks(source, known_headers(options), context, path))
            found |= _with_columns(block, {}, options)
            found |= _with_columns(block, _columns(block, name, options), options)
    if read:
        found["rows"] = [_row(judgment, options) for judgment in read[:_ROWS_SHOWN]]
    return _preview(source, found, [(j.evaluator, _verdict(j.reading, options)) for j in read])


def _columns(block: TableChunk, name: str | None, options: Options) -> dict[str, str]:
    if name == formats.UNJUDGED:
        at = case_columns.locate(block, options.last_columns)
        return headers_at(block, at) | case_columns.find_by_values([block], options)
    columns = {}
    for column in block.source.layout.columns if block.source.layout else ():
        field = "run" if column.name in options.run_columns else column.field
        columns[" ".join([field, *column.roles.values()])] = column.name
    return columns | {f"--by {n}": n for n in options.by if n in column_names(block)}


def other_table(source: Source, judged: JudgedInputs | None, options: Options) -> InputPreview:
    """Describe a file of rulings on what was judged, or else one of classified decisions."""
    found: dict[str, Any] = {"role": "labels" if judged else "decisions"}
    fields = ruling_columns.LAYOUT if judged else decisions.LAYOUT
    chosen = options.last_label_columns if judged else options.last_columns
    context, values = Context(options), []
    with suppress(InputError):
        rows = FirstRows(
            list(files.read_blocks(source, fields.telling(chosen), context)), None, True
        )
        first = rows.blocks[0]
        found |= {"format": "table", **_with_columns(first, {}, options)}
        if judged:
            rows, _, used, verdicts, *_ = rulings.table_of(source, judged, context)
            columns = {**used, **{" ".join(["label", *r.values()]): n for n, r in verdicts.items()}}
        else:
            columns = headers_at(first, fields.locate(first, chosen, context))
            verdicts = {columns["failure_class"]: {}}
        found |= _with_columns(rows.blocks[0], columns, options)
        found["rows"] = _first_rows(rows.blocks[0], columns, options)
        for column, roles in verdicts.items():
            pairs = zip(rows.texts(columns.get("evaluator")), rows.texts(column), strict=True)
            for evaluator, text in islice(pairs, _ROWS_COUNTED):
                named = None if options.omit_text else roles.get("evaluator", evaluator)
                label = _label(cells.label(text), options)
                values.append((named or DEFAULT_EVALUATOR, label or "(empty)"))
    return _preview(source, found, values)


def _with_columns(block: TableChunk, columns: dict[str, str], options: Options) -> dict[str, Any]:
    used = {part for name in columns.values() for part in parts_of(name)}
    inside = tuple(f"{name}." for name in used)
    unread = [n for n in column_names(block) if n not in used and not n.startswith(inside)]
    headers = {name: name for name in map(str.strip, block.header) if name}
    return {"columns": columns, "unread": unread, "rows": _first_rows(block, headers, options)}


def _preview(
    source: Source, found: dict[str, Any], verdicts: list[tuple[str, str]]
) -> InputPreview:
    with suppress(InputError):
        if not source.is_binary_format and not source.encoding.startswith("utf-8"):
            found = {**found, "encoding": source.encoding}
    return InputPreview(name=source.shown, values=_tally(verdicts), counted=len(verdicts), **found)


def _first_rows(block: TableChunk, named: dict[str, str], options: Options) -> list[dict[str, str]]:
    first = FirstRows([block.at(range(min(len(block.rows), _ROWS_SHOWN)))], None, False)
    rows = zip(*map(first.texts, named.values()), strict=True)
    return [] if options.omit_text else [_filled(zip(named, row, strict=True)) for row in rows]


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
    """Spell a verdict: `0.9`, `good`, or with the tool's own flag `0.9 (passed)`."""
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
    """Count each evaluator's values: the dozen commonest, and the rest as one entry."""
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
