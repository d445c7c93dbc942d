"""Stability as JSON, and what can be checked in that without the inputs."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any

from orjson import Fragment

from evalarc_report.model import naming
from evalarc_report.model.base import encode, plain
from evalarc_report.model.grid import LABEL, Grid, Outcome, Series, vote_of
from evalarc_report.model.judgment import NO_AGENTS
from evalarc_report.model.report import Report
from evalarc_report.model.section import Json, SectionFile
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.stability.analysis import tally_of
from evalarc_report.sections.stability.types import Stability, TargetTally

_TARGET = b'%s,"observed_values":%s,"observations":[%s}]}'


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


def _targets(report: Report, stability: Stability, grid: Grid) -> Iterator[Fragment]:
    """Write each target as JSON. There may be millions, so it is joined from ready pieces."""

    @cache
    def shared(series: Series, tally: TargetTally) -> tuple[Json, bytes]:
        keys = _shared(series, tally, report)
        return keys, encode(keys)[:-1]

    shifts = stability.change.shifts if stability.change else {}
    judgments = _judgments(grid)
    for index, (target, tally) in enumerate(zip(grid.targets, stability.tallies, strict=True)):
        _, series, trace_id, span_id, start, stop, subject, agents = target
        keys, opening = shared(series, tally)
        if trace_id or span_id or subject or shifts or agents is not NO_AGENTS:
            stored = grid.subjects[subject]
            own = {
                "trace_id": trace_id,
                "span_id": span_id,
                "output_sha256": stored.released_digest or stored.digest,
                "since_baseline": shifts.get(index),
            }
            opening = encode({**keys, **own, **agents.named()})[:-1]
        values = encode(naming.observed_values(grid.values[start:stop]))
        observations = b"},".join(islice(judgments, stop - start))
        yield Fragment(_TARGET % (opening, values, observations))


def _judgments(grid: Grid) -> Iterator[bytes]:
    """Write each cell of the grid as a JSON object, less its closing brace."""
    run_keys = {s: [b'{"run_id":%s,' % encode(run) for run in s.runs] for s in grid.series}
    pieces = zip(
        chain.from_iterable(run_keys[target.series] for target in grid.targets),
        map(lru_cache(maxsize=4096)(_verdict_keys), grid.outcomes),
        grid.texts.as_json(grid.explanations),
        repeat(b',"error":'),
        grid.texts.as_json(grid.errors),
    )
    return map(b"".join, pieces)


def _verdict_keys(outcome: Outcome) -> bytes:
    """Write the keys of a judgment that stand between its run and its explanation's text."""
    keys = {
        "status": outcome.status,
        "value": outcome.score,
        "label": outcome.label,
        "accepted": outcome.accepted,
    }
    return encode(keys)[1:-1] + b',"explanation":'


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
