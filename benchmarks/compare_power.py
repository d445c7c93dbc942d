"""How often `compare` finds a real change, and how often it reports one that is not there.

Run it with `python -m benchmarks.compare_power`. Every sample goes through `compare` itself.
"""

import argparse
from random import Random

import evalarc_report as er
from evalarc_report.sections.comparison.types import Change

SEED = 1
Row = dict[str, object]


def change_in(before: list[Row], after: list[Row], **options: object) -> Change:
    """Compare two sides that have one judge and evaluator."""
    change: Change = er.compare(before, after, **options).result("comparison").changes[0]  # type: ignore[arg-type]
    return change


def with_few_changed(random: Random, fixed: float, broken: float, from_all: bool) -> Change:
    """Change a tenth of 500 outputs, judge them with 3% errors, and rule on 30 cases."""
    before: list[Row] = []
    after: list[Row] = []
    truths = []
    for case in range(500):
        changed, place = case < 50, random.random()
        old = new = random.random() < 0.7
        if changed and place < fixed + broken:
            old, new = place >= fixed, place < fixed
        truths.append((old, new))
        was, now = (good != (random.random() < 0.03) for good in (old, new))
        before.append({"case_id": case, "passed": was, "output": f"{case}"})
        output = f"{case} revised" if changed else f"{case}"
        after.append({"case_id": case, "passed": now if changed else was, "output": output})
    labels = [
        {"case_id": case, "side": side, "label": "pass" if good else "reject", "queue": "random"}
        for case in random.sample(range(500 if from_all else 50), 30)
        for side, good in zip(("before", "after"), truths[case], strict=True)
    ]
    return change_in(before, after, labels=labels)


def with_slices(random: Random, slices: int, churn: float, fall: float, copies: int) -> Change:
    """Split 200 rows into slices. The first slice falls by `fall`, and each case has `copies`."""
    before: list[Row] = []
    after: list[Row] = []
    for case in range(200 // copies):
        place, broken = random.random(), churn + fall * (case % slices == 0)
        old, new = not broken <= place < broken + churn, place >= broken
        for copy in range(copies):
            row = {"case_id": f"{case}-{copy}", "input": f"q{case}", "topic": f"t{case % slices}"}
            before.append({**row, "passed": old, "output": "old"})
            after.append({**row, "passed": new, "output": "new"})
    return change_in(before, after, by=["topic"])


def main() -> None:
    """Print one Markdown table for the rulings, and one for the slices."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = range(parser.parse_args().trials)
    print("| Truth | Rulings drawn from | Held the truth | Better or worse |\n|---|---|---|---|")
    for fixed, broken, from_all in ((0.3, 0, False), (0.3, 0, True), (0.15, 0.15, False)):
        random, truth = Random(SEED), (fixed - broken) / 10
        found = [with_few_changed(random, fixed, broken, from_all).ruled.corrected for _ in trials]
        ends = [each.interval for each in found if each]
        held = sum(low <= truth <= high for low, high in ends) / len(trials)
        clear = sum(low > 0 or high < 0 for low, high in ends) / len(trials)
        print(f"| {truth:+.0%} | {'all' if from_all else 'changed'} | {held:.1%} | {clear:.1%} |")
    print("\n| Slices | Broken and fixed | Fall | Copies | Stands out |\n|---|---|---|---|---|")
    designs = [
        (4, 0.08, 0.3, 1),
        (4, 0.08, 0, 1),
        (20, 0.02, 0, 1),
        (40, 0.02, 0, 1),
        (4, 0.1, 0, 5),
    ]
    for slices, churn, fall, copies in designs:
        random, count = Random(SEED), 0
        for _ in trials:
            own = with_slices(random, slices, churn, fall, copies).slices
            count += any(each.stands_out for each in own if not fall or each.value == "t0")
        print(f"| {slices} | {churn:.0%} | {fall:.0%} | {copies} | {count / len(trials):.1%} |")


if __name__ == "__main__":
    main()
