"""Conversations and lists of contexts, as turns that the page shows in the place of raw JSON."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias, TypedDict

import orjson

from evalarc_report.formatting import counted
from evalarc_report.model.base import encode, python_literal
from evalarc_report.render.page.text import LONGEST_TEXT, plain

Message: TypeAlias = dict[str, object]
Fold: TypeAlias = tuple[str, str, str]
"""What is closed until the reader opens it: the page's word for it, its name and its text."""
Turn: TypeAlias = tuple[str, str, list[Fold]]
"""Who spoke, what was said, and the tool calls or other parts that came with it."""

_MOST_TURNS = 1_000
_TOOL_ROLES = ("tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text", "summary_text")
_DRAWN_KEYS = frozenset({"role", "content", "tool_calls", "name", "id", "tool_call_id", "type"})
_SIGNS = ('"role"', '"type"', '"from"', '"kwargs"')
_LISTS_OF_TURNS = ("messages", "conversations", "output")
_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant"} | {
    role: role for role in ("system", "tool", "function")
}


class Transcript(TypedDict):
    """A conversation. `cut` says what was left off its end, if anything was."""

    turns: list[Turn]
    cut: str


def transcript_of(text: str) -> Transcript | None:
    """Return the turns of a message, a list of them, or an object that holds one; else None."""
    if text[0] not in "[{" or not any(key in text for key in _SIGNS):
        return None
    try:
        parsed = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    rest = {}
    for key in _LISTS_OF_TURNS:
        if isinstance(parsed, dict) and isinstance(parsed.get(key), list) and "role" not in parsed:
            rest, parsed = parsed, parsed.pop(key)
            break
    # LangChain keeps one conversation as a batch of one.
    if isinstance(parsed, list) and len(parsed) == 1 and isinstance(parsed[0], list):
        parsed = parsed[0]
    messages = list(map(_as_message, parsed if isinstance(parsed, list) else [parsed]))
    if not messages or None in messages:
        return None
    try:
        transcript = _within_limits(list(filter(None, messages)))
        if others := [("Field", key, plain(_as_text(value)) or "") for key, value in rest.items()]:
            transcript["turns"].append(("", "", others))
    except RecursionError:
        return None
    return transcript


def passages_of(text: str) -> Transcript | None:
    """Return a list of contexts as numbered passages. pandas writes such a list as Python does."""
    if text[0] != "[" or len(text) > 10 * LONGEST_TEXT:
        return None
    for parse in (orjson.loads, python_literal):
        with suppress(ValueError, TypeError, RecursionError, MemoryError):
            # By way of orjson, so that it holds nothing that the page cannot.
            items = orjson.loads(orjson.dumps(parse(text)))
            passages = [_as_passage(item, number) for number, item in enumerate(items, 1)]
            if passages and None not in passages:
                return _within_limits(list(filter(None, passages)))
    return None


def _as_passage(item: object, number: int) -> Message | None:
    if isinstance(item, str):
        return {"role": str(number), "content": item}
    if isinstance(item, dict) and "role" not in item:
        for key in ("page_content", "text", "content"):
            if isinstance(item.get(key), str):
                return {"role": str(number), "content": item.pop(key), **item}
    return None


def _as_message(item: object) -> Message | None:
    """Return a turn with a `role` and a `content`, in whichever way it was saved."""
    if not isinstance(item, dict):
        return None
    if isinstance(item.get("role"), str):
        if item.keys().isdisjoint(("content", "tool_calls", "parts")):
            return None
        return item
    if isinstance(item.get("from"), str) and "value" in item:  # ShareGPT
        speaker = item.pop("from")
        return {"role": _ROLES.get(speaker, speaker), "content": item.pop("value"), **item}
    kind, inner = str(item.get("type")), item.get("kwargs", item.get("data", item))
    if isinstance(item.get("id"), list) and item["id"]:  # LangChain's dumps names the class.
        kind = str(item["id"][-1]).removesuffix("Message").lower()
    if kind in _ROLES and isinstance(inner, dict) and "content" in inner:
        return {**inner, "role": _ROLES[kind]}
    # The items of OpenAI's Responses that are no messages.
    if kind.endswith("_call_output"):
        return {"role": "tool", "content": item.get("output")}
    if kind.endswith("_call"):
        return {"role": "assistant", "tool_calls": [{"name": kind, **item}]}
    if kind == "reasoning" and "summary" in item:
        return {"role": "reasoning", "content": item["summary"]}
    return None


def _within_limits(messages: list[Message]) -> Transcript:
    turns: list[Turn] = []
    room = LONGEST_TEXT
    for message in messages[:_MOST_TURNS]:
        if room <= 0:
            break
        role, said, folds = _turn(message)
        kept = [(word, name, plain(body) or "") for word, name, body in folds]
        turns.append((role, plain(said) or "", kept))
        room -= len(said) + sum(len(body) for _, _, body in folds)
    left = len(messages) - len(turns)
    return {"turns": turns, "cut": f"{counted(left, 'more message')} not shown" if left else ""}


def _turn(message: Message) -> Turn:
    role, name = str(message["role"]), _as_text(message.get("name"))
    content = message.get("content", message.get("parts"))
    said, folds = [], []
    for part in content if isinstance(content, list) else [content]:
        words = _words_of(part)
        if words is None:
            folds.append(_part(part))
        elif words:
            said.append(words)
    calls = message.get("tool_calls") or []
    folds += map(_call, calls if isinstance(calls, list) else [calls])
    folds += _other_keys(message)
    if role in _TOOL_ROLES and said:
        return role, "", [("Result", name, "\n\n".join(said)), *folds]
    return f"{role} ({name})" if name else role, "\n\n".join(said), folds


def _words_of(part: object) -> str | None:
    """Return what a part of a message says; None if it is not plain speech."""
    if not isinstance(part, dict):
        return _as_text(part)
    words = part.get("text", part.get("content"))
    if isinstance(words, str) and part.get("type", "text") in _TEXT_PARTS:
        return words
    return None


def _part(part: object) -> Fold:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("tool_use", "tool_call"):
        return _call(part)
    if isinstance(part, dict) and kind == "tool_result" and "content" in part:
        return "Result", "", _as_text(part["content"])
    return "Part", _as_text(kind), _as_text(part)


def _call(call: object) -> Fold:
    if not isinstance(call, dict):
        return "Call", "", _as_text(call)
    function = call.get("function")
    inner = function if isinstance(function, dict) else call
    for key in ("arguments", "input", "args"):
        if key in inner:
            return "Call", _as_text(inner.get("name") or function), _as_text(inner[key])
    return "Call", _as_text(inner.get("name")), _as_text(call)


def _other_keys(message: Message) -> Iterator[Fold]:
    """Keep whatever else a message holds, since it may have swayed the judge."""
    for key, value in message.items():
        is_content = key == "parts" and "content" not in message
        if key not in _DRAWN_KEYS and not is_content and value not in (None, "", [], {}):
            yield "Field", key, _as_text(value)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else encode(value, indent=True).decode()
