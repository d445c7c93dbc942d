"""Choose the fields to slice by when the user names none."""

from collections.abc import Sequence

from evalarc_report.model.report import Report
from evalarc_report.sections.fields import Field, fields_of
from evalarc_report.sections.slices.types import Counts

_MOST_FIELDS = 3


def unasked_fields(report: Report, of_target: Sequence[Counts]) -> list[Field]:
    """Return the few kept fields that suit best, names before numbers, and then the length."""
    grid = report.judgments
    kept = {name for subject in grid.subjects for name, _ in subject.metadata}
    fields, _ = fields_of(grid, [name for name in report.fields if name in kept])
    suitable = [f for f in fields if not f.built_in and not _restates_results(f, of_target)]
    suitable.sort(key=lambda field: field.order[0][0].isdigit() or bool(field.ranges))
    return [*suitable[:_MOST_FIELDS], *(field for field in fields if field.built_in)]


def _restates_results(field: Field, of_target: Sequence[Counts]) -> bool:
    """Return whether the field only repeats the verdict, or whether it matched the ruling.

    A column such as `fail_reason` or `correct` would always stand out, and show no cause.
    """
    passing: set[tuple[str | None, bool]] = set()
    wrong: set[tuple[str | None, bool]] = set()
    for value, counts in set(zip(field.values, of_target, strict=True)):
        if counts.passed_judgments:
            passing.add((value, True))
        if counts.passed_judgments < counts.assessed_judgments:
            passing.add((value, False))
        if counts.ruled:
            wrong.add((value, counts.disagreement > 0))
    return _is_decided_by_value(passing) or _is_decided_by_value(wrong)


def _is_decided_by_value(seen: set[tuple[str | None, bool]]) -> bool:
    """Return whether both outcomes occur, and never under the same value."""
    return len({outcome for _, outcome in seen}) > 1 and len(dict(seen)) == len(seen)
