"""Bad input, reported by field."""

from collections.abc import Iterable, Mapping
from typing import Any

from typing_extensions import TypedDict


class FieldError(TypedDict):
    field: str
    message: str


class InvalidInput(ValueError):
    def __init__(self, errors: list[FieldError]) -> None:
        super().__init__(explain(errors))
        self.errors = errors


def explain(errors: Iterable[FieldError]) -> str:
    return "; ".join(f"{error['field']}: {error['message']}" for error in errors)


def field_errors(pydantic_errors: Iterable[Mapping[str, Any]]) -> list[FieldError]:
    """Keeps the place and the message, and drops the value: it may be a payment token."""
    return [
        {"field": _path(error["loc"]), "message": error["msg"].removeprefix("Value error, ")}
        for error in pydantic_errors
    ]


def _path(location: Iterable[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in location)
    return "".join(parts).removeprefix(".")
