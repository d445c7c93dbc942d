"""Reading what an OpenAI-compatible server answered: a completion, or why there is none."""

import json
import re
from typing import Any, NamedTuple

from evalarc_report.errors import advise
from evalarc_report.formatting import clipped, counted
from evalarc_report.runner.connection import Response
from evalarc_report.runner.redaction import Redactor
from evalarc_report.runner.reply import EXCERPT, Reply, count_of, read_reply

_BAD_KEY = re.compile(
    r"invalid_api_key|api_key_invalid|api[ _-]key (is )?(not valid|invalid|expired)"
    r"|(invalid|incorrect) (x-)?api[ _-]key",
    re.IGNORECASE,
)
# Not the word "quota" alone, which Google's limits by the minute use too.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate_limit|too_many_requests", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|too many (input )?tokens", re.IGNORECASE
)
_FILTERED = re.compile(r"content_filter|content_policy|moderation", re.IGNORECASE)

_FIX_KEY = "Put a valid key in the variable that the seat's api_key_env names."
_FIX_CREDIT = "Add credit, or raise the account's limit."
_FIX_LIMIT = "Raise the token limit in the seat's parameters, or ask for a shorter explanation."
_FIX_FORMAT = "If the prompt asks for that already, give the seat a response_format with a schema."
_REMEDIES = {
    403: "Check that the key may use this model, and that no gateway or region blocks it.",
    404: "Check the seat's model, and its base_url, which usually ends in /v1.",
    429: advise("Lower `--concurrency`, or raise the seat's retries and backoff."),
}


class Failure(NamedTuple):
    """A response that holds an error in place of a completion."""

    status: int
    """The HTTP status, or the one that the body of an HTTP 200 gives."""
    response: Response

    @property
    def is_refused_key(self) -> bool:
        """A 403 is as often a region, a model or a moderation filter."""
        says_so = self.status in (400, 403) and _BAD_KEY.search(self.response.body)
        return self.status == 401 or bool(says_so)

    @property
    def is_out_of_credit(self) -> bool:
        """OpenAI says so with a 429, which no wait will mend."""
        return self.status == 402 or bool(_NO_CREDIT.search(self.response.body))

    @property
    def may_pass(self) -> bool:
        """Whether another try could succeed."""
        return (self.status in (408, 429) or self.status >= 500) and not self.is_out_of_credit

    def reply(self, tries: int, redact: Redactor) -> Reply:
        """The error to record, with its remedy."""
        head = f"HTTP {self.response.status} after {counted(tries, 'try', 'tries')}"
        if self.status != self.response.status:
            head += f", holding error {self.status}"
        if self.is_refused_key:
            return Reply(error=f"{head}: the server refused the key", remedy=_FIX_KEY, final=True)
        body = self.response.body
        said = clipped(redact.with_fragments(body).strip(), EXCERPT) or "(empty)"
        if self.is_out_of_credit:
            error = f"{head}: the quota or credit is used up: {said}"
            return Reply(error=error, remedy=_FIX_CREDIT, final=True)
        if self.status != 429 and _TOO_LONG.search(body):
            error = f"{head}: the prompt is over the model's token limit: {said}"
            return Reply(error=error, remedy="Shorten the prompt, or allow a longer context.")
        if _FILTERED.search(body) and self.status in (400, 403):
            return Reply(error=f"{head}: refused by the content filter: {said}")
        if 300 <= self.status < 400:
            return Reply(error=f"{head}: a redirect", remedy="Give its target as base_url.")
        return Reply(error=f"{head}: {said}", remedy=_REMEDIES.get(self.status))


def failure_in(response: Response) -> Failure | None:
    """The error in a response, if any. Gateways that have begun to answer send theirs as a 200."""
    if response.status >= 300:
        return Failure(response.status, response)
    document = _parsed(response.body)
    error = _at(document, "error") or _at(document, "choices", 0, "error")
    if not error:
        return None
    for code in (str(_at(error, "code")), str(_at(error, "status"))):
        if re.fullmatch("[45][0-9][0-9]", code):
            return Failure(int(code), response)
    kind = f"{_at(error, 'code')} {_at(error, 'type')}"
    return Failure(429 if _RATE_LIMIT.search(kind) else response.status, response)


def read_completion(body: str, is_pair: bool, redact: Redactor) -> Reply:
    """The verdict in a completion. Its tokens count even if it has none, as they are paid for."""
    document = _parsed(body)
    reply = _verdict(_at(document, "choices", 0), body, is_pair, redact)
    model = _at(document, "model")
    return reply._replace(
        model=redact(model) if isinstance(model, str) and reply.error is None else None,
        input_tokens=count_of(_at(document, "usage", "prompt_tokens")),
        output_tokens=count_of(_at(document, "usage", "completion_tokens")),
        cost_usd=None,
    )


def _verdict(choice: Any, body: str, is_pair: bool, redact: Redactor) -> Reply:
    content = _at(choice, "message", "content")
    refusal = _at(choice, "message", "refusal") or _chunks(content, "refusal")
    text = content if isinstance(content, str) else _chunks(content, "text")
    if text is None:
        shown = clipped(redact(body), EXCERPT)
        reply = Reply(error=f"unreadable reply, not a chat completion with text: {shown}")
    else:
        reply = read_reply(text, is_pair, redact)
    if reply.error is None:
        return reply
    if refusal:
        return Reply(error=f"the model refused: {clipped(redact(str(refusal)), EXCERPT)}")
    reason = _at(choice, "finish_reason")
    if reason in ("content_filter", "refusal"):
        return Reply(error="refused by the content filter")
    if reason in ("length", "model_length", "max_tokens"):
        rest = f"; {reply.error}" if text else " before any answer"
        return Reply(error=f"cut off at the token limit{rest}", remedy=_FIX_LIMIT)
    return reply._replace(remedy=reply.remedy + f" {_FIX_FORMAT}") if reply.remedy else reply


def _chunks(content: Any, kind: str) -> str | None:
    """The chunks of one kind, joined. Mistral's reasoning models put `thinking` among them."""
    if not isinstance(content, list):
        return None
    texts = [_at(chunk, kind) for chunk in content if _at(chunk, "type") == kind]
    return "".join(text for text in texts if isinstance(text, str)) or None


def _parsed(body: str) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *steps: str | int) -> Any:
    for step in steps:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value
