"""The figures of one judge and evaluator, over all its cases and within each `--by` slice."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import fsum, sqrt
from operator import attrgetter
from typing import NamedTuple

from evalarc_report.evidence.sameness import SeriesPair, cases_with_another, text_of
from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import NOT_APPLICABLE
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.grid import VOTE_OF_STATUS, Grid
from evalarc_report.model.judgment import Side, comparable
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.sections.comparison.pairing import (
    has_outputs,
    mean_score,
    outputs_in,
    parts_of,
    tally_of_votes,
    votes_in,
)
from evalarc_report.sections.comparison.types import (
    SIDES,
    Attribution,
    Change,
    MeanScore,
    Pair,
    SliceChange,
    judged_over,
    mean_over,
)
from evalarc_report.sections.fields import FEWEST_TARGETS, Field, fields_of
from evalarc_report.stats.paired import LARGEST_SCORE, Z999, Mean, mean, stands_apart, z_for

_FAILED = [VOTE_OF_STATUS[status] for status in ("error", "unassessed", "skipped")]
_NEARLY_EVERY_INPUT = 0.8
_MOST_VALUES = 100


class _PairShape(NamedTuple):
    """All that the figures need of one target."""

    votes: str
    repeats: tuple[str, ...]
    """Its votes, grouped by the output that they were given on."""
    siblings: int
    """How many targets its case has on this side."""


def change_of(matched: SeriesPair, pairs: Sequence[Pair], sides: Mapping[Side, Grid]) -> Change:
    """Work out the figures that rest on the judge alone."""
    assessed = [pair for pair in pairs if pair.compared]
    compared = [pair for pair in assessed if pair.value is not None]
    shapes = {side: _shapes(sides[side], assessed, side) for side in SIDES}
    before_rate, after_rate = _rates(compared) if compared else (None, None)
    return Change(
        earlier=matched[0],
        later=matched[1],
        pairs=pairs,
        counts=Counter(pair.state for pair in pairs),
        judged=judged_over(compared),
        before_rate=before_rate,
        after_rate=after_rate,
        worst_values=[_worst(pair) for pair in pairs if pair.state in ("incomplete", "removed")],
        lost_reruns=sum(_lost_reruns(shapes[side], side, sides[side]) for side in SIDES),
        missing={side: _missing_judgments(shapes[side]) for side in SIDES},
        judge_noise=_judge_noise(shapes["before"] + shapes["after"], len(compared)),
        mean_score=_mean_score(matched, assessed, sides),
        attribution=_attribution(pairs, sides),
    )


def _rates(pairs: Sequence[Pair]) -> tuple[float, float]:
    return mean([p.old.share or 0.0 for p in pairs]), mean([p.new.share or 0.0 for p in pairs])


def _worst(pair: Pair) -> float:
    return (pair.new.share or 0.0) - (1.0 if pair.old.share is None else pair.old.share)


def _shapes(grid: Grid, pairs: Sequence[Pair], side: Side) -> Counter[_PairShape]:
    """Count the targets of each shape, since targets are many and their shapes are few."""
    recorded, plain, others = has_outputs(grid), [], []
    for pair in pairs:
        targets = pair.targets(side)
        start, stop = targets[0].start, targets[0].stop
        if len(targets) == 1 and not (recorded and len(set(grid.cell_subjects[start:stop])) > 1):
            plain.append(grid.votes[start:stop])
            continue
        parts = parts_of(grid, targets)
        for cells in parts:
            votes = votes_in(grid, cells)
            repeats: tuple[str, ...] = (votes,)
            if len(outputs_in(grid, cells)) > 1:
                repeats = _by_output(grid, cells)
            others.append(_PairShape(votes, repeats, len(parts)))
    shapes = Counter(others)
    for votes, times in Counter(plain).items():
        shapes[_PairShape(votes, (votes,), 1)] += times
    return shapes


def _by_output(grid: Grid, cells: Sequence[int]) -> tuple[str, ...]:
    groups: dict[str | int, str] = {}
    for cell in cells:
        output = grid.digest_at(cell) or cell
        groups[output] = groups.get(output, "") + grid.votes[cell]
    return tuple(groups.values())


def _gaps(shapes: Counter[_PairShape]) -> Iterator[tuple[_PairShape, int, int]]:
    """Yield each shape, how many targets have it, and how many judgments each of those lacks.

    A target should have as many as the fullest one. The number of runs will not do, since a side
    may be split into files by case.
    """
    fullest = max((tally_of_votes(shape.votes).assessed for shape in shapes), default=0)
    for shape, times in shapes.items():
        short = fullest - tally_of_votes(shape.votes).assessed - shape.votes.count(NOT_APPLICABLE)
        yield shape, times, max(short, sum(shape.votes.count(vote) for vote in _FAILED))


def _missing_judgments(shapes: Counter[_PairShape]) -> tuple[int, int]:
    missing = assessed = 0
    for shape, times, gap in _gaps(shapes):
        missing += times * gap
        assessed += times * tally_of_votes(shape.votes).assessed
    return missing, missing + assessed


def _lost_reruns(shapes: Counter[_PairShape], side: Side, grid: Grid) -> float:
    """Return how far the sum would fall if each missing rerun or span went against the change.

    Where the outputs are not recorded, any run may be a rerun.
    """
    reruns = not has_outputs(grid) or any(len(shape.repeats) > 1 for shape in shapes)
    losses = []
    for shape, times, gap in _gaps(shapes):
        tally = tally_of_votes(shape.votes)
        if gap and tally.share is not None and reruns:
            room = tally.share if side == "after" else 1 - tally.share
            losses.append(times * room * gap / (gap + tally.assessed) / shape.siblings)
        elif tally.share is None and tally.applies:
            losses.append(times / shape.siblings)
    return fsum(losses)


def _judge_noise(shapes: Counter[_PairShape], n: int) -> float | None:
    """Return the standard deviation of the difference if only the judge were rerun.

    Only repeats on one output show it. A judgment with no repeat is given the mean of the rest.
    """
    variances, repeated, known, unknown = [], 0, [], []
    for shape, times in shapes.items():
        assessed = tally_of_votes(shape.votes).assessed
        for tally in map(tally_of_votes, shape.repeats):
            if not tally.assessed:
                continue
            weight = times * tally.assessed / (assessed * shape.siblings) ** 2
            if tally.assessed == 1:
                unknown.append(weight)
                continue
            rejected = tally.assessed - tally.passed
            variance = tally.passed * rejected / (tally.assessed * (tally.assessed - 1))
            known.append(weight * variance)
            variances.append(times * variance)
            repeated += times
    if not repeated or not n:
        return None
    return sqrt(fsum(known) + fsum(unknown) * fsum(variances) / repeated) / n


def _mean_score(
    matched: SeriesPair, pairs: Sequence[Pair], sides: Mapping[Side, Grid]
) -> MeanScore | None:
    """Return the paired interval, on differences scaled to the range of the scores."""
    if not pairs or not all(series and series.pass_rule.amounts for series in matched):
        return None
    ends = [float(end) for series in matched if series for end in series.span or ()]
    if max(map(abs, ends)) > LARGEST_SCORE:
        return None
    width = max(ends) - min(ends) or 1.0
    old = [mean_score(sides["before"], pair.before) for pair in pairs]
    new = [mean_score(sides["after"], pair.after) for pair in pairs]
    moves = [(later - earlier) / width for earlier, later in zip(old, new, strict=True)]
    found = mean_over(pairs, moves)
    assert found is not None
    return MeanScore(mean(old), mean(new), found.on_scale(width))


def _attribution(pairs: Sequence[Pair], sides: Mapping[Side, Grid]) -> Attribution:
    """Work out how much of a change may not be the agent's doing.

    Inputs that nearly all changed, and did not move between ids, are the agent's new prompt.
    """
    before, after = (sides[side] for side in SIDES)
    inputs = cases_with_another("input", (pair.sides for pair in pairs), before, after)
    references = cases_with_another("reference", (pair.sides for pair in pairs), before, after)
    compared = [pair for pair in pairs if pair.value is not None]
    surely = {*references, *_moved(set(inputs), pairs, before, after)}
    maybe = set(surely)
    if len(inputs) <= _NEARLY_EVERY_INPUT * len(compared):
        maybe.update(inputs)
    return Attribution(
        changed={"input": inputs, "reference": references},
        other_tasks=sum(pair.case_id in surely for pair in compared),
        by_tasks=fsum(pair.value or 0.0 for pair in compared if pair.case_id in maybe),
        by_judge=_by_judge(compared),
    )


def _moved(changed: set[str], pairs: Sequence[Pair], before: Grid, after: Grid) -> list[str]:
    """Return the cases whose input was another case's, as when the ids are row numbers."""
    if not changed:
        return []
    texts = (text_of("input", before, pair.before) for pair in pairs if pair.before)
    earlier = {comparable(text) for text in texts if text}
    return [
        pair.case_id
        for pair in pairs
        if pair.case_id in changed
        and comparable(text_of("input", after, pair.after) or "") in earlier
    ]


