"""One evaluator's rulings and verdicts as arrays, and the cross-validation that runs on them."""

import zlib
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.grid import Grid, Series
from evalarc_report.sections.calibration.types import Calibration, Scored
from evalarc_report.stats.kappa_intervals import PASS, REJECT, Floats

Codes: TypeAlias = NDArray[np.int64]
"""Verdicts or rulings as numbers: 0 for pass and 1 for reject, or else the number of a label."""
Mask: TypeAlias = NDArray[np.bool_]

NONE = -1
FOLDS = 10


class RuledArrays:
    """The ruled targets of one evaluator. Each array has a column for each of them."""

    def __init__(self, scored: Sequence[Scored], calibration: Calibration, grid: Grid) -> None:
        units = list(dict.fromkeys(each.unit for each in scored))
        column = {unit: number for number, unit in enumerate(units)}
        said = {e.truth.answer for e in scored} | {e.answer for e in scored}
        series = [s for s in grid.series if s.evaluator == units[0].evaluator]
        said.update(label for each in series if each.pass_rule.by_label for label in each.labels)
        labels = sorted(each for each in said if isinstance(each, str))
        self._codes: dict[Answer | None, int] = {True: PASS, False: REJECT, None: NONE}
        self._codes.update((label, number) for number, label in enumerate(labels))
        self.labels = max(len(labels), 2)
        self.judges = {name: n for n, name in enumerate(dict.fromkeys(e.judge for e in scored))}
        """The row of each judge."""
        places = [self.judges[e.judge] for e in scored], [column[e.unit] for e in scored]
        self.truths, self.answers, self.targets = np.full((3, len(self.judges), len(units)), NONE)
        self.truths[places] = self.coded([each.truth.answer for each in scored])
        self.answers[places] = self.coded([each.answer for each in scored])
        self.targets[places] = [NONE if each.target is None else each.target for each in scored]
        contested = {each.unit for each in scored if each.truth.contested}
        self.contested = np.array([unit in contested for unit in units])

        ids = [grid.independent_case(unit.case_id) for unit in units]
        shuffled = sorted(set(ids), key=lambda case: (zlib.crc32(ascii(case).encode()), case))
        numbers = {case: number for number, case in enumerate(shuffled)}
        self.cases = np.array([numbers[case] for case in ids])
        """The number of each target's independent case, whose targets share a fold."""
        test = np.array([unit.case_id in calibration.test_cases for unit in units])
        tested = np.bincount(self.cases[test], minlength=len(numbers)) > 0
        self.choosing = ~tested[self.cases]
        """Outside the test set, and no repeat of a case in it."""
        self.scoring = test if calibration.has_holdout else self.choosing

    def answers_of(self, judges: Iterable[Series]) -> Codes:
        """Return a row of verdicts for each of these judges."""
        return np.take(self.answers, [self.judges[each.judge] for each in judges], axis=0)

    def coded(self, answers: Sequence[Answer | None]) -> list[int]:
        """Return the number that stands for each verdict or ruling."""
        return [self._codes[answer] for answer in answers]

    def count_cases(self, among: Mask) -> int:
        """Count the independent cases of these targets."""
        return len(set(self.cases[among].tolist()))

    def as_wrong(self, answers: Codes, truths: Codes) -> Codes:
        """Count each missing verdict as wrong, so that nothing gains by leaving hard cases out."""
        return np.where(answers == NONE, (truths + 1) % self.labels, answers)

    def kappas(self, candidates: Codes, truths: Codes, among: Mask) -> Floats:
        """Return each candidate's kappa without each fold in turn, and last with every fold.

        A missing verdict counts as wrong, and an undefined kappa is the lowest possible.
        """
        ruled, folds = truths[among], self.cases[among] % FOLDS
        given = self.as_wrong(candidates[:, among], ruled)
        groups = np.arange(len(given))[:, None] * FOLDS + folds
        shape = len(given), FOLDS, self.labels
        agreed = _less_each_fold(_counts(groups[given == ruled], shape[:2]))
        verdicts = _less_each_fold(_counts(groups * self.labels + given, shape))
        rulings = _less_each_fold(_counts(folds * self.labels + ruled, (1, *shape[1:])))
        n, chance = rulings.sum(axis=2), (rulings * verdicts).sum(axis=2)
        below = n * n - chance
        return np.where(below > 0, (n * agreed - chance) / np.maximum(below, 1), -1.0)

    def held_out(self, candidates: Codes, picks: Codes) -> Codes:
        """Give each target the verdict of the candidate that was picked without seeing it.

        `picks` has the candidate for each fold, and last the one that the test set gets.
        """
        picked = picks[np.where(self.choosing, self.cases % FOLDS, FOLDS)]
        verdicts: Codes = candidates[picked, np.arange(len(picked))]
        return verdicts


def _counts(numbers: Codes, shape: tuple[int, ...]) -> Codes:
    return np.bincount(numbers.ravel(), minlength=int(np.prod(shape))).reshape(shape)


def _less_each_fold(by_fold: Codes) -> Codes:
    total = by_fold.sum(axis=1, keepdims=True)
    return np.concatenate([total - by_fold, total], axis=1)
