"""How often the Agents section's intervals and rank ranges hold the truth, and what it costs.

Run `python -m benchmarks.agents` with `EVALARC_REPORT_CORPUS` set. On SummEval, the experts rated
every output, so each system's true pass rate and rank are known. Each study keeps their ratings of
40 of the 100 articles as the rulings. The truth includes those 40, which flatters the coverage.
"""

import argparse
import csv
import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import evalarc_report as api

SEED = 1
PASS_MARK = 4
RULED_ARTICLES = 40


def coverage(folder: Path, studies: int) -> None:
    """Print how often SummEval's corrected figures, and the judge's own, hold the experts'."""
    with (folder / "labels-all-agents.csv").open(encoding="utf-8") as file:
        experts = list(csv.DictReader(file))
    articles = sorted({row["case_id"] for row in experts})
    passes: dict[str, Counter[str]] = {row["evaluator"]: Counter() for row in experts}
    for row in experts:
        passes[row["evaluator"]][row["agent"]] += float(row["label"]) >= PASS_MARK
    random, held, total = Random(SEED), Counter[str](), 0
    for _ in range(studies):
        drawn = set(random.sample(articles, RULED_ARTICLES))
        rulings = [row for row in experts if row["case_id"] in drawn]
        report = api.audit(
            folder / "all-agents.csv",
            labels=rulings,
            labels_sampled="random",
            pass_at_least=PASS_MARK,
        )
        assert report.agents is not None
        for ranking in report.agents.rankings:
            truth = passes[ranking.series.evaluator]
            for each in ranking.standings:
                total += 1
                rate = truth[each.agent] / len(articles)
                rank = 1 + sum(other > truth[each.agent] for other in truth.values())
                for name, ranked in ("Corrected", each.corrected), ("The judge's", each.judged):
                    assert ranked and ranked.rank_range
                    (low, high), (best, worst) = ranked.figure.interval, ranked.rank_range
                    held[f"{name} interval holds the pass rate"] += low <= rate <= high
                    held[f"{name} rank range holds the rank"] += best <= rank <= worst
    for name, times in held.items():
        print(f"{name}: {times:,} of {total:,} ({times / total:.1%})")


def false_alarms(studies: int) -> None:
    """Print how often equal agents are told apart, by verdicts and by preferences."""
    random, apart = Random(SEED), Counter[str]()
    for _ in range(studies):
        verdicts, battles = [], []
        for case in range(100):
            chance = random.random()
            for agent in "abcde":
                verdicts.append(
                    {"case_id": case, "agent": agent, "passed": random.random() < chance}
                )
            first, second = random.sample("abcde", 2)
            label = random.choice(["A", "A", "B", "B", "tie"])
            battles.append({"case_id": case, "agent_a": first, "agent_b": second, "label": label})
        for name, rows in ("verdicts", verdicts), ("preferences", battles):
            result = api.audit(rows).agents
            assert result is not None
            apart[name] += len(result.rankings[0].could_be_best) < 5
    for name, times in apart.items():
        print(f"Five equal agents on 100 cases, told apart by {name}: {times} of {studies}")


def timings(data: Path) -> None:
    """Print the CPU seconds of `audit` on each data set, from start-up to the written folder."""
    with tempfile.TemporaryDirectory() as scratch:
        many, random = Path(scratch, "many.csv"), Random(SEED)
        rows = (
            f"c{case},agent-{agent},{random.random() < 0.3 + agent / 400}\n"
            for case in range(500)
            for agent in range(200)
        )
        many.write_text("case_id,agent,passed\n" + "".join(rows), "utf-8")
        arena, summeval = data / "arena-battles", data / "summeval"
        rated = "--labels", summeval / "labels-all-agents.csv", "--pass-at-least", PASS_MARK
        runs: dict[str, list[object]] = {
            "AlpacaEval": [data / "alpacaeval" / "judgments.csv"],
            "Arena": [arena / "judgments.csv"],
            "Arena with the people's votes": [
                arena / "judgments.csv",
                "--labels",
                arena / "labels.csv",
            ],
            "SummEval with the experts' ratings": [summeval / "all-agents.csv", *rated],
            "200 agents on 500 cases": [many],
        }
        for name, words in runs.items():
            command = [sys.executable, "-m", "evalarc_report", "audit", *map(str, words)]
            before = _cpu_of_children()
            output = ["-o", f"{scratch}/report", "--overwrite"]
            subprocess.run([*command, *output], check=True, capture_output=True)
            print(f"{name}: {_cpu_of_children() - before:.1f} s of CPU")


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    """Run the parts that are asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=50)
    parser.add_argument("--only", choices=["coverage", "false-alarms", "timings"])
    given = parser.parse_args()
    if given.only in (None, "false-alarms"):
        false_alarms(6 * given.studies)
    if given.only == "false-alarms":
        return
    if not (corpus := os.environ.get("EVALARC_REPORT_CORPUS")):
        parser.error("set EVALARC_REPORT_CORPUS to the folder that holds public-data")
    if given.only in (None, "coverage"):
        coverage(Path(corpus, "public-data", "summeval"), given.studies)
    if given.only in (None, "timings"):
        timings(Path(corpus, "public-data"))


if __name__ == "__main__":
    main()
