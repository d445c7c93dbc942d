"""Doubts about a comparison: what is absent, is another task, or is copied from the old side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import advise
from evalarc_report.evidence import replays
from evalarc_report.evidence.absence import too_many
from evalarc_report.evidence.copies import is_named_after
from evalarc_report.formatting import counted, listed
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Series
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.types import Change


class Absence(NamedTuple):
    """How much of something is not there."""

    missing: int
    total: int
    words: str
    fix: str

    @property
    def share(self) -> float:
        """The share of the total that is missing."""
        return self.missing / self.total


def absences(change: Change, names: Mapping[Side, str]) -> Iterator[Absence]:
    """Yield the cases that could not be compared, then the judgments that each side lacks."""
    absent, total = change.uncompared
    kinds = {"removed": "removed", "added": "added", "incomplete": "not assessed on a side"}
    parts = [f"{n:,} {kinds[state]}" for state, n in change.counts.items() if state in kinds]
    words = f"{absent:,} of {counted(total, 'case')} could not be compared"
    if parts:
        words += f" ({', '.join(sorted(parts))})"
    fix = advise("Judge the same cases on both sides, or allow that share with `--max-missing`.")
    if total:
        yield Absence(absent, total, words, fix)
    for side, (missing, expected) in change.missing.items():
        if expected:
            words = (
                f"{missing:,} of {counted(expected, 'judgment')} of {names[side]} are not assessed"
            )
            fix = advise("Judge them again, or allow that share with `--max-missing`.")
            yield Absence(missing, expected, words, fix)


def doubts(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    """Yield a doubt for each thing of which too much is absent, and for each replay."""
    names = wording.prose_names(report.options)
    for change in changes:
        if change.matched.before is None:
            continue
        for each in (*absences(change, names), *_other_tasks(change)):
            if too_many(each.missing, each.total, report.options.max_missing):
                yield change.series.doubt("evidence_absent", ("changed",), *each)
    yield from _replayed(changes, report)


def _replayed(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    before, after = report.sides["before"], report.sides["after"]
    if _could_be_one_file(changes, [each.name for each in report.inputs]):
        cases = [(pair.before, pair.after) for change in changes for pair in change.pairs]
        if doubt := replays.one_side_twice(before, after, cases):
            yield doubt
            return
    for change in changes:
        compared = [pair for pair in change.pairs if pair.compared]
        # An output that stayed may keep its judgment, as long as some output did not stay.
        pairs = [pair for pair in compared if not pair.same_output] or compared
        cases = [(pair.before, pair.after) for pair in pairs]
        yield from replays.between_sides(before, after, change.series, cases)


def _could_be_one_file(changes: Sequence[Change], files: Sequence[str]) -> bool:
    """Whether no verdict changed, and the two sides declare the same run ids or none."""
    for change in changes:
        earlier, later = change.matched
        if not earlier or not later or _run_ids(earlier, files) != _run_ids(later, files):
            return False
        if any(pair.value for pair in change.pairs):
            return False
    return True


def _run_ids(series: Series, files: Sequence[str]) -> list[str]:
    return [run for run in series.runs if not any(is_named_after(run, name) for name in files)]


def _other_tasks(change: Change) -> Iterator[Absence]:
    """Yield the cases that have one id on both sides, but not one task."""
    if change.judged:
        count, total = change.attribution.other_tasks, change.judged.n
        words = (
            f"{count:,} of {counted(total, 'case')} have another reference on the new side, or "
            "the input that another id had"
        )
        fix = "Give each task one id that does not depend on its row, and one reference."
        yield Absence(count, total, words, fix)


def warnings(changes: Sequence[Change]) -> Iterator[Notice]:
    """Warn of cases that kept their id and were given another task."""
    for text in ("input", "reference"):
        found = (change.attribution.changed.get(text, ()) for change in changes)
        if cases := list(dict.fromkeys(case for each in found for case in each)):
            message = (
                f"The {text} of {counted(len(cases), 'case')} differs between the sides "
                f"({listed(cases, 4)}). Unless that is the agent's own prompt, one id names two "
                "tasks, and a change there is not the agent's."
            )
            yield Notice(code="cases_changed", message=message)
