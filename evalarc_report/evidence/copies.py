"""Decide whether two sets of cells are copies: two runs, two sides, or rulings and a run.

Equal verdicts never show that, since a steady judge gives them too. So each case is reduced to
fingerprints of what a fresh judgment would not repeat, and those are compared case by case.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from evalarc_report.model.grid import ASSESSED, Grid, Target

Fingerprints: TypeAlias = frozenset[Hashable] | None
"""Those of one case in one set of cells. None leaves the case out of the comparison."""

NEARLY_ALL = 0.95
LONG_EXPLANATION = 40
"""Characters from which a model is not expected to repeat itself word for word."""
MANY_VALUES = 20
"""More different values than a rating scale or a list of stock sentences has."""
FEWEST_TEXTS = 5


class Overlap(NamedTuple):
    """How much of one set of cells repeats another."""

    repeated: int = 0
    compared: int = 0
    distinct: int = 0
    """How many different values were repeated."""
    unshared: int = 0
    """How many of those belong to a single case."""

    @property
    def share(self) -> float:
        """The share of the compared cases that repeat the original."""
        return self.repeated / max(self.compared, 1)

    @property
    def is_varied(self) -> bool:
        """Whether what was repeated differs from case to case, as stock sentences do not.

        In a tiny suite no text may serve two cases, and there must be more than the two that a
        judge with one sentence for each verdict has.
        """
        if self.distinct < FEWEST_TEXTS:
            return self.unshared == self.distinct > 2
        return self.distinct >= MANY_VALUES or 2 * self.unshared > self.distinct

    @property
    def is_copied_text(self) -> bool:
        """Whether nearly every case repeats a text of its own."""
        return self.is_varied and self.share >= NEARLY_ALL

    @property
    def is_copied_scores(self) -> bool:
        """Whether every case repeats its score, on a scale too fine for that to be chance."""
        return self.distinct >= MANY_VALUES and self.repeated == self.compared


def overlap(
    originals: Iterable[Fingerprints],
    suspects: Iterable[Fingerprints],
    most_misses: float = math.inf,
) -> Overlap:
    """Count the cases in which the suspect has only fingerprints that the original has too.

    The overlap is empty if more than `most_misses` cases differ, which saves reading the rest.
    """
    repeated = []
    misses = 0
    for original, suspect in zip(originals, suspects, strict=True):
        if original is None or suspect is None:
            continue
        if suspect and suspect <= original:
            repeated.append(hash(suspect))
        elif original or suspect:
            misses += 1
            if misses > most_misses:
                return Overlap()
    times = list(Counter(repeated).values())
    return Overlap(len(repeated), len(repeated) + misses, len(times), times.count(1))


def cells_of(targets: Sequence[Target]) -> list[int]:
    """Return every cell of these targets."""
    return [cell for target in targets for cell in range(target.start, target.stop)]


def explanations(grid: Grid, cells: Sequence[int]) -> Fingerprints:
    """Fingerprint each long explanation with its verdict, which a copy would bring along.

    Only assessed cells count: a cache keeps no failures, so those are asked again.
    """
    assessed = [cell for cell in cells if grid.votes[cell] in ASSESSED]
    if not assessed:
        return None
    texts = grid.texts.private([grid.explanations[cell] for cell in assessed])
    found = []
    for cell, text in zip(assessed, texts, strict=True):
        if text and len(text) >= LONG_EXPLANATION:
            found.append((" ".join(text.split()), grid.votes[cell]))
    return frozenset(found)


def scores(grid: Grid, cells: Sequence[int]) -> Fingerprints:
    """Fingerprint the cells by their exact scores."""
    return frozenset([grid.values[cell] for cell in cells]) - {None} or None


def outputs(grid: Grid, cells: Sequence[int]) -> Fingerprints:
    """Fingerprint the cells by the digests of the outputs that were judged."""
    return frozenset([grid.digest_at(cell) for cell in cells]) - {None} or None
