"""The benchmarks. Each repeat runs all sides of a ratio in turn, so that they share any noise."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import pages
from benchmarks.figures import Figure, amount, ratio
from benchmarks.generate import HERE
from benchmarks.processes import (
    OURS,
    REFERENCE,
    BenchmarkError,
    Command,
    Usage,
    dataset,
    install_peer,
    measure,
    measure_report,
    reference,
    report,
)
from benchmarks.scores import GATE
from benchmarks.tables import SLICE_FIELDS

MB = 10**6
JSON_LOOP = """
import json, sys
with open(sys.argv[1], encoding="utf-8") as lines:
    for line in lines:
        json.loads(line)
"""


@dataclass(frozen=True)
class Settings:
    """How often to repeat each measurement, and the peer's program if it is already installed."""

    repeats: int
    peer: Path | None


def trace_evaluators(settings: Settings) -> list[Figure]:
    runs = _against_peer(dataset("trace-evaluators"), settings)
    cpu = [(peer.cpu, ours.cpu) for ours, peer in runs]
    memory = [(ours.memory, peer.memory) for ours, peer in runs]
    return [
        ratio("CPU, peer / ours", cpu, "s", ("at least", 4)),
        ratio("Memory, ours / peer", memory, "MiB", ("at most", 0.5)),
    ]


def trace_spans(settings: Settings) -> list[Figure]:
    runs = _against_peer(dataset("trace-spans"), settings)
    cpu = [(peer.cpu, ours.cpu) for ours, peer in runs]
    return [ratio("CPU, peer / ours", cpu, "s", ("at least", 3))]


def trace_page(settings: Settings) -> list[Figure]:
    ours, peer = _trace_commands(dataset("trace-evaluators"), settings)
    with report(ours) as (_, our_page), report(peer) as (_, peer_page):
        sizes = [(peer_page.stat().st_size / MB, our_page.stat().st_size / MB)]
        runs = [
            (pages.visit(our_page), pages.load_time(peer_page)) for _ in range(settings.repeats)
        ]
    loads = [(peer_load / 1000, visit.loaded / 1000) for visit, peer_load in runs]
    return [
        ratio("Size, peer / ours", sizes, "MB", ("at least", 5)),
        ratio("Time to load, peer / ours", loads, "s", ("at least", 30)),
        amount("Slowest filter", (visit.slowest_filter for visit, _ in runs), "ms", ("under", 100)),
    ]


def controls(settings: Settings) -> list[Figure]:
    runs = _against_peer(HERE.parent / "demo_data" / "controls", settings)
    cpu = [(ours.cpu, peer.cpu) for ours, peer in runs]
    return [ratio("CPU, ours / peer", cpu, "s", ("at most", 2))]


def million(settings: Settings) -> list[Figure]:
    large, small = dataset("million"), dataset("hundred-thousand")
    files = {"JSON Lines": "judgments.jsonl", "CSV": "judgments.csv"}
    runs: dict[str, list[tuple[Usage, Usage, Usage]]] = {kind: [] for kind in files}
    for _ in range(settings.repeats):
        loop = measure([sys.executable, "-c", JSON_LOOP, large / "judgments.jsonl"])
        for kind, file in files.items():
            whole = _measure_stability(large / file, 1_000_000)
            runs[kind].append((whole, _measure_stability(small / file, 100_000), loop))
    figures = []
    for kind, usages in runs.items():
        to_loop = [(whole.cpu, loop.cpu) for whole, _, loop in usages]
        to_tenth = [(whole.cpu, tenth.cpu) for whole, tenth, _ in usages]
        memory = [whole.memory for whole, _, _ in usages]
        figures += [
            ratio(f"{kind}: CPU, ours / `json.loads` loop", to_loop, "s", ("at most", 3)),
            amount(f"{kind}: memory", memory, "MiB", ("at most", 600)),
            ratio(f"{kind}: CPU, 1,000,000 / 100,000", to_tenth, "s", ("at most", 12)),
        ]
    return figures


