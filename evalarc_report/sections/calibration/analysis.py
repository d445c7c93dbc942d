"""Calibration: each judge's one verdict on a target, scored against the annotators' vote."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.evidence import leaks
from evalarc_report.formatting import counted, listed, natural_key
from evalarc_report.grid.verdicts import (
    ACCEPTED,
    NOT_APPLICABLE,
    SILENT,
    Answer,
    Verdict,
    choose,
    run_scored,
)
from evalarc_report.grid.warnings import similar_names
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.doubt import Doubt, standing
from evalarc_report.model.grid import LABEL, Grid, Series
from evalarc_report.model.judgment import Judge, Measures
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.section import Analysed
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.holdout import held_out_cases
from evalarc_report.rulings.scales import RulingScales, needs_pass_rule
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections import is_convened
from evalarc_report.sections.calibration import alone, annotators, change, decision, scores
from evalarc_report.sections.calibration.kappas import pairs_of
from evalarc_report.sections.calibration.types import (
    PANEL,
    RANK,
    Calibration,
    Hold,
    JudgeChange,
    JudgeScore,
    RulingCounts,
    Score,
    Scored,
    Supply,
    cell_of,
)
from evalarc_report.sections.measures import cost_of, measures_by_series
from evalarc_report.sections.panel.types import Panel
from evalarc_report.sections.presenting import first_few
from evalarc_report.stats import agreement

PANEL_VERDICT = {"upheld": True, "not_upheld": False, "vetoed": False, "undecided": None}


class _Material(NamedTuple):
    """What every judge is scored from."""

    grid: Grid
    options: Options
    ruled: Mapping[str, Mapping[str, Sequence[Scored]]]
    """By judge and evaluator, ties included. One with no ruling that stands has an empty list."""
    in_prompt: Sequence[Scored]
    outdated: Mapping[tuple[str, str], int]
    judged: Mapping[tuple[str, str], Counter[Answer | None]]
    calls: Mapping[Series, Sequence[Measures | None]]
    test_cases: Collection[str] | None

    def deciding(self, ruled: Iterable[Scored]) -> list[Scored]:
        """Keep the targets that the decision rests on: the test set's, if there is one."""
        return [e for e in ruled if self.test_cases is None or e.unit.case_id in self.test_cases]


def analyse(report: Report) -> Analysed[Calibration]:
    """Score each judge against the rulings, and the panel too if one was asked for."""
    panel = report.panel if is_convened(report) else None
    grid, options, rulings = report.judgments, report.options, report.supplements.rulings or ()
    verdicts = choose(grid, options)
    truth = ground_truth(grid, verdicts, rulings, options)
    ruled, in_prompt = _less_those_in_a_prompt(truth.scored, grid, panel)
    test_cases = held_out_cases(rulings, options)
    has_holdout = options.holdout is not None or any(r.split == "test" for r in rulings)
    left_out = [*truth.outdated, *((each.judge, each.unit.evaluator) for each in in_prompt)]
    material = _Material(
        grid, options, _grouped(grid, ruled, left_out, panel), in_prompt, truth.outdated,
        _judged(grid, verdicts, panel),
        measures_by_series(grid), test_cases if has_holdout else None,
    )  # fmt: skip
    scored = [each for each in ruled if each.cell != "tied"]
    compared = change.Compared({}, {}, [])
    if baseline := report.supplements.baselines.get("calibration"):
        compared = change.compare(scored, material.test_cases, grid, baseline)
    judges = {n: _judge_score(n, material, compared.changes.get(n)) for n in material.ruled}
    deciding = _deciding(judges, grid, panel)
    seats = panel.counts.seats if panel else []
    judges, holds, found = _decided(judges, deciding, seats, material, report.doubts)
    in_doubt = {name for name, own in holds.items() if any(not RANK[h.ceiling] for h in own)}
    shown = [each for each in scored if each.unit.case_id not in test_cases]
    shifts = (compared.shifts.get((each.judge, each.unit)) for each in shown)
    calibration = Calibration(
        judges=judges,
        deciding=deciding,
        rulings=truth.counts,
        scored=shown,
        shifts={index: shift for index, shift in enumerate(shifts) if shift},
        tied=[e for e in ruled if e.cell == "tied" and e.unit.case_id not in test_cases],
        in_prompt=in_prompt,
        held_out=[each for each in ruled if each.unit.case_id in test_cases],
        test_cases=test_cases,
        has_holdout=has_holdout,
        holds=holds,
        ranking=change.ranking(judges, material.deciding(scored), in_doubt),
        judges_behind=(*deciding, *seats),
    )
    calibration = alone.added(calibration, report, verdicts)
    warnings = [*truth.warnings, *compared.warnings, *_warnings(calibration)]
    warnings += alone.escalation_notices(calibration, grid)
    warnings += _unreported(holds, judges, found)
    warnings += similar_names([("annotators", set(truth.counts.annotators))])
    return Analysed(calibration, warnings, found)


