"""Stability: each target's tally, the figures over targets, and what changed since a baseline."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from evalarc_report.formatting import counted, listed, value_text
from evalarc_report.grid.pairing import Pairing
from evalarc_report.grid.verdicts import NOT_APPLICABLE
from evalarc_report.model.base import Notice, Value, grouped
from evalarc_report.model.baseline import Baseline, EarlierRule, EarlierTarget
from evalarc_report.model.grid import LABEL, PASS, REJECT, SCORE, Grid, PassRule, Series, Target
from evalarc_report.model.recording import RecordedCall, RecordedCase, Recording, SkillState
from evalarc_report.model.report import Report
from evalarc_report.sections.stability.types import (
    BaselineChange,
    CaseOutcome,
    Drift,
    RunRate,
    Shift,
    Stability,
    State,
    Summary,
    TargetTally,
)
from evalarc_report.stats import agreement
from evalarc_report.stats.certainty import cases_worth

_Pattern: TypeAlias = tuple[str, bool, bool, tuple[int, ...]]
"""The arguments of `tally_of`."""
_MOST_VOTES = 30
_CAUTION = "so the counts of flips are not comparable."


class _SeriesPatterns:
    """What one series' targets look like, each look with how often it occurs."""

    def __init__(self, series: Series) -> None:
        self.series = series
        self.by_score = series.pass_rule.by_score
        self.patterns: dict[_Pattern, int] = defaultdict(int)
        self.values: dict[tuple[Any, ...], int] = defaultdict(int)
        self.required_cases: list[str] = []
        """The independent case of each target that applies."""
        self.comparable_cases: list[str] = []
        """Likewise of each target that has two verdicts."""


def analyse(grid: Grid, recording: Recording | None) -> Stability:
    """Tally every target's runs, and sum the tallies by judge and evaluator."""
    counts = {series: _SeriesPatterns(series) for series in grid.series}
    known: dict[_Pattern, TargetTally] = {}
    tallies = []
    votes, values = grid.votes, grid.values
    for case_id, series, _, _, start, stop, _, _ in grid.targets:
        own = counts[series]
        seen = tuple(values[start:stop])
        if None in seen:
            seen = tuple(value for value in seen if value is not None)
        pattern: _Pattern = votes[start:stop], len(set(seen)) > 1, own.by_score, ()
        if LABEL in pattern[0]:
            pattern = *pattern[:3], tuple(sorted(Counter(seen).values()))
        own.patterns[pattern] += 1
        own.values[seen] += 1
        tally = known.get(pattern) or known.setdefault(pattern, tally_of(*pattern))
        tallies.append(tally)
        if tally.expected:
            case = grid.independent_case(case_id)
            own.required_cases.append(case)
            if tally.assessed > 1 and not own.by_score:
                own.comparable_cases.append(case)
    excluded = len(grid.excluded_cases)
    judges = grouped(counts.values(), lambda own: own.series.judge)
    evaluators = grouped(counts.values(), lambda own: own.series.evaluator)

    @cache
    def summary(*group: _SeriesPatterns) -> Summary:
        return _summary(group, known, excluded)

    return Stability(
        summary(*counts.values()),
        {name: summary(*group) for name, group in judges.items()},
        {name: summary(*group) for name, group in evaluators.items()},
        {series: summary(own) for series, own in counts.items()},
        {name: list(_run_rates(group)) for name, group in judges.items()},
        tallies,
        _case_gates(grid, recording) if recording else {},
    )


def tally_of(votes: str, varied: bool, by_score: bool, labels: Sequence[int] = ()) -> TargetTally:
    """Return a target's counts and state, from its votes and whether its values differ.

    Where the verdict is a label, `labels` has how often each one was given.
    """
    passed, rejected = votes.count(PASS), votes.count(REJECT)
    expected = len(votes) - votes.count(NOT_APPLICABLE)
    assessed = passed + rejected + sum(labels) + votes.count(SCORE)
    differing = sum(count * (assessed - count) for count in (passed, rejected, *labels))
    state: State = "disagreement" if differing else "same_gate"
    if not expected:
        state = "not_applicable"
    elif assessed < expected:
        state = "incomplete"
    elif by_score:
        state = "scored"
    return TargetTally(
        state=state,
        expected=expected,
        assessed=assessed,
        passed=passed,
        rejected=rejected,
        flipped=differing > 0,
        varied=varied,
        always_rejected=0 < expected == rejected,
        differing_pairs=differing,
        by_label=bool(labels),
        by_score=by_score,
    )


