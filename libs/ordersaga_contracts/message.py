"""The envelope of every Kafka message, and the timeline that travels in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Generic, Literal, TypeVar

import orjson
from pydantic import Field
from typing_extensions import TypedDict

F = TypeVar("F")

Mode = Literal["choreography", "orchestration"]
MODES: tuple[Mode, ...] = ("choreography", "orchestration")

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Count = Annotated[int, Field(ge=0, le=10**15)]


class Mark(TypedDict):
    """One event on a saga's timeline. Hops give the causal order; `at` is only shown."""

    hop: Count
    at: Annotated[int, Field(ge=0, le=10**14)]
    service: Name
    event: Name
    undo: bool


@dataclass(frozen=True, slots=True)
class Message(Generic[F]):
    """An event or a command. Times are milliseconds since 1970, here and everywhere inside."""

    v: Literal[1]
    key: Name
    kind: Name
    mode: Mode
    hop: Count
    at: Count
    facts: F
    timeline: Annotated[list[Mark], Field(max_length=1000)]
    instance: Count = 0

    @property
    def id(self) -> str:
        """The same on every resend, which is what makes a duplicate known."""
        return f"{self.key}:{self.kind}:{self.instance}"

    def encode(self) -> str:
        return orjson.dumps(self).decode()


def merge_timelines(*timelines: Iterable[Mark]) -> list[Mark]:
    """Every event once, at its first occurrence, in causal order."""
    first: dict[tuple[str, str], Mark] = {}
    marks = (mark for timeline in timelines for mark in timeline)
    for mark in sorted(marks, key=lambda mark: (mark["hop"], mark["at"])):
        first.setdefault((mark["service"], mark["event"]), mark)
    return list(first.values())
