"""What a pure rule returns. The step loop stores it, and only then acts on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from typing_extensions import TypedDict

S = TypeVar("S")


class Call(TypedDict):
    """A call to an outside party. Saga, operation and instance make its idempotency key."""

    operation: str
    instance: int
    not_before: int
    args: dict[str, Any]


class Outcome(TypedDict):
    """An outside party's definite answer: its reference if it agreed, its reason if not."""

    ok: bool
    detail: str


@dataclass(frozen=True, slots=True)
class Decision(Generic[S]):
    """The next state, and at most one thing to say and one call to make."""

    state: S
    say: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    call: Call | None = None


@dataclass(frozen=True, slots=True)
class Duty:
    """What a state still owes: a message to resend until it is answered, and a deadline."""

    resend: str | None = None
    deadline: int | None = None


class Refusal(Exception):
    """A request that the current state does not allow. Nothing is stored."""

    def __init__(
        self,
        code: str,
        message: str,
        kind: Literal["conflict", "missing", "invalid", "unavailable"] = "conflict",
    ) -> None:
        super().__init__(message)
        self.code = code
        self.kind = kind


def found(state: S | None, what: str) -> S:
    if state is None:
        raise Refusal("not_found", f"There is no such {what}.", "missing")
    return state


def call(operation: str, instance: int = 0, **args: Any) -> Call:
    return {"operation": operation, "instance": instance, "not_before": 0, "args": args}


def try_again(refused: Call, now: int) -> Call:
    """An undo is never dropped. Its old key would replay the refusal, so it gets a new one."""
    pause_ms = 1000 * min(2 ** min(refused["instance"], 9), 300)
    return {**refused, "instance": refused["instance"] + 1, "not_before": now + pause_ms}
