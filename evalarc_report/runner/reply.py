"""What a seat answered, less any key. Anything but a clear verdict is an error, not a reject."""

import json
import os
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

import jiter

from evalarc_report.formatting import clipped
from evalarc_report.model.base import Number
from evalarc_report.model.seats import Seat
from evalarc_report.model.verdict_labels import pair_label

REPLY_BYTES = 1024**2
EXCERPT = 500

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_ASK_FOR_VERDICT = 'Have the seat reply with only JSON: {"explanation": "...", "passed": true}.'
_ASK_FOR_SIDE = 'Have the seat reply with only JSON: {"explanation": "...", "label": "A"}.'
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)S?(_|$)", re.IGNORECASE)
# Local servers take placeholders such as "none", which are also words in an explanation.
_SHORTEST = 8
_WORD = re.compile(r"[\w*.…-]{8,}")
_MASK = re.compile(r"\*{2,}|\.{3,}|…")


class Redactor:
    """Hides the seats' keys, and the value of any variable that is named like a secret."""

    def __init__(self, seats: Iterable[Seat]) -> None:
        named = {name for seat in seats for name in (seat.api_key_env, *seat.headers_env.values())}
        values = {
            value.strip()
            for name, value in os.environ.items()
            if name in named or _SECRET_NAME.search(name)
        }
        self._secrets = sorted((v for v in values if len(v) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        """Remove the secrets from a text. Do so before cutting a text, or half a key survives."""
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    def with_fragments(self, text: str) -> str:
        """Remove the secrets, and also the parts of a key that servers quote in errors."""
        return _WORD.sub(self._unless_fragment, self(text))

    def _unless_fragment(self, match: re.Match[str]) -> str:
        word = match.group()
        parts = [part for part in _MASK.split(word.rstrip(".")) if len(part) >= 3]
        for secret in self._secrets:
            masked = _MASK.search(word) and any(part in secret for part in parts)
            if masked or secret[:_SHORTEST] in word or secret[-_SHORTEST:] in word:
                return "[redacted]"
        return word


class Reply(NamedTuple):
    """The result of one call: a verdict, or else an error."""

    passed: bool | None = None
    score: Number | None = None
    label: str | None = None
    explanation: str | None = None
    error: str | None = None
    model: str | None = None
    """The model that the server named with its verdict."""
    input_tokens: Number | None = None
    output_tokens: Number | None = None
    latency_ms: Number | None = None
    cost_usd: Number | None = None
    confidence: Number | None = None
    remedy: str | None = None
    """What to do if every call ends in this error."""
    final: bool = False
    """No later call can succeed: the key is refused, or the quota is used up."""
    provider: str | None = None
    """Who served the model, where a gateway such as OpenRouter says so."""

    def timed(self, started: float) -> "Reply":
        """Add to the reply the time since this reading of `time.monotonic`."""
        return self._replace(latency_ms=round((time.monotonic() - started) * 1000))


def read_reply(text: str, is_pair: bool, redact: Redactor) -> Reply:
    """Read the verdict in a reply that is one JSON object, bare or in a code fence.

    On a pair, a bare `A`, `B` or `tie` will do. A verdict is never picked out of prose, where it
    may be the judge quoting the judged text.
    """
    body = _after_thinking(text)
    if is_pair and (side := _side(body)):
        return Reply(label=side)
    try:
        fields = _object(body)
        reply = _verdict(fields, is_pair, redact)
    except ValueError as error:
        shown = clipped(redact(text).strip(), EXCERPT) or "(empty)"
        remedy = _ASK_FOR_SIDE if is_pair else _ASK_FOR_VERDICT
        return Reply(error=f"unreadable reply, {error}: {shown}", remedy=remedy)
    return reply._replace(
        input_tokens=count_of(fields.get("input_tokens")),
        output_tokens=count_of(fields.get("output_tokens")),
        cost_usd=count_of(fields.get("cost_usd")),
        confidence=None if reply.error else count_of(fields.get("confidence")),
    )


def count_of(value: object) -> Number | None:
    """Return the value if it is a number that is not negative, and else None."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    if 0 <= value < 1e15:
        return value
    return None


def _after_thinking(text: str) -> str:
    """Drop the model's thinking. Some chat templates open `<think>` in the prompt."""
    body = text.removeprefix("\ufeff").strip()
    if body.startswith("<think>"):
        return body.partition("</think>")[2].strip()
    try:
        _object(body)  # The tag may stand inside an explanation.
    except ValueError:
        _, closed, answer = body.partition("</think>")
        if closed:
            return answer.strip()
    return body


def _side(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    return pair_label(value.strip(" \n\"'*."))


def _object(body: str) -> dict[str, object]:
    if fenced := _FENCED.fullmatch(body):
        body = fenced.group(1)
    data = body.encode(errors="replace")
    if len(data) > REPLY_BYTES:
        raise ValueError("longer than 1 MiB")
    try:
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ValueError("not one JSON object with distinct keys")
    return value


def _verdict(fields: dict[str, object], is_pair: bool, redact: Redactor) -> Reply:
    if failure := fields.get("error"):
        return Reply(error=f"the seat reported: {clipped(redact(_text(failure)), EXCERPT)}")
    passed, label, explanation = map(fields.get, ("passed", "label", "explanation"))
    reason = None if explanation is None else redact(_text(explanation))
    if is_pair:
        # A pass or a score beside the side could not be turned round after a swap.
        sides = {_side(fields[key]) for key in ("label", "winner", "verdict") if fields.get(key)}
        if len(sides) != 1 or None in sides:
            raise ValueError("label is not A, B or tie")
        return Reply(label=sides.pop(), explanation=reason)
    score = _score(fields.get("score"))
    if passed is not None and not isinstance(passed, bool):
        raise ValueError("passed is not true or false")
    if label is not None and not isinstance(label, str):
        raise ValueError("label is not text")
    name = redact(label or "").strip() or None
    if passed is None and score is None and name is None:
        raise ValueError("no passed, score or label")
    return Reply(passed, score, name, reason)


def _score(value: object) -> Number | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e300:
        raise ValueError("score is not a finite number")
    return value


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