def _by_judge(compared: Sequence[Pair]) -> float:
    """Return how much of the change is the judge's own.

    A judge that clearly moved on the outputs that stayed has moved on the others too.
    """
    stayed = [pair for pair in compared if pair.same_output and not pair.other_texts]
    found = judged_over(stayed, Z999)
    if found and found.verdict != "no_clear_change":
        return found.mean * len(compared)
    return fsum(pair.value or 0.0 for pair in stayed)


def sliced(changes: Sequence[Change], report: Report) -> Analysed[list[Change]]:
    """Return the changes with their slices. The more slices, the wider each interval is."""
    groups: list[dict[str, dict[str, list[Pair]]]] = [{} for _ in changes]
    warnings: list[Notice] = []
    for name in dict.fromkeys(report.options.by):
        found = _field(name, report)
        if isinstance(found, Notice):
            warnings.append(found)
            continue
        side, field = found
        starts = (target.start for target in report.sides[side].targets)
        value_at = dict(zip(starts, field.values, strict=True))
        for own, change in zip(groups, changes, strict=True):
            own[name] = {value: [] for value in field.order}
            for pair in change.pairs:
                if pair.value is not None and (value := value_at[pair.targets(side)[0].start]):
                    own[name][value].append(pair)
    z = z_for(sum(_tests_in(field) for own in groups for field in own.values()))
    result = [
        replace(change, slices=[s for f, values in own.items() for s in _slices(f, values, z)])
        for change, own in zip(changes, groups, strict=True)
    ]
    return Analysed(result, warnings)


