"""Errors as RFC 9457 problem documents. None of them repeats a value that was sent."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, NotRequired

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pymongo.errors import PyMongoError
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from ordersaga_contracts.decision import Refusal
from ordersaga_contracts.errors import FieldError, InvalidInput, field_errors
from ordersaga_kit.entry import Unavailable
from ordersaga_kit.logs import describe, log

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS = 100

_STATUS = {"conflict": 409, "missing": 404, "invalid": 422, "unavailable": 503}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class ProblemDocument(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: NotRequired[Sequence[FieldError]]


class Problem(HTTPException):
    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        errors: Sequence[FieldError] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, detail, headers or _HEADERS.get(status))
        self.code = code
        self.errors = errors[:MAX_ERRORS]

    def response(self) -> JSONResponse:
        document: ProblemDocument = {
            "type": "about:blank",
            "title": HTTPStatus(self.status_code).phrase,
            "status": self.status_code,
            "code": self.code,
            "detail": self.detail,
        }
        if self.errors:
            document["errors"] = self.errors
        return JSONResponse(document, self.status_code, self.headers, MEDIA_TYPE)


def invalid(errors: Sequence[FieldError]) -> Problem:
    return Problem(422, "invalid_input", f"{errors[0]['field']}: {errors[0]['message']}", errors)


def _problem_of(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return Problem(error.status_code, code, error.detail, headers=error.headers)
        case RequestValidationError():
            return invalid(field_errors(map(_without_source, error.errors()[:MAX_ERRORS])))
        case InvalidInput():
            return invalid(error.errors)
        case Refusal(code="idempotency_key_reused"):
            named: FieldError = {"field": "Idempotency-Key", "message": str(error)}
            return Problem(422, error.code, str(error), [named])
        case Refusal():
            return Problem(_STATUS[error.kind], error.code, str(error))
        case Unavailable() | PyMongoError():
            log.warning("request_failed", error=describe(error))
            detail = "The database is busy or out of reach. Retry with the same Idempotency-Key."
            return Problem(503, "unavailable", detail)
    return Problem(500, "internal_error", "The service's log has the cause.")


def _without_source(error: Mapping[str, Any]) -> Mapping[str, Any]:
    """FastAPI starts each location with `body`, `query`, `header` or `path`."""
    return {**error, "loc": error["loc"][1:] or error["loc"]}


def install(app: FastAPI) -> None:
    async def respond(_request: Request, error: Exception) -> JSONResponse:
        return _problem_of(error).response()

    expected = HTTPException, RequestValidationError, InvalidInput, Refusal
    for kind in (*expected, Unavailable, PyMongoError, Exception):
        app.add_exception_handler(kind, respond)
