"""A seat behind an OpenAI-compatible chat completions endpoint."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Event

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import clipped, quoted
from evalarc_report.model.seats import Seat
from evalarc_report.runner.completion import failure_in, read_completion
from evalarc_report.runner.connection import Connection, Unanswered
from evalarc_report.runner.process import Stopped
from evalarc_report.runner.prompt import Prompt
from evalarc_report.runner.redaction import Redactor
from evalarc_report.runner.reply import EXCERPT, Reply
from evalarc_report.version import __version__

LONGEST_WAIT = 120
_FIX_SILENCE = advise(
    "Check that the server is running at base_url; if it is only slow, raise `--timeout`."
)


class EndpointSeat:
    """Sends each case as the only message of a new request."""

    _connection: Connection

    def __init__(self, seat: Seat, config: Path, redact: Redactor) -> None:
        self.seat = seat
        self._redact = redact
        self._where = f"{config}, seat {quoted(seat.name)}"
        self.prompt = Prompt(seat.prompt or "", f"{self._where}, prompt")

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
        """One call, tried again after a growing wait while the server answers 408, 429 or 5xx."""
        messages = [{"role": "user", "content": message}]
        body = {"model": self.seat.model, "messages": messages, **self.seat.parameters}
        tries = 0
        while True:
            tries += 1
            started = time.monotonic()
            try:
                response = self._connection.post(body, self.seat.timeout, stop)
            except Unanswered as error:
                return Reply(error=clipped(self._redact(str(error)), EXCERPT), remedy=_FIX_SILENCE)
            failure = failure_in(response)
            if failure is None:
                return read_completion(response.body, is_pair, self._redact).timed(started)
            if tries > self.seat.retries or not failure.may_pass:
                return failure.reply(tries, self._redact)
            if stop.wait(wait_before_retry(tries, self.seat.backoff, response.retry_after)):
                raise Stopped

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


def wait_before_retry(tries: int, backoff: float, retry_after: str) -> float:
    """Seconds: doubling with each try, with jitter, and no less than the server asked for."""
    try:
        asked = float(retry_after)
    except ValueError:
        asked = 0
    return min(max(backoff * 2.0 ** (tries - 1) * random.uniform(1, 1.25), asked), LONGEST_WAIT)
