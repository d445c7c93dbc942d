"""Judgment tables. They carry scores only, so the gate has to be given by option."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from random import Random
from zlib import crc32

from benchmarks.scores import ERROR, GATE, draw_quality, draw_score
from benchmarks.texts import Writer

EVALUATORS = ("accuracy", "relevance", "safety", "tone")
RUNS = 5
RULED_CASES = 4423
JUDGES = 33
SLICE_FIELDS = {"language": 5, "topic": 12, "customer": 7}
"""Each field, and how many values it takes."""

Row = dict[str, str | float | None]


def write_repeats(folder: Path, judgments: int, seed: int) -> None:
    """The same explained judgments as `judgments.jsonl` and `judgments.csv`."""
    rows = _repeats(judgments, Random(seed), explained=True)
    _write(rows, folder / "judgments.csv", folder / "judgments.jsonl")


def write_bare_repeats(folder: Path, judgments: int, seed: int) -> None:
    """Judgments without explanations, as `judgments.csv`."""
    _write(_repeats(judgments, Random(seed), explained=False), folder / "judgments.csv")


def write_sliced(folder: Path, judgments: int, seed: int) -> None:
    """Explained judgments with the columns of `SLICE_FIELDS`, as `judgments.csv`."""
    rows = _repeats(judgments, Random(seed), explained=True)
    _write((row | _slice_values(str(row["case_id"])) for row in rows), folder / "judgments.csv")


def write_calibration(folder: Path, seed: int) -> None:
    """`judges.csv`, its `rulings.csv`, and `repeats.csv`: a third of the judges, run thrice."""
    random = Random(seed)
    qualities = {f"case-{number:04}": draw_quality(random) for number in range(RULED_CASES)}
    rulings: list[Row] = [
        {"case_id": case_id, "label": "pass" if quality >= GATE else "reject"}
        for case_id, quality in qualities.items()
    ]
    _write(rulings, folder / "rulings.csv")
    _write(_judges(qualities, JUDGES, 1, random), folder / "judges.csv")
    _write(_judges(qualities, JUDGES // 3, 3, random), folder / "repeats.csv")


def write_ruled(folder: Path, judges: int, evaluators: int, cases: int, seed: int) -> None:
    """`judgments.csv` and `rulings.csv`, for judges that mostly ship but are not yet confirmed.

    That is the slowest state, since each needs a search for the rulings that would confirm it.
    """
    random = Random(seed)
    judgments: list[Row] = []
    rulings: list[Row] = []
    for evaluator, case in product(range(evaluators), range(cases)):
        ids: Row = {"case_id": f"case-{case:04}", "evaluator": f"evaluator-{evaluator:03}"}
        quality = draw_quality(random)
        rulings.append(ids | {"label": "pass" if quality >= GATE else "reject"})
        for judge in range(judges):
            score = draw_score(random, quality, noise=0.08)
            judgments.append(ids | {"judge": f"judge-{judge:03}"} | _outcome(score, None))
    _write(judgments, folder / "judgments.csv")
    _write(rulings, folder / "rulings.csv")


def write_labels(folder: Path, labels: int, seed: int) -> None:
    """`judgments.csv` and `rulings.csv`, with two cases a label and a judge right on 4 in 5."""
    random = Random(seed)
    judgments: list[Row] = []
    rulings: list[Row] = []
    for case in range(2 * labels):
        ruled = given = case % labels
        if random.random() < 0.2:
            given = random.randrange(labels)
        judgments.append({"case_id": f"case-{case:05}", "label": f"intent_{given}"})
        rulings.append({"case_id": f"case-{case:05}", "label": f"intent_{ruled}"})
    _write(judgments, folder / "judgments.csv")
    _write(rulings, folder / "rulings.csv")


def _repeats(judgments: int, random: Random, explained: bool) -> Iterator[Row]:
    """Run after run, as when results are appended: no target is complete until the last one."""
    writer = Writer(random) if explained else None
    qualities = [draw_quality(random) for _ in range(judgments // RUNS)]
    for run in range(1, RUNS + 1):
        for target, quality in enumerate(qualities):
            case, evaluator = divmod(target, len(EVALUATORS))
            yield {
                "case_id": f"case-{case:06}",
                "evaluator": EVALUATORS[evaluator],
                "run_id": f"run-{run}",
                **_outcome(draw_score(random, quality), writer),
            }


def _slice_values(case_id: str) -> Row:
    number = crc32(case_id.encode())
    return {name: f"{name}-{number % values}" for name, values in SLICE_FIELDS.items()}


def _judges(qualities: dict[str, float], judges: int, runs: int, random: Random) -> Iterator[Row]:
    """Judges that range from close to the rulings to far from them."""
    writer = Writer(random)
    for judge, run in product(range(judges), range(1, runs + 1)):
        noise = 0.03 + 0.25 * judge / judges
        for case_id, quality in qualities.items():
            yield {
                "case_id": case_id,
                "judge": f"judge-{judge:02}",
                "run_id": f"run-{run}",
                **_outcome(draw_score(random, quality, noise), writer),
            }


def _outcome(score: float | None, writer: Writer | None) -> Row:
    row: Row = {"score": score, "error": ERROR if score is None else None}
    if writer:
        row["explanation"] = None if score is None else writer.explanation()
    return row


def _write(rows: Iterable[Row], csv_path: Path, jsonl_path: Path | None = None) -> None:
    with ExitStack() as stack:
        table = csv.writer(stack.enter_context(csv_path.open("w", encoding="utf-8", newline="")))
        lines = stack.enter_context(jsonl_path.open("w", encoding="utf-8")) if jsonl_path else None
        for number, row in enumerate(rows):
            if number == 0:
                table.writerow(row)
            table.writerow(row.values())
            if lines:
                lines.write(json.dumps(row, separators=(",", ":")) + "\n")