def _field(name: str, report: Report) -> tuple[Side, Field] | Notice:
    """Find a `--by` field, on the old side first, since the new version may affect it."""
    warnings: list[Notice] = []
    for side in SIDES:
        fields, found = fields_of(report.sides[side], [name])
        warnings += found
        if fields and not found:
            if len(fields[0].order) <= _MOST_VALUES:
                return side, fields[0]
            message = (
                f"--by {name} has {counted(len(fields[0].order), 'value')}, and a comparison is "
                f"sliced by at most {_MOST_VALUES}. Name a field that more cases share."
            )
            return Notice(code="slice_field_unique", message=message)
    return next((each for each in warnings if each.code != "slice_field_empty"), warnings[0])


def _tests_in(groups: Mapping[str, Sequence[Pair]]) -> int:
    """Count a field's slices that are large enough to test. Of two, each is the other's rest."""
    sizes = [len(pairs) for pairs in groups.values() if pairs]
    large = sum(size >= FEWEST_TARGETS for size in sizes)
    return min(large, 1) if len(sizes) == 2 else large


def _slices(field: str, groups: Mapping[str, Sequence[Pair]], z: float) -> Iterator[SliceChange]:
    for name, pairs in groups.items():
        if found := judged_over(pairs, z):
            rest = [pair for other, own in groups.items() if other != name for pair in own]
            elsewhere = mean([pair.value or 0.0 for pair in rest]) if rest else None
            stands_out = False
            if elsewhere is not None and _leads(found, elsewhere):
                stands_out = _differs(pairs, rest, z)
            cases = [pair.case_id for pair in pairs]
            yield SliceChange(field, name, cases, *_rates(pairs), found, elsewhere, stands_out)


def _leads(found: Mean, elsewhere: float) -> bool:
    """Return whether a slice is the one that moved, and not just what is left beside another."""
    if found.mean < elsewhere:
        return found.mean < 0
    return found.mean > abs(elsewhere) or found.verdict == "better"


def _differs(pairs: Sequence[Pair], rest: Sequence[Pair], z: float) -> bool:
    """Test a slice against the rest, with one value for each independent case."""
    own, others = _independent_values(pairs), _independent_values(rest)
    return min(len(own), len(others)) >= FEWEST_TARGETS and stands_apart(own, others, z)


def _independent_values(pairs: Sequence[Pair]) -> list[float]:
    repeats = grouped(pairs, attrgetter("counts_as"))
    return [mean([pair.value or 0.0 for pair in own]) for own in repeats.values()]
