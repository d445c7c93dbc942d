"""Read a section of an earlier report, to compare with. The folder is not trusted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import natural_key, value_text
from evalarc_report.model.baseline import (
    OTHER_VERDICTS,
    Baseline,
    EarlierRule,
    EarlierTarget,
    TargetName,
)
from evalarc_report.model.grid import PASS, REJECT, VOTE_OF_STATUS
from evalarc_report.model.judgment import UNNAMED_JUDGE, Agents
from evalarc_report.model.options import Options
from evalarc_report.model.report import COMMANDS
from evalarc_report.readers import jsondata
from evalarc_report.readers.source import Source, open_source

_LETTERS: dict[str, str] = {status: letter for status, letter in VOTE_OF_STATUS.items()}  # noqa: C416


class _SavedAgents(TypedDict, total=False):
    agent: str
    agent_a: str
    agent_b: str


class _SavedTarget(_SavedAgents):
    evaluator: str
    trace_id: str | None
    span_id: str | None
    judge: NotRequired[str]
    output_sha256: NotRequired[str | None]


class _SavedRating(TypedDict, total=False):
    pass_at_least: float | None
    pass_at_most: float | None
    pass_labels: list[str] | None


class _SavedPrompt(TypedDict):
    judge: str
    evaluators: list[str]
    text: str


class _SavedObservation(TypedDict):
    run_id: NotRequired[str]
    status: str
    accepted: bool | None
    label: NotRequired[str | None]
    value: NotRequired[float | None]


class _SavedRepeats(_SavedTarget):
    observations: list[_SavedObservation]
    rating: NotRequired[_SavedRating]
    expected: int
    observed_gate_disagreement: bool | None


class _SavedCase(TypedDict):
    case_id: str
    targets: list[_SavedRepeats]


class _SavedStability(TypedDict):
    schema_version: Literal["evalarc.judge-stability.v1"]
    fixed_record_sha256: str | None
    cases: list[_SavedCase]
    prompts: NotRequired[list[_SavedPrompt]]


class _SavedRuledTarget(_SavedTarget):
    case_id: str
    accepted: bool | None
    value: NotRequired[bool | float | str | None]
    ruling: bool | None
    ruling_value: NotRequired[float | str | None]


class _Unscored(TypedDict):
    judge: str
    evaluator: str
    verdicts: list[bool | str | None]
    case_ids: list[str]
    trace_ids: list[str | None] | None
    span_ids: list[str | None] | None
    agents: NotRequired[list[_SavedAgents]]
    digests: list[str | None] | None


class _OtherVerdicts(TypedDict):
    other_verdicts: list[_Unscored]


class _SavedCalibration(TypedDict):
    schema_version: Literal["evalarc-report.calibration.v1"]
    fixed_record_sha256: str | None
    targets: list[_SavedRuledTarget]
    other_verdicts: NotRequired[list[_Unscored]]
    prompts: NotRequired[list[_SavedPrompt]]


def locate(path: Path, needed: Sequence[str], useful: Sequence[str] = ()) -> list[Source]:
    """Find the sections' JSON files, given the report's folder, its page or one such file.

    Each is named `<section>.json`. Those that are `needed` must be there; with none needed, at
    least one of the `useful` ones must.
    """
    if path.is_file() and path.suffix == ".json":
        sections = needed or useful
        if path.stem in sections:
            return [open_source(path, path.name)]
        return [open_source(path, f"{sections[0]}.json")]
    folder = path
    if path.is_file() and path.suffix == ".html":
        folder = path.parent
    files = {section: folder / f"{section}.json" for section in dict.fromkeys([*needed, *useful])}
    found = {s: file for s, file in files.items() if file.is_file() and not file.is_symlink()}
    if not found:
        needed = list(files)
    for section in needed:
        if section not in found:
            command = COMMANDS.get(section, "calibrate")
            what = f"this is not a report with a {section} section: it has no file {section}.json"
            raise InputError(f"--baseline {path}", what, f"Give a folder that `{command}` wrote.")
    return [open_source(file, file.name) for file in found.values()]


def read(source: Source, section: str) -> Baseline:
    """Read what the earlier report said of each target."""
    try:
        value = jsondata.load(source)
        if section == OTHER_VERDICTS:
            lists = jsondata.checked(_OtherVerdicts, value, source)["other_verdicts"]
            return Baseline(dict(pair for each in lists for pair in _unscored(each, source)), None)
        if section == "stability":
            return _stability(value, source)
        return _calibration(value, source)
    except InputError as error:
        fix = advise("`--baseline` needs a report's own {}.json.", section)
        raise InputError(error.where, error.found, fix) from None


def scored_in_runs(source: Source, options: Options) -> dict[TargetName, EarlierTarget]:
    """Read from a `stability.json` the verdict that these options choose for each target."""
    report = jsondata.checked(_SavedStability, jsondata.load(source), source)
    return {
        _name(case["case_id"], t): EarlierTarget(
            t.get("output_sha256"), verdict=_chosen(t["observations"], options)
        )
        for case in report["cases"]
        for t in case["targets"]
        if t["observed_gate_disagreement"] is not None
    }


def _chosen(observations: list[_SavedObservation], options: Options) -> bool | str | None:
    by_run = {each.get("run_id", ""): _verdict(each) for each in observations}
    if options.verdict == "run":
        return by_run.get(options.run or min(by_run, key=natural_key, default=""))
    counts = Counter(by_run.values())
    return next((verdict for verdict, times in counts.items() if 2 * times > len(by_run)), None)


def _name(case_id: str, target: _SavedTarget) -> TargetName:
    judge = target.get("judge", UNNAMED_JUDGE)
    trace_id, span_id = target["trace_id"], target["span_id"]
    return TargetName(case_id, target["evaluator"], judge, trace_id, span_id, _agents(target))


def _agents(named: _SavedAgents) -> Agents:
    return Agents(named.get("agent"), named.get("agent_a"), named.get("agent_b"))


def _rule(rating: _SavedRating) -> EarlierRule:
    labels = tuple(sorted(rating.get("pass_labels") or ()))
    return EarlierRule(rating.get("pass_at_least"), rating.get("pass_at_most"), labels)


def _verdict(observation: _SavedObservation) -> bool | str | None:
    if observation["status"] != "assessed" or observation["accepted"] is not None:
        return observation["accepted"]
    return observation.get("label") or value_text(observation.get("value"))


def _vote(observation: _SavedObservation) -> str:
    verdict = _verdict(observation)
    if isinstance(verdict, bool):
        return PASS if verdict else REJECT
    return verdict or _LETTERS.get(observation["status"], "m")


def _steady(observations: list[_SavedObservation]) -> bool | str | None:
    verdicts = {_verdict(each) for each in observations}
    if len(verdicts) == 1 and len(observations) > 1:
        return verdicts.pop()
    return None


def _stability(value: object, source: Source) -> Baseline:
    report = jsondata.checked(_SavedStability, value, source)
    targets = {
        _name(case["case_id"], t): EarlierTarget(
            t.get("output_sha256"),
            flipped=t["observed_gate_disagreement"],
            runs=t["expected"],
            votes=tuple(_vote(each) for each in t["observations"]),
            steady=_steady(t["observations"]),
            pass_rule=_rule(t.get("rating", {})),
        )
        for case in report["cases"]
        for t in case["targets"]
    }
    return Baseline(targets, report["fixed_record_sha256"], _prompts(report.get("prompts", [])))


def _prompts(prompts: Sequence[_SavedPrompt]) -> dict[tuple[str, str], str]:
    return {(p["judge"], evaluator): p["text"] for p in prompts for evaluator in p["evaluators"]}


def _calibration(value: object, source: Source) -> Baseline:
    report = jsondata.checked(_SavedCalibration, value, source)
    targets: dict[TargetName, EarlierTarget] = {}
    for series in report.get("other_verdicts", []):
        targets.update(_unscored(series, source))
    for target in report["targets"]:
        targets[_name(target["case_id"], target)] = _ruled(target)
    return Baseline(targets, report["fixed_record_sha256"], _prompts(report.get("prompts", [])))


def _ruled(target: _SavedRuledTarget) -> EarlierTarget:
    digest, written = target.get("output_sha256"), target.get("ruling_value")
    verdict: bool | str | None = target["accepted"]
    ruling: bool | str | None = target["ruling"]
    if ruling is None:
        verdict, ruling = value_text(target.get("value")) or None, value_text(written)
    return EarlierTarget(digest, verdict=verdict, ruling=ruling, ruling_value=written)


def _unscored(series: _Unscored, source: Source) -> Iterator[tuple[TargetName, EarlierTarget]]:
    cases, blank = series["case_ids"], [None] * len(series["case_ids"])
    traces, spans = series["trace_ids"] or blank, series["span_ids"] or blank
    verdicts, digests = series["verdicts"], series["digests"] or blank
    agents = [_agents(each) for each in series.get("agents", ())] or [Agents()] * len(cases)
    if {len(each) for each in (traces, spans, agents, verdicts, digests)} != {len(cases)}:
        raise source.error("other_verdicts", "its lists differ in length", "")
    for case_id, trace_id, span_id, agent, verdict, digest in zip(
        cases, traces, spans, agents, verdicts, digests, strict=True
    ):
        name = TargetName(case_id, series["evaluator"], series["judge"], trace_id, span_id, agent)
        yield name, EarlierTarget(digest, verdict=verdict)
