"""The judge's difference, corrected by rulings on a random sample of the cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalarc_report.errors import InputError, advise
from evalarc_report.evidence import leaks
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, in_points, quoted
from evalarc_report.model.base import Notice, Number
from evalarc_report.model.doubt import Doubt, DoubtCode, Question
from evalarc_report.model.grid import Grid, Series, Target, Unit
from evalarc_report.model.judgment import Side, place
from evalarc_report.model.report import Report
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.section import Analysed
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.scales import RulingScales
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.types import (
    SIDES,
    Change,
    Pair,
    Ruled,
    RuledCase,
    SideRulingCounts,
    judged_over,
    mean_over,
    worth_of,
)
from evalarc_report.stats import paired
from evalarc_report.stats.paired import FEWEST_RULED

_CHANGED: tuple[Question, ...] = ("changed",)
_DRAW_MORE = (
    f"Rule on both outputs of {FEWEST_RULED} or more cases drawn at random, as the page's dialog "
    "does."
)
_ANY_CHANGE = paired.Mean(0, 0.0, (-1.0, 1.0), variance=1.0)
"""What is known of cases of which none was ruled on."""
_WHY_NOT: dict[DoubtCode, str] = {
    "leaked": "your labels look like a copy of the judge's verdicts",
    "unfair_sample": "the cases that you labelled do not look drawn at random",
}


def corrected(
    changes: Sequence[Change], report: Report
) -> Analysed[tuple[list[Change], SideRulingCounts]]:
    """Return the changes with what the rulings say of each, and what became of the rulings."""
    placing = _Placing(report)
    result: list[Change] = []
    doubts: list[Doubt] = []
    one_sided: set[str] = set()
    for change in changes:
        placing.require_sides(change.pairs)
        if change.series.pass_rule.by_score:
            result.append(change)
            continue
        every = {case.pair.case_id: case for case in placing.ruled_cases(change.pairs)}
        change = replace(change, ruled_cases=every)
        cases = [case for case in every.values() if case.pair.value is not None]
        ruled = replace(change, ruled=_ruled(change, cases))
        flaw = _leak(change, cases, report) or _not_random(ruled, cases)
        if flaw and not report.options.accepts(flaw):
            ruled = replace(change, ruled=Ruled(why_not=_WHY_NOT[flaw.code]))
        result.append(ruled)
        doubts += [flaw] if flaw else [*_doubts(ruled, cases), *_one_sided(ruled, cases)]
        one_sided.update(case.pair.case_id for case in cases if not case.on_both)
    counts, warnings = placing.counts(), list(placing.warnings())
    if one_sided:
        message = f"Left out {counted(len(one_sided), 'case')} ruled on one side only."
        warnings.append(Notice(code="rulings_one_sided", message=message))
    if counts.ties:
        outputs = counted(counts.ties, "output")
        message = f"The annotators tie on {outputs}, left out with their cases."
        warnings.append(Notice(code="rulings_tied", message=message))
    doubts += _outdated(counts, report.options.max_missing)
    doubts += _none_usable(result, counts)
    return Analysed((result, counts), warnings, doubts)


class _Placing:
    """Finds the side and output that each ruling is about, and counts those that go unused."""

    def __init__(self, report: Report) -> None:
        self._sides, self._options = report.sides, report.options
        rulings = report.supplements.rulings or ()
        cases = {ruling.case_id for ruling in rulings}
        self._units = {
            side: dict.fromkeys(t.unit for t in grid.targets if t.case_id in cases)
            for side, grid in report.sides.items()
        }
        examples = dict.fromkeys(target.unit for target in report.sides["after"].targets[:3])
        units = self._units["before"] | self._units["after"] | examples
        self._matched = matching.match(rulings, units, report.options)
        series = [each for grid in report.sides.values() for each in grid.series]
        self._scales = RulingScales(list(_on_shared_scales(series)), self._matched.by_unit)
        self._cases = {unit.case_id for unit in self._matched.by_unit}
        self._used: set[Ruling] = set()
        self._offered: set[Ruling] = set()
        self._truths: list[Truth] = []
        self._ties: set[tuple[Side, Unit]] = set()

    def ruled_cases(self, pairs: Sequence[Pair]) -> Iterator[RuledCase]:
        """Yield the cases that have a ruling on either side."""
        for pair in pairs:
            if pair.case_id in self._cases:
                truths = {side: list(self._side(pair, side)) for side in SIDES}
                if any(truths.values()):
                    yield RuledCase(pair, truths)

    def require_sides(self, pairs: Sequence[Pair]) -> None:
        """Refuse a ruling on any of these cases if it could be about either side."""
        for pair in pairs:
            if not (pair.case_id in self._cases and pair.before and pair.after):
                continue
            for side in SIDES:
                for target in pair.targets(side):
                    for ruling in self._matched.by_unit.get(target.unit, ()):
                        self._require_a_side(ruling, self._sides[side], target)

    def counts(self) -> SideRulingCounts:
        """Count what became of the rulings, once every pair has been asked for."""
        rows, unmatched = len(self._matched.rulings), len(self._matched.unmatched)
        return SideRulingCounts(rows, unmatched, len(self._offered - self._used), len(self._ties))

    def warnings(self) -> Iterator[Notice]:
        """Yield the warnings about the rulings."""
        yield from self._matched.warnings
        yield from self._scales.warnings()
        yield from matching.not_on_the_side(self._offered - self._used)
        yield from voting.overruled(self._truths)

    def _side(self, pair: Pair, side: Side) -> Iterator[tuple[Truth, Target]]:
        grid = self._sides[side]
        for target in pair.targets(side):
            on_the_unit = self._matched.by_unit.get(target.unit, ())
            own = [ruling for ruling in on_the_unit if ruling.side in (None, side)]
            self._offered.update(own)
            for rulings in matching.by_output(own, grid, target):
                self._used.update(rulings)
                cast = self._scales.cast(rulings, target.series, grid, target)
                truth = voting.vote(cast, self._options)
                self._truths.append(truth)
                if truth.answer is None:
                    self._ties.add((side, target.unit))
                yield truth, target

    def _require_a_side(self, ruling: Ruling, grid: Grid, target: Target) -> None:
        """Refuse a ruling unless its `side`, its output or ids that one side alone has place it."""
        if ruling.side is not None or (ruling.output_sha256 and grid.digest_of(target)):
            return
        has_ids = ruling.trace_id or ruling.span_id or ruling.agents.name
        if has_ids and not all(target.unit in units for units in self._units.values()):
            return
        found = f"the side of the ruling on {quoted(ruling.case_id)} cannot be told"
        found += ": it does not say before or after"
        if ruling.output_sha256:
            found += ", and the judgments record no output to match its digest with"
        fix = (
            "Add a `side` column that says before or after, or an `output` or `output_sha256` "
            "column where the judgments record their outputs."
        )
        raise InputError(place(ruling.shown, ruling.row), found, fix)


def _on_shared_scales(series: Sequence[Series]) -> Iterator[Series]:
    """Give one span of scores to the evaluators that a judge cuts at one threshold."""
    ends: dict[object, list[Number]] = {}
    for each in series:
        ends.setdefault((each.identity, each.pass_rule.threshold), []).extend(each.span or ())
    for each in series:
        rule = each.pass_rule
        if each.span is None or rule.threshold is None or "trace" in rule.sources:
            yield each
        else:
            seen = ends[each.identity, rule.threshold]
            yield replace(each, span=(min(seen), max(seen)))


def _ruled(change: Change, cases: Sequence[RuledCase]) -> Ruled:
    """Correct the judge on the cases that may have changed, and scale that by their share."""
    if _only_where_the_output_stayed(cases):
        return Ruled(why_not="where the output changed, your labels cover only one side")
    both = [case for case in cases if case.value is not None]
    compared = [pair for pair in change.pairs if pair.value is not None]
    changed = _may_have_changed(change, cases)
    all_ruled = bool(both) and changed.keys() <= {case.pair.case_id for case in both}
    # With every changed case ruled, the known zeros make up the number, and nothing was drawn.
    complete = all_ruled and len(changed) < len(compared) and len(compared) >= FEWEST_RULED
    sample = [case for case in both if complete or case.random]
    if both and not sample:
        why = "your labels are not marked as a random sample. If they are one, add "
        return Ruled(why_not=why + "--labels-sampled random")
    why = (
        f"correcting it takes labels on both answers of {FEWEST_RULED} random cases, and you "
        f"have {len(sample)}"
    )
    if not sample:
        return Ruled(why_not=why)
    share, size = len(changed) / len(compared), worth_of(compared) * len(compared)

    def scaled(found: paired.Mean) -> paired.Mean:
        return paired.among_zeros(found, share, size)._replace(n=len(sample))

    telling = [case for case in sample if case.pair.case_id in changed]
    alone = _ruled_over(telling) or _ANY_CHANGE
    if len(sample) < FEWEST_RULED and not complete:
        return Ruled(scaled(alone), why_not=why)
    found = alone
    if len(telling) >= FEWEST_RULED:
        found = _with_the_judge(list(changed.values()), telling)
    return Ruled(scaled(alone), scaled(found), None, share, found)


def _may_have_changed(change: Change, cases: Sequence[RuledCase]) -> dict[str, Pair]:
    """Return the compared cases that are no known zero, by their ids.

    If the rulings clearly moved on unchanged outputs, the recorded output is not all that was
    ruled on, and so no case is a known zero.
    """
    stayed = _ruled_over([c for c in cases if c.pair.known_zero and c.value is not None])
    trusted = stayed is None or stayed.verdict == "no_clear_change"
    compared = (pair for pair in change.pairs if pair.value is not None)
    return {pair.case_id: pair for pair in compared if not (trusted and pair.known_zero)}


def _ruled_over(cases: Sequence[RuledCase]) -> paired.Mean | None:
    return mean_over([case.pair for case in cases], [case.value or 0.0 for case in cases])


def _with_the_judge(pairs: Sequence[Pair], sample: Sequence[RuledCase]) -> paired.Mean:
    drawn = [case.pair for case in sample]
    return paired.corrected(
        [pair.value or 0.0 for pair in pairs],
        [pair.value or 0.0 for pair in drawn],
        [case.value or 0.0 for case in sample],
        worth_of(pairs),
        worth_of(drawn),
    )


def _only_where_the_output_stayed(cases: Sequence[RuledCase]) -> bool:
    """Return whether the only cases ruled on both sides are those whose output stayed the same.

    Such cases alone are no sample: they are the ones that cannot have changed.
    """
    if not any(case.pair.same_output and case.on_both for case in cases):
        return False
    changed = [case for case in cases if not case.pair.same_output and case.random]
    return too_many(sum(not case.on_both for case in changed), len(changed))


def _leak(change: Change, cases: Sequence[RuledCase], report: Report) -> Doubt | None:
    equal_a_run = True
    for side in SIDES:
        truths = [ruled for case in cases for ruled in case.truths[side]]
        if found := leaks.leak(report.sides[side], truths, _CHANGED):
            return found
        equal_a_run = equal_a_run and leaks.equal_one_run(report.sides[side], truths)
    ruled = [(case.share("before"), case.share("after")) for case in cases]
    shares = {share for both in ruled for share in both}
    if change.judged is None or None in shares or len(shares) == 1:
        return None
    # Rulings on each of an agent's reruns equal no single run, but they give the same shares.
    if equal_a_run or ruled == [(case.pair.old.share, case.pair.new.share) for case in cases]:
        return leaks.leak_on_both_sides(change.series, len(cases), change.judged.n)
    return None


def _not_random(change: Change, cases: Sequence[RuledCase]) -> Doubt | None:
    """Doubt a sample on which the judge sees another change than it does on all the cases."""
    changed = _may_have_changed(change, cases)
    drawn = [c.pair for c in cases if c.random and c.value is not None]
    found = judged_over([pair for pair in drawn if pair.case_id in changed])
    whole = judged_over(list(changed.values()))
    if not found or not whole or not change.ruled.corrected or change.verdict == "worse":
        return None
    if paired.could_be_drawn(found, whole):
        return None
    what = (
        f"the judge sees {in_points(found.mean)} on the {found.n:,} ruled cases and "
        f"{in_points(whole.mean)} on all {whole.n:,} that may have changed, which is "
        "too far apart for a random sample"
    )
    return change.series.doubt("unfair_sample", _CHANGED, found.n, whole.n, what, _DRAW_MORE)


def _one_sided(change: Change, cases: Sequence[RuledCase]) -> Iterator[Doubt]:
    """Doubt the result if leaving out the cases ruled on one side could hide a fall."""
    alone = [case for case in cases if not case.on_both]
    if not alone or change.verdict == "worse":
        return
    fix = "Rule on the other output of those cases too."
    drawn, lone = (sum(case.random for case in each) for each in (cases, alone))
    if change.ruled.corrected:
        if too_many(lone, drawn):
            what = f"{lone:,} of {counted(drawn, 'random case')} are ruled on one side only"
            yield change.series.doubt("unfair_sample", _CHANGED, lone, drawn, what, fix)
        return
    errors = [_flattery(case) for case in alone]
    found = mean_over([case.pair for case in alone], errors)
    if found and found.interval[0] > 0:
        count = sum(error > 0 for error in errors)
        what = (
            f"on {count:,} of the {counted(found.n, 'case')} ruled on one side only, the judge "
            "errs in the new version's favour"
        )
        yield change.series.doubt("too_few_rulings", _CHANGED, count, found.n, what, fix)


def _flattery(case: RuledCase) -> float:
    """Return how far the judge's verdict on the one ruled side overstates the change."""
    if (share := case.share("after")) is not None:
        return (case.pair.new.share or 0.0) - share
    if (share := case.share("before")) is not None:
        return share - (case.pair.old.share or 0.0)
    return 0.0