def _summary(
    group: Sequence[_SeriesPatterns], known: Mapping[_Pattern, TargetTally], excluded: int
) -> Summary:
    tallies: Counter[TargetTally] = Counter()
    for own in group:
        for pattern, times in own.patterns.items():
            tallies[known[pattern]] += times

    def total(measure: Callable[[TargetTally], int]) -> int:
        return sum(measure(tally) * times for tally, times in tallies.items())

    expected, assessed = total(lambda t: t.expected), total(lambda t: t.assessed)
    n = total(lambda t: t.verdicts > 1)
    flips = sum(_flip_chance(tally) * times for tally, times in tallies.items())
    by_label = {own for own in group if any(known[pattern].by_label for pattern in own.patterns)}
    units: list[tuple[Sequence[Value], int]]
    units = [([True] * t.passed + [False] * t.rejected, times) for t, times in tallies.items()]
    for own in by_label:
        units += own.values.items()
    alpha = agreement.nominal_alpha(units)
    chance = interval = flipped = always_rejected = always_passed = passed = None
    required = cases_worth(chain.from_iterable(own.required_cases for own in group))
    if n:
        chance, cases = float(flips / n), required
        if n < total(lambda t: t.expected > 0):
            cases = cases_worth(chain.from_iterable(own.comparable_cases for own in group))
        interval = agreement.wilson(chance, cases)
    missing = missing_interval = None
    if expected:
        missing = (expected - assessed) / expected
        missing_interval = agreement.wilson(missing, required)
    if not all(own.by_score for own in group):
        flipped = total(lambda t: t.flipped)
    if not all(own.by_score or own in by_label for own in group):
        always_rejected = total(lambda t: t.always_rejected)
        always_passed = total(lambda t: 0 < t.expected == t.passed)
        passed = total(lambda t: t.passed)
    one_scale = len({(own.series.evaluator, own.series.pass_rule) for own in group}) == 1
    score_alpha = _score_alpha(group) if one_scale else None
    return Summary(
        repetitions=max(len(own.series.runs) for own in group),
        required_targets=total(lambda t: t.state != "not_applicable"),
        complete_targets=total(lambda t: t.state in ("same_gate", "disagreement", "scored")),
        incomplete_targets=total(lambda t: t.state == "incomplete"),
        not_applicable_targets=total(lambda t: t.state == "not_applicable"),
        scored_targets=total(lambda t: t.by_score and t.expected > 0),
        gate_disagreements=flipped,
        score_disagreements=total(lambda t: t.varied),
        all_rejected_targets=always_rejected,
        all_passed_targets=always_passed,
        expected_judgments=expected,
        assessed_judgments=assessed,
        passed_judgments=passed,
        missing_share=missing,
        missing_share_interval=missing_interval,
        comparable_targets=n,
        flip_chance=chance,
        flip_chance_interval=interval,
        judge_noise=_judge_noise(tallies),
        alpha=alpha,
        score_alpha=score_alpha,
        excluded_cases=excluded,
        undefined=_reasons(tallies, alpha, score_alpha, one_scale),
    )


def _flip_chance(tally: TargetTally) -> Fraction:
    """Return the chance that two of a target's runs give different verdicts."""
    if not tally.flipped:
        return Fraction(0)
    return Fraction(tally.differing_pairs, tally.assessed * (tally.assessed - 1))


def _judge_noise(tallies: Counter[TargetTally]) -> float | None:
    """Return the standard deviation of one run's pass rate; None if no target was repeated."""
    repeated = {t: times for t, times in tallies.items() if t.assessed > 1 and t.passes_or_rejects}
    if not repeated:
        return None
    flips = sum(_flip_chance(tally) * times for tally, times in repeated.items())
    return math.sqrt(flips / 2) / sum(repeated.values())


def _reasons(
    tallies: Counter[TargetTally], alpha: float | None, score_alpha: float | None, one_scale: bool
) -> dict[str, str]:
    """Return why each undefined figure is undefined."""
    of_verdicts = ("flip_chance", "judge_noise", "alpha")
    if all(tally.assessed < 2 for tally in tallies):
        return dict.fromkeys((*of_verdicts, "score_alpha"), "no target has two assessed judgments")
    reasons = {}
    if all(tally.verdicts < 2 for tally in tallies):
        reasons = dict.fromkeys(of_verdicts, "the scores have no pass rule")
    elif alpha is None:
        reasons["alpha"] = "every verdict is the same"
    if score_alpha is None:
        same = "the scores show no measurable spread"
        reasons["score_alpha"] = same if one_scale else "it would mix different scales"
    return reasons


