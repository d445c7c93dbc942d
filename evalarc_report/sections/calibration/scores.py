"""One judge's figures: its verdicts and scores against the rulings."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from evalarc_report.evidence import leaks
from evalarc_report.formatting import counted, value_text
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import Number, Value
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.options import Options
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.sections.calibration import kappas
from evalarc_report.sections.calibration.kappas import (
    PASS_OR_REJECT,
    Pairs,
    Scale,
    as_float,
    kappa_of,
)
from evalarc_report.sections.calibration.types import (
    RANK,
    CorrectedRate,
    Score,
    Scored,
    Supply,
    SweepPoint,
)
from evalarc_report.stats import agreement, kappa_intervals

_NO_PASS = "the verdict is a label, so nothing passes"
FULL_TABLE = 12
"""Up to this many labels or ratings, a table has every cell, the empty ones too."""
_SWEEP_POINTS = 41


def score(
    ruled: Sequence[Scored],
    series: Sequence[Series],
    grid: Grid,
    judged: Counter[Answer | None],
    options: Options,
    supply: Supply,
) -> Score:
    """Score these ruled targets, ties included. `judged` counts all verdicts, ruled or not."""
    scored = [each for each in ruled if each.cell != "tied"]
    pairs = kappas.pairs_of(scored)
    counts: dict[str, Any] = {
        "n": pairs.total(),
        "missing": len(scored) - pairs.total(),
        "agreed": sum(times for (ruling, given), times in pairs.items() if ruling == given),
        "ties": len(ruled) - len(scored),
        "independent_rulings": independent(scored, grid),
        "not_blind": sum(_is_not_blind(each, grid) for each in scored),
        "unruled": supply.unruled,
    }
    scale = kappas.scale_of(series, ruled)
    if scale is None:
        why = "the evaluators' scales differ, so they are not pooled"
        return Score(**counts, undefined=dict.fromkeys(("kappa", "kappa_interval", "tier"), why))
    figures = _kappa_and_tier(ruled, pairs, scale, counts["independent_rulings"], supply, options)
    figures["kappa_reweighted"] = kappas.reweighted(pairs, judged, kappas.worth_of(scored))
    figures |= _other_kappas(ruled, pairs) | kappas.by_runs(scored, series, grid, options)
    if scale == PASS_OR_REJECT:
        figures |= _on_passes(pairs) | _on_raw_values(ruled, series)
        figures["corrected_pass_rate"] = _corrected(scored, judged, grid)
    else:
        figures["table"] = _label_table(pairs, scale)
    if figures.get("tier") == "blocked":
        highest = max(figures["kappa_interval"][1], figures["kappa_reweighted"] or -1)
        figures["blocked_confirmed"] = highest < options.ship_at
    result = Score(**counts, **figures)
    return result.model_copy(update={"undefined": _undefined(result) | result.undefined})


def independent(scored: Sequence[Scored], grid: Grid) -> int:
    """Count the rulings that the assessed targets rest on.

    One that covers several targets counts once, and so do cases with the same input and output.
    """
    assessed = [each for each in scored if each.answer is not None and each.cell != "tied"]
    covered: dict[Hashable, set[Hashable]] = defaultdict(set)
    for each, content in zip(assessed, contents_of(assessed, grid), strict=True):
        covered[_narrowest_scope(each)].add(content)
    return len({frozenset(contents) for contents in covered.values()})


def contents_of(scored: Sequence[Scored], grid: Grid) -> list[Hashable]:
    """Give each target a key, which is shared by those with one evaluator, input and output."""
    targets = [_judged_target(each, grid) for each in scored]
    digests = Counter(grid.digest_of(target) for target in targets if target)
    contents: list[Hashable] = []
    for each, target in zip(scored, targets, strict=True):
        content: Hashable = each.unit
        if target and (digest := grid.digest_of(target)) and digests[digest] > 1:
            subject = grid.private_subject_of(target)
            if subject.input is not None:
                content = each.unit.evaluator, tuple(subject.texts().items())
        contents.append(content)
    return contents


def _is_not_blind(each: Scored, grid: Grid) -> bool:
    target = _judged_target(each, grid)
    if target is None or each.answer is None:
        return False
    return any(leaks.on_the_judges_sheet(grid, ruling, target) for ruling in each.truth.rulings)


def _judged_target(each: Scored, grid: Grid) -> Target | None:
    for index in each.target, each.seat_target:
        if index is not None:
            return grid.targets[index]
    return None


def _narrowest_scope(each: Scored) -> tuple[Hashable, ...]:
    agents = each.unit.agents
    scopes = [(r.case_id, r.evaluator, r.trace_id, r.span_id, agents) for r in each.truth.rulings]
    return min(scopes, key=lambda scope: (scope[3] is None, scope[2] is None, scope[1] is None))


def _kappa_and_tier(
    ruled: Sequence[Scored],
    pairs: Pairs,
    scale: Scale,
    rulings: int,
    supply: Supply,
    options: Options,
) -> dict[str, Any]:
    """Work out kappa and its interval, and then its tier or what to add before it has one."""
    unassessed = Counter(
        each.truth.answer for each in ruled if each.answer is None and each.truth.answer is not None
    )
    kappa = agreement.kappa_of_pairs(pairs)
    worst = agreement.kappa_of_pairs(kappas.with_wrong(pairs, unassessed, scale))
    found: dict[str, Any] = {"kappa": as_float(kappa), "kappa_worst_case": as_float(worst)}
    lacking = _lacking(pairs, unassessed, supply, options)
    if kappa is None or worst is None:
        return found | {"undefined": {"tier": lacking}}
    sample = kappas.sample_of(ruled, scale)
    low, high = found["kappa_interval"] = kappa_intervals.kappa_interval(sample, float(kappa))
    pooled = len({each.unit.evaluator for each in ruled}) > 1
    too_few = rulings < options.min_labels and "too_few_rulings" not in options.accept
    # An interval wholly below the bar settles the matter, however the rulings are counted.
    if not lacking and not pooled and too_few and high >= options.ship_at:
        lacking = _too_few(rulings, "independent", supply, options)
    if lacking:
        return found | {"undefined": {"tier": lacking}}
    tier, confirmed = kappas.tier_of(kappa, options), kappas.tier_of(low, options)

    def to_confirm(bar: float) -> int | None:
        needed = kappa_intervals.rulings_to_clear(sample, bar)
        return needed and supply.to_rule(needed)

    if RANK[tier] and confirmed != tier:
        found["rulings_to_confirm"] = to_confirm(kappas.bar_of(tier, options))
    if tier == "unsupervised" and not RANK[confirmed]:
        found["rulings_to_confirm_ships"] = to_confirm(options.ship_at)
    return found | {
        "tier": tier,
        "worst_case_tier": kappas.tier_of(min(worst, kappa), options),
        "confirmed_tier": confirmed,
        "tier_confirmed": RANK[tier] > 0 and confirmed == tier,
    }


def _other_kappas(ruled: Sequence[Scored], pairs: Pairs) -> dict[str, Any]:
    """Work out kappa with the ties, without the contested targets, and with each annotator."""
    contested = kappas.pairs_of(each for each in ruled if each.truth.contested)
    tied = (each for each in ruled if each.cell == "tied")
    with_each: Pairs = Counter()
    for each in ruled:
        if each.answer is not None and len(votes := each.truth.votes) > 1:
            with_each.update((answer, each.answer) for answer in votes.values())
    return {
        "kappa_with_ties": kappas.kappa_with_ties(pairs, tied),
        "contested": contested.total(),
        "kappa_uncontested": kappa_of(pairs - contested),
        "kappa_against_annotators": kappa_of(with_each),
    }


def _too_few(count: int, kind: str, supply: Supply, options: Options) -> str:
    more = supply.to_rule(options.min_labels - count)
    counts = f"{count:,} {kind}, {options.min_labels:,} needed"
    return f"add {supply.words(more)} ({counts}){supply.shortage(more)}"


def _lacking(
    pairs: Pairs, unassessed: Mapping[Answer, int], supply: Supply, options: Options
) -> str | None:
    """Say what to add before there can be a tier, or return None if nothing is lacking."""
    n, missed = pairs.total(), sum(unassessed.values())
    classes = {ruling for ruling, _ in pairs}
    wanted = []
    if n < options.min_labels:
        wanted.append(_too_few(n, "scored", supply, options))
    if len(classes) == 1:
        wanted.append(f"add {_other_class(*classes)}")
    if not wanted:
        return None
    advice = "; also ".join(wanted)
    if n + missed >= options.min_labels and len(classes.union(unassessed)) > 1:
        advice += f", or rerun the judge on the {counted(missed, 'ruled target')} it missed"
    return advice


def _other_class(only: Answer) -> str:
    if isinstance(only, str):
        return f"rulings with another label (every scored ruling is {only})"
    if only:
        return "rulings that reject (every scored ruling is a pass)"
    return "rulings that pass (every scored ruling is a reject)"


def _undefined(score: Score) -> dict[str, str]:
    """Give the reason for each figure that is None."""
    why = "judge and rulings use one class only" if score.n else "no target is scored"
    reasons = dict.fromkeys(("kappa", "kappa_interval", "kappa_worst_case"), why)
    if score.tp is None:
        reasons |= dict.fromkeys(("true_pass_rate", "true_reject_rate", "score_kappa"), _NO_PASS)
    else:
        reasons["true_pass_rate"] = "no scored ruling is a pass"
        reasons["true_reject_rate"] = "no scored ruling is a reject"
        reasons["score_kappa"] = "the rulings are not on one scale with the judge"
        if score.score_kappa_n:
            reasons["score_kappa"] = "judge and rulings use one value only"
    return {figure: reason for figure, reason in reasons.items() if getattr(score, figure) is None}


def _label_table(pairs: Pairs, scale: Scale) -> dict[str, dict[str, int]]:
    """Count rulings by verdicts. With many labels, empty cells are left out."""
    if len(scale) <= FULL_TABLE:
        return {str(r): {str(given): pairs[r, given] for given in scale} for r in scale}
    order = {label: index for index, label in enumerate(scale)}
    table: dict[str, dict[str, int]] = {}
    for ruled, given in sorted(pairs, key=lambda pair: (order[pair[0]], order[pair[1]])):
        table.setdefault(str(ruled), {})[str(given)] = pairs[ruled, given]
    return table


def _on_passes(pairs: Pairs) -> dict[str, Any]:
    """Work out the figures that need a pass and a reject."""
    tp, fn, fp, tn = kappas.table_of(pairs)
    return {
        "tp": tp, "fn": fn, "fp": fp, "tn": tn,
        "true_pass_rate": as_float(agreement.ratio(tp, tp + fn)),
        "true_reject_rate": as_float(agreement.ratio(tn, tn + fp)),
    }  # fmt: skip


def _corrected(
    scored: Sequence[Scored], judged: Counter[Answer | None], grid: Grid
) -> CorrectedRate | None:
    """Correct the pass rate by the random rulings, if they cover each verdict the judge gives."""
    drawn = [each for each in scored if each.truth.random]
    table = kappas.table_of(kappas.pairs_of(drawn))
    tp, fn, fp, tn = table
    passed, rejected = judged[True], judged[False]
    if not sum(table) or (passed and not tp + fp) or (rejected and not fn + tn):
        return None
    expected = passed * tp / (tp + fp or 1) + rejected * fn / (fn + tn or 1)
    rate = expected / (passed + rejected)
    # For the interval, each count is scaled down to the independent cases behind it.
    cases = min(passed + rejected, len(grid.case_ids) - len(grid.repeated_cases))
    worth = kappas.worth_of(drawn) / sum(table)
    interval = kappa_intervals.corrected_interval(
        passed * cases / (passed + rejected), cases, [count * worth for count in table], rate
    )
    return CorrectedRate(
        judged=passed + rejected,
        judge_passed=passed,
        rulings=sum(table),
        pass_rate=rate,
        interval=interval,
    )


def _on_raw_values(ruled: Sequence[Scored], series: Sequence[Series]) -> dict[str, Any]:
    """Work out kappa on the raw values, and for one series also by threshold and as ratings."""
    scored = [each for each in ruled if each.cell != "tied"]
    pairs, left_out = _raw_pairs(scored, series)
    found: dict[str, Any] = {
        "score_kappa": kappa_of(pairs),
        "score_kappa_n": pairs.total(),
        "score_kappa_left_out": left_out,
    }
    if len(series) == 1 and series[0].pass_rule.amounts:
        found["threshold_sweep"] = list(_sweep(scored, series[0]))
    if len(series) == 1 and series[0].pass_rule.scale == "ordinal":
        found |= _as_ratings(ruled)
    return found


def ratings_of(each: Scored) -> tuple[Number, Number] | None:
    """Return the annotators' median and the judge's rating, where both are numbers."""
    numbers = [ruling.number for ruling in each.truth.deciding if ruling.number is not None]
    if not numbers or each.answer is None or not isinstance(each.value, int | float):
        return None
    return median(numbers), each.value


def _as_ratings(ruled: Sequence[Scored]) -> dict[str, Any]:
    """Compare the ratings. Tied targets count, since a tie on passing still has a median."""
    pairs = Counter(pair for each in ruled if (pair := ratings_of(each)))
    if not pairs:
        return {}
    ratings = sorted({rating for pair in pairs for rating in pair})
    cells = sorted(pairs)
    if len(ratings) <= FULL_TABLE:
        given = sorted({r for r in ratings if r == int(r)}.union(r for _, r in pairs))
        cells = [(row, column) for row in ratings for column in given]
    table: dict[str, dict[str, int]] = {}
    for row, column in cells:
        table.setdefault(value_text(row), {})[value_text(column)] = pairs[row, column]
    offset = sum((theirs - ours) * times for (ours, theirs), times in sorted(pairs.items()))
    return {
        "weighted_kappa": as_float(agreement.weighted_kappa(pairs)),
        "mean_offset": offset / pairs.total(),
        "table": table,
    }


def _raw_pairs(
    scored: Sequence[Scored], series: Sequence[Series]
) -> tuple[Counter[tuple[Value, Value]], int]:
    """Pair rulings and judgments as values of one scale, and count the targets left unpaired."""
    pairs: Counter[tuple[Value, Value]] = Counter()
    if len({each.pass_rule for each in series}) != 1:
        return pairs, 0
    raw = Counter((each.truth.value, each.value) for each in scored if each.answer is not None)
    used = {value.casefold() if isinstance(value, str) else value for _, value in raw} - {None}
    # Against a judge's pass and fail, keeping `pass` while dropping `reject` would leave one class.
    words = {ruled for ruled, _ in raw if ruled in VERDICT_WORDS} <= used
    # Where the rows' own flags say what passes, a ruling of 0 or 1 is a verdict and not a score.
    rule = series[0].pass_rule.for_rulings
    numbers = rule.sources != ("passed",) or rule.threshold is not None or used <= {0, 1}
    for (ruled, given), times in raw.items():
        if isinstance(ruled, str) and isinstance(given, str):
            if words or ruled not in VERDICT_WORDS:
                pairs[ruled.casefold(), given.casefold()] += times
        elif numbers and isinstance(ruled, int | float) and isinstance(given, int | float):
            pairs[ruled, given] += times
    if not pairs:
        return pairs, 0
    return pairs, raw.total() - pairs.total()


def _sweep(scored: Sequence[Scored], series: Series) -> Iterator[SweepPoint]:
    """Yield kappa at other thresholds for the judge, with the rulings left as they are."""
    scores: dict[bool, list[Number]] = {True: [], False: []}
    for each in scored:
        if isinstance(each.value, int | float):
            scores[bool(each.truth.answer)].append(each.value)
    passing, rejected = sorted(scores[True]), sorted(scores[False])
    distinct = sorted({*passing, *rejected})
    if len(distinct) < 3 or not passing or not rejected:
        return
    last = len(distinct) - 1
    thresholds = {distinct[last * i // (_SWEEP_POINTS - 1)] for i in range(_SWEEP_POINTS)}
    if series.pass_rule.threshold is not None:
        thresholds.add(series.pass_rule.threshold)
    for threshold in sorted(thresholds):
        if series.pass_rule.at_most:
            tp, fp = (bisect_right(v, threshold) for v in (passing, rejected))
        else:
            tp, fp = (len(v) - bisect_left(v, threshold) for v in (passing, rejected))
        kappa = agreement.kappa(tp, len(passing) - tp, fp, len(rejected) - fp)
        yield SweepPoint(threshold=threshold, kappa=as_float(kappa))
