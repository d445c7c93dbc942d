"""Waiting before a retry, and slowing a whole seat down while its server refuses calls."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from evalarc_report.runner.process import POLL_SECONDS, Stopped

LONGEST_WAIT = 120
RATE_LIMIT_GROWTH = 4
"""With the default retries and backoff the waits add up to 85 s, past a limit by the minute."""


def wait_before_retry(tries: int, backoff: float, asked: float, growth: int = 2) -> float:
    """Return the seconds to wait: longer with each try, and at least what the server asked."""
    return min(max(backoff * growth ** (tries - 1) * random.uniform(1, 1.25), asked), LONGEST_WAIT)


def sleep(seconds: float, stop: Event) -> None:
    """Wait, unless the run is stopped first."""
    if stop.wait(max(seconds, 0)):
        raise Stopped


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
            sleep(POLL_SECONDS, stop)

    @contextmanager
    def turn(self, stop: Event) -> Iterator[None]:
        """Wait for the calls that were refused earlier, and hold back all others."""
        place = object()
        self._line.append(place)
        try:
            while self._line[0] is not place:
                sleep(POLL_SECONDS, stop)
            yield
        finally:
            self._line.remove(place)
