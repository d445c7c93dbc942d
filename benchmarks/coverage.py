"""How often the 95% interval of kappa holds the true kappa: `python -m benchmarks.coverage`.

A target is ruled pass at the scenario's rate, and the judge errs on it with the chance
that gives the scenario's kappa. In a clustered design a case has several targets, and each repeats
the case's first target with the design's chance, or else is drawn afresh. That leaves the true
kappa as it is and makes the targets of a case alike.

With `--labels` the verdict is one of three labels. The judge gives the ruled one with a chance
equal to the scenario's kappa, and otherwise draws one at the rulings' rates.
"""

import argparse
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalarc_report.stats import agreement
from evalarc_report.stats.kappa_intervals import KappaSample, kappa_interval

SIZES = (30, 100, 200)
SCENARIOS = ((0.5, 0.6), (0.5, 0.8), (0.85, 0.6), (0.85, 0.8))
"""The share that is ruled pass, and the true kappa."""
LABEL_SCENARIOS = tuple(
    (shares, kappa)
    for shares in ((1 / 3, 1 / 3, 1 / 3), (0.45, 0.45, 0.1), (0.7, 0.2, 0.1))
    for kappa in (0.4, 0.6, 0.8)
)
"""The share of each label among the rulings, and the true kappa."""
SEED = 1


class Design(NamedTuple):
    """How the targets are drawn, and whether the interval is told which share a case."""

    name: str
    per_case: int
    repeat_chance: float
    grouped: bool


DESIGNS = (
    Design("Independent", 1, 0, True),
    Design("Clustered", 5, 0.7, True),
    Design("Clustered, cases ignored", 5, 0.7, False),
)


def cell_chances(pass_rate: float, kappa: float) -> list[float]:
    """tp, fn, fp and tn for a judge that passes as often as the rulings do."""
    wrong = pass_rate * (1 - pass_rate) * (1 - kappa)
    return [pass_rate - wrong, wrong, wrong, 1 - pass_rate - wrong]


def draw_cells(
    random: np.random.RandomState, design: Design, n: int, chances: list[float]
) -> NDArray[np.int64]:
    """The cell of each of n targets. A row is a case."""
    cells = random.choice(len(chances), (n // design.per_case, design.per_case), p=chances)
    return np.where(random.random_sample(cells.shape) < design.repeat_chance, cells[:, :1], cells)


def sample_of(cells: NDArray[np.int64], labels: int | None) -> KappaSample:
    """The sample whose cases are these rows of cells. `labels` is None for pass and reject."""
    rows = enumerate(cells.tolist())
    return KappaSample.of(
        ((n, divmod(cell, labels or 2)) for n, row in rows for cell in row), labels
    )


def coverage(
    design: Design, n: int, pass_rate: float, kappa: float, trials: int
) -> tuple[int, int]:
    """How many intervals held the true kappa, and how many samples had rulings of both classes."""
    random, chances = np.random.RandomState(SEED), cell_chances(pass_rate, kappa)
    held = usable = 0
    for _ in range(trials):
        cells = draw_cells(random, design, n, chances)
        tp, fn, fp, tn = map(int, np.bincount(cells.ravel(), minlength=4))
        estimate = agreement.kappa(tp, fn, fp, tn)
        if estimate is None or not (tp + fn and fp + tn):
            continue
        rows = cells if design.grouped else cells.reshape(-1, 1)
        low, high = kappa_interval(sample_of(rows, None), float(estimate))
        held += low <= kappa <= high
        usable += 1
    return held, usable


def label_coverage(
    design: Design, n: int, shares: tuple[float, ...], kappa: float, trials: int
) -> tuple[int, int]:
    """As `coverage`, for a judge whose verdict is a label."""
    random, labels = np.random.RandomState(SEED), len(shares)
    chances = kappa * np.diag(shares) + (1 - kappa) * np.outer(shares, shares)
    held = usable = 0
    for _ in range(trials):
        cells = draw_cells(random, design, n, chances.ravel().tolist())
        pairs = Counter(divmod(cell, labels) for cell in cells.ravel().tolist())
        estimate = agreement.kappa_of_pairs(pairs)
        if estimate is None or len({ruled for ruled, _ in pairs}) < 2:
            continue
        low, high = kappa_interval(sample_of(cells, labels), float(estimate))
        held += low <= kappa <= high
        usable += 1
    return held, usable


def main() -> None:
    """Print a Markdown table: over all the scenarios, and for the worst of them."""
    parser = argparse.ArgumentParser(description="Coverage of the kappa interval.")
    parser.add_argument("--trials", type=int, default=500, help="samples for each scenario")
    parser.add_argument("--labels", action="store_true", help="three labels, not pass and reject")
    arguments = parser.parse_args()
    trials = arguments.trials
    print("| Design | Targets | Samples | Coverage | Lowest of a scenario |\n|---|---|---|---|---|")
    for design in (each for each in DESIGNS if each.grouped or not arguments.labels):
        for n in SIZES:
            if arguments.labels:
                results = [label_coverage(design, n, *each, trials) for each in LABEL_SCENARIOS]
            else:
                results = [coverage(design, n, *each, trials) for each in SCENARIOS]
            held, usable = map(sum, zip(*results, strict=True))
            lowest = min(own / total for own, total in results if total)
            print(f"| {design.name} | {n} | {usable:,} | {held / usable:.3f} | {lowest:.3f} |")


if __name__ == "__main__":
    main()
