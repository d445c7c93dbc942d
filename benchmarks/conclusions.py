"""How often honest use gives a wrong conclusion: `python -m benchmarks.conclusions`.

Each study is synthetic and seeded, and goes through the public API. One kind of error is to be sure
of something false. The other is a false alarm, or missing what is really there. It exits with 1 if
a rate misses its bar.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any, NamedTuple

import evalarc_report as api
from evalarc_report.sections.calibration import wording

Rows = list[dict[str, Any]]
SEED = 1
TOPICS = ("billing", "refunds", "shipping", "account")


def error_rate(kappa: float, good: float) -> float:
    """Return the chance of a wrong verdict that gives this kappa, when so many answers are good."""
    spread = 2 * good * (1 - good)
    return spread * (1 - kappa) / (kappa * (1 - 2 * spread) + 2 * spread)


def study(
    random: Random, ruled: int, errors: list[float], good: float, copies: int = 1, unruled: int = 0
) -> tuple[Rows, Rows]:
    """Draw the judgments of one judge for each error rate, and the rulings on the first cases."""
    judgments, rulings = [], []
    for case in range(ruled + unruled):
        truth = random.random() < good
        verdicts = [truth != (random.random() < error) for error in errors]
        for copy in range(copies):
            names = {"case_id": f"c{case}-{copy}"}
            texts = {"input": f"Question {case}", "output": f"Answer {case}"}
            for judge, verdict in enumerate(verdicts):
                judgments.append({**names, **texts, "judge": f"j{judge}", "passed": verdict})
            if case < ruled:
                rulings.append({**names, "label": "pass" if truth else "fail"})
    return judgments, rulings


def confirmed_yes(
    random: Random, kappa: float, ruled: int, good: float = 0.85, judges: int = 1, copies: int = 1
) -> bool:
    """Return whether any judge is confirmed to ship."""
    errors = [error_rate(kappa, good)] * judges
    calibration = api.calibrate(*study(random, ruled, errors, good, copies)).calibration
    assert calibration is not None
    scores = calibration.judges.values()
    return any(score.decision != "blocked" and wording.is_confirmed(score) for score in scores)


def confirmed_repeatable(random: Random, chance: float, cases: int) -> bool:
    """Return whether two runs that differ with this chance get a green headline."""
    rows = []
    for case in range(cases):
        first = random.random() < 0.7
        for run, verdict in enumerate((first, first != (random.random() < chance))):
            rows.append({"case_id": f"c{case}", "run_id": run, "passed": verdict})
    return api.trace_stability(rows).findings["stability"].tone == "good"


def better_or_worse(
    random: Random, cases: int, copies: int = 1, spans: int = 1, fall: float = 0
) -> bool:
    """Return whether two versions are called different. A case's copies and spans move together."""
    sides: tuple[Rows, Rows] = [], []
    for case in range(cases):
        for side, rows in enumerate(sides):
            passed = random.random() < 0.7 - side * fall
            row = {"input": f"Question {case}", "output": f"Answer {case}.{side}", "passed": passed}
            for copy in range(copies):
                for span in range(spans):
                    rows.append({"case_id": f"c{case}-{copy}", "span_id": f"s{span}", **row})
    return api.compare(*sides).result("comparison").changes[0].verdict in ("better", "worse")


def weak_slice(
    random: Random, cases: int, copies: int = 1, spans: int = 1, billing: float = 0.15
) -> bool:
    """Return whether a slice stands out. The judge errs on 15% of cases, except on `billing`."""
    judgments, rulings = [], []
    for case in range(cases):
        truth, topic = random.random() < 0.5, random.choice(TOPICS)
        passed = truth != (random.random() < (billing if topic == "billing" else 0.15))
        row = {"input": f"Question {case}", "output": f"Answer {case:04}", "topic": topic}
        for copy in range(copies):
            name = {"case_id": f"c{case}-{copy}"}
            rulings.append({**name, "label": "pass" if truth else "fail"})
            judgments += [
                {**name, **row, "span_id": f"s{s}", "passed": passed} for s in range(spans)
            ]
    # Slices need no tier, and working out how to confirm one would take most of the time.
    report = api.calibrate(judgments, rulings, by=["topic"], min_labels=10_000)
    return bool(report.result("slices").standouts)


