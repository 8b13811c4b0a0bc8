"""How a saga is declared: which event leads to which action, and what that means for topics.

One table serves both modes. In choreography the action's service listens to the event itself.
In orchestration the event is a reply to the orchestrator, which sends the action as a command.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from ordersaga_contracts.message import Message, Mode

R = TypeVar("R")
Role = Literal["forward", "turn", "undone", "other"]

ORCHESTRATOR = "orchestrator"
REPLIES = f"{ORCHESTRATOR}.replies"
DEAD_LETTERS = "dead-letters"


class Unreadable(Exception):
    """A message that no retry can help. Its text holds none of the message's values."""


@dataclass(frozen=True)
class Action:
    """Something that a service can be asked to do: the facts it reads, the events it may say."""

    service: str
    name: str
    done: str | None = None
    refused: str | None = None
    needs: tuple[str, ...] = ()
    may_use: tuple[str, ...] = ()


@dataclass(frozen=True)
class Event:
    """Something that a service says. Without `then` it is only put on the timeline.

    `forward` events drive the saga on, a `turn` starts the undo, and `undone` reports one undo.
    """

    service: str
    name: str
    then: Action | None = None
    role: Role = "other"


@dataclass(frozen=True)
class Step:
    do: Action
    undo: Action | None = None


def link(action: Action, then: Action, role: Role = "other") -> Event:
    """The event by which `action`, once done, leads to `then`."""
    assert action.done, f"{action.name} says nothing when it is done"
    return Event(action.service, action.done, then, role)


def sequence(steps: Sequence[Step], *, finish: Action, close: Action) -> Iterator[Event]:
    """The events that run `steps` in turn, and undo them in reverse from any refusal."""
    back = close
    for step, onward in zip(steps, [*(step.do for step in steps[1:]), finish], strict=True):
        yield link(step.do, onward, "forward")
        if step.do.refused:
            yield Event(step.do.service, step.do.refused, back, "turn")
        if step.undo:
            yield link(step.undo, back, "undone")
            back = step.undo


class Flow:
    """A saga's routing table. Topic names here lack the deployment's prefix."""

    def __init__(self, events: Iterable[Event], *, message: Any, key_name: str) -> None:
        self.key_name = key_name
        self.events = {event.name: event for event in events}
        self.routes = {event.name: event.then for event in self.events.values() if event.then}
        self.actions = {action.name: action for action in self.routes.values()}
        self._action_of = self.routes | self.actions
        self._ahead = {kind: self._facts_from(action) for kind, action in self._action_of.items()}
        self._adapter: TypeAdapter[Message[Any]] = TypeAdapter(message)

    def topic(self, kind: str, mode: Mode) -> str | None:
        """Where a message of this kind is published, if anyone hears it."""
        if kind in self.actions:
            return f"{self.actions[kind].service}.commands"
        if kind not in self.routes:
            return None
        return REPLIES if mode == "orchestration" else f"{self.events[kind].service}.{kind}"

    def listener(self, kind: str, mode: Mode) -> str:
        """Who acts next on a message of this kind."""
        if mode == "orchestration" and kind in self.routes:
            return ORCHESTRATOR
        return self._action_of[kind].service

    def subscriptions(self, service: str) -> list[str]:
        kinds = (kind for kind, action in self._action_of.items() if action.service == service)
        return sorted({topic for kind in kinds if (topic := self.topic(kind, "choreography"))})

    def topics(self) -> list[str]:
        services = {action.service for action in self.actions.values()}
        return sorted({REPLIES, *(t for service in services for t in self.subscriptions(service))})

    def bind(self, service: str, rules: Mapping[Action, R]) -> dict[str, R]:
        """A service's rule for each kind of message that it hears, in either mode."""
        return {
            kind: rules[action]
            for kind, action in self._action_of.items()
            if action.service == service
        }

    def carried(self, kind: str, facts: Mapping[str, Any]) -> dict[str, Any]:
        """The facts that some later action reads. The rest, such as a card token, stop here."""
        return {name: value for name, value in facts.items() if name in self._ahead[kind]}

    def decode(self, raw: bytes | str) -> Message[Any]:
        try:
            message = self._adapter.validate_json(raw, strict=True)
        except ValidationError as invalid:
            error = invalid.errors(include_input=False)[0]
            place = ".".join(map(str, error["loc"])) or "message"
            raise Unreadable(f"{place}: {error['msg']}") from None
        action = self._action_of.get(message.kind)
        if action is None:
            raise Unreadable("kind: not a message of this saga")
        if missing := [name for name in action.needs if name not in message.facts]:
            raise Unreadable(f"facts: {message.kind} lacks {', '.join(missing)}")
        return message

    def _facts_from(self, start: Action) -> frozenset[str]:
        reached, frontier = {start}, [start]
        while frontier:
            last = frontier.pop()
            for event in filter(None, (last.done, last.refused)):
                action = self.routes.get(event)
                if action and action not in reached:
                    reached.add(action)
                    frontier.append(action)
        return frozenset(name for action in reached for name in action.needs + action.may_use)
