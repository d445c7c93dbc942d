"""One judge's figures against the rulings."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from evalarc_report.analysis import agreement
from evalarc_report.analysis.calibration import intervals
from evalarc_report.analysis.verdicts import ACCEPTED
from evalarc_report.model.base import Number, Value
from evalarc_report.model.calibration import Cell, CorrectedRate, Score, Scored, SweepPoint, Tier
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.options import Options
from evalarc_report.model.words import VERDICT_WORDS

CELLS: tuple[Cell, ...] = ("tp", "fn", "fp", "tn")
CELL_OF: dict[tuple[bool, bool | None], Cell] = {
    (True, True): "tp",
    (True, False): "fn",
    (False, True): "fp",
    (False, False): "tn",
    (True, None): "missing",
    (False, None): "missing",
}
"""By the ruling and the judge's verdict."""
_SWEEP_POINTS = 41


def tier_of(kappa: Fraction | float, options: Options) -> Tier:
    """The highest tier whose bar the kappa reaches, compared as exact fractions."""
    exact = Fraction(str(kappa)) if isinstance(kappa, float) else kappa
    if exact >= Fraction(str(options.unsupervised_at)):
        return "unsupervised"
    return "ships" if exact >= Fraction(str(options.ship_at)) else "blocked"


def table_of(scored: Sequence[Scored]) -> tuple[int, int, int, int]:
    """tp, fn, fp, tn."""
    cells = [each.cell for each in scored]
    return cells.count("tp"), cells.count("fn"), cells.count("fp"), cells.count("tn")


def as_float(value: Fraction | None) -> float | None:
    """A kappa for the report."""
    return None if value is None else float(value)


def score(
    scored: Sequence[Scored],
    series: Sequence[Series],
    grid: Grid,
    judged: Counter[bool | None],
    options: Options,
) -> Score:
    """The figures for these scored targets. `judged` counts the verdicts on all, ruled or not."""
    tp, fn, fp, tn = table = table_of(scored)
    n = sum(table)
    unassessed = Counter(each.truth.accepted for each in scored if each.accepted is None)
    kappa = agreement.kappa(*table)
    worst = agreement.kappa(tp, fn + unassessed[True], fp + unassessed[False], tn)
    cases = _cases(scored)
    interval = None if kappa is None else intervals.kappa_interval(cases, float(kappa))
    undefined = _undefined(table, kappa, options)
    tier = worst_tier = confirmed = tier_of(kappa, options) if kappa is not None else "undetermined"
    if "tier" in undefined or worst is None or interval is None:
        tier = worst_tier = confirmed = "undetermined"
    else:
        worst_tier = tier_of(min(worst, kappa or 0), options)
        confirmed = tier_of(interval[0], options)
    needed = None
    if kappa is not None and tier in ("ships", "unsupervised") and confirmed != tier:
        bar = options.ship_at if tier == "ships" else options.unsupervised_at
        needed = intervals.rulings_to_clear(cases, float(kappa), bar)
    one_scale = len({each.gate for each in series}) == 1
    pairs, left_out = _raw_pairs(scored) if one_scale else (Counter(), 0)
    if not pairs:
        undefined["score_kappa"] = "the rulings are not on one scale with the judge"
    by_run = _kappa_by_run(scored, series, grid)
    return Score(
        n=n, missing=len(scored) - n, tp=tp, fp=fp, fn=fn, tn=tn,
        true_pass_rate=tp / (tp + fn) if tp + fn else None,
        true_reject_rate=tn / (tn + fp) if tn + fp else None,
        kappa=as_float(kappa),
        kappa_interval=interval,
        kappa_worst_case=as_float(worst),
        score_kappa=as_float(agreement.kappa_of_pairs(pairs)),
        score_kappa_n=pairs.total(),
        score_kappa_left_out=left_out,
        tier=tier,
        tier_confirmed=tier in ("ships", "unsupervised") and confirmed == tier,
        worst_case_tier=worst_tier,
        confirmed_tier=confirmed,
        rulings_to_confirm=needed,
        kappa_by_run={run: as_float(value) for run, value in by_run.items()},
        runs_straddle_bar=len({tier_of(k, options) for k in by_run.values() if k is not None}) > 1,
        undefined=undefined,
        threshold_sweep=list(_sweep(scored, series[0])) if len(series) == 1 else [],
        corrected_pass_rate=_corrected(scored, judged),
    )  # fmt: skip


