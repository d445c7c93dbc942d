"""Decide how far each judge can be relied on, and check the gates on kappa.

Each check of the rulings gives a `Hold`: a doubt, with the highest tier that the evidence supports
in spite of it. It is reported as a doubt only where it could change the answer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from evalarc_report.errors import advise
from evalarc_report.evidence import copies, leaks
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import (
    counted,
    decimal,
    interval_text,
    listed,
    natural_key,
    value_text,
)
from evalarc_report.grid.verdicts import answers_of
from evalarc_report.model.doubt import Doubt, DoubtCode, Question
from evalarc_report.model.grid import Grid, Series, title_of
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate, combined
from evalarc_report.model.tier import Tier, shortfalls
from evalarc_report.sections.calibration import kappas, scores, wording
from evalarc_report.sections.calibration.types import (
    RANK,
    Calibration,
    Hold,
    JudgeChange,
    JudgeScore,
    KappaChange,
    Score,
    Scored,
)
from evalarc_report.sections.presenting import first_few, gate
from evalarc_report.stats import agreement, kappa_intervals
from evalarc_report.stats.certainty import confirms

_LOWEST_FIRST: tuple[Tier, ...] = ("blocked", "undetermined", "ships", "unsupervised")
_MOST_REASONS = 6


class Evidence(NamedTuple):
    """What one judge's decision on one evaluator rests on."""

    judge: str
    evaluator: str
    series: Series | None
    """None for a panel."""
    ruled: Sequence[Scored]
    score: Score
    in_prompt: Sequence[Scored]
    outdated: int
    all_ruled: int
    """The outdated ones and both sets of a holdout included."""
    grid: Grid
    options: Options

    def hold(
        self,
        code: DoubtCode,
        count: int,
        total: int,
        found: str,
        fix: str,
        ceiling: Tier = "undetermined",
    ) -> Hold:
        """Make a hold on this judge and evaluator."""
        whose = {"judge": self.judge, "evaluator": self.evaluator}
        return Hold(Doubt.of(code, (), count, total, found, fix, **whose), ceiling)


def holds_on(evidence: Evidence) -> Iterator[Hold]:
    """Yield everything that could lower the decision on one evaluator."""
    yield from _too_few(evidence)
    yield from _in_prompt(evidence)
    yield from _outdated(evidence)
    if RANK[evidence.score.tier]:
        yield from _another_run(evidence)
        # Each of these counts the rulings another way, which matters if that gives a lower tier.
        for recount in _contested, _skewed, _duplicates, _ties:
            hold = recount(evidence)
            if hold and RANK[hold.ceiling] < RANK[evidence.score.tier]:
                yield hold


def raised(
    name: str, judge: JudgeScore, holds: Iterable[Hold], options: Options
) -> Iterator[Doubt]:
    """Yield the doubts that stand between one judge and a pass, each with what it bears on.

    A judge that fails a gate on its figures fails it whatever the doubt.
    """
    wanted = RANK[options.require or "ships"]
    determined = [s for s in judge.by_evaluator.values() if s.tier != "undetermined"]
    fails = any(RANK[score.tier] < wanted for score in determined)
    compared = options.max_regression is not None and judge.baseline is not None
    compared = compared and all(code != 1 for code, _ in _falls(name, judge, options))
    for doubt, ceiling in holds:
        questions: list[Question] = []
        if not fails and RANK[ceiling] < wanted:
            questions.append("accurate")
        if compared:
            questions.append("changed")
        if questions:
            yield doubt.model_copy(update={"bears_on": tuple(questions)})
    if compared and judge.baseline:
        yield from _lacking_verdicts(name, judge.baseline, options)


def decided(judge: JudgeScore, holds: Sequence[Hold]) -> JudgeScore:
    """Return the judge with its decisions: the tier of the figures, or a lower one of a hold."""
    by_evaluator = {}
    for evaluator, score in judge.by_evaluator.items():
        own = [hold for hold in holds if hold.doubt.evaluator in (None, evaluator)]
        by_evaluator[evaluator] = score.model_copy(update={"decision": _lowest([score], own)})
    decision = _lowest(judge.by_evaluator.values(), holds)
    return judge.model_copy(update={"decision": decision, "by_evaluator": by_evaluator})


