"""Conversations and retrieved passages, as the texts of a `Subject`."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from evalarc_report.readers.jsondata import as_text


class ToolCall(NamedTuple):
    """A call without its id, which is new in every run even when the call is the same."""

    name: str
    arguments: object


class Message(NamedTuple):
    """One turn of a conversation."""

    role: str
    content: str
    tool_calls: tuple[ToolCall, ...] = ()


def transcript(messages: Iterable[Message]) -> str:
    """Write the conversation as the JSON list of messages that the page draws."""
    turns = []
    for message in messages:
        turn: dict[str, object] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            turn["tool_calls"] = [
                {"name": call.name, "arguments": _in_key_order(call.arguments)}
                for call in message.tool_calls
            ]
        turns.append(turn)
    return json.dumps(turns, ensure_ascii=False)


def _in_key_order(arguments: object) -> object:
    return json.loads(json.dumps(arguments, sort_keys=True, default=str))


def passages(*values: object) -> str | None:
    """Join texts, or lists of them, with blank lines between. Return None if there is none."""
    if not any(values):
        return None
    texts: list[str | None] = []
    for value in values:
        texts += map(as_text, value if isinstance(value, list) else [value])
    return "\n\n".join(dict.fromkeys(filter(None, texts))) or None