def _score_alpha(group: Sequence[_SeriesPatterns]) -> float | None:
    units = (item for own in group for item in own.values.items())
    if group[0].series.pass_rule.amounts:
        return agreement.interval_alpha(units)
    return agreement.nominal_alpha(units)


def _run_rates(group: Sequence[_SeriesPatterns]) -> Iterator[RunRate]:
    runs = group[0].series.runs
    by_run: list[Counter[str]] = [Counter() for _ in runs]
    for own in group:
        if own.by_score or any(labels for *_, labels in own.patterns):
            continue
        for (votes, *_), times in own.patterns.items():
            for counts, vote in zip(by_run, votes, strict=True):
                counts[vote] += times
    for run, counts in zip(runs, by_run, strict=True):
        passed, rejected = counts[PASS], counts[REJECT]
        expected = counts.total() - counts[NOT_APPLICABLE]
        rate = passed / (passed + rejected) if passed + rejected else None
        ends = (passed / expected, (expected - rejected) / expected) if expected else (None, None)
        yield RunRate(run, passed, rejected, expected - passed - rejected, rate, *ends)


def _case_gates(grid: Grid, recording: Recording) -> dict[str, list[CaseOutcome]]:
    votes: dict[str, list[str]] = {case_id: [] for case_id in recording.cases}
    for target in grid.targets:
        votes[target.case_id].append(grid.votes[target.start : target.stop])
    skill_level = any(rubric.level == "skill" for rubric in recording.rubrics.values())
    gates = {}
    for case_id, case in recording.cases.items():
        skills = _skill_gate(case, skill_level)
        by_run = ({each[run] for each in votes[case_id]} for run in range(len(recording.runs)))
        gates[case_id] = [_case_gate(seen, skills) for seen in by_run]
    return gates


def _case_gate(votes: set[str], skills: CaseOutcome) -> CaseOutcome:
    if skills == "incomplete" or votes - {PASS, REJECT, NOT_APPLICABLE}:
        return "incomplete"
    if REJECT in votes:
        return "rejected"
    return skills


def _skill_gate(case: RecordedCase, skill_level: bool) -> CaseOutcome:
    expected = {_skill_state(name, case) for name in case.expected_skills}
    unobserved = not case.observation_complete and (skill_level or bool(case.expected_skills))
    if unobserved or "unknown" in expected:
        return "incomplete"
    changed = any(_call_state(call) == "changed" for call in case.calls)
    if changed or "not_called" in expected:
        return "rejected"
    return "accepted"


def _skill_state(name: str, case: RecordedCase) -> SkillState:
    states = {_call_state(call) for call in case.calls if call.name == name}
    if not states:
        if case.observation_complete:
            return "not_called"
        return "unknown"
    if "changed" in states:
        return "changed"
    if "unknown" in states:
        return "unknown"
    return "matched"


def _call_state(call: RecordedCall) -> SkillState:
    if not call.pinned or not call.loaded:
        return "unknown"
    if call.pinned == call.loaded:
        return "matched"
    return "changed"


class _SharedTarget(NamedTuple):
    """A target that both reports have."""

    number: int
    target: Target
    tally: TargetTally
    earlier: EarlierTarget
    same_output: bool
    """As far as is known: either report may record none."""


def stability_change(
    report: Report, tallies: Sequence[TargetTally], baseline: Baseline
) -> tuple[BaselineChange, list[Notice]]:
    """Find what reversed, newly flips, settled, was added and was removed."""
    grid, recording, options = report.judgments, report.recording, report.options
    judges = list(dict.fromkeys(series.judge for series in grid.series))
    pairing = Pairing(baseline, grid, judges, one_to_one=True)
    same_recording = not recording or baseline.recording_sha256 in (None, recording.sha256)
    left = dict(baseline.targets)
    shifts: dict[int, Shift] = {}
    pairs = []
    for number, (target, tally) in enumerate(zip(grid.targets, tallies, strict=True)):
        name = pairing.name_of(target.unit, target.series.judge)
        earlier = left.pop(name, None) if name else None
        if earlier is None:
            shifts[number] = "added"
            continue
        digest = grid.digest_of(target) and earlier.digest
        same = same_recording and (digest is None or grid.has_digest(target, digest))
        pairs.append(pair := _SharedTarget(number, target, tally, earlier, same))
        if shift := _shift(pair, grid):
            shifts[number] = shift
    removed = [
        name
        for name in left
        if (not options.evaluators or name.evaluator in options.evaluators)
        and (not options.judges or name.judge in pairing.judges.values())
    ]
    votes = {p.number: " ".join(p.earlier.votes[:_MOST_VOTES]) for p in pairs if p.number in shifts}
    steady = [pair for pair in pairs if _is_steady(pair)]
    change = BaselineChange(
        shifts, removed, len(pairs), votes, _drift(pairs, shifts, grid), _pass_rates(steady)
    )
    return change, [*pairing.warnings, *_cautions(pairs, same_recording)]


