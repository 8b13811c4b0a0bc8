"""The routes that need no key: liveness, readiness and metrics."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from typing_extensions import TypedDict

CHECK_SECONDS = 2


@dataclass(frozen=True)
class Check:
    """A check that is not `required` is reported, and does not make the process unready."""

    probe: Callable[[], Awaitable[bool]]
    required: bool = True

    async def passes(self) -> bool:
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                return await self.probe()
        except Exception:
            return False


class Readiness(TypedDict):
    ready: bool
    checks: dict[str, bool]


def health_router(checks: Mapping[str, Check]) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.get("/healthz")
    async def health() -> dict[str, bool]:
        """The process lives. One whose background work has died exits instead."""
        return {"alive": True}

    @router.get("/readyz", responses={503: {"model": Readiness}})
    async def readiness(response: Response) -> Readiness:
        """The process can do its work, with the state of each server that it uses."""
        outcomes = await asyncio.gather(*(check.passes() for check in checks.values()))
        passed = dict(zip(checks, outcomes, strict=True))
        ready = all(passed[name] for name, check in checks.items() if check.required)
        if not ready:
            response.status_code = 503
            response.headers["Retry-After"] = "2"
        return {"ready": ready, "checks": passed}

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
