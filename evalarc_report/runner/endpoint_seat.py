"""A seat behind an OpenAI-compatible chat completions endpoint."""

import asyncio
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.util import find_spec
from pathlib import Path
from threading import Event, Thread
from typing import Any

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import clipped, quoted
from evalarc_report.model.seats import Seat
from evalarc_report.runner import cut_prompts
from evalarc_report.runner.process import POLL_SECONDS, Stopped, result_of
from evalarc_report.runner.prompt import PromptTemplate
from evalarc_report.runner.reply import EXCERPT, Redactor, Reply, count_of, read_reply
from evalarc_report.runner.responses import LONGEST_WAIT, Response, failure_in, parsed, value_at
from evalarc_report.version import __version__

RATE_LIMIT_GROWTH = 4
"""With the default retries and backoff the waits add up to 85 s, past a limit by the minute."""

_FIX_SILENCE = advise(
    "Check that the server is running at base_url; if it is only slow, raise `--timeout`."
)
_FIX_LIMIT = "Raise the token limit in the seat's parameters, or ask for a shorter explanation."
_FIX_FORMAT = "If the prompt asks for that already, give the seat a response_format with a schema."


class Unanswered(Exception):
    """No response came. It is not retried, since the server may have charged for it."""


class Connection:
    """Posts to one address with the given headers and no others, over connections that it keeps.

    It takes only the HTTP client of `openai`. The API client above that adds headers from
    `OPENAI_ORG_ID`, `OPENAI_PROJECT_ID` and `OPENAI_CUSTOM_HEADERS`, whatever the server.
    """

    def __init__(self, url: str, headers: dict[str, str], follow_redirects: bool) -> None:
        from openai import DefaultAsyncHttpxClient

        self._url = url
        self._client = DefaultAsyncHttpxClient(
            headers=headers,
            # A cookie would tell the server which calls belong together.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            follow_redirects=follow_redirects,
            timeout=None,
        )
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def post(self, body: object, seconds: float, stop: Event) -> Response:
        """Make one request, which is abandoned as soon as `stop` is set."""
        request = asyncio.run_coroutine_threadsafe(self._post(body, seconds), self._loop)
        return result_of(request, stop)

    def close(self) -> None:
        """End the requests in flight and the connections."""
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _post(self, body: object, seconds: float) -> Response:
        """Post within the time limit. The client's own timeout restarts with every byte."""
        try:
            async with asyncio.timeout(seconds):
                response = await self._client.post(self._url, json=body)
        except TimeoutError:
            raise Unanswered(f"the request timed out after {seconds:g} s") from None
        except Exception as error:  # Their package is httpx or httpx2, by openai's version.
            reason = str(error) or type(error).__name__
            raise Unanswered(f"the connection failed: {reason}") from None
        retry_after = response.headers.get("retry-after", "")
        return Response(response.status_code, response.text, retry_after)

    async def _close(self) -> None:
        requests = asyncio.all_tasks() - {asyncio.current_task()}
        for request in requests:
            request.cancel()
        await asyncio.gather(*requests, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()


class RefusedCalls:
    """One seat's calls that met a rate limit. They go again one at a time, before any new call.

    If they went together, the same call could lose the race for a free slot every time.
    """

    def __init__(self) -> None:
        self._line: list[object] = []
        self.waiting_helps = True
        """False from when a call has waited in vain until the next answer."""

    def wait_until_none(self, stop: Event) -> None:
        """Hold a new call back while any refused one is still trying."""
        while self._line:
            _sleep(POLL_SECONDS, stop)

    @contextmanager
    def turn(self, stop: Event) -> Iterator[None]:
        """Wait for the calls that were refused earlier, and hold back all others."""
        place = object()
        self._line.append(place)
        try:
            while self._line[0] is not place:
                _sleep(POLL_SECONDS, stop)
            yield
        finally:
            self._line.remove(place)


class EndpointSeat:
    """Sends each case as the only message of a new request."""

    _connection: Connection

    def __init__(self, seat: Seat, config: Path, redact: Redactor) -> None:
        self.seat = seat
        self._redact = redact
        self._where = f"{config}, seat {quoted(seat.name)}"
        self.prompt = PromptTemplate(seat.prompt or "", f"{self._where}, prompt")
        self._refused = RefusedCalls()
        self.may_send: Callable[[], bool] = lambda: True
        """Asked before every request, a retry too, so that a limit on calls can be kept."""

    def check_ready(self) -> None:
        """Refuse now if the client or a key is missing."""
        if find_spec("openai") is None:
            fix = "Install the extra `evalarc-report[openai]`, or `pip install openai`."
            raise InputError(self._where, "a seat with a base_url needs the openai package", fix)
        self._headers()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Keep connections open for `ask`."""
        url = f"{str(self.seat.base_url).rstrip('/')}/chat/completions"
        # On a redirect to another host the client drops Authorization, and no other header.
        follow = not (self.seat.headers or self.seat.headers_env)
        try:
            self._connection = Connection(url, self._headers(), follow)
        except (ImportError, ValueError) as error:
            found = f"its HTTP client cannot start ({type(error).__name__})"
            fix = "Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY; a SOCKS proxy needs socksio."
            raise InputError(self._where, found, fix) from None
        with closing(self._connection):
            yield

    def ask(self, message: str, is_pair: bool, stop: Event) -> Reply:
        """Make one call, and read the verdict in its reply."""
        return self._call(message, lambda body: read_completion(body, is_pair, self._redact), stop)

    def ask_for_text(self, message: str, stop: Event) -> Reply:
        """Make one call, and return all that the model wrote as the reply's explanation."""
        return self._call(message, lambda body: read_text(body, self._redact), stop)

    def _call(self, message: str, read: Callable[[str], Reply], stop: Event) -> Reply:
        """Make one call, once the seat is clear of any rate limit."""
        self._refused.wait_until_none(stop)
        with ExitStack() as turn:
            reply = self._with_retries(message, read, stop, turn)
        if cut_prompts.is_too_few(reply.input_tokens, message):
            return cut_prompts.as_error(reply)
        return reply

    def _with_retries(
        self, message: str, read: Callable[[str], Reply], stop: Event, turn: ExitStack
    ) -> Reply:
        """After a rate limit, a 408 or a 5xx, wait longer each time and try again."""
        messages = [{"role": "user", "content": message}]
        body = {"model": self.seat.model, "messages": messages, **self.seat.parameters}
        refused, tries, is_in_line = self._refused, 0, False
        while True:
            if not self.may_send():
                return Reply(error="the limit on calls is reached", final=True)
            tries += 1
            started = time.monotonic()
            try:
                response = self._connection.post(body, self.seat.timeout, stop)
            except Unanswered as error:
                return Reply(error=clipped(self._redact(str(error)), EXCERPT), remedy=_FIX_SILENCE)
            failure = failure_in(response)
            if failure is None:
                refused.waiting_helps = True
                return read(response.body).timed(started)
            if tries > self.seat.retries or not failure.may_pass:
                if failure.is_rate_limit:
                    refused.waiting_helps = False
                return failure.reply(tries, self._redact)
            slows_the_seat = failure.is_rate_limit and refused.waiting_helps
            growth = RATE_LIMIT_GROWTH if slows_the_seat else 2
            due = time.monotonic()
            due += wait_before_retry(tries, self.seat.backoff, failure.asked_wait, growth)
            if slows_the_seat and not is_in_line:
                turn.enter_context(refused.turn(stop))
                is_in_line = True
            _sleep(due - time.monotonic(), stop)

    def _headers(self) -> dict[str, str]:
        seat = self.seat
        headers = {
            "accept": "application/json",
            "cache-control": "no-cache, no-store",
            "user-agent": f"evalarc-report/{__version__}",
        }
        if seat.api_key_env:
            headers["authorization"] = f"Bearer {self._secret(seat.api_key_env, 'api_key_env')}"
        elif not seat.headers_env:
            # Some local servers want a key, and take any.
            headers["authorization"] = "Bearer no-key"
        for header, value in seat.headers.items():
            headers[header.lower()] = value
        for header, variable in seat.headers_env.items():
            headers[header.lower()] = self._secret(variable, "headers_env")
        return headers

    def _secret(self, name: str, setting: str) -> str:
        key = os.environ.get(name, "").strip()
        if key and key.isascii() and key.isprintable():
            return key
        # A name that is not in capitals may be a key pasted in the wrong place.
        variable = name if name.isupper() else f"that {setting} names"
        state = "holds characters that no key has" if key else "is not set"
        found = f"the environment variable {variable} {state}"
        raise InputError(self._where, found, "Set it to the key.")


def wait_before_retry(tries: int, backoff: float, asked: float, growth: int = 2) -> float:
    """Return the seconds to wait: longer with each try, and at least what the server asked."""
    return min(max(backoff * growth ** (tries - 1) * random.uniform(1, 1.25), asked), LONGEST_WAIT)


def _sleep(seconds: float, stop: Event) -> None:
    """Wait, unless the run is stopped first."""
    if stop.wait(max(seconds, 0)):
        raise Stopped


def read_completion(body: str, is_pair: bool, redact: Redactor) -> Reply:
    """Read the verdict in a completion. Tokens count even without one, as they are paid for."""
    document = parsed(body)
    reply = _verdict(value_at(document, "choices", 0), body, is_pair, redact)
    model, provider, usage = (value_at(document, key) for key in ("model", "provider", "usage"))
    sent, written, total = (
        count_of(value_at(usage, f"{kind}_tokens")) for kind in ("prompt", "completion", "total")
    )
    if sent is not None and total is not None and total > sent:
        # Gemini bills its thinking as output, and counts it only in the total.
        written = max(written or 0, total - sent)
    return reply._replace(
        model=redact(model) if isinstance(model, str) and reply.error is None else None,
        provider=redact(provider) if isinstance(provider, str) else None,
        input_tokens=sent,
        output_tokens=written,
        cost_usd=None,
    )


def read_text(body: str, redact: Redactor) -> Reply:
    """Read a completion that holds prose in place of a verdict."""
    reply = read_completion(body, False, redact)
    content = value_at(parsed(body), "choices", 0, "message", "content")
    text = content if isinstance(content, str) else _chunks(content, "text")
    if text is None:
        return reply
    return reply._replace(error=None, remedy=None, explanation=redact(text))


def _verdict(choice: Any, body: str, is_pair: bool, redact: Redactor) -> Reply:
    content = value_at(choice, "message", "content")
    refusal = value_at(choice, "message", "refusal") or _chunks(content, "refusal")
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
    reason = value_at(choice, "finish_reason")
    if reason in ("content_filter", "refusal"):
        return Reply(error="refused by the content filter")
    if reason in ("length", "model_length", "max_tokens"):
        rest = f"; {reply.error}" if text else " before any answer"
        return Reply(error=f"cut off at the token limit{rest}", remedy=_FIX_LIMIT)
    if reply.remedy:
        return reply._replace(remedy=reply.remedy + f" {_FIX_FORMAT}")
    return reply


def _chunks(content: Any, kind: str) -> str | None:
    """Join the chunks of one kind. Mistral's reasoning models put `thinking` among them."""
    if not isinstance(content, list):
        return None
    texts = [value_at(chunk, kind) for chunk in content if value_at(chunk, "type") == kind]
    return "".join(text for text in texts if isinstance(text, str)) or None
