"""Parameters and reply shapes that mean the same on every service."""

import base64
from typing import Annotated, Generic, TypeVar

from fastapi import Header, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

T = TypeVar("T")

IdempotencyKey = Annotated[
    str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)
]


class Strict(BaseModel):
    """Input in which an unknown field is an error, so that a typing slip never passes."""

    model_config = ConfigDict(extra="forbid")


def _decode_cursor(cursor: str) -> str:
    try:
        return base64.b16decode(cursor, casefold=True).decode()
    except ValueError:
        raise ValueError("is not a cursor that this list gave") from None


class Paging(Strict):
    limit: int = Field(50, ge=1, le=500)
    cursor: Annotated[str, Field(max_length=4096), AfterValidator(_decode_cursor)] | None = None


class Page(TypedDict, Generic[T]):
    items: list[T]
    next_cursor: str | None


def page_of(items: list[T], cursor: str | None) -> Page[T]:
    return {"items": items, "next_cursor": cursor and cursor.encode().hex()}


def mark_replay(response: Response, replayed: bool) -> None:
    if replayed:
        response.headers["Idempotent-Replayed"] = "true"
