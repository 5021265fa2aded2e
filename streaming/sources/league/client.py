"""A polite client of a league's API."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib.metadata import version
from typing import NamedTuple

import aiohttp
import structlog
from aiohttp.http import HttpProcessingError
from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    retry_if_not_exception_type,
    stop_after_attempt,
)

from hockey.errors import RinkcastError

log = structlog.get_logger()

TIMEOUT_SECONDS = 10
MAX_ANSWER_BYTES = 8 * 2**20
MAX_PAUSE_SECONDS = 3600
ATTEMPTS = 5
MOST_BACKOFF = 6  # times the usual wait
MOST_FRESH_SECONDS = 20  # whatever a cache says, a live game is asked for again after this
# Each 429 spaces requests out by this much, up to a bound, until an hour has passed without one.
SLOWER, SLOWEST, SLOW_SECONDS = 1.5, 4, 3600
REFUSALS = HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN
LONG_KEY = 8  # a shorter one may be in an answer by chance


class NotFound(RinkcastError):
    """The API has no such game or day."""


class Denied(RinkcastError):
    def __init__(self) -> None:
        super().__init__("the API refuses the key; check that it is this league's")


LASTING = NotFound, Denied  # asking again at once is no use


def backoff(seconds: float, failures: int) -> float:
    return seconds * min(1 << failures, MOST_BACKOFF)


def _retry_after(text: str) -> float:
    """A Retry-After header holds seconds or a date."""
    try:
        seconds = (
            int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
        )
    except ValueError:
        return 0
    return min(seconds, MAX_PAUSE_SECONDS)


class Answer(NamedTuple):
    body: bytes
    etag: str | None
    fresh: float  # seconds for which the league's cache will give it again


def _freshness(headers: Mapping[str, str]) -> float:
    """The lifetime is in whole seconds, so one more is waited."""
    lifetime = re.search(r"\bmax-age=(\d{1,9})\b", headers.get("Cache-Control", ""))
    age = headers.get("Age", "")
    left = int(lifetime[1]) - (int(age) if age.isdecimal() else 0) if lifetime else 0
    return min(left + 1, MOST_FRESH_SECONDS) if left > 0 else 0


class Client:
    """Starts requests at least `spacing` seconds apart, and none during a Retry-After.

    A key is added to each request here, and taken out of all that comes back, errors included.
    """

    def __init__(
        self, session: aiohttp.ClientSession, url: str, key: str | None, spacing: float
    ) -> None:
        self._session, self._url, self._key, self._spacing = session, url, key, spacing
        self._queue = asyncio.Lock()
        self._free_at = 0.0
        self._slowing, self._slow_until = 1.0, 0.0

    @property
    def spacing(self) -> float:
        return self._spacing * (self._slowing if time.monotonic() < self._slow_until else 1)

    async def get(self, path: str, attempts: int, known: Answer | None = None) -> Answer:
        """With an answer that is `known`, the API need only say that it still stands."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(RinkcastError) & retry_if_not_exception_type(LASTING),
            stop=stop_after_attempt(attempts),
            wait=lambda state: backoff(self._spacing, state.attempt_number),
            reraise=True,
        )
        return await retrying(self._request, path, known)

    async def _request(self, path: str, known: Answer | None) -> Answer:
        async with self._queue:
            # A Retry-After may arrive during the wait, and lengthen it.
            while (wait := self._free_at - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(wait)
            self._free_at = time.monotonic() + self.spacing
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        query = {"key": self._key} if self._key else None
        try:
            async with self._session.get(
                self._url + path, params=query, headers=headers
            ) as response:
                fresh = _freshness(response.headers)
                if known and response.status == HTTPStatus.NOT_MODIFIED:
                    return known._replace(fresh=fresh)
                if response.status != HTTPStatus.OK:
                    self._ease_off(response)
                    if self._key and response.status in REFUSALS:
                        raise Denied
                    kind = NotFound if response.status == HTTPStatus.NOT_FOUND else RinkcastError
                    raise kind(f"the API answered {response.status} for {path}")
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise RinkcastError(f"{path} is over {MAX_ANSWER_BYTES >> 20} MiB")
                return Answer(self._without_key(bytes(body)), response.headers.get("ETag"), fresh)
        except TimeoutError:
            cause = f"the API did not answer within {TIMEOUT_SECONDS} s"
        except (aiohttp.ClientError, HttpProcessingError, ValueError) as error:
            # Their messages quote the address, or any part of an answer.
            quotes = self._key and not isinstance(error, aiohttp.ClientConnectorError)
            cause = f"cannot read from the API: {type(error).__name__ if quotes else error}"
        raise RinkcastError(cause)  # out here, so that no traceback has the other error

    def _without_key(self, body: bytes) -> bytes:
        if not self._key:
            return body
        before = b"" if len(self._key) >= LONG_KEY else b"key="
        return body.replace(before + self._key.encode(), before)

    def _ease_off(self, response: aiohttp.ClientResponse) -> None:
        now = time.monotonic()
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            slowing = self._slowing if now < self._slow_until else 1
            self._slowing, self._slow_until = min(slowing * SLOWER, SLOWEST), now + SLOW_SECONDS
            log.warning("slowing down", seconds_between_requests=round(self.spacing, 2))
        pause = _retry_after(response.headers.get("Retry-After", ""))
        self._free_at = max(self._free_at, now + pause)


@asynccontextmanager
async def open_client(url: str, key: str | None, spacing: float) -> AsyncIterator[Client]:
    async with aiohttp.ClientSession(
        headers={"User-Agent": f"rinkcast/{version('rinkcast')}"},
        timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        trust_env=url.startswith("https:"),  # for HTTPS_PROXY
    ) as session:
        yield Client(session, url, key, spacing)