def _is_steady(pair: _SharedTarget) -> bool:
    now = pair.tally.state == "same_gate" and pair.tally.expected > 1
    alike = pair.tally.by_label == isinstance(pair.earlier.steady, str)
    return now and alike and pair.same_output and pair.earlier.steady is not None


def _shift(pair: _SharedTarget, grid: Grid) -> Shift | None:
    """Say how a target changed. An incomplete one has not settled, as a gap could hide a flip."""
    tally, earlier = pair.tally, pair.earlier
    if tally.flipped and earlier.flipped is False:
        return "newly_flipped"
    if earlier.flipped and tally.state == "same_gate":
        return "settled"
    verdict = value_text(grid.values[pair.target.start]) if tally.by_label else tally.passed > 0
    if _is_steady(pair) and verdict != earlier.steady:
        return "reversed"
    return None


def _drift(
    pairs: Sequence[_SharedTarget], shifts: dict[int, Shift], grid: Grid
) -> dict[Series, Drift]:
    counts: dict[Series, Counter[str]] = {series: Counter() for series in grid.series}
    for pair in pairs:
        own = counts[pair.target.series]
        flipped = pair.same_output and (pair.tally.flipped or pair.earlier.flipped)
        if _is_steady(pair):
            own["steady"] += 1
            own["reversed"] += pair.number in shifts
        elif pair.tally.expected and not flipped:
            own["unknown"] += 1
    return {s: Drift(own["reversed"], own["steady"], own["unknown"]) for s, own in counts.items()}


def _pass_rates(steady: Sequence[_SharedTarget]) -> tuple[float, float] | None:
    gated = [pair for pair in steady if not pair.tally.by_label]
    if not gated:
        return None
    before = sum(pair.earlier.steady is True for pair in gated)
    return before / len(gated), sum(pair.tally.passed > 0 for pair in gated) / len(gated)


def _cautions(pairs: Sequence[_SharedTarget], same_recording: bool) -> Iterator[Notice]:
    if not pairs:
        message = "No target is in both reports, so the baseline shows no change in any."
        yield Notice(code="baseline_nothing_shared", message=message)
    if other_runs := sum(pair.earlier.runs != pair.tally.expected for pair in pairs):
        message = f"The baseline has another number of runs for {counted(other_runs, 'target')}, "
        yield Notice(code="baseline_runs_differ", message=message + _CAUTION)
    rules = {(pair.target.series, pair.earlier.pass_rule) for pair in pairs}
    moved = {series.evaluator for series, rule in rules if _moved(series.pass_rule, rule)}
    for pair in pairs:
        if pair.tally.by_score != (pair.earlier.flipped is None):
            moved.add(pair.target.series.evaluator)
    if moved:
        message = f"The baseline has another pass rule for {listed(sorted(moved))}, "
        yield Notice(code="baseline_gate_differs", message=message + _CAUTION)
    other_outputs = sum(not pair.same_output for pair in pairs)
    if other_outputs or not same_recording:
        what = f"another output for {counted(other_outputs, 'target')}"
        if not same_recording:
            what = "another recording or rubric"
        message = (
            f"The baseline judged {what}, {_CAUTION} `compare` is for two versions of an agent."
        )
        yield Notice(code="baseline_outputs_differ", message=message)


def _moved(rule: PassRule, earlier: EarlierRule | None) -> bool:
    """Return whether the pass rule changed, as far as both reports have one for all its rows."""
    floor = ceiling = None
    if rule.numeric and not rule.pass_labels:
        if rule.at_most:
            ceiling = rule.threshold
        else:
            floor = rule.threshold
    rules = {earlier, EarlierRule(floor, ceiling, tuple(sorted(rule.pass_labels)))}
    return len(rules - {None, EarlierRule(None, None, ())}) > 1
