"""Check that a recording hangs together, read its spans, and match a run's results to it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

from evalarc_report.formatting import listed, quoted
from evalarc_report.model.base import whole_if_exact
from evalarc_report.model.judgment import Judge, Judgment, Reading, Subject
from evalarc_report.model.recording import Exchange, RecordedCall, RecordedCase, Rubric
from evalarc_report.readers.jsondata import as_dict, as_list, as_text, embedded
from evalarc_report.readers.source import Source
from evalarc_report.readers.trace import schema

_Key: TypeAlias = tuple[str, str | None, str | None]
"""Evaluator, trace and span."""

_JUDGE = Judge()
_MISSING = Reading("missing")
_IDS_BY_LEVEL = {
    "session": "no traceId and no spanId",
    "trace": "one of the case's traces as traceId, and no spanId",
    "skill": "the traceId and spanId of one of the case's skill calls",
}
# OpenTelemetry's conventions for generative AI, OpenInference, OpenLLMetry, MLflow and Langfuse.
_PROMPT_KEYS = (
    "gen_ai.input.messages", "gen_ai.prompt", "input.value", "traceloop.entity.input",
    "mlflow.spanInputs", "langfuse.observation.input", "input", "prompt",
)  # fmt: skip
_COMPLETION_KEYS = (
    "gen_ai.output.messages", "gen_ai.completion", "output.value", "traceloop.entity.output",
    "mlflow.spanOutputs", "langfuse.observation.output", "output", "completion",
)  # fmt: skip
_NUMBERED = re.compile(
    r"(?:gen_ai\.(prompt|completion)|llm\.(input|output)_messages)\.(\d{1,6})\.(?:message\.)?"
    r"(role|content)"
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def check(frozen: schema.FrozenPart, source: Source) -> None:
    """Refuse repeated ids, cases that do not match the dataset, and stray spans or calls."""
    declared = [case["id"] for case in frozen["dataset"]["cases"]]
    cases = list(enumerate(frozen["cases"]))
    distinct = partial(_distinct, source)
    distinct((f"dataset.cases[{i}].id", name) for i, name in enumerate(declared))
    distinct((f"evaluators[{i}].id", each["id"]) for i, each in enumerate(frozen["evaluators"]))
    distinct((f"cases[{i}].case_id", case["case_id"]) for i, case in cases)
    distinct((f"cases[{i}].session_id", case["session_id"]) for i, case in cases)
    traces = ((i, j, trace) for i, case in cases for j, trace in enumerate(case["trace_ids"]))
    distinct((f"cases[{i}].trace_ids[{j}]", trace) for i, j, trace in traces)
    distinct(
        (f"cases[{i}].skill_calls[{j}].receipt.load_id", receipt["load_id"])
        for i, case in cases
        for j, call in enumerate(case["skill_calls"])
        if (receipt := call.get("receipt"))
    )
    unrecorded = dict.fromkeys(declared)
    for index, case in cases:
        if unrecorded.pop(case["case_id"], False) is False:
            found = f"the case {quoted(case['case_id'])} is not in dataset.cases"
            raise source.error(f"cases[{index}].case_id", found, "Declare it there, or remove it.")
        _check_case(case, f"cases[{index}]", source)
    if unrecorded:
        found = f"the dataset's case {quoted(next(iter(unrecorded)))} has no entry"
        raise source.error("cases", found, "Add one entry for each dataset case.")


def rubric_of(
    evaluator: schema.TraceEvaluator, raw: dict[str, Any], at: str, source: Source
) -> Rubric:
    """Return an evaluator's scale and pass rule. `raw` has its unknown fields too."""
    rating = evaluator["rating"]
    shared = evaluator["revision"], evaluator["level"], raw["rating"]
    if rating["kind"] == "numeric":
        low, high = whole_if_exact(rating["min"]), whole_if_exact(rating["max"])
        gate = whole_if_exact(rating["pass_at_least"])
        if not (low <= gate <= high and low < high):
            found = f"the scale is {low} to {high} with pass_at_least {gate}"
            raise source.error(at, found, "It needs min < max, and the gate between them.")
        return Rubric(*shared, (low, high), gate, (), ())
    _distinct(source, ((f"{at}.labels[{i}]", label) for i, label in enumerate(rating["labels"])))
    for index, label in enumerate(rating["pass_labels"]):
        if label not in rating["labels"]:
            found = f"{quoted(label)} is not one of the labels"
            raise source.error(f"{at}.pass_labels[{index}]", found, "Add it to labels.")
    return Rubric(*shared, None, None, tuple(rating["labels"]), tuple(rating["pass_labels"]))


