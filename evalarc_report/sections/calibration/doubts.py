"""Check the rulings behind each judge's kappa, and work out the decision that they support.

Each check gives a `Hold`: a doubt, with the highest tier that the evidence supports in spite of it.
It is reported as a doubt only where it could change the answer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from evalarc_report.evidence import leaks
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, decimal, listed, natural_key, quoted, value_text
from evalarc_report.model.doubt import Doubt, DoubtCode, Question
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.options import Options
from evalarc_report.model.tier import Tier
from evalarc_report.sections.calibration import kappas, runs, scores
from evalarc_report.sections.calibration.types import RANK, Hold, Score, Scored
from evalarc_report.stats import agreement, kappa_intervals

_NEARLY_PERFECT = 0.95
_RUNS_TO_CHECK = 3
_LOWEST_FIRST: tuple[Tier, ...] = ("blocked", "undetermined", "ships", "unsupervised")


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

    def doubt(self, code: DoubtCode, count: int, total: int, found: str, fix: str) -> Doubt:
        """Make a doubt about this judge and evaluator."""
        return Doubt(
            code=code, judge=self.judge, evaluator=self.evaluator, bears_on=(),
            count=count, total=total, found=found, fix=fix,
        )  # fmt: skip


def wanted_tier(options: Options) -> Literal["ships", "unsupervised"]:
    """Return the tier that the report is asked about."""
    return options.require or "ships"


def lowest(tiers: Iterable[Tier]) -> Tier:
    """Return the lowest tier, which decides since pooling would hide a bad evaluator."""
    return min(tiers, key=_LOWEST_FIRST.index, default="undetermined")


def holds_on(evidence: Evidence, grid: Grid, options: Options) -> Iterator[Hold]:
    """Yield everything that could lower the decision on one evaluator."""
    yield from _too_few(evidence, options)
    yield from _in_prompt(evidence)
    yield from _outdated(evidence, options)
    if RANK[evidence.score.tier]:
        yield from _another_run(evidence, grid, options)
        yield from _contested(evidence, grid, options)
        yield from _duplicates(evidence, grid, options)
        yield from _ties(evidence, options)


def copied(ruled: Iterable[Scored], grid: Grid) -> Doubt | None:
    """Return a doubt if the rulings are this judge's own verdicts."""
    truths = [(each.truth, grid.targets[each.target]) for each in ruled if each.target is not None]
    return leaks.leak(grid, truths, ())


def shown_to_the_judge(ruled: Sequence[Scored], grid: Grid) -> set[int]:
    """Return the indexes of those ruled targets that are in their own judge's prompt."""
    targets = {n: grid.targets[e.target] for n, e in enumerate(ruled) if e.target is not None}
    return leaks.in_prompt(grid, targets)


def on_every_judge(copies: Mapping[str, Doubt | None]) -> Iterator[tuple[str, Hold]]:
    """Hold back every judge if the rulings copy one, since they are then no ground truth."""
    first = next(filter(None, copies.values()), None)
    if first is None:
        return
    found = f"the rulings look like a copy of the judgments of {first.judge}"
    for name, own in copies.items():
        yield name, Hold(own or first.model_copy(update={"judge": name, "found": found}))


def raised(
    holds: Iterable[Hold], by_evaluator: Mapping[str, Score], options: Options, *, compared: bool
) -> Iterator[Doubt]:
    """Yield the holds that stand between one judge and a pass, each with what it bears on.

    A judge that fails on its figures fails whatever the doubt. `compared` says that
    `--max-regression` is asked for and has not failed.
    """
    wanted = RANK[wanted_tier(options)]
    determined = [s for s in by_evaluator.values() if s.tier != "undetermined"]
    fails = any(RANK[score.tier] < wanted for score in determined)
    for doubt, ceiling in holds:
        questions: list[Question] = []
        if not fails and RANK[ceiling] < wanted:
            questions.append("accurate")
        if compared:
            questions.append("changed")
        if questions:
            yield doubt.model_copy(update={"bears_on": tuple(questions)})