def _doubts(change: Change, cases: Sequence[RuledCase]) -> Iterator[Doubt]:
    """Doubt the result if ties spoil the sample, or if too few rulings contradict the judge."""
    drawn = [case for case in cases if case.random and case.on_both]
    tied = sum(case.value is None for case in drawn)
    if too_many(tied, len(drawn)):
        what = f"the annotators tie on {tied:,} of {counted(len(drawn), 'random case')}"
        fix = "Settle the ties, since the cases that are left are no longer a fair sample."
        yield change.series.doubt("ties", _CHANGED, tied, len(drawn), what, fix)
    if change.ruled.corrected or change.judged is None or change.verdict == "worse":
        return
    found = _ruled_over([case for case in cases if case.value is not None])
    if found and found.verdict == "worse":
        what = (
            f"your labels on {counted(found.n, 'case')} show {wording.move(found.mean)} that "
            "the judge does not see, but they are too few or not random, and so cannot correct it"
        )
        code: DoubtCode = "too_few_rulings"
        fix = _DRAW_MORE
        if len(drawn) < found.n:
            code = "unfair_sample"
            fix = advise("If they were drawn at random, add `--labels-sampled random`. ") + fix
        yield change.series.doubt(code, _CHANGED, found.n, change.judged.n, what, fix)


def _none_usable(changes: Sequence[Change], counts: SideRulingCounts) -> Iterator[Doubt]:
    """Doubt the result if rulings were given and none bears on it, as when all are blank."""
    judged = [change for change in changes if change.judged]
    used = (case.pair.compared for change in judged for case in change.ruled_cases.values())
    if judged and not any(used) and not counts.outdated:
        found = "labels were given, but no compared case has one, so nothing checks the judge"
        fix = advise("Fill in the labels, or leave out `--labels` to go by the judge's word.")
        yield Doubt.of("too_few_rulings", _CHANGED, 0, FEWEST_RULED, found, fix)


def _outdated(counts: SideRulingCounts, max_missing: float | None) -> Iterator[Doubt]:
    count, total = counts.outdated, counts.rows - counts.unmatched
    if too_many(count, total, max_missing):
        found = f"{count:,} of {counted(total, 'ruling')} were made on other outputs"
        fix = "Rule on today's outputs, and check that BEFORE and AFTER are the right way round."
        yield Doubt.of(
            "outdated", _CHANGED, count, total, found, fix, warning_code="rulings_outdated"
        )