def _less_those_in_a_prompt(
    seats: Sequence[Scored], grid: Grid, panel: Panel | None
) -> tuple[list[Scored], list[Scored]]:
    """Split the ruled targets into those that count and those that a judge's prompt quotes."""
    targets = {n: grid.targets[e.target] for n, e in enumerate(seats) if e.target is not None}
    shown = leaks.in_prompt(grid, targets)
    ruled = [each for index, each in enumerate(seats) if index not in shown]
    in_prompt = [seats[index] for index in sorted(shown)]
    if panel is not None:
        if any(series.judge == PANEL for series in grid.series):
            found = f"a seat is named {PANEL!r}, which is the panel's own name"
            raise InputError("--labels", found, "Rename the seat.")
        told = {each.unit for each in in_prompt}
        ruled += [each for each in _panel_scored(panel, seats) if each.unit not in told]
    return ruled, in_prompt


def _panel_scored(panel: Panel, seats: Sequence[Scored]) -> Iterator[Scored]:
    """Score the panel on each claim whose ruling means the same on every seat's scale."""
    by_unit = grouped(seats, attrgetter("unit"))
    targets = {each.unit: each.target for each in seats if each.target is not None}
    for claim in panel.claims:
        own = by_unit.get(claim.unit, [])
        if len({e.truth.answer for e in own}) == 1 and isinstance(own[0].truth.answers[0], bool):
            answer, seat = PANEL_VERDICT[claim.outcome], targets.get(claim.unit)
            cell, case = cell_of(own[0].truth.answer, answer), own[0].independent_case
            yield Scored(PANEL, claim.unit, case, None, own[0].truth, answer, None, cell, seat)


def _grouped(
    grid: Grid, ruled: Sequence[Scored], left_out: Sequence[tuple[str, str]], panel: Panel | None
) -> dict[str, dict[str, list[Scored]]]:
    panels = [PANEL] if panel else []
    groups: dict[str, dict[str, list[Scored]]] = {
        name: defaultdict(list) for name in (*panels, *(series.judge for series in grid.series))
    }
    for each in ruled:
        groups[each.judge][each.unit.evaluator].append(each)
    for judge, evaluator in left_out:
        for name in (judge, *panels):
            groups[name].setdefault(evaluator, [])
    return groups


def _judged(
    grid: Grid, verdicts: Iterable[Verdict], panel: Panel | None
) -> dict[tuple[str, str], Counter[Answer | None]]:
    """Count each judge's verdicts on each evaluator, over all targets, ruled or not."""
    judged: dict[tuple[str, str], Counter[Answer | None]] = defaultdict(Counter)
    series_of = (target.series for target in grid.targets)
    counts = Counter(zip(series_of, map(answer_of, verdicts), strict=True))
    for (series, answer), times in counts.items():
        judged[series.judge, series.evaluator][answer] += times
    if panel:
        for claim in panel.claims:
            judged[PANEL, claim.unit.evaluator][PANEL_VERDICT[claim.outcome]] += 1
    return judged