def decision(score: Score, holds: Iterable[Hold]) -> Tier:
    """Return the tier of the figures, or a lower one that a hold leaves. A doubt never blocks."""
    ceilings = {hold.ceiling for hold in holds}
    if "blocked" in ceilings:
        ceilings = (ceilings - {"blocked"}) | {"undetermined"}
    return lowest([score.allowed, *ceilings])


def _too_few(evidence: Evidence, options: Options) -> Iterator[Hold]:
    score = evidence.score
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
        yield Hold(evidence.doubt("too_few_rulings", rulings, score.n, found, fix))


def _in_prompt(evidence: Evidence) -> Iterator[Hold]:
    if count := len(evidence.in_prompt):
        total = count + len(evidence.ruled)
        cases = sorted({each.unit.case_id for each in evidence.in_prompt}, key=natural_key)
        found = (
            f"the prompt holds the text of {count:,} of {counted(total, 'ruled target')} "
            f"({listed(cases, 3)}), which kappa leaves out"
        )
        fix = "Take those cases out of the prompt, or give their rulings the split dev."
        yield Hold(evidence.doubt("ruling_in_prompt", count, total, found, fix))


def _outdated(evidence: Evidence, options: Options) -> Iterator[Hold]:
    """Doubt a tier if too many rulings were made on outputs that have since changed."""
    count, total = evidence.outdated, evidence.all_ruled
    if too_many(count, total, options.max_missing) and evidence.score.tier != "undetermined":
        found = f"{count:,} of {total:,} rulings were made on another output, and are set aside"
        fix = "The rest may be no fair sample. Rule on the new outputs, or remove the old rulings."
        yield Hold(evidence.doubt("outdated", count, total, found, fix))


def _ties(evidence: Evidence, options: Options) -> Iterator[Hold]:
    score = evidence.score
    if not score.ties or score.kappa_with_ties is None:
        return
    ceiling = kappas.tier_of(score.kappa_with_ties, options)
    if RANK[ceiling] < RANK[score.tier]:
        total = len(evidence.ruled)
        found = (
            f"the annotators tie on {score.ties:,} of {counted(total, 'target')}, and with those "
            f"counted each way kappa is {_short_of(score.kappa_with_ties, ceiling, options)}"
        )
        fix = "Settle the ties with one more annotator; Rule on cases has a queue of them."
        yield Hold(evidence.doubt("ties", score.ties, total, found, fix), ceiling)


def _contested(evidence: Evidence, grid: Grid, options: Options) -> Iterator[Hold]:
    score = evidence.score
    if not score.contested:
        return
    rest = [each for each in evidence.ruled if not each.truth.contested]
    pairs = kappas.pairs_of(rest)
    kappa, count = agreement.kappa_of_pairs(pairs), scores.independent(rest, grid)
    ceiling: Tier = "undetermined"
    if not count:
        alone = "no other ruling shows how it does on ordinary cases"
    elif count < options.min_labels and "too_few_rulings" not in options.accept:
        alone = f"the other {count:,} are too few for a tier"
    elif kappa is None or len({ruling for ruling, _ in pairs}) < 2:
        alone = f"the other {count:,} are all of one class"
    else:
        ceiling = kappas.tier_of(kappa, options)
        alone = f"on the other {count:,} kappa is {_short_of(float(kappa), ceiling, options)}"
    if RANK[ceiling] < RANK[score.tier]:
        found = f"{score.contested:,} of {score.n:,} rulings are on contested cases, and {alone}"
        fix = "Contested cases can overstate a judge or understate it. Rule on a random sample."
        yield Hold(evidence.doubt("unfair_sample", score.contested, score.n, found, fix), ceiling)


