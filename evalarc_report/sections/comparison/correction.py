"""The judge's difference, corrected by rulings on a random sample of the cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalarc_report.evidence import leaks
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt, DoubtCode
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.placing import Placing, RuledSide
from evalarc_report.sections.comparison.types import (
    FEWEST_RULED,
    SIDES,
    Change,
    Pair,
    Ruled,
    SideRulingCounts,
    verdict_of,
)
from evalarc_report.stats import paired

_DRAW_MORE = (
    f"Rule on both outputs of {FEWEST_RULED} or more cases drawn at random, as the page's dialog "
    "does."
)
_WHY_NOT: dict[DoubtCode, str] = {
    "leaked": "the rulings look like a copy of the judgments",
    "unfair_sample": "the ruled cases do not look drawn at random",
}


class _RuledCase(NamedTuple):
    """A compared case with a ruling on either side."""

    pair: Pair
    before: RuledSide
    after: RuledSide

    @property
    def value(self) -> float | None:
        old, new = self.before.share, self.after.share
        if old is None or new is None:
            return None
        return new - old

    @property
    def on_both(self) -> bool:
        return bool(self.before.truths and self.after.truths)

    @property
    def random(self) -> bool:
        return self.before.random or self.after.random


def corrected(
    changes: Sequence[Change], report: Report
) -> Analysed[tuple[list[Change], SideRulingCounts]]:
    """Return the changes with what the rulings say of each, and what became of the rulings."""
    placing = Placing(report)
    result: list[Change] = []
    doubts: list[Doubt] = []
    one_sided: set[str] = set()
    for change in changes:
        if change.series.pass_rule.by_score:
            placing.require_sides(change.pairs)
            result.append(change)
            continue
        placed = (_RuledCase(p, *placing.of(p)) for p in change.pairs if p.case_id in placing.cases)
        cases = [
            case
            for case in placed
            if case.pair.value is not None and (case.before.truths or case.after.truths)
        ]
        ruled = replace(change, ruled=_ruled(change, cases))
        flaw = _leak(change, cases, report) or _not_random(ruled, cases)
        if flaw and flaw.code not in report.options.accept:
            ruled = replace(change, ruled=Ruled(why_not=_WHY_NOT[flaw.code]))
        result.append(ruled)
        doubts += [flaw] if flaw else [*_doubts(ruled, cases), *_one_sided(ruled, cases)]
        one_sided.update(case.pair.case_id for case in cases if not case.on_both)
    counts, warnings = placing.counts(), list(placing.warnings())
    if one_sided:
        message = f"Left out {counted(len(one_sided), 'case')} ruled on one side only."
        warnings.append(Notice(code="rulings_one_sided", message=message))
    if counts.ties:
        message = (
            f"The annotators tie on {counted(counts.ties, 'output')}, left out with their cases."
        )
        warnings.append(Notice(code="rulings_tied", message=message))
    doubts += _outdated(counts, report.options.max_missing)
    return Analysed((result, counts), warnings, doubts)


def _ruled(change: Change, cases: Sequence[_RuledCase]) -> Ruled:
    both = [case for case in cases if case.value is not None]
    sample = [case for case in both if case.random]
    if _only_where_the_output_stayed(cases):
        return Ruled(why_not="where the output changed, the rulings cover only one side")
    if both and not sample:
        why = (
            "no ruled case is marked as drawn at random; if they were, add --labels-sampled random"
        )
        return Ruled(why_not=why)
    values = [case.value or 0.0 for case in sample]
    if len(sample) < FEWEST_RULED:
        why = (
            f"a correction takes {FEWEST_RULED} random cases that are ruled on both sides, and "
            f"it has {len(sample)}"
        )
        return Ruled(paired.paired(values), why_not=why)
    judged = [pair.value for pair in change.pairs if pair.value is not None]
    found = paired.corrected(judged, [case.pair.value or 0.0 for case in sample], values)
    return Ruled(paired.paired(values), found)


def _only_where_the_output_stayed(cases: Sequence[_RuledCase]) -> bool:
    """Whether the only cases ruled on both sides are those whose output stayed the same.

    Such cases alone are no sample: they are the ones that cannot have changed.
    """
    if not any(case.pair.same_output and case.on_both for case in cases):
        return False
    changed = [case for case in cases if not case.pair.same_output and case.random]
    return too_many(sum(not case.on_both for case in changed), len(changed))


def _leak(change: Change, cases: Sequence[_RuledCase], report: Report) -> Doubt | None:
    by_side = [case.before for case in cases], [case.after for case in cases]
    for side, own in zip(SIDES, by_side, strict=True):
        truths = [pair for each in own for pair in zip(each.truths, each.targets, strict=True)]
        if found := leaks.leak(report.sides[side], truths, ("changed",)):
            return found
    if change.judged is None:
        return None
    ruled = [(case.before.share, case.after.share) for case in cases]
    judged = [(case.pair.old.share, case.pair.new.share) for case in cases]
    return leaks.leak_on_both_sides(change.series, ruled, judged, change.judged.n)


def _not_random(change: Change, cases: Sequence[_RuledCase]) -> Doubt | None:
    """Doubt a sample on which the judge sees another change than it does on all the cases."""
    sample = [case.pair.value or 0.0 for case in cases if case.random and case.value is not None]
    found, whole = paired.paired(sample), change.judged
    if not found or not whole or not change.ruled.corrected or change.verdict == "worse":
        return None
    if paired.could_be_drawn(found, whole):
        return None
    what = (
        f"the judge sees {wording.in_points(found.estimate)} on the {found.n:,} ruled cases and "
        f"{wording.in_points(whole.estimate)} on all {whole.n:,}, too far apart for a random sample"
    )
    return _doubt("unfair_sample", change, found.n, whole.n, what, _DRAW_MORE)


def _one_sided(change: Change, cases: Sequence[_RuledCase]) -> Iterator[Doubt]:
    """Doubt the result if leaving out the cases ruled on one side could hide a fall."""
    alone = [case for case in cases if not case.on_both]
    if not alone or change.verdict == "worse":
        return
    fix = "Rule on the other output of those cases too."
    drawn, lone = (sum(case.random for case in each) for each in (cases, alone))
    if change.ruled.corrected:
        if too_many(lone, drawn):
            what = f"{lone:,} of {counted(drawn, 'random case')} are ruled on one side only"
            yield _doubt("unfair_sample", change, lone, drawn, what, fix)
        return
    errors = [_flattery(case) for case in alone]
    found = paired.paired(errors)
    if found and found.interval[0] > 0:
        count = sum(error > 0 for error in errors)
        what = (
            f"on {count:,} of the {counted(found.n, 'case')} ruled on one side only, the judge "
            "errs in the new version's favour"
        )
        yield _doubt("too_few_rulings", change, count, found.n, what, fix)


def _flattery(case: _RuledCase) -> float:
    """Return how far the judge's verdict on the one ruled side overstates the change."""
    if case.after.share is not None:
        return (case.pair.new.share or 0.0) - case.after.share
    if case.before.share is None:
        return 0.0
    return case.before.share - (case.pair.old.share or 0.0)