def cases_of(frozen: schema.FrozenPart, document: dict[str, Any]) -> dict[str, RecordedCase]:
    """Return the cases in dataset order. `document` has the unknown fields too."""
    spans = {case["case_id"]: case["spans"] for case in document["cases"]}
    recorded = {case["case_id"]: case for case in frozen["cases"]}
    pinned = frozen["configuration"]["skills"]
    cases = {}
    for declared in frozen["dataset"]["cases"]:
        case = recorded[declared["id"]]
        calls = []
        for call in case["skill_calls"]:
            receipt = call.get("receipt")
            loaded = receipt.get("bundle_sha256") if receipt else None
            calls.append(RecordedCall(call["name"], pinned.get(call["name"]), loaded))
        cases[declared["id"]] = RecordedCase(
            declared.get("goal"),
            case["session_id"],
            tuple(declared["expected_skills"]),
            case["skill_observation_complete"],
            tuple(calls),
            _exchanges_of(spans[declared["id"]]),
        )
    return cases


def _distinct(source: Source, placed: Iterable[tuple[str, Hashable]]) -> None:
    seen: dict[Hashable, str] = {}
    for at, value in placed:
        if seen.setdefault(value, at) != at:
            found = f"{quoted(value)} is repeated from {seen[value]}"
            raise source.error(at, found, "Each must be distinct.")


def _check_case(case: schema.SessionCase, at: str, source: Source) -> None:
    traces, session = set(case["trace_ids"]), case["session_id"]
    spans: set[tuple[str, str]] = set()
    for index, span in enumerate(case["spans"]):
        where, key = f"{at}.spans[{index}]", (span["traceId"], span["spanId"])
        if key in spans:
            found = f"the span {quoted(span['spanId'])} is repeated"
            raise source.error(f"{where}.spanId", found, "Keep only one.")
        if span["traceId"] not in traces:
            found = f"the trace {quoted(span['traceId'])} is not in this case's trace_ids"
            raise source.error(f"{where}.traceId", found, "Add it there, or move the span.")
        if not isinstance(span.get("attributes"), dict | list | None):
            found = f"found {quoted(span['attributes'])}"
            raise source.error(f"{where}.attributes", found, "Give an object or a key/value list.")
        if (named := _attributes_of(span).get("session.id")) not in (None, session):
            found = f"session.id is {quoted(named)}, and the case's is {quoted(session)}"
            fix = "Move the span to its own session's case."
            raise source.error(f"{where}.attributes", found, fix)
        spans.add(key)
    with_spans = {trace for trace, _ in spans}
    for index, trace in enumerate(case["trace_ids"]):
        if trace not in with_spans:
            found = f"the trace {quoted(trace)} has no span"
            raise source.error(f"{at}.trace_ids[{index}]", found, "Add its spans, or remove it.")
    calls = [(f"{at}.skill_calls[{i}]", call) for i, call in enumerate(case["skill_calls"])]
    _distinct(source, ((where, (call["trace_id"], call["span_id"])) for where, call in calls))
    for where, call in calls:
        if (call["trace_id"], call["span_id"]) not in spans:
            found = f"the skill call's span {quoted(call['span_id'])} is not among the spans"
            raise source.error(where, found, "Add the span, or correct the ids.")
        receipt = call.get("receipt")
        if receipt and receipt["name"] != call["name"]:
            found = f"the receipt is for {quoted(receipt['name'])}, not {quoted(call['name'])}"
            raise source.error(f"{where}.receipt.name", found, "Attach this call's own receipt.")