def any_doubt(random: Random, kappa: float, ruled: int, unruled: int) -> bool:
    """Return whether two fresh runs are doubted. They use stock reasons, and 2% of calls fail."""
    rows, rulings = study(random, ruled, [error_rate(kappa, 0.7)], 0.7, unruled=unruled)
    judgments = []
    for row in rows:
        for run in (1, 2):
            passed = row["passed"] != (run == 2 and random.random() < 0.03)
            reason = (
                f"The answer {'meets' if passed else 'misses'} every point of the rubric above."
            )
            answer = {"passed": passed, "explanation": reason}
            if ruled and random.random() < 0.02:
                answer = {"passed": None, "error": "Timed out"}
            judgments.append({**row, "run_id": run, **answer})
    return bool(api.audit(judgments, labels=rulings or None).doubts)


def advice_works(random: Random, kappa: float, ruled: int) -> bool | None:
    """Return whether ruling on as many more as advised confirms that the judge ships."""
    error, seed = [error_rate(kappa, 0.5)], random.random()

    def score(size: int) -> Any:
        calibration = api.calibrate(*study(Random(seed), size, error, 0.5)).calibration
        assert calibration is not None
        return calibration.judges["j0"]

    first = score(ruled)
    more = first.rulings_to_confirm if first.tier == "ships" else first.rulings_to_confirm_ships
    if more is None or more > 1000:
        return None
    later = score(ruled + more)
    return later.decision != "blocked" and wording.is_confirmed(later)


class Design(NamedTuple):
    """A kind of study. `run` says whether the event happened, or None if it could not."""

    name: str
    run: Callable[[Random], bool | None]
    at_most: float | None = None


DESIGNS = {
    "Confirmed Yes": [
        Design("Kappa 0.5, 30 rulings", partial(confirmed_yes, kappa=0.5, ruled=30), 0.05),
        Design("Kappa 0.5, 100 rulings", partial(confirmed_yes, kappa=0.5, ruled=100), 0.05),
        Design(
            "Six judges at 0.5, 50 rulings",
            partial(confirmed_yes, kappa=0.5, ruled=50, judges=6),
            0.05,
        ),
        Design(
            "Kappa 0.5, 30 cases 5 times each",
            partial(confirmed_yes, kappa=0.5, ruled=30, copies=5),
            0.05,
        ),
        Design(
            "Flip chance 10%, 80 cases", partial(confirmed_repeatable, chance=0.1, cases=80), 0.05
        ),
        Design(
            "Kappa 0.85, 100 rulings, half good",
            partial(confirmed_yes, kappa=0.85, ruled=100, good=0.5),
        ),
    ],
    "Better or Worse": [
        Design("No change, 100 cases", partial(better_or_worse, cases=100), 0.07),
        Design(
            "No change, 40 cases 5 times each", partial(better_or_worse, cases=40, copies=5), 0.07
        ),
        Design("No change, 40 cases of 5 spans", partial(better_or_worse, cases=40, spans=5), 0.07),
        Design("Fall of 20 points, 100 cases", partial(better_or_worse, cases=100, fall=0.2)),
    ],
    "Weak slice": [
        Design("None, 120 cases", partial(weak_slice, cases=120), 0.07),
        Design("None, 60 cases 3 times each", partial(weak_slice, cases=60, copies=3), 0.07),
        Design("None, 60 cases of 5 spans", partial(weak_slice, cases=60, spans=5), 0.07),
        Design("One topic errs 60%, 120 cases", partial(weak_slice, cases=120, billing=0.6)),
    ],
    "Doubt": [
        Design(
            "Kappa 0.65, 50 of 150 ruled",
            partial(any_doubt, kappa=0.65, ruled=50, unruled=100),
            0.05,
        ),
        Design("Three cases, no rulings", partial(any_doubt, kappa=0.8, ruled=0, unruled=3), 0.05),
    ],
    "Advice confirms": [
        Design("Kappa 0.75, 50 rulings at first", partial(advice_works, kappa=0.75, ruled=50)),
    ],
}


def main() -> int:
    """Print each design's rate as a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    arguments = parser.parse_args()
    missed = False
    print("| Conclusion | Truth | Studies | Bar |\n|---|---|---|---|")
    for kind in arguments.only:
        for name, run, at_most in DESIGNS[kind]:
            random = Random(SEED)
            results = [r for _ in range(arguments.trials) if (r := run(random)) is not None]
            rate = sum(results) / max(1, len(results))
            missed = missed or (at_most is not None and rate > at_most)
            bar = "" if at_most is None else f"at most {at_most:.0%}"
            counts = f"{rate:.1%} ({sum(results)} of {len(results)})"
            print(f"| {kind} | {name} | {counts} | {bar} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