def _duplicates(evidence: Evidence, grid: Grid, options: Options) -> Iterator[Hold]:
    """Doubt a tier that is reached only because some cases are repeated."""
    score = evidence.score
    if not options.min_labels <= score.independent_rulings < score.n:
        return
    assessed = [each for each in evidence.ruled if each.answer is not None and each.cell != "tied"]
    contents = scores.contents_of(assessed, grid)
    times = Counter(contents)
    shares: dict[tuple[object, object], Fraction] = defaultdict(Fraction)
    for each, content in zip(assessed, contents, strict=True):
        shares[each.truth.answer, each.answer] += Fraction(1, times[content])
    kappa = agreement.kappa_of_pairs(shares)
    if kappa is not None and RANK[ceiling := kappas.tier_of(kappa, options)] < RANK[score.tier]:
        repeats = score.n - len(times)
        found = (
            f"{repeats:,} of {score.n:,} ruled targets repeat another's input and output, and with "
            f"each counted once kappa is {_short_of(float(kappa), ceiling, options)}"
        )
        fix = "Remove the repeated cases, or rule on more that differ."
        yield Hold(evidence.doubt("unfair_sample", repeats, score.n, found, fix), ceiling)


def _another_run(evidence: Evidence, grid: Grid, options: Options) -> Iterator[Hold]:
    """Doubt a tier if one run agrees far better than another, as old rulings among them do.

    A majority rightly beats its runs, so there it also takes a run that is nearly perfect.
    """
    series, score = evidence.series, evidence.score
    by_run = {run: kappa for run, kappa in score.kappa_by_run.items() if kappa is not None}
    if series is None or not by_run or score.kappa is None:
        return
    if options.verdict == "majority" and max(by_run.values()) < _NEARLY_PERFECT:
        return
    bar = kappas.bar_of(wanted_tier(options), options)
    if score.kappa < bar:
        return
    scale = kappas.scale_of([series], evidence.ruled) or ()
    # On contested cases the runs differ by definition.
    ordinary = [each for each in evidence.ruled if not each.truth.contested]
    below = sorted((run for run in by_run if by_run[run] < bar), key=by_run.__getitem__)
    for run in below[:_RUNS_TO_CHECK]:
        other = runs.as_of_run(ordinary, grid, series.runs.index(run))
        kappa = agreement.kappa_of_pairs(kappas.pairs_of(other))
        high = 1.0
        if kappa is not None:
            _, high = kappa_intervals.kappa_interval(kappas.sample_of(other, scale), float(kappa))
        if high < bar or _has_a_bare_perfect_run(evidence, by_run, run, grid):
            found = (
                f"kappa is {decimal(score.kappa, [bar])} on the verdict that is scored but "
                f"{decimal(by_run[run], [bar])} on run {quoted(run)}, so one run may be a copy "
                "of the rulings"
            )
            fix = "Keep rulings, old ones too, out of the folder of runs."
            yield Hold(evidence.doubt("leaked", len(below), len(by_run), found, fix))
            return


def _has_a_bare_perfect_run(
    evidence: Evidence, by_run: Mapping[str, float], poor: str, grid: Grid
) -> bool:
    """Whether a nearly perfect run lacks the explanations or the outputs that the poor one has."""
    assert evidence.series is not None
    names = evidence.series.runs
    starts = [grid.targets[e.target].start for e in evidence.ruled if e.target is not None]

    def recorded(run: str) -> tuple[bool, bool]:
        cells = [start + names.index(run) for start in starts]
        return any(grid.explanations[c] for c in cells), any(grid.digest_at(c) for c in cells)

    best = max(by_run, key=by_run.__getitem__)
    lacks = (
        theirs and not ours for ours, theirs in zip(recorded(best), recorded(poor), strict=True)
    )
    return by_run[best] >= _NEARLY_PERFECT and any(lacks)


def _short_of(kappa: float, tier: Tier, options: Options) -> str:
    bar = options.ship_at
    if RANK[tier]:
        bar = options.unsupervised_at
    return f"{decimal(kappa, [bar])}, below {value_text(bar)}"
