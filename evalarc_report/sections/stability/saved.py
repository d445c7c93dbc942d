"""Stability as JSON, and what can be checked in that without the inputs."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from evalarc_report.model import naming
from evalarc_report.model.base import plain
from evalarc_report.model.grid import LABEL, Grid, Series, vote_of
from evalarc_report.model.judgment import NO_AGENTS
from evalarc_report.model.report import Report
from evalarc_report.model.section import Json, SectionFile
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.stability.analysis import tally_of
from evalarc_report.sections.stability.types import Stability, TargetTally

_CELLS_AT_ONCE = 32
_NO_ERRORS: list[str | None] = [None] * _CELLS_AT_ONCE


def figures(stability: Stability, report: Report) -> Json:
    """Return the keys of the printed JSON."""
    return {
        "summary": plain(stability.summary),
        "by_judge": {name: plain(each) for name, each in stability.by_judge.items()},
        "by_evaluator": {name: plain(each) for name, each in stability.by_evaluator.items()},
        "baseline": stability.change.counts() if stability.change else None,
    }


def file(stability: Stability, report: Report) -> SectionFile:
    """Return the content of `stability.json`."""
    grid = report.judgments
    return SectionFile(_head(report, stability, grid), "cases", _cases(report, stability, grid))


def case_gates(stability: Stability, report: Report, case_id: str) -> list[Json] | None:
    """Return the case's gate in each run, which only a trace input has."""
    if report.recording is None:
        return None
    gates = zip(report.recording.runs, stability.case_gates[case_id], strict=True)
    return [{"run_id": run.run_id, "gate": gate} for run, gate in gates]


def _head(report: Report, stability: Stability, grid: Grid) -> Json:
    recording = report.recording
    evaluators = {
        s.evaluator: {
            "id": s.evaluator,
            "revision": None,
            "level": None,
            "rating": presenting.rating_of(s, report),
        }
        for s in grid.series
    }
    return {
        "schema_version": "evalarc.judge-stability.v1",
        "mode": "fixed_record_judge_repetitions",
        **figures(stability, report),
        "by_judge_and_evaluator": [
            {
                "judge": series.judge,
                "judge_model": series.identity.model,
                "judge_version": series.identity.version,
                "evaluator": series.evaluator,
                "rating": presenting.rating_of(series, report),
                "summary": plain(summary),
            }
            for series, summary in stability.by_series.items()
        ],
        "runs": {j: [r._asdict() for r in rates] for j, rates in stability.run_rates.items()},
        "excluded_case_ids": grid.excluded_cases,
        "removed_targets": [t.ids() for t in stability.change.removed]
        if stability.change
        else None,
        "dataset": recording.dataset if recording else None,
        "configuration": recording.configuration if recording else None,
        "evaluators": recording.evaluators if recording else list(evaluators.values()),
        "sources": list(_sources(report)),
        **prompts.saved(grid),
    }


def _sources(report: Report) -> Iterator[Json]:
    judgments = [each for each in report.inputs if each.role == "judgments"]
    for index, each in enumerate(judgments):
        run = report.recording.runs[index] if report.recording else None
        yield {
            "file": each.file,
            "name": each.name,
            "format": each.format,
            "bytes": each.size,
            "sha256": each.sha256,
            "run_id": run.run_id if run else None,
            "provenance": run.provenance if run else None,
        }


def _cases(report: Report, stability: Stability, grid: Grid) -> Iterator[Json]:
    described = _targets(report, stability, grid)
    for case_id, size in Counter(map(attrgetter("case_id"), grid.targets)).items():
        recorded = report.recording.cases[case_id] if report.recording else None
        yield {
            "case_id": case_id,
            "goal": recorded.goal if recorded else None,
            "session_id": recorded.session_id if recorded else None,
            "case_gates": case_gates(stability, report, case_id) if recorded else None,
            "targets": list(islice(described, size)),
        }