def _lowest(scores: Iterable[Score], holds: Iterable[Hold]) -> Tier:
    """Return the lowest tier, since pooling would hide a bad evaluator. A doubt never blocks."""
    tiers: list[Tier] = [score.allowed for score in scores] or ["undetermined"]
    tiers += [hold.ceiling if RANK[hold.ceiling] else "undetermined" for hold in holds]
    return min(tiers, key=_LOWEST_FIRST.index)


def _too_few(evidence: Evidence) -> Iterator[Hold]:
    score, options = evidence.score, evidence.options
    rulings = score.independent_rulings
    lifted = "too_few_rulings" in options.accept
    if rulings < options.min_labels <= score.n and (lifted or score.tier == "undetermined"):
        found = (
            f"the {score.n:,} scored targets rest on only {counted(rulings, 'ruling')}, "
            f"where {options.min_labels:,} are needed"
        )
        fix = (
            "A ruling that covers several spans counts once, and so do cases with the same input "
            "and output. Rule on more cases, or on each span by its span_id."
        )
        yield evidence.hold("too_few_rulings", rulings, score.n, found, fix)


def _in_prompt(evidence: Evidence) -> Iterator[Hold]:
    if count := len(evidence.in_prompt):
        total = count + len(evidence.ruled)
        cases = sorted({each.unit.case_id for each in evidence.in_prompt}, key=natural_key)
        found = (
            f"the prompt holds the text of {count:,} of {counted(total, 'ruled target')} "
            f"({listed(cases, 3)}), which kappa leaves out"
        )
        fix = "Take those cases out of the prompt, or give their rulings the split dev."
        yield evidence.hold("ruling_in_prompt", count, total, found, fix)


def _outdated(evidence: Evidence) -> Iterator[Hold]:
    """Doubt a tier if too many rulings were made on outputs that have since changed."""
    count, total, options = evidence.outdated, evidence.all_ruled, evidence.options
    if too_many(count, total, options.max_missing) and evidence.score.tier != "undetermined":
        found = f"{count:,} of {total:,} rulings were made on another output, and are set aside"
        fix = "The rest may be no fair sample. Rule on the new outputs, or remove the old rulings."
        yield evidence.hold("outdated", count, total, found, fix)


def _ties(evidence: Evidence) -> Hold | None:
    score, total = evidence.score, len(evidence.ruled)
    if not score.ties or score.kappa_with_ties is None:
        return None
    ceiling, short = _recounted(score.kappa_with_ties, evidence.options)
    found = (
        f"the annotators tie on {score.ties:,} of {counted(total, 'answer')}, and with those "
        f"counted each way kappa is {short}"
    )
    fix = "Settle the ties with one more annotator; Rule on cases has a queue of them."
    return evidence.hold("ties", score.ties, total, found, fix, ceiling)


def _contested(evidence: Evidence) -> Hold | None:
    score, options = evidence.score, evidence.options
    if not score.contested:
        return None
    rest = [each for each in evidence.ruled if not each.truth.contested]
    pairs = kappas.pairs_of(rest)
    kappa, count = agreement.kappa_of_pairs(pairs), scores.independent(rest, evidence.grid)
    ceiling: Tier = "undetermined"
    if not count:
        alone = "no other ruling shows how it does on ordinary cases"
    elif count < options.min_labels and "too_few_rulings" not in options.accept:
        alone = f"the other {count:,} are too few for a tier"
    elif kappa is None or len({ruling for ruling, _ in pairs}) < 2:
        alone = f"the other {count:,} are all of one class"
    else:
        ceiling, short = _recounted(kappa, options)
        alone = f"on the other {count:,} kappa is {short}"
    found = f"{score.contested:,} of {score.n:,} rulings are on contested cases, and {alone}"
    fix = "Contested cases can overstate a judge or understate it. Rule on a random sample."
    return evidence.hold("unfair_sample", score.contested, score.n, found, fix, ceiling)


def _skewed(evidence: Evidence) -> Hold | None:
    """Doubt a tier that is reached only because the ruled cases favour one of the verdicts."""
    score = evidence.score
    if score.kappa_reweighted is None:
        return None
    ceiling, short = _recounted(score.kappa_reweighted, evidence.options)
    found = (
        f"the verdicts on the {score.n:,} ruled cases are not typical of those on all cases, "
        f"and weighted back to all of them kappa is {short}"
    )
    fix = "Rule on cases drawn at random, whatever the judge said of them."
    return evidence.hold("unfair_sample", score.n, score.n + score.unruled, found, fix, ceiling)


