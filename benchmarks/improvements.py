"""How often a change is recommended, and how fast: `python -m benchmarks.improvements`.

A judge scores a good answer from N(d/2, 1) and a bad one from N(-d/2, 1). With those two curves the
true kappa of any threshold is known, and so is the threshold at which it peaks. Each study rules on
fresh cases and calibrates the judge, either cut at that peak or cut too high.
"""

import argparse
import random
import time
from statistics import NormalDist, mean
from typing import Any

import evalarc_report as er
from evalarc_report.sections.improvements.analysis import analyse

SIZES = (30, 100, 300)
SCENARIOS = ((0.5, 1.45), (0.85, 2.2))
"""The share of good answers, and the distance d."""
TOO_HIGH = 1.2
Rows = list[dict[str, Any]]


def true_kappa(threshold: float, good: float, distance: float) -> float:
    kept, let_through = (1 - NormalDist(side * distance / 2).cdf(threshold) for side in (1, -1))
    passed = good * kept + (1 - good) * let_through
    agreed = good * kept + (1 - good) * (1 - let_through)
    chance = good * passed + (1 - good) * (1 - passed)
    return (agreed - chance) / (1 - chance)


def draw(seed: int, size: int, good: float, distance: float, **columns: Any) -> tuple[Rows, Rows]:
    """Draw judgments and rulings. One seed gives every judge and run the same answers."""
    answers, noise = random.Random(seed), random.Random(f"{seed} {columns}")
    judgments, rulings = [], []
    for case in range(size):
        is_good = answers.random() < good
        score = round(noise.gauss(distance / 2 if is_good else -distance / 2, 1), 3)
        judgments.append({"case_id": f"c{case}", "score": score, **columns})
        rulings.append({"case_id": f"c{case}", "label": "pass" if is_good else "reject"})
    return judgments, rulings


def line(size: int, good: float, distance: float, offset: float, studies: int) -> str:
    peak = max((n / 100 for n in range(-300, 300)), key=lambda t: true_kappa(t, good, distance))
    threshold, recommended, promised, fitted = peak + offset, 0, [], []
    for seed in range(studies):
        report = er.calibrate(*draw(seed, size, good, distance), pass_at_least=threshold)
        improvements = report.result("improvements")
        for tried in improvements.tried.values() if improvements else ():
            recommended += tried.best is not None
            assert report.calibration is not None
            sweep = report.calibration.judges["judge"].threshold_sweep
            top = max(sweep, key=lambda point: point.kappa or 0)
            fitted.append((top.kappa or 0) - true_kappa(top.threshold, good, distance))
            for option in tried.options:
                truth = true_kappa(float(option.remedy.flags[1]), good, distance)
                promised.append(option.kappa - truth)
    return (
        f"| {good:.0%} | {size} | {true_kappa(threshold, good, distance):.2f} "
        f"| {true_kappa(peak, good, distance):.2f} | {recommended} of {studies} "
        f"| {mean(promised):+.3f} | {mean(fitted):+.3f} |"
    )


def timed(judges: int, evaluators: int, runs: int, size: int) -> str:
    """Time the section alone, beside the whole analysis."""
    judgments: Rows = []
    for judge in range(judges):
        for evaluator in range(evaluators):
            for run in range(runs):
                names = {"judge": f"j{judge}", "evaluator": f"e{evaluator}", "run_id": run}
                rows, rulings = draw(0, size, 0.5, 2, cost_usd=(judge + 1) / 1000, **names)
                judgments += rows
    started = time.process_time()
    report = er.calibrate(judgments, rulings, pass_at_least=0.8)
    whole = time.process_time() - started
    started = time.process_time()
    analyse(report)
    own = time.process_time() - started
    return f"| {judges} | {evaluators} | {runs} | {size:,} | {own:.3f} s | {whole:.2f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="0 measures only the time")
    studies = parser.parse_args().studies
    print("| Good | Rulings | True kappa | At the peak | Has `best` | Our error | The chart's |")
    print("|---|---|---|---|---|---|---|")
    for offset in (0, TOO_HIGH) if studies else ():
        for good, distance in SCENARIOS:
            for size in SIZES:
                print(line(size, good, distance, offset, studies), flush=True)
    print("\n| Judges | Evaluators | Runs | Ruled cases | The section's CPU | All analysis |")
    print("|---|---|---|---|---|---|")
    for shape in (1, 1, 5, 200), (6, 4, 3, 200), (100, 1, 1, 40), (1, 100, 1, 50), (33, 1, 1, 4423):
        print(timed(*shape), flush=True)


if __name__ == "__main__":
    main()
