"""A table of cases that no judge has seen, read so that the owner can rule on them first."""

from collections.abc import Iterator, Sequence

from evalarc_report.errors import advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.judgment import Judge, Judgment, Reading
from evalarc_report.readers import cases
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read each case as a judgment that is not assessed, under the id that `judge` gives it."""
    rows = [found for source in sources for found in cases.table_cases(source, context)]
    others = dict.fromkeys(c.header for found in rows for c in found.case.columns if not c.field)
    message = f"{listed(s.name for s in sources)} holds no verdicts, so nothing is measured yet."
    if others:
        advice = " If they are in one of its other columns ({}), add `--column score=HEADER`."
        message += advise(advice, listed(map(quoted, others)))
    context.note_fields(column.header for column in rows[0].case.columns if column.saved_as)
    context.warn("nothing_judged", message)
    for found in cases.with_ids(rows, context):
        case = found.case
        named = case.shown_to_seats(context.options.by)
        metadata = tuple((name, named[name]) for name in context.options.by if name in named)
        yield Judgment(
            source=found.source.index,
            position=found.position,
            judge=Judge(),
            run=None,
            reading=Reading("unassessed"),
            subject=case.subject._replace(metadata=metadata),
            **case.key._asdict(),
        )
