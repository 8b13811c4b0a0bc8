"""Routes under `/v1`: the key is checked first, then the body is read, bounded and exactly."""

import hmac
import json
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from ordersaga_kit.http.problems import Problem, ProblemDocument, invalid

MAX_BODY_BYTES = 2**20

_JSON = (b"content-type", b"application/json")


def roles(*allowed: str) -> dict[str, Any]:
    """A route's `openapi_extra`: the keys that may call it beside `admin`."""
    return {"security": [{"key": []}], "x-roles": [*allowed, "admin"]}


def api_router() -> APIRouter:
    problem = {"model": ProblemDocument, "description": "A problem document"}
    return APIRouter(route_class=_Route, responses={"4XX": problem, "5XX": problem})


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        allowed = (self.openapi_extra or roles())["x-roles"]

        async def guarded(request: Request) -> Response:
            _authorize(request, request.app.state.api_keys, allowed)
            _check_target(request)
            # Every body is JSON, also under the form type that `curl -d` sends.
            headers = request.scope["headers"]
            request.scope["headers"] = [_JSON, *(h for h in headers if h[0] != _JSON[0])]
            return await handle(_ExactRequest(request.scope, request.receive))

        return guarded


def _authorize(request: Request, keys: Mapping[str, str], allowed: list[str]) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    token = given.strip().encode("latin-1")
    held = {role for role, key in keys.items() if hmac.compare_digest(key.encode(), token)}
    if scheme.lower() != "bearer" or not held:
        raise Problem(401, "unauthorized", "Send a known key as `Authorization: Bearer KEY`.")
    if held.isdisjoint(allowed):
        raise Problem(403, "forbidden", f"This route needs the {' or '.join(allowed)} key.")


def _check_target(request: Request) -> None:
    """Refuses what the framework would quietly read as something else."""
    try:
        unquote_to_bytes(request.scope["raw_path"]).decode()
    except UnicodeDecodeError:
        raise invalid([{"field": "path", "message": "is not percent-encoded UTF-8"}]) from None
    names = Counter(name for name, _ in request.query_params.multi_items())
    if repeated := [name for name, count in names.items() if count > 1]:
        raise invalid([{"field": repeated[0], "message": "may be given only once"}])


class _ExactRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            too_large = Problem(413, "too_large", f"A body holds at most {MAX_BODY_BYTES} bytes.")
            if int(self.headers.get("content-length", 0)) > MAX_BODY_BYTES:
                raise too_large
            body = bytearray()
            async for chunk in self.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
            self._body = bytes(body)
        return self._body

    async def json(self) -> Any:
        try:
            return json.loads((await self.body()).decode("utf-8-sig"), parse_float=Decimal)
        except json.JSONDecodeError as error:
            message = f"is not JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        except UnicodeDecodeError:
            message = "is not UTF-8"
        except (ValueError, ArithmeticError, RecursionError):
            message = "holds too long a number, or is nested too deeply"
        raise invalid([{"field": "body", "message": message}])
