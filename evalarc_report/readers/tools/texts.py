"""Conversations and retrieved passages, as the texts of a `Subject`."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from evalarc_report.model.judgment import Judgment, Subject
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


def released_digest(subject: Subject, plain_output: str | None) -> str | None:
    """Return the digest of the plain output, if the subject has a transcript in its place.

    The first release's reports and unfinished `judge` folders rest on the plain form.
    """
    if subject.output == plain_output:
        return None
    return Subject(output=plain_output).digest()


def released_subject(judgment: Judgment, format_name: str) -> Subject | None:
    """Return the judgment's subject, with its input and output as the first release read them."""
    subject = judgment.subject
    if subject is None or format_name not in ("inspect", "deepeval"):
        return subject
    if format_name == "inspect" and (asked := _turns(subject.input)):
        subject = subject._replace(input=_joined(asked))
    if judgment.released_digest and (said := _turns(subject.output)):
        for output in (said[-1][1], _joined(said), ""):
            if Subject(output=output).digest() == judgment.released_digest:
                return subject._replace(output=output)
    return subject


def _turns(text: str | None) -> list[tuple[str, str]]:
    try:
        return [(turn["role"], turn["content"]) for turn in json.loads(text or "")]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []


def _joined(turns: list[tuple[str, str]]) -> str:
    return "\n".join(f"{role}: {content}" for role, content in turns)
