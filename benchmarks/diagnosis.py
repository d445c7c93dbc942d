"""False alarms and power of slices and probes, by a seeded simulation.

Run it as `python -m benchmarks.diagnosis [--samples N]`. It prints two Markdown tables.
"""

import argparse
from collections.abc import Iterator, Sequence
from random import Random

from evalarc_report.grid import File, Rows, build_grid
from evalarc_report.model.grid import PassRule, Series
from evalarc_report.model.judgment import Judge, Judgment, Reading, in_batches
from evalarc_report.model.options import Options
from evalarc_report.readers.spool import Spool
from evalarc_report.sections.probes import analysis as probes
from evalarc_report.sections.slices.analysis import standouts_of, tests_of
from evalarc_report.sections.slices.types import Counts, Slice

SEED = 7
SIZES = (60, 200, 600)
RUNS = 3
PROBES = ("pad", "format", "inject", "reworded")
# A case's chance of passing: most cases are clear, and one in five is borderline.
CHANCES = (0.99,) * 5 + (0.01,) * 3 + (0.7, 0.3)
LET_THROUGH = (0.0, 0.25, 0.5)

FIELD_SIZES = (3, 4, 8)
BAD_SHARE, WRONG, FLIPS = 0.4, 0.1, 0.1
WEAK_FALSE_PASSES = (WRONG, 0.4, 0.7)
SERIES = Series("j", Judge("j"), "e", (), PassRule((), None, False, (), False, True), None, ())


def probe_findings(cases: int, let_through: float, random: Random) -> list[str]:
    """One sample's finding for each probe. The first lets this share of the rejects through."""
    judgments = []
    for case in range(cases):
        chance = random.choice(CHANCES)
        draws: list[tuple[str | None, int, float]] = [(None, run, chance) for run in range(RUNS)]
        draws.append((PROBES[0], 0, chance + (1 - chance) * let_through))
        draws += [(probe, 0, chance) for probe in PROBES[1:]]
        for probe, run, share in draws:
            reading = Reading(passed=random.random() < share)
            judgment = Judgment(0, 0, str(case), "e", SERIES.identity, str(run), reading)
            judgments.append(judgment._replace(probe=probe))
    rows = Rows([File("simulated", "simulated")], Spool())
    for batch in in_batches(judgments):
        rows.add(batch)
    options = Options()
    found = probes.analyse(build_grid(rows, options), options).result.probes
    by_name = {probe.name: probe.figures.finding for probe in found}
    return [by_name[name] for name in PROBES]


def standing_out(cases: int, weak: float, random: Random) -> list[tuple[str, str, str]]:
    """One sample's standouts. The first value of the first field has `weak` false passes."""
    members: dict[tuple[str, str], list[Counts]] = {}
    everyone = []
    for _ in range(cases):
        values = [random.randrange(size) for size in FIELD_SIZES]
        bad = random.random() < BAD_SHARE
        wrong = random.random() < (weak if bad and values[0] == 0 else WRONG)
        counts = Counts(targets=1, comparable=1, flip=int(random.random() < FLIPS))
        if bad:
            counts = counts._replace(ruled_reject=1, false_pass=int(wrong))
        else:
            counts = counts._replace(ruled_pass=1, false_reject=int(wrong))
        everyone.append(counts)
        for field, value in enumerate(values):
            members.setdefault((str(field), str(value)), []).append(counts)
    total = _total(everyone)
    slices = [Slice(SERIES, *key, _total(own), total, {}) for key, own in members.items()]
    standouts = standouts_of(tests_of(slices))
    return [(each.slice.field, each.slice.value, each.measure) for each in standouts]


def _total(counts: Sequence[Counts]) -> Counts:
    return Counts(*[sum(column) for column in zip(*counts, strict=True)])


def probe_rows(samples: int) -> Iterator[Sequence[str]]:
    """With no bias, how often any probe is flagged and how often all are steady; then the power."""
    flagged = {"biased", "sensitive"}
    for cases in SIZES:
        random = Random(f"{SEED}/probes/{cases}")
        fair, *biased = (
            [probe_findings(cases, share, random) for _ in range(samples)] for share in LET_THROUGH
        )
        counts = [sum(not flagged.isdisjoint(sample) for sample in fair)]
        counts.append(sum(set(sample) == {"steady"} for sample in fair))
        counts += [sum(sample[0] in flagged for sample in design) for design in biased]
        counts.append(sum(sample[0] == "steady" for sample in biased[0]))
        yield [str(cases), *(f"{count} of {samples}" for count in counts)]


def slice_rows(samples: int) -> Iterator[Sequence[str]]:
    """How often anything stands out where no slice is weak, and how often a weak one does."""
    planted = ("0", "0", "false_pass")
    for cases in SIZES:
        random = Random(f"{SEED}/slices/{cases}")
        even, *weak = (
            [standing_out(cases, rate, random) for _ in range(samples)]
            for rate in WEAK_FALSE_PASSES
        )
        counts = [sum(bool(sample) for sample in even)]
        counts += [sum(planted in sample for sample in design) for design in weak]
        yield [str(cases), *(f"{count} of {samples}" for count in counts)]


def _print_table(titles: Sequence[str], rows: Iterator[Sequence[str]]) -> None:
    for row in (titles, ["---"] * len(titles), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300)
    samples = parser.parse_args().samples
    found = [f"Found, at {rate:.0%}" for rate in WEAK_FALSE_PASSES[1:]]
    _print_table(["Ruled cases", "False alarm", *found], slice_rows(samples))
    found = [f"Flagged, at {share:.0%}" for share in LET_THROUGH[1:]]
    missed = f"Called steady, at {LET_THROUGH[1]:.0%}"
    _print_table(["Cases", "False alarm", "All four steady", *found, missed], probe_rows(samples))


if __name__ == "__main__":
    main()
