"""How a service hands its pure rules to the step loop, and the inputs that reach them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from ordersaga_contracts.decision import Call, Decision, Duty, Outcome
from ordersaga_contracts.message import Message, Mode

S = TypeVar("S")

MessageRule = Callable[[S | None, Message[Any], int], Decision[S]]


@dataclass(frozen=True)
class Rules(Generic[S]):
    on_message: Mapping[str, MessageRule[S]] = field(default_factory=dict)
    on_outcome: Callable[[S, Call, Outcome, int], Decision[S]] | None = None
    on_deadline: Callable[[S | None, int], Decision[S]] | None = None
    duty: Callable[[S], Duty] = lambda _state: Duty()
    listed_at: Callable[[S], int | None] = lambda _state: None


class Receipt(NamedTuple):
    """An idempotency key and the body that it came with, both hashed."""

    key: str
    body: str


@dataclass(frozen=True, slots=True)
class Delivery:
    """A message from Kafka."""

    key: str
    message: Message[Any]
    size: int = 0


@dataclass(frozen=True, slots=True)
class Request:
    """A rule to run now, for an HTTP handler or a timer. `mode` counts only for a new saga."""

    key: str
    rule: Callable[[Any, int], Decision[Any]]
    receipt: Receipt | None = None
    mode: Mode = "choreography"
    size: int = 0


@dataclass(frozen=True, slots=True)
class Answer:
    """What an outside party said to an intent."""

    key: str
    intent: str
    outcome: Outcome
    size: int = 0


Input = Delivery | Request | Answer
