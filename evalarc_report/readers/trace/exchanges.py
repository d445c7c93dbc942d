"""The prompts and completions in a case's spans, under the usual tracing conventions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalarc_report.model.recording import Exchange
from evalarc_report.readers.jsondata import as_dict, as_list, as_text, embedded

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


def exchanges_of(spans: Sequence[Mapping[str, Any]]) -> tuple[Exchange, ...]:
    """Return the spans that hold a prompt or a completion, in the order in which they began."""
    found = []
    for span in sorted(spans, key=_start):
        prompt, completion = _texts(span)
        if prompt or completion:
            is_root = not span.get("parentSpanId")
            found.append(Exchange(span["traceId"], span["spanId"], is_root, prompt, completion))
    return tuple(found)


def attributes_of(holder: Mapping[str, object]) -> Mapping[str, object]:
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
    attributes = dict(attributes_of(span))
    asked, answered = _numbered_messages(attributes)
    for event in map(as_dict, as_list(span.get("events"))):
        name, held = str(event.get("name")), attributes_of(event)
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