def _doubts(change: Change, cases: Sequence[_RuledCase]) -> Iterator[Doubt]:
    """Doubt the result if ties spoil the sample, or if too few rulings contradict the judge."""
    drawn = [case for case in cases if case.random and case.on_both]
    tied = sum(case.value is None for case in drawn)
    if too_many(tied, len(drawn)):
        what = f"the annotators tie on {tied:,} of {counted(len(drawn), 'random case')}"
        fix = "Settle the ties, since the cases that are left are no longer a fair sample."
        yield _doubt("ties", change, tied, len(drawn), what, fix)
    if change.ruled.corrected or change.judged is None or change.verdict == "worse":
        return
    found = paired.paired([case.value for case in cases if case.value is not None])
    if found and verdict_of(found) == "worse":
        what = (
            f"the rulings on {counted(found.n, 'case')} say {wording.verdict_words(found)} and the "
            "judge does not, but they are too few or not random, and so cannot correct it"
        )
        code: DoubtCode = "unfair_sample"
        if len(drawn) >= found.n:
            code = "too_few_rulings"
        yield _doubt(code, change, found.n, change.judged.n, what, _DRAW_MORE)


def _outdated(counts: SideRulingCounts, max_missing: float | None) -> Iterator[Doubt]:
    total = counts.rows - counts.unmatched
    if too_many(counts.outdated, total, max_missing):
        yield Doubt(
            code="outdated",
            bears_on=("changed",),
            count=counts.outdated,
            total=total,
            found=f"{counts.outdated:,} of {counted(total, 'ruling')} were made on other outputs",
            fix="Rule on today's outputs, and check that BEFORE and AFTER are the right way round.",
            warning_code="rulings_outdated",
        )


def _doubt(code: DoubtCode, change: Change, count: int, total: int, found: str, fix: str) -> Doubt:
    return change.series.doubt(code, ("changed",), count, total, found, fix)