class CaseTargets:
    """One case's targets in order, each with its reading for when a run has no result for it."""

    def __init__(self, case: schema.SessionCase, rubrics: dict[str, Rubric]) -> None:
        self._case, self._rubrics = case, rubrics
        self._absent: dict[_Key, Reading] = {}
        for name, rubric in rubrics.items():
            if rubric.level == "trace":
                self._absent |= {(name, trace, None): _MISSING for trace in case["trace_ids"]}
            elif rubric.level == "skill" and (calls := case["skill_calls"]):
                self._absent |= {(name, c["trace_id"], c["span_id"]): _MISSING for c in calls}
            elif rubric.level == "skill" and case["skill_observation_complete"]:
                self._absent[name, None, None] = Reading("not_applicable")
            else:
                self._absent[name, None, None] = _MISSING

    def judgments(
        self,
        results: list[schema.TraceResult],
        at: str,
        run: str,
        subject: Subject | None,
        source: Source,
    ) -> Iterator[Judgment]:
        """Yield one judgment for each target, whether or not it has a result."""
        given: dict[_Key, tuple[str, Reading, str | None, str | None]] = {}
        for index, result in enumerate(results):
            where = f"{at}.evaluation_response.evaluationResults[{index}]"
            key = self._target_of(result, where, source)
            if key in given:
                found = f"this evaluator and target already have a result at {given[key][0]}"
                raise source.error(where, found, "Save each run of the judge in its own file.")
            error = result.get("errorMessage") or result.get("errorCode") or None
            reading = _reading(result, self._rubrics[key[0]], where, source)
            given[key] = where, reading, result.get("explanation"), error
        for key, absent in self._absent.items():
            where, reading, explanation, error = given.get(key) or (at, absent, None, None)
            yield Judgment(
                source.index, where, self._case["case_id"], key[0], _JUDGE, run,
                reading, explanation, error, subject, key[1], key[2],
            )  # fmt: skip

    def _target_of(self, result: schema.TraceResult, where: str, source: Source) -> _Key:
        ids = result["context"]["spanContext"]
        key = result["evaluatorId"], ids.get("traceId"), ids.get("spanId")
        rubric = self._rubrics.get(key[0])
        if rubric is None:
            found = f"the evaluator {quoted(key[0])} is not declared"
            fix = f"Use one of {listed(self._rubrics)}."
            raise source.error(f"{where}.evaluatorId", found, fix)
        if ids["sessionId"] != self._case["session_id"]:
            found = f"the result is for the session {quoted(ids['sessionId'])}"
            fix = f"This case's session is {quoted(self._case['session_id'])}; move the result."
            raise source.error(f"{where}.context.spanContext.sessionId", found, fix)
        if key not in self._absent or (rubric.level == "skill" and key[2] is None):
            found = f"traceId {quoted(key[1])} and spanId {quoted(key[2])} fit no target"
            fix = f"A result at {rubric.level} level has {_IDS_BY_LEVEL[rubric.level]}."
            raise source.error(f"{where}.context.spanContext", found, fix)
        return key


def _reading(result: schema.TraceResult, rubric: Rubric, where: str, source: Source) -> Reading:
    value, label, code = result.get("value"), result.get("label"), result.get("errorCode")
    if code:
        return Reading("skipped" if code.casefold() == "skipped" else "error", label=label)
    if label is not None and label.casefold() == "skipped" and label not in rubric.labels:
        return Reading("skipped", label=label)
    if rubric.bounds and value is not None:
        low, high = rubric.bounds
        if not low <= value <= high:
            found = f"{whole_if_exact(value)} is outside the scale of {low} to {high}"
            raise source.error(f"{where}.value", found, "Correct the value or the rating.")
        return _assessed(value, label)
    if rubric.bounds or label is None:
        return Reading("unassessed", label=label)
    if label not in rubric.labels:
        fix = f"The labels are {listed(rubric.labels)}; correct the label or the rating."
        raise source.error(f"{where}.label", f"{quoted(label)} is not on the scale", fix)
    return _assessed(None, label)


@lru_cache(maxsize=4096)
def _assessed(value: float | None, label: str | None) -> Reading:
    return Reading("assessed", None if value is None else whole_if_exact(value), label)