def _deciding(judges: Mapping[str, JudgeScore], grid: Grid, panel: Panel | None) -> list[str]:
    """Name the judges that gates apply to. A check written in code counts only if it is ruled."""
    if panel:
        return [PANEL]
    checks = {series.judge for series in grid.series if series.identity.deterministic}
    return [n for n, judge in judges.items() if judge.by_evaluator or n not in checks] or [*judges]


def _judge_score(name: str, material: _Material, baseline: JudgeChange | None) -> JudgeScore:
    evaluators = sorted(material.ruled[name], key=natural_key)
    by_evaluator = {evaluator: _score(name, [evaluator], material) for evaluator in evaluators}
    if len(evaluators) == 1:
        (pooled,) = by_evaluator.values()
    else:
        pooled = _score(name, evaluators, material)
        if not all(each.corrected_pass_rate for each in by_evaluator.values()):
            pooled = pooled.model_copy(update={"corrected_pass_rate": None})
    identity, verdict = Judge(), PANEL
    if series := next((each for each in material.grid.series if each.judge == name), None):
        identity, verdict = series.identity, run_scored(series, material.options) or "majority"
    return JudgeScore(
        **dict(pooled),
        model=identity.model,
        version=identity.version,
        verdict=verdict,
        by_evaluator=by_evaluator,
        baseline=baseline,
    )


def _score(name: str, evaluators: Sequence[str], material: _Material) -> Score:
    grid, options, test_cases = material.grid, material.options, material.test_cases
    ruled = [each for evaluator in evaluators for each in material.ruled[name][evaluator]]
    series = [each for each in grid.series if each.judge == name and each.evaluator in evaluators]
    judged = sum((material.judged[name, evaluator] for evaluator in evaluators), Counter())
    assessed = judged.total() - judged[None]
    supply = Supply(assessed - pairs_of(ruled).total(), test_cases is not None, options.holdout)
    score = scores.score(material.deciding(ruled), series, grid, judged, options, supply)
    calls = [call for each in series for call in material.calls.get(each, ())]
    more: dict[str, object] = {"cost": cost_of(calls)}
    if test_cases is not None:
        others = [each for each in ruled if each.unit.case_id not in test_cases]
        supply = Supply(assessed - pairs_of(others).total(), False, options.holdout)
        more["dev"] = scores.score(others, series, grid, judged, options, supply)
        more["threshold_sweep"] = []  # A threshold that is fitted to the test set would spoil it.
    return score.model_copy(update=more)


def _decided(
    judges: Mapping[str, JudgeScore],
    deciding: Sequence[str],
    seats: Sequence[str],
    material: _Material,
    earlier: Sequence[Doubt],
) -> tuple[dict[str, JudgeScore], dict[str, list[Hold]], list[Doubt]]:
    """Return the judges with their decisions, the holds on each, and the doubts to report."""
    options = material.options
    holds = {name: list(_holds(name, judge, material)) for name, judge in judges.items()}
    for name, hold in _leaks(material):
        holds[name].insert(0, hold)
    if seats:
        of_seats = [hold for name in seats for hold in holds.get(name, ())]
        # A seat has seen the answers. Copied rulings already count against everyone.
        spoiling = [hold for hold in of_seats if hold.doubt.code in ("leaked", "ruling_in_prompt")]
        holds[PANEL] += [hold for hold in spoiling if hold.doubt.evaluator is not None]
    found: list[Doubt] = []
    for name in deciding:
        found += decision.raised(name, judges[name], holds[name], options)
    decided, unaccepted = {}, {}
    for name, judge in judges.items():
        whose = [name, *seats] if judge.verdict == PANEL else [name]
        stopping = [Hold(doubt) for doubt in standing([*earlier, *found], "accurate", whose)]
        own = [h for h in (*stopping, *holds[name]) if not options.accepts(h.doubt)]
        decided[name], unaccepted[name] = decision.decided(judge, own), own
    return decided, unaccepted, found


