"""One seat's HTTP client, shared by the threads that call it."""

import asyncio
from concurrent.futures import wait
from http.cookiejar import CookieJar, DefaultCookiePolicy
from threading import Event, Thread
from typing import NamedTuple

from evalarc_report.runner.process import POLL_SECONDS, Stopped


class Response(NamedTuple):
    """What a server answered."""

    status: int
    body: str
    retry_after: str = ""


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
        while not wait([request], POLL_SECONDS).done:
            if stop.is_set():
                request.cancel()
                raise Stopped
        return request.result()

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
