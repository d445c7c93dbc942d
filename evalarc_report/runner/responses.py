"""What a server answered, and what its errors mean: wait, stop the run, or record and go on."""

import json
import re
from typing import Any, NamedTuple

from evalarc_report.errors import advise
from evalarc_report.formatting import clipped, counted
from evalarc_report.runner.reply import EXCERPT, Redactor, Reply

LONGEST_WAIT = 120
"""In seconds, before a retry."""

_BAD_KEY = re.compile(
    r"invalid_api_key|api_key_invalid|api[ _-]key (is )?(not valid|invalid|expired)"
    r"|(invalid|incorrect) (x-)?api[ _-]key",
    re.IGNORECASE,
)
# Not the word "quota" alone, which Google's limits by the minute use too.
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded"  # OpenAI
    r"|credit balance is too low|API usage limits|spend_limit_reached"  # Anthropic
    r"|budget_exceeded|budget limit exceeded",  # LiteLLM, under any status; OpenRouter
    re.IGNORECASE,
)
# OpenRouter reserves the price of the longest reply that the request allows.
_NEEDS_A_CAP = re.compile(r"fewer max_tokens|weight_exceeds_budget", re.IGNORECASE)
# Google gives the wait in the body, and a short one even when the day's quota is gone.
_RETRY_DELAY = re.compile(r"(?:retryDelay\W+|retry in )([0-9]+(?:\.[0-9]+)?)s\b")
_DAILY_QUOTA = re.compile(r"quotaId\W+\w+PerDay")
_RATE_LIMIT = re.compile(r"rate_limit|too_many_requests", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|too many (input )?tokens", re.IGNORECASE
)
_FILTERED = re.compile(r"content_filter|content_policy|moderation", re.IGNORECASE)

_FIX_KEY = "Put a valid key in the variable that the seat's api_key_env names."
_FIX_CREDIT = "Add credit, or raise the account's limit."
_FIX_CAP = "Set max_tokens in the seat's parameters, such as 1000, or lower it; or add credit."
_FIX_WAIT = "Wait until the limit resets, or raise it."
_REMEDIES = {
    403: "Check that the key may use this model, and that no gateway or region blocks it.",
    404: "Check the seat's model, and its base_url, which usually ends in /v1.",
    429: advise("Lower `--concurrency`, or raise the seat's retries and backoff."),
}


class Response(NamedTuple):
    """What a server answered."""

    status: int
    body: str
    retry_after: str = ""


class Failure(NamedTuple):
    """A response that holds an error in place of a completion."""

    status: int
    """The HTTP status, or the one that the body of an HTTP 200 gives."""
    response: Response

    @property
    def is_refused_key(self) -> bool:
        """Whether the server refused the key. A bare 403 may be a region, model or filter."""
        says_so = self.status in (400, 403) and _BAD_KEY.search(self.response.body)
        return self.status == 401 or bool(says_so)

    @property
    def is_out_of_credit(self) -> bool:
        """Whether the credit is used up. OpenAI says so with a 429, which no wait will mend."""
        if self.status == 402:
            return not self.response.retry_after
        return bool(_NO_CREDIT.search(self.response.body))

    @property
    def is_rate_limit(self) -> bool:
        """Whether the seat is going too fast. OpenRouter also says so with a 402 and a wait."""
        return self.status in (402, 429) and not self.is_out_of_credit

    @property
    def asked_wait(self) -> float:
        """The seconds that the server asks for, in its header or else in its body; 0 if none."""
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", self.response.retry_after):
            return float(self.response.retry_after)
        return max(map(float, _RETRY_DELAY.findall(self.response.body)), default=0)

    @property
    def is_long_limit(self) -> bool:
        """Whether a rate limit resets too late to wait for, as a daily one does."""
        is_daily = _DAILY_QUOTA.search(self.response.body) is not None
        return self.is_rate_limit and (is_daily or self.asked_wait > LONGEST_WAIT)

    @property
    def may_pass(self) -> bool:
        """Whether another try could succeed."""
        if self.is_out_of_credit or self.is_long_limit:
            return False
        return self.is_rate_limit or self.status == 408 or self.status >= 500

    def reply(self, tries: int, redact: Redactor) -> Reply:
        """Return the error to record, with its remedy."""
        head = f"HTTP {self.response.status} after {counted(tries, 'try', 'tries')}"
        if self.status != self.response.status:
            head += f", holding error {self.status}"
        if self.is_refused_key:
            return Reply(error=f"{head}: the server refused the key", remedy=_FIX_KEY, final=True)
        body = self.response.body
        said = clipped(redact.with_fragments(body).strip(), EXCERPT) or "(empty)"
        if self.is_out_of_credit and _NEEDS_A_CAP.search(body):
            error = f"{head}: the credit does not cover the longest reply allowed: {said}"
            return Reply(error=error, remedy=_FIX_CAP, final=True)
        if self.is_long_limit:
            error = f"{head}: a rate limit that resets too late to wait for: {said}"
            return Reply(error=error, remedy=_FIX_WAIT, final=True)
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
        return Reply(
            error=f"{head}: {said}",
            remedy=_REMEDIES.get(429 if self.is_rate_limit else self.status),
        )


def failure_in(response: Response) -> Failure | None:
    """Find the error in a response, if any. A gateway may send one with the status 200."""
    if response.status >= 300:
        return Failure(response.status, response)
    document = parsed(response.body)
    error = value_at(document, "error") or value_at(document, "choices", 0, "error")
    if not error:
        return None
    for code in (str(value_at(error, "code")), str(value_at(error, "status"))):
        if re.fullmatch("[45][0-9][0-9]", code):
            return Failure(int(code), response)
    kind = f"{value_at(error, 'code')} {value_at(error, 'type')}"
    return Failure(429 if _RATE_LIMIT.search(kind) else response.status, response)


def parsed(body: str) -> Any:
    """Return the body as JSON, or None if it is not."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def value_at(value: Any, *steps: str | int) -> Any:
    """Return what lies under these keys and indexes, or None if nothing does."""
    for step in steps:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value
