"""Choose the fields to slice by when the user names none."""

from collections.abc import Sequence

from evalarc_report.model.report import Report
from evalarc_report.sections.fields import AGENT, Field, fields_of
from evalarc_report.sections.slices.types import Counts

_MOST_FIELDS = 3


def unasked_fields(report: Report, of_target: Sequence[Counts]) -> list[Field]:
    """Return the agent, the few kept fields that suit best, names before numbers, and the length.

    Of two slices that stand out equally the earlier leads, so an agent comes before its traits.
    """
    grid = report.judgments
    kept = {name for subject in grid.subjects for name, _ in subject.metadata}
    names = [name for name in report.fields if name in kept]
    if len({target.agents.agent for target in grid.targets} - {None}) > 1:
        names.insert(0, AGENT)
    fields, _ = fields_of(grid, names)
    agent = [field for field in fields if field.name == AGENT]
    others = [field for field in fields if field.name != AGENT and not field.built_in]
    suitable = [field for field in others if not _restates_results(field, of_target)]
    suitable.sort(key=lambda field: field.order[0][0].isdigit() or bool(field.ranges))
    return [*agent, *suitable[:_MOST_FIELDS], *(field for field in fields if field.built_in)]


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
