"""Pairing this report's judges with those of a baseline."""

from collections.abc import Sequence

from evalarc_report.formatting import listed
from evalarc_report.model.base import Notice
from evalarc_report.model.baseline import Baseline, TargetName
from evalarc_report.model.grid import Grid, Unit


class Pairing:
    """Which of the baseline's judges each of this report's stands for.

    A judge is paired with the one of its name, with or without its version; else with the only
    other version of itself; else, if the baseline has a single judge and they share an evaluator,
    with that. `one_to_one` uses each at most once.
    """

    def __init__(
        self, baseline: Baseline, grid: Grid, judges: Sequence[str], *, one_to_one: bool
    ) -> None:
        self.judges = _paired(baseline, grid, judges, one_to_one)
        self.warnings: list[Notice] = []
        if renamed := [f"{now} with {was}" for now, was in self.judges.items() if now != was]:
            message = f"Compared with another judge of the baseline: {listed(renamed)}."
            self.warnings.append(Notice(code="baseline_judges_paired", message=message))
        if alone := [judge for judge in judges if judge not in self.judges]:
            message = f"The baseline has no judge to compare with {listed(alone)}."
            self.warnings.append(Notice(code="baseline_judge_missing", message=message))

    def name_of(self, unit: Unit, judge: str) -> TargetName | None:
        """Return the name that this target would have in the baseline."""
        if judge not in self.judges:
            return None
        return TargetName.of(unit, self.judges[judge])


def _paired(
    baseline: Baseline, grid: Grid, judges: Sequence[str], one_to_one: bool
) -> dict[str, str]:
    earlier = list(dict.fromkeys(name.judge for name in baseline.targets))
    versioned = {s.judge: f"{s.judge}@{s.identity.version}" for s in grid.series}
    paired = {}
    for judge in judges:
        for name in (versioned.get(judge, judge), judge):
            if name in earlier:
                paired[judge] = name
    new = [judge for judge in judges if judge not in paired]
    free = [judge for judge in earlier if not (one_to_one and judge in paired.values())]
    evaluators = {name.evaluator for name in baseline.targets}
    apart = versioned.keys() - {s.judge for s in grid.series if s.evaluator in evaluators}
    for judge in new:
        kin, rivals = _versions_of(judge, free), _versions_of(judge, new)
        if not kin and len(earlier) == 1 and judge not in apart:
            kin, rivals = free, [rival for rival in new if rival not in apart]
        if len(kin) == 1 and not (one_to_one and len(rivals) > 1):
            paired[judge] = kin[0]
    return paired


def _versions_of(judge: str, others: Sequence[str]) -> list[str]:
    return [other for other in others if other.partition("@")[0] == judge.partition("@")[0]]
