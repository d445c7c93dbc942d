"""How many more cases to rule on, given where new rulings would go and how many cases are left."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.options import Options
from evalarc_report.sections.calibration.types import Scored
from evalarc_report.stats.certainty import draws_for


class Supply(NamedTuple):
    """The cases that could still be ruled on."""

    unruled: int
    has_test_set: bool = False
    holdout: float | None = None
    """The share of new rulings that joins the test set by itself."""

    def to_rule(self, needed: int) -> int:
        """Return how many to rule on so that `needed` of them count, four times in five."""
        if self.holdout:
            return draws_for(needed, self.holdout)
        return needed

    def words(self, to_rule: int) -> str:
        """Write `5 more rulings`, with what it takes for them to count."""
        words = counted(to_rule, "more ruling")
        if self.holdout:
            words += ", of which only some will join the test set"
        elif self.has_test_set:
            words += " with the split test"
        return words

    def shortage(self, to_rule: int) -> str:
        """Return a sentence, without its full stop, if there are not that many answers left."""
        if to_rule <= self.unruled:
            return ""
        left = "Every judged answer already has a ruling"
        if self.unruled:
            some = counted(self.unruled, "judged answer has", "judged answers have")
            left = f"Only {some} no ruling yet"
        return f". {left}, so run the judge on more cases first"


def supply_of(
    ruled: Sequence[Scored], judged: Counter[Answer | None], has_test_set: bool, options: Options
) -> Supply:
    """Count what is left to rule on. `judged` counts all of a judge's verdicts, ruled or not."""
    settled = sum(each.answer is not None and each.cell != "tied" for each in ruled)
    unruled = judged.total() - judged[None] - settled
    return Supply(unruled, has_test_set, options.holdout)