def _duplicates(evidence: Evidence) -> Hold | None:
    """Doubt a tier that is reached only because some cases are repeated."""
    score = evidence.score
    if not evidence.options.min_labels <= score.independent_rulings < score.n:
        return None
    assessed = [each for each in evidence.ruled if each.answer is not None and each.cell != "tied"]
    contents = scores.contents_of(assessed, evidence.grid)
    times = Counter(contents)
    shares: dict[tuple[object, object], Fraction] = defaultdict(Fraction)
    for each, content in zip(assessed, contents, strict=True):
        shares[each.truth.answer, each.answer] += Fraction(1, times[content])
    if (kappa := agreement.kappa_of_pairs(shares)) is None:
        return None
    ceiling, short = _recounted(kappa, evidence.options)
    repeats = score.n - len(times)
    found = (
        f"{repeats:,} of {score.n:,} ruled targets repeat another's input and output, and with "
        f"each counted once kappa is {short}"
    )
    fix = "Remove the repeated cases, or rule on more that differ."
    return evidence.hold("unfair_sample", repeats, score.n, found, fix, ceiling)


def _recounted(kappa: Fraction | float, options: Options) -> tuple[Tier, str]:
    """Return a kappa's tier, and the words for how it falls short of the next one."""
    tier = kappas.tier_of(kappa, options)
    bar = options.unsupervised_at if RANK[tier] else options.ship_at
    return tier, f"{decimal(float(kappa), [bar])}, below {value_text(bar)}"


def _another_run(evidence: Evidence) -> Iterator[Hold]:
    """Doubt a tier that may come from rulings among the runs.

    A majority rightly beats its runs, so there it also takes a run that is nearly perfect.
    """
    series, score, grid, options = evidence.series, evidence.score, evidence.grid, evidence.options
    by_run = {run: kappa for run, kappa in score.kappa_by_run.items() if kappa is not None}
    bar = kappas.bar_of(options.require or "ships", options)
    if series is None or not by_run or score.kappa is None or score.kappa < bar:
        return
    if options.verdict == "majority" and max(by_run.values()) < copies.NEARLY_ALL:
        return
    targets = [grid.targets[each.target] for each in evidence.ruled if each.target is not None]

    def highest(run: str) -> float:
        # On contested cases the runs differ by definition.
        other, slot = [], series.runs.index(run)
        for each in evidence.ruled:
            if each.target is not None and not each.truth.contested:
                other.append(
                    each._replace(answer=answers_of(grid, grid.targets[each.target])[slot])
                )
        kappa = agreement.kappa_of_pairs(kappas.pairs_of(other))
        if kappa is None:
            return 1.0
        sample = kappas.sample_of(other, kappas.scale_of([series], evidence.ruled) or ())
        return kappa_intervals.kappa_interval(sample, float(kappa))[1]

    yield from map(Hold, leaks.rulings_as_a_run(grid, targets, score.kappa, by_run, highest, bar))


def gates(calibration: Calibration, report: Report) -> Iterator[Gate]:
    """Return the result of each kappa gate that was asked for."""
    options, judges = report.options, calibration.judges_behind
    if options.require is not None:
        found = gate(
            "require", report, _require(calibration, options.require, report), "accurate", judges
        )
        if options.require_confirmed:
            found = found._replace(name=f"{found.name} --require-confirmed")
        yield found
    if options.max_regression is not None and "calibration" in report.supplements.baselines:
        yield gate("max_regression", report, _regression(calibration, options), "changed", judges)


def _require(calibration: Calibration, tier: Tier, report: Report) -> tuple[int, str]:
    """Decide `--require` by the estimate, and say so where the interval does not confirm it."""
    options = report.options
    bar = kappas.bar_of(tier, options)
    results, unconfirmed, unsure = [], [], {}
    for judge in calibration.deciding:
        scores = calibration.judges[judge].by_evaluator
        for code, evaluator, why in shortfalls(scores, tier, bar):
            reason = f"{title_of(judge, evaluator)}: {why}"
            if code == "below":
                results.append((1, reason + _unless_confirmed(scores[evaluator], bar)))
            elif code != "unconfirmed":
                results.append((2, reason))
            elif options.require_confirmed:
                results.append((2, reason))
                unsure[title_of(judge, evaluator)] = scores[evaluator]
            else:
                unconfirmed.append(reason)
        if not scores:
            results.append((2, f"{judge}: no ruling applies to its targets"))
    what = "The interval's lower end" if options.require_confirmed else "Kappa"
    met = f"{what} reaches {value_text(bar)} on every evaluator scored."
    if unconfirmed:
        met += f" That is not confirmed for {'; '.join(first_few(unconfirmed, 3, 'and {} more'))}."
    exit_code, reason = _with_reason(*combined(results, failure_first=False), met, calibration)
    if unsure:
        weakest = min(unsure, key=lambda name: unsure[name].kappa or 0)
        reason += " " + wording.to_confirm(weakest, unsure[weakest], tier, report)
    return exit_code, reason


