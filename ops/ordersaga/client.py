"""A REST client for the commands. It retries through a restart, so POSTs need a key."""

import asyncio
import itertools
import time
from types import TracebackType
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import aiohttp
from yarl import URL

from ordersaga.deployment import Deployment
from ordersaga.terminal import Failure
from ordersaga_kit.clock import backoff

PATIENCE_SECONDS = 90


class Reply(NamedTuple):
    status: int
    body: Any
    replayed: bool
    retried: bool  # an earlier try of this request may have taken effect


def segment(text: str) -> str:
    """Text as one segment of a path. Dots are escaped too, or `..` would climb."""
    return quote(text, safe="").replace(".", "%2E")


class Client:
    def __init__(self, deployment: Deployment, service: str, role: str) -> None:
        self._service = service
        self._base = deployment.url(service)
        self._headers = {"Authorization": f"Bearer {deployment.key(role)}"}

    async def __aenter__(self) -> Self:
        timeout = aiohttp.ClientTimeout(total=60)
        self._session = aiohttp.ClientSession(headers=self._headers, timeout=timeout)
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self._session.close()

    async def call(self, method: str, path: str, body: Any = None, key: str | None = None) -> Reply:
        """Returns a success, or a 4xx about this request. Anything else ends the command."""
        url = URL(self._base + path, encoded=True)
        headers = {"Idempotency-Key": key} if key else {}
        deadline = time.monotonic() + PATIENCE_SECONDS
        attempts = itertools.count()
        while True:
            attempt = next(attempts)
            try:
                async with self._session.request(method, url, json=body, headers=headers) as got:
                    replayed = "Idempotent-Replayed" in got.headers
                    reply = Reply(got.status, await got.json(), replayed, attempt > 0)
            except (aiohttp.ClientError, TimeoutError) as error:
                trouble = str(error) or type(error).__name__
            else:
                trouble = reply.body.get("detail", "")
                if (
                    reply.status in (401, 403)
                    or reply.body.get("code") == "orchestrator_unavailable"
                ):
                    raise Failure(f"The {self._service} service refused: {trouble}")
                if reply.status < 500 and reply.status != 429:
                    return reply
            if time.monotonic() > deadline:
                raise Failure(
                    f"The {self._service} service at {self._base} has failed for "
                    f"{PATIENCE_SECONDS} s: {trouble}\nRunning the command again is safe."
                )
            await asyncio.sleep(backoff(attempt))
