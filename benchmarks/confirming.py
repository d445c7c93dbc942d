"""How often the advised number of rulings confirms a tier: `python -m benchmarks.confirming`.

Each trial keeps today's cases, draws the advised number of new ones at today's rates, and asks
whether the interval's lower end then reaches the bar. The advice aims at four times in five.
"""

import argparse
import math
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from benchmarks.coverage import DESIGNS, SEED, cell_chances, draw_cells, sample_of
from evalarc_report.stats import agreement
from evalarc_report.stats.kappa_intervals import KappaSample, kappa_interval, rulings_to_clear


def of_table(table: Sequence[Sequence[int]]) -> KappaSample:
    """One case for each count in a table of rulings by verdicts. Two rows are pass and reject."""
    cells = product(range(len(table)), repeat=2)
    cases = tuple((((row, column),), table[row][column]) for row, column in cells)
    return KappaSample(
        tuple(each for each in cases if each[1]), len(table), by_label=len(table) > 2
    )


def clustered(targets: int, pass_rate: float, kappa: float) -> KappaSample:
    """Cases of five targets that tend to be alike."""
    random = np.random.RandomState(SEED)
    return sample_of(draw_cells(random, DESIGNS[1], targets, cell_chances(pass_rate, kappa)), None)


_RATINGS = [[6, 1, 0, 0, 0], [1, 7, 2, 0, 0], [0, 2, 11, 2, 0], [0, 0, 2, 14, 2], [0, 0, 0, 2, 8]]
_HIGH = [
    [2, 0, 0, 0, 0],
    [0, 2, 1, 0, 0],
    [0, 0, 5, 1, 0],
    [0, 0, 1, 15, 3],
    [0, 0, 0, 3, 27],
]
_TWENTY = (4 * np.eye(20, dtype=int) + np.eye(20, k=1, dtype=int) + np.diag([1] * 10, -10)).tolist()
SCENARIOS = {
    "22, 2, 3, 13": (of_table([[22, 2], [3, 13]]), 0.6),
    "25, 0, 4, 11": (of_table([[25, 0], [4, 11]]), 0.6),
    "30, 4, 5, 15 (near the bar)": (of_table([[30, 4], [5, 15]]), 0.6),
    "80, 10, 12, 56 (nearly confirmed)": (of_table([[80, 10], [12, 56]]), 0.6),
    "28, 1, 1, 20": (of_table([[28, 1], [1, 20]]), 0.8),
    "15, 0, 0, 15 (no mistake)": (of_table([[15, 0], [0, 15]]), 0.8),
    "52, 1, 2, 5 (skewed)": (of_table([[52, 1], [2, 5]]), 0.6),
    "94, 1, 1, 4 (skewed)": (of_table([[94, 1], [1, 4]]), 0.6),
    "27, 0, 1, 2 (skewed)": (of_table([[27, 0], [1, 2]]), 0.6),
    "Three labels, skewed": (of_table([[32, 2, 1], [1, 8, 1], [1, 0, 4]]), 0.6),
    "Five ratings as labels": (of_table(_RATINGS), 0.6),
    "Five ratings as labels, skewed": (of_table(_HIGH), 0.6),
    "Twenty labels": (of_table(_TWENTY), 0.65),
    "20 cases of five targets": (clustered(100, 0.5, 0.75), 0.6),
    "30 cases of five targets, skewed": (clustered(150, 0.85, 0.75), 0.8),
}
"""Today's rulings and the bar. Four numbers are tp, fn, fp and tn."""


def kappa_of(sample: KappaSample) -> float:
    """The sample's own kappa."""
    pairs = Counter((ruled, given) for case, n in sample.cases for ruled, given in case * n)
    return float(agreement.kappa_of_pairs(pairs) or 0)


def share_confirmed(sample: KappaSample, bar: float, more: int, trials: int) -> float:
    """The share of trials in which so many more rulings lift the interval to the bar."""
    random = np.random.RandomState(SEED)
    cases, times = zip(*sample.cases, strict=True)
    new_cases = math.ceil(more / sample.targets_per_case())
    confirmed = 0
    for new in random.multinomial(new_cases, np.divide(times, sum(times)), trials):
        grown = sample._replace(cases=tuple(zip(cases, (new + times).tolist(), strict=True)))
        confirmed += kappa_interval(grown, kappa_of(grown))[0] >= bar
    return confirmed / trials


def main() -> None:
    """Print a Markdown table with a row for each scenario."""
    parser = argparse.ArgumentParser(description="How often the advised rulings confirm a tier.")
    parser.add_argument("--trials", type=int, default=500, help="trials for each scenario")
    trials = parser.parse_args().trials
    print("| Today's rulings | Kappa | Bar | Rulings advised | Confirmed |\n|---|---|---|---|---|")
    for name, (sample, bar) in SCENARIOS.items():
        assert kappa_interval(sample, kappa_of(sample))[0] < bar, f"{name} is confirmed already"
        more = rulings_to_clear(sample, bar)
        assert more is not None, name
        share = share_confirmed(sample, bar, more, trials)
        print(f"| {name} | {kappa_of(sample):.2f} | {bar} | {more:,} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
