"""`evalarc.trace-input.v1`: each file is one run of the judge over one frozen recording."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, cast

import orjson

from evalarc_report.formatting import clipped, counted, json_path, quoted
from evalarc_report.model.judgment import Judgment, Subject
from evalarc_report.model.recording import Json, RecordedRun, Recording
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.trace import recording, schema

_RATING = ("kind", "min", "max", "pass_at_least", "labels", "pass_labels")
_CONFIGURATION = ("model", "prompt_sha256", "tools_sha256", "skills")
_ABSENT = object()
_Steps: TypeAlias = tuple[str | int, ...]


class _FirstFile:
    """The first file, which sets the recording that the rest must equal."""

    def __init__(self, raw: dict[str, Any], document: dict[str, Any], source: Source) -> None:
        checked = jsondata.checked(schema.FrozenPart, document, source)
        recording.check(checked, source)
        rubrics = {}
        for index, evaluator in enumerate(checked["evaluators"]):
            saved, at = document["evaluators"][index], f"evaluators[{index}].rating"
            rubrics[evaluator["id"]] = recording.rubric_of(evaluator, saved, at, source)
        self.shown = source.shown
        self.order = [case["id"] for case in raw["dataset"]["cases"]]
        self.record = _record_of(raw, self.order)
        self.fingerprint = _fingerprint(self.record)
        self.targets = {c["case_id"]: recording.CaseTargets(c, rubrics) for c in checked["cases"]}
        try:
            # `fixed_record_sha256` is over JSON with sorted keys, ASCII escapes and no spaces.
            text = json.dumps(self.record, sort_keys=True, separators=(",", ":"), allow_nan=False)
        except ValueError:
            jsondata.refuse_infinite(raw, source)
            raise
        self.recording = Recording(
            hashlib.sha256(text.encode()).hexdigest(),
            f"{checked['dataset']['id']} {checked['dataset']['version']}",
            document["dataset"],
            document["configuration"],
            tuple(document["evaluators"]),
            rubrics,
            recording.cases_of(checked, document),
            (),
        )

    def require_same(self, raw: dict[str, Any], source: Source) -> None:
        """Refuse another recording, naming the first place. 1 is 1.0, but `true` is not 1."""
        record = _record_of(raw, self.order)
        if self.fingerprint and _fingerprint(record) == self.fingerprint:
            return
        if difference := _first_difference(self.record, record, ()):
            steps, first, here = difference
            path = json_path(steps).removeprefix("input.")
            if steps[0] == "cases" and len(steps) > 2:
                path += f" (case {self.record['cases'][steps[1]]['case_id']!r})"
            raise source.error(
                path,
                f"the recording differs: {_shown(here)} here, {_shown(first)} in {self.shown}",
                "An agent rerun is not a judge repeat. Judge one saved recording again; only "
                "run_id, provenance.description and evaluation_response may differ between files.",
            )


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read each file's judgments in dataset order, and leave the recording in the context."""
    first: _FirstFile | None = None
    runs: dict[str, RecordedRun] = {}
    subjects: dict[str, Subject] = {}
    for done, source in enumerate(sources):
        context.progress(f"Reading {source.name}", done, len(sources))
        raw, document = jsondata.load_exact(source)
        run = jsondata.checked(schema.RunPart, document, source)
        raw, document = cast("dict[str, Any]", raw), cast("dict[str, Any]", document)
        if run["run_id"] in runs:
            other = sources[list(runs).index(run["run_id"])]
            found = f"{quoted(run['run_id'])} is also the run_id of {other.shown}"
            raise source.error("run_id", found, "Give each run of the judge its own run_id.")
        if first is None:
            first = _FirstFile(raw, document, source)
            subjects = _subjects(document["dataset"]["cases"], context)
        else:
            first.require_same(raw, source)
        description = run["provenance"].get("description")
        runs[run["run_id"]] = RecordedRun(run["run_id"], description, document["provenance"])
        context.provenance.add(run["provenance"]["kind"])
        _warn_of_score_keys(run, source, context)
        judged = {case["case_id"]: (index, case) for index, case in enumerate(run["cases"])}
        for case_id in first.recording.cases:
            index, case = judged[case_id]
            results = case["evaluation_response"]["evaluationResults"]
            yield from first.targets[case_id].judgments(
                results, f"cases[{index}]", run["run_id"], subjects.get(case_id), source
            )
    if first is not None:
        context.recording = first.recording._replace(runs=tuple(runs.values()))
        if context.options.omit_text:
            context.recording = _without_text(context.recording)