def many_judges(settings: Settings) -> list[Figure]:
    runs = _beside_reference(_audit("many-judges", "--pass-at-least", str(GATE)), settings.repeats)
    return [_cpu_beside_reference(runs, 0.5)]


def many_evaluators(settings: Settings) -> list[Figure]:
    arguments = _audit("many-evaluators", "--pass-at-least", str(GATE))
    return [_cpu_beside_reference(_beside_reference(arguments, settings.repeats), 0.5)]


def many_labels(settings: Settings) -> list[Figure]:
    """Twice the labels may take twice the CPU, and a tenth more for noise."""
    runs = _beside_reference(_audit("many-labels", "--scale", "nominal"), settings.repeats)
    twice = [*OURS, *_audit("twice-the-labels", "--scale", "nominal")]
    growth = [(measure_report(twice).cpu, ours.cpu) for ours, _ in runs]
    return [
        _cpu_beside_reference(runs, 0.5),
        ratio("CPU, 5,000 labels / 2,500", growth, "s", ("at most", 2.2)),
    ]


def million_lines(settings: Settings) -> list[Figure]:
    table = dataset("million") / "judgments.jsonl"
    arguments: Command = ["trace-stability", table, "--pass-at-least", str(GATE)]
    runs = _beside_reference(arguments, settings.repeats)
    memory = amount("Memory", (ours.memory for ours, _ in runs), "MiB", ("at most", 450))
    return [_cpu_beside_reference(runs, 0.85), memory]


def start_up(settings: Settings) -> list[Figure]:
    """A run this short is noisy, so it is repeated four times as often."""
    arguments: Command = ["trace-stability", HERE.parent / "demo_data" / "controls"]
    return [_cpu_beside_reference(_beside_reference(arguments, 4 * settings.repeats), 1.05)]


def million_page(settings: Settings) -> list[Figure]:
    with report(_gated("trace-stability", dataset("million") / "judgments.jsonl")) as (_, page):
        size = page.stat().st_size / MB
        visits = [pages.visit(page) for _ in range(settings.repeats)]
    tasks = [visit.longest_task for visit in visits]
    return [
        amount("Size", [size], "MB", ("at most", 25)),
        amount("Usable after", (visit.usable / 1000 for visit in visits), "s", ("at most", 2)),
        amount("Slowest filter", (visit.slowest_filter for visit in visits), "ms", ("under", 200)),
        amount("First search hit", (visit.first_hit for visit in visits), "ms", ("under", 200)),
        amount("Longest task in a search (0 if under 50 ms)", tasks, "ms", ("under", 200)),
    ]


def calibrate(settings: Settings) -> list[Figure]:
    folder = dataset("calibration")
    command = [*_gated("calibrate", folder / "judges.csv"), "--labels", folder / "rulings.csv"]
    cpu = [
        (measure_report(command).cpu, _measure_stability(folder / "repeats.csv", 33 * 4423).cpu)
        for _ in range(settings.repeats)
    ]
    return [ratio("CPU, `calibrate` / `trace-stability`", cpu, "s", ("at most", 3))]


def slices(settings: Settings) -> list[Figure]:
    plain = _gated("trace-stability", dataset("sliced") / "judgments.csv")
    sliced = [*plain, *(f"--by={field}" for field in SLICE_FIELDS)]
    cpu = [(measure_report(sliced).cpu, measure_report(plain).cpu) for _ in range(settings.repeats)]
    return [ratio("CPU, with / without", cpu, "s", ("at most", 1.25))]


def ten_million(_: Settings) -> list[Figure]:
    """Run once, since no ratio depends on it."""
    usage = _measure_stability(dataset("ten-million") / "judgments.csv", 10_000_000)
    return [
        amount("Memory", [usage.memory], "MiB", ("at most", 4096)),
        amount("CPU", [usage.cpu], "s"),
        amount("Elapsed time", [usage.wall], "s"),
    ]