def _targets(report: Report, stability: Stability, grid: Grid) -> Iterator[Json]:
    """Write each target. What they share is worked out once, since there may be millions."""
    shared: dict[tuple[Series, TargetTally], Json] = {}
    shifts = stability.change.shifts if stability.change else {}
    observations, values = chain.from_iterable(_observations(grid)), grid.values
    for index, (target, tally) in enumerate(zip(grid.targets, stability.tallies, strict=True)):
        _, series, trace_id, span_id, start, stop, subject, agents = target
        key = series, tally
        data = (shared.get(key) or shared.setdefault(key, _shared(*key, report))).copy()
        if trace_id or span_id or subject or shifts:
            data["trace_id"], data["span_id"] = trace_id, span_id
            data["output_sha256"] = (
                grid.subjects[subject].released_digest or grid.subjects[subject].digest
            )
            data["since_baseline"] = shifts.get(index)
        if agents is not NO_AGENTS:
            data.update(agents.named())
        data["observed_values"] = naming.observed_values(values[start:stop])
        data["observations"] = list(islice(observations, stop - start))
        yield data


def _observations(grid: Grid) -> Iterator[list[Json]]:
    """Write the cells a few dozen at a time: fewer cost time, and a text may be 10 MB."""
    runs = chain.from_iterable(map(attrgetter("series.runs"), grid.targets))
    for start in range(0, len(grid.outcomes), _CELLS_AT_ONCE):
        part = slice(start, start + _CELLS_AT_ONCE)
        explanations = grid.texts.get(grid.explanations[part])
        errors = grid.texts.get(grid.errors[part]) if any(grid.errors[part]) else _NO_ERRORS
        cells = zip(grid.outcomes[part], explanations, errors, runs, strict=False)
        yield [
            {
                "run_id": run,
                "status": status,
                "value": score,
                "label": label,
                "accepted": accepted,
                "explanation": explanation,
                "error": error,
            }
            for (status, accepted, _, score, label, _, _), explanation, error, run in cells
        ]


def _shared(series: Series, tally: TargetTally, report: Report) -> Json:
    return {
        "evaluator": series.evaluator,
        "judge": series.judge,
        "revision": presenting.revision_of(series, report),
        "trace_id": None,
        "span_id": None,
        "output_sha256": None,
        "since_baseline": None,
        "rating": presenting.rating_of(series, report),
        "state": tally.state,
        "expected": tally.expected,
        "assessed": tally.assessed,
        **_verdict_counts(tally),
        "observed_score_disagreement": tally.varied,
        "observed_values": None,
        "observations": None,
    }


def _verdict_counts(tally: TargetTally) -> Json:
    counts: Json = {
        "passed": tally.passed,
        "rejected": tally.rejected,
        "unassessed": tally.expected - tally.assessed,
        "observed_gate_disagreement": tally.flipped,
    }
    if not tally.passes_or_rejects:
        counts.update(passed=None, rejected=None)
    if tally.by_score:
        counts.update(observed_gate_disagreement=None)
    return counts


def recount(recorded: Any) -> Iterator[tuple[str, object, object]]:
    """Return each total, as stated and as the listed targets give it."""
    tallies = []
    for i, case in enumerate(recorded["cases"]):
        for j, target in enumerate(case["targets"]):
            votes = "".join(
                vote_of(o["status"], o["accepted"], o["value"]) for o in target["observations"]
            )
            given = zip(votes, target["observations"], strict=True)
            labels = Counter((o["label"], o["value"]) for letter, o in given if letter == LABEL)
            varied = len(target["observed_values"]) > 1
            by_score = target["observed_gate_disagreement"] is None
            tally = tally_of(votes, varied, by_score, list(labels.values()))
            tallies.append(tally)
            for name, value in {"state": tally.state, **_verdict_counts(tally)}.items():
                yield f"cases[{i}].targets[{j}].{name}", target[name], value
    for name, count in {
        "required_targets": sum(tally.expected > 0 for tally in tallies),
        "complete_targets": sum(0 < tally.expected == tally.assessed for tally in tallies),
        "incomplete_targets": sum(tally.state == "incomplete" for tally in tallies),
        "gate_disagreements": sum(tally.flipped for tally in tallies),
        "score_disagreements": sum(tally.varied for tally in tallies),
        "all_rejected_targets": sum(tally.always_rejected for tally in tallies),
    }.items():
        yield f"summary.{name}", recorded["summary"][name] or 0, count