def _unless_confirmed(score: Score, bar: float) -> str:
    if score.kappa_interval is None or confirms(score.kappa_interval, bar):
        return ""
    return f" (not confirmed: 95% interval {interval_text(score.kappa_interval, [bar])})"


def _regression(calibration: Calibration, options: Options) -> tuple[int, str]:
    """Decide `--max-regression`. A clear fall fails it, even if other evidence is too little."""
    results = []
    for name in calibration.deciding:
        results += _falls(name, calibration.judges[name], options)
    limit = value_text(options.max_regression)
    met = f"On every ruled evaluator, the interval rules out a fall in kappa of more than {limit}."
    return _with_reason(*combined(results), met, calibration)


def _with_reason(
    code: int, unmet: list[str], met: str, calibration: Calibration
) -> tuple[int, str]:
    """Return the exit code with the first few reasons for which the gate is not met."""
    if not code:
        return 0, met
    sentence = f"For {'; '.join(first_few(unmet, _MOST_REASONS, 'and {} more'))}."
    if len(calibration.deciding) > 1:
        sentence += advise(" `--judge` chooses which judges count.")
    return code, sentence


def _falls(name: str, judge: JudgeScore, options: Options) -> list[tuple[int, str]]:
    """List an exit code and a reason for each evaluator that misses `--max-regression`.

    A fall that is clear only over all of the evaluators together fails too.
    """
    if judge.baseline is None or not judge.by_evaluator:
        return [(2, f"{name}: the baseline has no ruled verdicts to compare with")]
    found = []
    for evaluator in judge.by_evaluator:
        change = judge.baseline.by_evaluator.get(evaluator)
        code, reason = _fall(change, options)
        if code:
            found.append((code, f"{title_of(name, evaluator)}: {reason}"))
    code, reason = _fall(judge.baseline, options)
    if code == 1 and all(each != 1 for each, _ in found):
        found.append((code, f"{name}: {reason}"))
    return found


def _lacking_verdicts(name: str, judge: JudgeChange, options: Options) -> Iterator[Doubt]:
    """Raise a doubt where the baseline has no verdict on many of today's ruled targets."""
    for evaluator, change in judge.by_evaluator.items():
        count, total = change.left_out, change.n + change.left_out
        if change.n and too_many(count, total, options.max_missing):
            found = f"{count:,} of {counted(total, 'ruled target')} have no verdict"
            found += " in the baseline to compare with"
            fix = "Build the baseline again on today's cases and rulings."
            whose = {"judge": name, "evaluator": evaluator}
            yield Doubt.of("evidence_absent", ("changed",), count, total, found, fix, **whose)


def _fall(change: KappaChange | None, options: Options) -> tuple[int, str]:
    if change is None:
        return 2, "no target is scored"
    floor = -(options.max_regression or 0)
    if change.n < options.min_labels:
        shared = counted(change.n, "ruled target")
        return 2, f"{shared} assessed in both reports, where {options.min_labels:,} are needed"
    if change.difference is None or change.difference_interval is None:
        return 2, "kappa is undefined in one of the reports"
    low, high = change.difference_interval
    size, ends = decimal(change.difference, [floor]), interval_text((low, high), [floor])
    words = f"kappa changes by {size} on {change.n:,}, interval {ends}"
    if high < 0 and change.difference < floor:
        return 1, words
    if low < floor:
        return 2, f"{words}, which leaves a fall of more than {value_text(-floor)} open"
    worst = change.difference_worst_case
    if worst is not None and worst < floor:
        return 2, f"{words}, but by {decimal(worst, [floor])} if those not assessed are wrong"
    return 0, words
