"""How often compare's 95% intervals hold the true difference.

Run it with `python -m benchmarks.compare_coverage`. A case is truly broken, fixed or unchanged at
the design's rates. The judge errs on each side with that side's own chances, so it can favour one.
The judge's interval is scored against the truth, and against the judge's own long-run difference.
"""

import argparse
from random import Random
from typing import NamedTuple

from evalarc_report.stats import paired

SIZES = (20, 30, 100)
JUDGED_PER_RULED = 5
SEED = 1


class Errors(NamedTuple):
    """The judge's chances of passing a bad output, and of rejecting a good one."""

    false_pass: float
    false_reject: float

    def pass_chance(self, good: float) -> float:
        """For an output that is good with this chance."""
        return good * (1 - self.false_reject) + (1 - good) * self.false_pass


class Design(NamedTuple):
    """An agent's change, and a judge."""

    name: str
    before: float
    broken: float
    fixed: float
    """Shares of all the cases, as `before` and `broken` are."""
    on_before: Errors
    on_after: Errors
    runs: int = 1

    @property
    def truth(self) -> float:
        """The change in the share of good outputs."""
        return self.fixed - self.broken

    @property
    def judges_own(self) -> float:
        """The change that the judge would report on endless cases."""
        after = self.on_after.pass_chance(self.before + self.truth)
        return after - self.on_before.pass_chance(self.before)


GOOD, NOISY, EXACT = Errors(0.03, 0.03), Errors(0.2, 0.2), Errors(0, 0)
DESIGNS = (
    Design("No change, good judge", 0.7, 0.05, 0.05, GOOD, GOOD),
    Design("Fall of 2, exact judge", 0.95, 0.02, 0, EXACT, EXACT),
    Design("Fall of 10, exact judge", 0.9, 0.1, 0, EXACT, EXACT),
    Design("Fall of 20, good judge", 0.8, 0.25, 0.05, GOOD, GOOD),
    Design("Fall of 20, noisy judge, 3 runs", 0.8, 0.25, 0.05, NOISY, NOISY, 3),
    Design("No change, judge favours the new side", 0.5, 0.1, 0.1, GOOD, Errors(0.5, 0.03)),
    Design("Fall of 10 that the judge misses", 1, 0.1, 0, EXACT, Errors(1, 0)),
    Design("Rise of 15, judge favours the old side", 0.5, 0.05, 0.2, GOOD, Errors(0.03, 0.45)),
)


def draw(design: Design, random: Random) -> tuple[float, float]:
    """One case's true value, and the judge's."""
    place = random.random()
    old = place < design.before
    new = design.broken <= place < design.before + design.fixed
    shares = []
    for good, errors in ((old, design.on_before), (new, design.on_after)):
        chance = errors.pass_chance(good)
        shares.append(sum(random.random() < chance for _ in range(design.runs)) / design.runs)
    return float(new) - float(old), shares[1] - shares[0]


def holds(found: paired.Mean | None, value: float) -> bool:
    """Whether the interval holds the value."""
    return found is not None and found.interval[0] <= value <= found.interval[1]


def coverage(design: Design, n: int, trials: int) -> tuple[float, float, float]:
    """The judge's interval on n cases, of its own figure and of the truth; then the corrected one.

    That has n ruled cases among five times as many judged ones.
    """
    random, held = Random(SEED), [0, 0, 0]
    for _ in range(trials):
        ruled, judged = zip(
            *(draw(design, random) for _ in range(n * JUDGED_PER_RULED)), strict=True
        )
        alone = paired.paired(judged[:n])
        held[0] += holds(alone, design.judges_own)
        held[1] += holds(alone, design.truth)
        held[2] += holds(paired.corrected(judged, judged[:n], ruled[:n]), design.truth)
    return held[0] / trials, held[1] / trials, held[2] / trials


def main() -> None:
    """Print a Markdown table, with the three sizes in each cell."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print(f"{trials:,} samples for each figure, at {', '.join(map(str, SIZES))} cases.\n")
    print(
        "| Design | Judge's, of its own figure | Judge's, of the truth | Corrected, of the truth |"
    )
    print("|---|---|---|---|")
    for design in DESIGNS:
        columns = zip(*(coverage(design, n, trials) for n in SIZES), strict=True)
        cells = (", ".join(f"{share:.2f}" for share in column) for column in columns)
        print(f"| {design.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