def _exchanges_of(spans: Sequence[Mapping[str, Any]]) -> tuple[Exchange, ...]:
    """Return the spans that hold a prompt or a completion, in the order in which they began."""
    found = []
    for span in sorted(spans, key=_start):
        prompt, completion = _texts(span)
        if prompt or completion:
            is_root = not span.get("parentSpanId")
            found.append(Exchange(span["traceId"], span["spanId"], is_root, prompt, completion))
    return tuple(found)


def _attributes_of(holder: Mapping[str, object]) -> Mapping[str, object]:
    """Return a span's or an event's attributes, from an object or an OTLP key/value list."""
    given = holder.get("attributes")
    if isinstance(given, dict):
        return given
    found: dict[str, object] = {}
    for item in as_list(given):
        if isinstance(item, dict) and isinstance(key := item.get("key"), str):
            value = item.get("value")
            found.setdefault(key, as_dict(value).get("stringValue", value))
    return found


def _start(span: Mapping[str, object]) -> tuple[int, str]:
    """Return a key that sorts spans by their start, which is a number or its digits."""
    digits = str(span.get("startTimeUnixNano", ""))
    return len(digits), digits


def _texts(span: Mapping[str, object]) -> tuple[str | None, str | None]:
    attributes = dict(_attributes_of(span))
    asked, answered = _numbered_messages(attributes)
    for event in map(as_dict, as_list(span.get("events"))):
        name, held = str(event.get("name")), _attributes_of(event)
        if role := _MESSAGE_EVENT.fullmatch(name):
            asked.append({"role": role[1], "content": held.get("content")})
        elif name == "gen_ai.choice":
            answered.append({"role": "assistant", "content": held.get("message")})
        elif name.startswith("gen_ai."):
            attributes = {**held, **attributes}
    prompt = asked or _first(attributes, _PROMPT_KEYS)
    completion = answered or _first(attributes, _COMPLETION_KEYS)
    return _readable(prompt), _readable(completion)


def _first(attributes: Mapping[str, object], keys: Sequence[str]) -> object:
    return next((attributes[key] for key in keys if attributes.get(key)), None)


def _numbered_messages(attributes: Mapping[str, object]) -> tuple[list[object], list[object]]:
    """Gather the messages that are spread over such keys as `gen_ai.prompt.0.role`."""
    messages: dict[tuple[bool, int], dict[str, object]] = defaultdict(dict)
    for key, value in attributes.items():
        if found := _NUMBERED.fullmatch(key):
            is_prompt = (found[1] or found[2]) in ("prompt", "input")
            role = "user" if is_prompt else "assistant"
            messages[is_prompt, int(found[3])].setdefault("role", role)
            messages[is_prompt, int(found[3])][found[4]] = value
    asked: list[object] = [messages[key] for key in sorted(messages) if key[0]]
    return asked, [messages[key] for key in sorted(messages) if not key[0]]


def _readable(value: object) -> str | None:
    """Write several messages as a transcript, and one as its text. Leave the rest as it is."""
    parsed = embedded(value)
    parsed = as_dict(parsed).get("messages", parsed)
    if not isinstance(parsed, list) or not all(isinstance(m, dict) and "role" in m for m in parsed):
        return as_text(value)
    messages = [_message(message) for message in parsed]
    if len(messages) == 1 and "tool_calls" not in messages[0]:
        return as_text(messages[0]["content"])
    return as_text(messages or None)


def _message(given: Mapping[str, object]) -> dict[str, object]:
    content = given.get("parts", given.get("content"))
    parts = embedded(content)
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        parts = [{"text": content}]
    message = {"role": given["role"], "content": "\n".join(_part_texts(parts))}
    calls = [
        {"name": part.get("name"), "arguments": part.get("arguments")}
        for part in parts
        if part.get("type") == "tool_call"
    ]
    if tool_calls := calls or given.get("tool_calls"):
        message["tool_calls"] = tool_calls
    return message


def _part_texts(parts: Sequence[Mapping[str, object]]) -> Iterator[str]:
    for part in parts:
        if part.get("type") != "tool_call":
            key = next((key for key in ("text", "content", "response") if key in part), None)
            if text := as_text(part[key] if key else part):
                yield text