def _subjects(declared: Sequence[dict[str, Any]], context: Context) -> dict[str, Subject]:
    """Return the `--by` fields of the dataset's cases. The texts stay with the recording."""
    subjects = {}
    for case in declared:
        own = _without(case, "id", "goal", "expected_skills", "metadata")
        if metadata := metadata_of(context, metadata=case.get("metadata"), case=own):
            subjects[case["id"]] = Subject(metadata=metadata)
    return subjects


def _warn_of_score_keys(run: schema.RunPart, source: Source, context: Context) -> None:
    count = sum(
        "score" in result and result.get("value") is None
        for case in run["cases"]
        for result in case["evaluation_response"]["evaluationResults"]
    )
    if count:
        message = (
            f"{source.name} has {counted(count, 'result')} with a score key and no value. "
            "Only value is read; rename the key."
        )
        context.warn("score_without_value", message)


def _only(value: Json, *keys: str) -> dict[str, object]:
    return {key: value[key] for key in keys if key in value}


def _without_text(whole: Recording) -> Recording:
    """Keep only ids, scales and digests. Unknown fields go too, since they may hold anything."""
    rubrics = {n: r._replace(rating=_only(r.rating, *_RATING)) for n, r in whole.rubrics.items()}
    cases = [
        {"id": name, "goal": None, "expected_skills": list(case.expected_skills)}
        for name, case in whole.cases.items()
    ]
    return whole._replace(
        dataset={**_only(whole.dataset, "id", "version"), "cases": cases},
        configuration=_only(whole.configuration, *_CONFIGURATION),
        evaluators=tuple(
            {"id": name, "revision": r.revision, "level": r.level, "rating": r.rating}
            for name, r in rubrics.items()
        ),
        rubrics=rubrics,
        cases={name: case._replace(goal=None, exchanges=()) for name, case in whole.cases.items()},
        runs=tuple(RecordedRun(r.run_id, None, _only(r.provenance, "kind")) for r in whole.runs),
    )


def _record_of(document: dict[str, Any], case_order: Sequence[str]) -> dict[str, Any]:
    """Return all but the run's id, description and judgments, with cases in dataset order."""
    rank = {case_id: index for index, case_id in enumerate(case_order)}
    cases = sorted(document["cases"], key=lambda case: rank.get(case["case_id"], len(rank)))
    return {
        "input": _without(document, "run_id", "provenance", "cases"),
        "provenance": _without(document["provenance"], "description"),
        "cases": [_without(case, "evaluation_response") for case in cases],
    }


def _fingerprint(record: dict[str, Any]) -> bytes | None:
    """Spell a record quickly, if orjson can, so that equal ones need not be compared by field."""
    try:
        return orjson.dumps(record)
    except TypeError:
        return None


def _without(value: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: item for key, item in value.items() if key not in keys}


def _shown(value: object) -> str:
    if value is _ABSENT:
        return "nothing"
    return clipped(json.dumps(value, ensure_ascii=False))


def _first_difference(
    left: object, right: object, steps: _Steps
) -> tuple[_Steps, object, object] | None:
    if isinstance(left, list) and isinstance(right, list):
        left, right = dict(enumerate(left)), dict(enumerate(right))
    elif not (isinstance(left, dict) and isinstance(right, dict)):
        same = left == right and isinstance(left, bool) == isinstance(right, bool)
        return None if same else (steps, left, right)
    for key in left | right:
        inner = left.get(key, _ABSENT), right.get(key, _ABSENT)
        if found := _first_difference(*inner, (*steps, key)):
            return found
    return None