def _leaks(material: _Material) -> Iterator[tuple[str, Hold]]:
    """Hold back every judge if the rulings copy one, since they are then no ground truth."""
    grid, leaked = material.grid, {}
    for name, groups in material.ruled.items():
        ruled = chain.from_iterable(groups.values())
        truths = [(e.truth, grid.targets[e.target]) for e in ruled if e.target is not None]
        if groups:
            leaked[name] = leaks.leak(grid, truths, ())
    if first := next(filter(None, leaked.values()), None):
        found = f"the rulings look like a copy of the judgments of {first.judge}"
        for name, own in leaked.items():
            yield name, Hold(own or first.model_copy(update={"judge": name, "found": found}))


def _holds(name: str, judge: JudgeScore, material: _Material) -> Iterator[Hold]:
    grid, groups = material.grid, material.ruled[name]
    series = {each.evaluator: each for each in grid.series if each.judge == name}
    told = [each for each in material.deciding(material.in_prompt) if each.judge == name]
    for evaluator, score in judge.by_evaluator.items():
        ruled = material.deciding(groups[evaluator])
        outdated = material.outdated.get((name, evaluator), 0)
        if not series:  # A panel takes the count of its worst seat.
            seats = [n for (_, other), n in material.outdated.items() if other == evaluator]
            outdated = max(seats, default=0)
        in_prompt = [each for each in told if each.unit.evaluator == evaluator]
        evidence = decision.Evidence(
            name, evaluator, series.get(evaluator), ruled, score, in_prompt,
            outdated, outdated + len(groups[evaluator]), grid, material.options,
        )  # fmt: skip
        yield from decision.holds_on(evidence)


def _unreported(
    holds: Mapping[str, Sequence[Hold]], judges: Mapping[str, JudgeScore], doubts: Sequence[Doubt]
) -> Iterator[Notice]:
    """Warn of holds that lower a tier without stopping a gate, since no doubt reports them."""
    reported = {doubt.model_copy(update={"bears_on": ()}) for doubt in doubts}
    sentences = []
    for name, own in holds.items():
        for doubt, _ in own:
            score = judges[name].by_evaluator.get(doubt.evaluator or "", judges[name])
            lowered = score.decision != score.allowed or doubt.code == "too_few_rulings"
            if lowered and not doubt.bears_on and doubt not in reported:
                sentences.append(doubt.sentence)
    if sentences:
        reasons = " ".join(first_few(sentences, 3, "Likewise {} more."))
        message = f"A decision is below the tier of its kappa. {reasons}"
        yield Notice(code="tier_lowered", message=message)


def _warnings(calibration: Calibration) -> Iterator[Notice]:
    if calibration.in_prompt:
        cases = sorted({each.unit.case_id for each in calibration.in_prompt}, key=natural_key)
        message = (
            f"A judge's prompt holds the text of {counted(len(cases), 'ruled case')}, "
            f"left out of its kappa: {listed(cases)}."
        )
        yield Notice(code="ruling_in_prompt", message=message)
    if calibration.held_out and not (calibration.scored or calibration.in_prompt):
        message = (
            "Every ruling is in the test set, so no disagreement is listed. If the split column "
            "means something else, add --label-column split=."
        )
        yield Notice(code="rulings_all_held_out", message=message)


class GroundTruth(NamedTuple):
    """Every judge's verdict beside every ruling that stands."""

    scored: Sequence[Scored]
    """Ties included."""
    outdated: Mapping[tuple[str, str], int]
    """By judge and evaluator, the targets whose rulings were all made on another output."""
    counts: RulingCounts
    warnings: Sequence[Notice]


def answer_of(verdict: Verdict) -> Answer | None:
    """Return what a verdict says; None if the target was not assessed."""
    if verdict.vote == LABEL:
        return str(verdict.value)
    return ACCEPTED.get(verdict.vote)


