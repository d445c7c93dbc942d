"""How much was read from a report's inputs, so that a person can check the reading."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from evalarc_report.formatting import counted, natural_key, value_text
from evalarc_report.model.grid import ASSESSED, VOTE_OF_STATUS, Series
from evalarc_report.model.report import Report

_JUDGMENTS_COUNTED = 10_000
_SENTENCES_SHOWN = 3


class FoundCounts(NamedTuple):
    """The counts under `found` in the printed JSON."""

    verdicts: int
    """Judgments with a score or a label, those of swaps and other probes included."""
    missing: int
    """Judgments without one. A judgment that is not applicable is in neither count."""
    cases: int
    evaluators: int
    judges: int
    """Checks written in code count only where nothing else judged."""
    agents: int
    """1 where the input names none."""
    runs: int
    """The most that any judge has."""
    rulings: int


def found_in(report: Report) -> FoundCounts:
    """Count the judgments and rulings that the report rests on."""
    verdicts = missing = agents = 0
    cases = {decision.decision_id for decision in report.supplements.decisions or ()}
    series: list[Series] = []
    for grid in report.grids:
        assessed = sum(map(grid.votes.count, ASSESSED))
        verdicts += assessed
        missing += len(grid.votes) - assessed - grid.votes.count(VOTE_OF_STATUS["not_applicable"])
        cases.update(grid.case_ids)
        named = {name for each in grid.agents for name in each if name is not None}
        agents += max(len(named), 1)
        series += grid.series
    judging = [each for each in series if not each.identity.deterministic] or series
    return FoundCounts(
        verdicts=verdicts,
        missing=missing,
        cases=len(cases),
        evaluators=len({each.evaluator for each in series}),
        judges=len({each.judge for each in judging}),
        agents=max(agents, 1),
        runs=max((len(each.runs) for each in series), default=0),
        rulings=len(report.supplements.rulings or ()),
    )


def how_it_was_read(report: Report, most: int = _SENTENCES_SHOWN) -> list[str]:
    """Say how much was read, and then how, in at most `most` further sentences."""
    lines = [_counts_sentence(report), *report.read_as[:most]]
    if more := len(report.read_as[most:]):
        lines[-1] += f" (--dry-run has {counted(more, 'more line')} on how the inputs were read.)"
    return lines


def _counts_sentence(report: Report) -> str:
    found = found_in(report)
    if report.supplements.decisions is not None:
        return f"Read {counted(found.cases, 'decision')}."
    if found.verdicts:
        sentence = f"Read {counted(found.verdicts, 'verdict')}"
        if found.missing:
            sentence += f" (and {found.missing:,} missing)"
        sizes = [counted(found.judges, "judge"), counted(found.evaluators, "evaluator")]
        if report.options.unpaired and report.side_names:
            sizes.append(counted(len(report.side_names), "side"))
        elif found.agents > 1:
            sizes.append(counted(found.agents, "agent"))
        sentence += f" on {counted(found.cases, 'case')}, from {', '.join(sizes)}"
        sentence += f" and {counted(found.runs, 'run')}."
    else:
        sentence = f"Read {counted(found.cases, 'case')}, none of which has a verdict."
    if found.rulings:
        sentence += f" Read {found.rulings:,} of your own labels."
    return sentence


def values_in(report: Report) -> dict[str, int]:
    """Count how often each score or label occurs in the first 10,000 judgments."""
    cells = (cell for grid in report.grids for cell in zip(grid.votes, grid.values, strict=True))
    counts: Counter[str] = Counter()
    for vote, value in islice(cells, _JUDGMENTS_COUNTED):
        if vote in ASSESSED:
            counts[value_text(value)] += 1
    return {value: counts[value] for value in sorted(counts, key=natural_key)}
