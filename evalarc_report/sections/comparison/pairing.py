"""The two sides' cases, set side by side."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import cast

from evalarc_report.evidence.sameness import SeriesPair, cases_with_another
from evalarc_report.grid.verdicts import NOT_APPLICABLE, SILENT
from evalarc_report.model.grid import PASS, REJECT, SCORE, Grid, Series, Target
from evalarc_report.sections.comparison.types import CaseState, Pair, SideTally
from evalarc_report.stats.paired import mean

_ABSENT = SideTally()


def pairs_of(matches: Sequence[SeriesPair], before: Grid, after: Grid) -> list[list[Pair]]:
    """Pair each judge and evaluator's cases: those of the old version, then the added ones."""
    old, new = _by_case(before), _by_case(after)
    return [_paired(old.get(one, {}), new.get(other, {}), before, after) for one, other in matches]


def parts_of(grid: Grid, targets: Sequence[Target]) -> list[Sequence[int]]:
    """Return the cells of each thing that was judged in a case, such as each span.

    Targets of which no two share a run are one thing, whose reruns each had their own trace id.
    """
    if len(targets) == 1:
        return [range(targets[0].start, targets[0].stop)]
    parts: list[Sequence[int]] = [range(target.start, target.stop) for target in targets]
    merged = []
    for cells in zip(*parts, strict=True):
        filled = [cell for cell in cells if grid.votes[cell] != SILENT]
        if len(filled) > 1:
            return parts
        merged.append(filled[0] if filled else cells[0])
    if merged:
        return [merged]
    return []


def votes_in(grid: Grid, cells: Sequence[int]) -> str:
    """Return the votes of these cells."""
    if isinstance(cells, range):
        return grid.votes[cells.start : cells.stop]
    return "".join([grid.votes[cell] for cell in cells])


def outputs_in(grid: Grid, cells: Iterable[int]) -> set[str]:
    """Return the digests of all that these cells' judgments were given."""
    return {digest for cell in cells if (digest := grid.digest_at(cell)) is not None}


def has_outputs(grid: Grid) -> bool:
    """Return whether the side records what was judged."""
    return any(each.digest for each in grid.subjects)


def _by_case(grid: Grid) -> dict[Series | None, dict[str, list[Target]]]:
    found: dict[Series | None, dict[str, list[Target]]] = {series: {} for series in grid.series}
    for target in grid.targets:
        found[target.series].setdefault(target.case_id, []).append(target)
    return found


def _paired(
    old_cases: Mapping[str, Sequence[Target]],
    new_cases: Mapping[str, Sequence[Target]],
    before: Grid,
    after: Grid,
) -> list[Pair]:
    recorded = has_outputs(before) and has_outputs(after)
    pairs = []
    first_case: dict[tuple[str, str], str] = {}
    for case_id in {**old_cases, **new_cases}:
        earlier, later = old_cases.get(case_id, ()), new_cases.get(case_id, ())
        old, new = _tally(before, earlier), _tally(after, later)
        value = None if old.share is None or new.share is None else new.share - old.share
        same = _same_output(before, earlier, after, later) if recorded else None
        state = _state(old, new, bool(earlier), bool(later))
        alike = before.independent_case(case_id), after.independent_case(case_id)
        counts_as = first_case.setdefault(alike, case_id)
        pairs.append(Pair(case_id, state, earlier, later, old, new, value, same, counts_as))
    stayed = (pair.sides for pair in pairs if pair.same_output)
    if contexts := set(cases_with_another("context", stayed, before, after)):
        pairs = [pair._replace(other_context=pair.case_id in contexts) for pair in pairs]
    moved = [pair.sides for pair in pairs if pair.judges_doing]
    if not moved:
        return pairs
    texts = "input", "reference", "context"
    others = {case for text in texts for case in cases_with_another(text, moved, before, after)}
    return [pair._replace(other_texts=True) if pair.case_id in others else pair for pair in pairs]


def _same_output(
    before: Grid, earlier: Sequence[Target], after: Grid, later: Sequence[Target]
) -> bool | None:
    if len(earlier) == len(later) == 1:
        first, second = before.digest_of(earlier[0]), after.digest_of(later[0])
        if first and second and first != second:
            return False
    old, new = _outputs_by_part(before, earlier), _outputs_by_part(after, later)
    if not any(old) or not any(new):
        return None
    return all(len(outputs) == 1 for outputs in old) and sorted(old) == sorted(new)


def _outputs_by_part(grid: Grid, targets: Sequence[Target]) -> list[list[str]]:
    return [sorted(outputs_in(grid, cells)) for cells in parts_of(grid, targets)]


def _tally(grid: Grid, targets: Sequence[Target]) -> SideTally:
    if not targets:
        return _ABSENT
    if len(targets) == 1:
        tally = tally_of_votes(grid.votes[targets[0].start : targets[0].stop])
    else:
        each = [tally_of_votes(votes_in(grid, cells)) for cells in parts_of(grid, targets)]
        shares, passed, assessed, flipped, applies, _ = zip(*each, strict=True)
        known = [share for share in shares if share is not None]
        share = mean(known) if known else None
        tally = SideTally(share, sum(passed), sum(assessed), any(flipped), any(applies))
    if tally.assessed and targets[0].series.pass_rule.by_score:
        return tally._replace(score=mean_score(grid, targets))
    return tally


def mean_score(grid: Grid, targets: Sequence[Target]) -> float:
    """Return the mean of a case's scores, each part weighing the same. All values are numbers."""
    values = cast("Sequence[float | None]", grid.values)
    means = []
    for cells in parts_of(grid, targets):
        if scores := [score for cell in cells if (score := values[cell]) is not None]:
            means.append(mean(scores))
    return mean(means)


@lru_cache(maxsize=4096)
def tally_of_votes(votes: str) -> SideTally:
    """Tally one target's votes."""
    passed = votes.count(PASS)
    assessed = passed + votes.count(REJECT)
    share = passed / assessed if assessed else None
    applies = votes.count(NOT_APPLICABLE) < len(votes)
    return SideTally(share, passed, assessed + votes.count(SCORE), 0 < passed < assessed, applies)


def _state(old: SideTally, new: SideTally, in_before: bool, in_after: bool) -> CaseState:
    if not old.applies and not new.applies:
        return "not_applicable"
    if not in_before:
        return "added"
    if not in_after:
        return "removed"
    if old.score is not None and new.score is not None:
        return "scored"
    if old.share is None or new.share is None:
        return "incomplete"
    if old.share == new.share and not old.flipped and not new.flipped:
        return "unchanged"
    if (old.share, new.share) == (1, 0):
        return "broken"
    if (old.share, new.share) == (0, 1):
        return "fixed"
    return "unsteady"
