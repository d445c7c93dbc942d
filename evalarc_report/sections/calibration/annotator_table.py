"""Each annotator's agreement with the others: the table, and the warning that one stands out."""

from collections.abc import Iterator

from evalarc_report.formatting import counted, decimal, percent
from evalarc_report.model.base import Notice
from evalarc_report.model.blocks import PAGE, Block, Column, Table, Text
from evalarc_report.sections.calibration.annotators import AnnotatorAgreement
from evalarc_report.sections.calibration.types import RulingCounts

_TITLE = "Each annotator against the others"
_COLUMNS = (
    "Annotator",
    Column("Rulings", numeric=True, minor=True),
    Column("Also ruled by others", numeric=True, minor=True),
    Column("Same answer as another annotator", numeric=True),
    Column("Kappa", numeric=True),
)


def blocks(counts: RulingCounts) -> Iterator[Block]:
    """Yield the table, those who stand out first, if any two annotators ruled on one target."""
    people = sorted(counts.by_annotator.items(), key=lambda each: not each[1].stands_out)
    if any(own.shared for _, own in people):
        rows = [_row(name, own) for name, own in people]
        yield Table(_TITLE, _COLUMNS, rows, len(rows), "annotator", _TITLE, PAGE)


def _row(name: str, own: AnnotatorAgreement) -> list[Text]:
    same = "nothing shared"
    if own.comparisons:
        share = percent(own.agreed / own.comparisons)
        same = f"{own.agreed:,} of {counted(own.comparisons, 'time')} ({share})"
    kappa = "undefined" if own.kappa is None else decimal(own.kappa)
    title = f"{name} (stands out)" if own.stands_out else name
    return [title, f"{own.ruled:,}", f"{own.shared:,}", same, kappa]


def warnings(counts: RulingCounts) -> Iterator[Notice]:
    """Warn of each annotator who differs from the others more often than chance explains."""
    sentences = [
        f"{name} differs from the other annotators more often than chance explains, and gave the "
        f"same answer as another annotator {own.agreed:,} of {counted(own.comparisons, 'time')}."
        for name, own in counts.by_annotator.items()
        if own.stands_out
    ]
    if sentences:
        advice = "Go through the disputed cases together; the Annotators differ filter lists them."
        yield Notice(code="annotator_stands_out", message=" ".join([*sentences, advice]))
