"""Signs that a table given as rulings was written by the judge."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from evalarc_report.errors import InputError
from evalarc_report.model.ruling import JudgeMarks
from evalarc_report.model.verdict_labels import label_key
from evalarc_report.readers import files, table
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, header_key
from evalarc_report.readers.source import Source

_VERDICTS = frozenset(name for field in table.VALUES for name in table.LAYOUT.names(field))
_NAMED_FOR_THE_JUDGE = frozenset({"judge_label", "judge_verdict", "judge_passed"})


def headers_of(judged: Iterable[Source], context: Context) -> dict[Source, frozenset[str]]:
    """The column names of each table of judgments."""
    return {source: _header(source, context) for source in judged}


def twins_of(
    source: Source, judged: Mapping[Source, frozenset[str]], context: Context
) -> list[Source]:
    """The tables of judgments that have this file's rows, in any format and order.

    Where the rows have explanations, the table may have others besides.
    """
    if same := [each for each in judged if each.sha256 == source.sha256]:
        return same
    header = _header(source, context)
    alike = [each for each, theirs in judged.items() if header and theirs == header]
    rows = _rows(source, context) if alike else None
    if not rows:
        return []
    if header.isdisjoint(table.LAYOUT.names("explanation")):
        return [each for each in alike if _rows(each, context, rows.total()) == rows]
    return [each for each in alike if rows <= _rows(each, context)]


def marks_of(
    block: TableChunk, label: int, same_table: bool, judged: Iterable[frozenset[str]]
) -> list[JudgeMarks]:
    """Each row's marks. A sheet with the judge's verdict beside a person's has none."""
    keys = [header_key(name) for name in block.header]
    others = {key for index, key in enumerate(keys) if index != label}
    beside = not others.isdisjoint((_VERDICTS | _NAMED_FOR_THE_JUDGE) - {"score"})
    laid_out_alike = keys[label] in _VERDICTS and frozenset(keys) in judged
    if keys[label] not in _VERDICTS and "score" in others:
        beside = True
    if beside and not (same_table or laid_out_alike):
        return [JudgeMarks()] * len(block.rows)

    def column(*names: str) -> Sequence[str | None]:
        return block.texts(next((keys.index(name) for name in names if name in keys), None))

    runs = column(*table.LAYOUT.names("run_id")) if laid_out_alike else column()
    judges = column(*table.LAYOUT.names("judge"), *table.LAYOUT.names("judge_model"))
    reasons = column(*table.LAYOUT.names("explanation"), "note", "notes")
    return [
        JudgeMarks(same_table, run is not None, judge, reason)
        for run, judge, reason in zip(runs, judges, reasons, strict=True)
    ]


def _header(source: Source, context: Context) -> frozenset[str]:
    if not source.size:
        return frozenset()
    try:
        return frozenset(files.peek_header(source, table.known_headers(context)))
    except InputError:
        return frozenset()  # Its own reader says what is wrong with it.


def _rows(source: Source, context: Context, most: float = float("inf")) -> Counter[int]:
    """A hash of each row, less what saving in another format changes. Stops past `most` rows."""
    rows: Counter[int] = Counter()
    for block in files.read_blocks(source, table.known_headers(context), Context(context.options)):
        keys = [header_key(name) for name in block.header]
        for texts in zip(*(block.texts(index) for index in range(len(keys))), strict=True):
            filled = [(key, text) for key, text in zip(keys, texts, strict=True) if text]
            rows[hash(frozenset((k, label_key(" ".join(t.split()))) for k, t in filled))] += 1
        if rows.total() > most:
            break
    return rows