def _undefined(table: Sequence[int], kappa: Fraction | None, options: Options) -> dict[str, str]:
    tp, fn, fp, tn = table
    n, reasons = sum(table), {}
    if kappa is None:
        reasons["kappa"] = "judge and rulings use one class only" if n else "no target is scored"
    wanted = []
    if n < options.min_labels:
        wanted.append(
            f"{options.min_labels - n} more rulings ({n} scored, {options.min_labels} needed)"
        )
    if n and not (tp + fn and fp + tn):
        lacking, only = ("reject", "pass") if tp + fn else ("pass", "reject")
        wanted.append(f"rulings that {lacking} (all {n} are {only})")
    if wanted:
        reasons["tier"] = "add " + " and ".join(wanted)
    return reasons


def _cases(scored: Sequence[Scored]) -> Counter[tuple[int, ...]]:
    cells: dict[str, str] = {}
    for each in scored:
        if each.accepted is not None:
            cells[each.unit.case_id] = cells.get(each.unit.case_id, "") + each.cell + " "
    cases: Counter[tuple[int, ...]] = Counter()
    for text, times in Counter(cells.values()).items():
        cases[tuple(text.count(cell) for cell in CELLS)] += times
    return cases


def _raw_pairs(scored: Sequence[Scored]) -> tuple[Counter[tuple[Value, Value]], int]:
    """Ruling and judgment as values of one scale, and how many targets have no such pair."""
    raw = Counter((each.truth.value, each.value) for each in scored if each.accepted is not None)
    used = {value.casefold() for _, value in raw if isinstance(value, str)}
    pairs: Counter[tuple[Value, Value]] = Counter()
    for (ruled, given), times in raw.items():
        if isinstance(ruled, str) and isinstance(given, str):
            if ruled not in VERDICT_WORDS or ruled in used:
                pairs[ruled.casefold(), given.casefold()] += times
        elif isinstance(ruled, int | float) and isinstance(given, int | float):
            pairs[ruled, given] += times
    return pairs, raw.total() - pairs.total() if pairs else 0


def _kappa_by_run(
    scored: Sequence[Scored], series: Sequence[Series], grid: Grid
) -> Mapping[str, Fraction | None]:
    if not series or len(series[0].runs) < 2:
        return {}
    ruled = (
        (each.truth.accepted, grid.targets[each.target])
        for each in scored
        if each.target is not None
    )
    patterns = Counter((truth, grid.votes[target.start : target.stop]) for truth, target in ruled)
    kappas = {}
    for index, run in enumerate(series[0].runs):
        cells: Counter[Cell] = Counter()
        for (truth, votes), times in patterns.items():
            cells[CELL_OF[truth, ACCEPTED.get(votes[index])]] += times
        kappas[run] = agreement.kappa(*(cells[cell] for cell in CELLS))
    return kappas


def _sweep(scored: Sequence[Scored], series: Series) -> Iterator[SweepPoint]:
    """Kappa at other thresholds for the judge, with the rulings left as they are."""
    if not series.gate.amounts:
        return
    scores: dict[bool, list[Number]] = {True: [], False: []}
    for each in scored:
        if isinstance(each.value, int | float):
            scores[each.truth.accepted].append(each.value)
    passing, rejected = sorted(scores[True]), sorted(scores[False])
    distinct = sorted({*passing, *rejected})
    if len(distinct) < 3 or not passing or not rejected:
        return
    last = len(distinct) - 1
    thresholds = {distinct[last * i // (_SWEEP_POINTS - 1)] for i in range(_SWEEP_POINTS)}
    if series.gate.threshold is not None:
        thresholds.add(series.gate.threshold)
    for threshold in sorted(thresholds):
        tp, fp = (
            bisect_right(v, threshold)
            if series.gate.at_most
            else len(v) - bisect_left(v, threshold)
            for v in (passing, rejected)
        )
        kappa = agreement.kappa(tp, len(passing) - tp, fp, len(rejected) - fp)
        yield SweepPoint(threshold=threshold, kappa=as_float(kappa))


def _corrected(scored: Sequence[Scored], judged: Counter[bool | None]) -> CorrectedRate | None:
    """Only from rulings drawn at random, and only if they cover each verdict the judge gives."""
    tp, fn, fp, tn = table = table_of([each for each in scored if each.truth.random])
    passed, rejected = judged[True], judged[False]
    if not sum(table) or (passed and not tp + fp) or (rejected and not fn + tn):
        return None
    expected = passed * tp / (tp + fp or 1) + rejected * fn / (fn + tn or 1)
    rate = expected / (passed + rejected)
    return CorrectedRate(
        judged=passed + rejected,
        judge_passed=passed,
        rulings=sum(table),
        pass_rate=rate,
        interval=intervals.corrected_interval(passed, passed + rejected, table, rate),
    )