def ground_truth(
    grid: Grid, verdicts: Sequence[Verdict], rulings: Sequence[Ruling], options: Options
) -> GroundTruth:
    """Match the rulings, put them to a vote, and set each judge's verdict beside the result.

    A judge with no row at all for a ruled case has missed it, like one whose row is empty.
    """
    units = grid.targets_by_unit()
    matched = matching.match(rulings, units, options)
    scales = RulingScales(grid.series, matched.by_unit)
    scored = []
    stale: set[Ruling] = set()
    outdated: Counter[tuple[str, str]] = Counter()
    usable = [series for series in grid.series if not needs_pass_rule(series, rulings)]
    peers = grouped(usable, attrgetter("evaluator"))
    for unit, own in matched.by_unit.items():
        case = grid.independent_case(unit.case_id)
        truths: dict[tuple[tuple[Ruling, Answer], ...], Truth] = {}
        indexes = {grid.targets[index].series: index for index in units[unit]}
        for series in peers.get(unit.evaluator, ()):
            # A judge with no target here is taken to have been shown what another judge was.
            index, shown = indexes.get(series), grid.targets[indexes.get(series, units[unit][0])]
            verdict = Verdict(SILENT) if index is None else verdicts[index]
            if verdict.vote == NOT_APPLICABLE:
                continue
            current = [r for r in own if not r.is_outdated(grid, shown)]
            if len(current) < len(own):
                stale.update(set(own).difference(current))
            if not current:
                outdated[series.judge, unit.evaluator] += 1
                continue
            cast = scales.cast(current, series, grid, shown)
            truth = truths.get(cast) or truths.setdefault(cast, voting.vote(cast, options))
            answer = answer_of(verdict)
            cell = cell_of(truth.answer, answer)
            scored.append(
                Scored(series.judge, unit, case, index, truth, answer, verdict.value, cell)
            )
    counts = _counts(grid, matched, scored, len(stale), options.ship_at)
    warnings = [*matched.warnings, *_about_rulings(scored, stale), *scales.warnings()]
    warnings += annotators.warnings(counts)
    return GroundTruth(scored, outdated, counts, warnings)


def _counts(
    grid: Grid,
    matched: matching.MatchedRulings,
    scored: Sequence[Scored],
    outdated: int,
    bar: float,
) -> RulingCounts:
    truths = {each.unit: each.truth for each in reversed(scored)}
    votes = {unit: truth.votes for unit, truth in truths.items()}
    ties = {each.unit for each in scored if each.cell == "tied"}
    overall = annotators.among(votes.values())
    answers = Counter(tuple(own.values()) for own in votes.values())
    shared = grouped((unit for unit in votes if len(votes[unit]) > 1), attrgetter("evaluator"))
    names = sorted(shared, key=natural_key)
    by_evaluator = {name: annotators.among(votes[unit] for unit in shared[name]) for name in names}
    by_case = [(grid.independent_case(unit.case_id), own) for unit, own in votes.items()]
    unruled = {s.evaluator for s in grid.series} - {unit.evaluator for unit in matched.by_unit}
    return RulingCounts(
        rows=len(matched.rulings),
        ruled_units=len(truths) - len(ties),
        annotators=sorted({ruling.annotator for ruling in matched.rulings}, key=natural_key),
        annotator_alpha=agreement.nominal_alpha(answers.items()),
        annotator_kappa=overall.kappa,
        annotator_kappa_n=overall.n,
        annotators_by_evaluator=by_evaluator,
        by_annotator=annotators.each_against_the_others(by_case, bar),
        ties=len(ties),
        outdated=outdated,
        unmatched=len(matched.unmatched),
        unmatched_cases=sorted({r.case_id for r in matched.unmatched}, key=natural_key),
        unruled_evaluators=sorted(unruled, key=natural_key),
    )


def _about_rulings(scored: Sequence[Scored], outdated: set[Ruling]) -> Iterator[Notice]:
    message = "Set aside {} made on an output that has since changed: {}."
    if any(ruling.output is not None for ruling in outdated):
        message += " If their output column is not what was ruled on, add --label-column output=."
    yield from matching.about("rulings_outdated", outdated, message)
    yield from voting.overruled(each.truth for each in scored)
    if ties := {each.unit for each in scored if each.cell == "tied"}:
        cases = listed(sorted({unit.case_id for unit in ties}, key=natural_key), 4)
        message = f"The annotators tie on {counted(len(ties), 'answer')}, left out: {cases}."
        message += " To settle a tie, press Rule on cases in the page and add one more ruling."
        yield Notice(code="rulings_tied", message=message)