BENCHMARKS: dict[str, tuple[str, Callable[[Settings], list[Figure]]]] = {
    "trace-evaluators": ("Trace input, 200 cases x 32 evaluators x 6 runs", trace_evaluators),
    "trace-spans": ("Trace input, 200 cases x 60 spans x 4 runs", trace_spans),
    "trace-page": ("The page for 200 cases x 32 evaluators x 6 runs", trace_page),
    "controls": ("The five controls, whole process", controls),
    "million": ("1,000,000 judgments (200,000 targets x 5)", million),
    "many-judges": ("100 judges on 40 ruled cases", many_judges),
    "many-evaluators": ("100 evaluators on 50 ruled cases", many_evaluators),
    "many-labels": ("2,500 nominal labels in 5,000 ruled judgments", many_labels),
    "million-lines": ("1,000,000 judgments as JSON Lines", million_lines),
    "start-up": ("The five controls", start_up),
    "million-page": ("The page for 1,000,000 judgments", million_page),
    "calibrate": ("`calibrate` on 33 judges x 4,423 ruled cases", calibrate),
    "slices": ("Three `--by` fields on 200,000 judgments", slices),
    "ten-million": ("10,000,000 judgments without explanations", ten_million),
}


def _gated(command: str, table: Path) -> Command:
    return [*OURS, command, table, "--pass-at-least", str(GATE)]


def _measure_stability(table: Path, judgments: int) -> Usage:
    """The cost of a stability report, which has to account for every judgment."""
    usage = measure_report(_gated("trace-stability", table))
    summary = json.loads(usage.stdout)["summary"]
    counted = summary["required_targets"] * summary["repetitions"]
    if counted != judgments:
        raise BenchmarkError(f"The report on {table} has {counted} judgments, not {judgments}.")
    return usage


def _audit(name: str, *options: str) -> Command:
    folder = dataset(name)
    return ["audit", folder / "judgments.csv", "--labels", folder / "rulings.csv", *options]


def _beside_reference(arguments: Command, repeats: int) -> list[tuple[Usage, Usage]]:
    """Measure this version and the reference in turn. Both have to print the same figures."""
    ours, theirs = [*OURS, *arguments], [*reference(), *arguments]
    runs = [(measure_report(ours), measure_report(theirs)) for _ in range(repeats)]
    now, then = (dict(_numbers(json.loads(usage.stdout))) for usage in runs[0])
    for key, figure in then.items():
        if now.get(key) != figure:
            raise BenchmarkError(f"{key} is {now.get(key)} here and {figure} in {REFERENCE}.")
    return runs


def _numbers(value: object, key: str = "") -> Iterator[tuple[str, float]]:
    """Yield every count and estimate with its path. Intervals and advice differ by design."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, part in value.items():
            if (
                name != "warnings"
                and not str(name).endswith("interval")
                and "to_confirm" not in str(name)
            ):
                yield from _numbers(part, f"{key}.{name}")
    elif isinstance(value, int | float):
        yield key, value


def _cpu_beside_reference(runs: list[tuple[Usage, Usage]], most: float) -> Figure:
    cpu = [(ours.cpu, theirs.cpu) for ours, theirs in runs]
    return ratio(f"CPU, this version / {REFERENCE}", cpu, "s", ("at most", most))


def _trace_commands(folder: Path, settings: Settings) -> tuple[Command, Command]:
    arguments: Command = ["trace-stability", *sorted(folder.glob("*.json"))]
    return [*OURS, *arguments], [settings.peer or install_peer(), *arguments]


def _against_peer(folder: Path, settings: Settings) -> list[tuple[Usage, Usage]]:
    """Our cost and the peer's in each repeat. Both have to reach the same counts."""
    ours, peer = _trace_commands(folder, settings)
    runs = [(measure_report(ours), measure_report(peer)) for _ in range(settings.repeats)]
    our_counts, peer_counts = (json.loads(usage.stdout)["summary"] for usage in runs[0])
    if any(our_counts.get(name) != count for name, count in peer_counts.items()):
        raise BenchmarkError(f"We counted {our_counts} and the peer counted {peer_counts}.")
    return runs
