"""The orchestrated saga. Pure, and the same for any flow."""

from typing import Any, TypedDict

from ordersaga_contracts.decision import Decision
from ordersaga_contracts.flow import Flow
from ordersaga_contracts.message import Message


class Saga(TypedDict):
    undoing: bool
    last_command: str


def advance(flow: Flow, saga: Saga | None, reply: Message[Any], now: int) -> Decision[Saga]:
    """Command what the reply leads to, but no step forward once the undo has begun."""
    role = flow.events[reply.kind].role
    undoing = role in ("turn", "undone") or bool(saga and saga["undoing"])
    if saga and undoing and role == "forward":
        return Decision(saga)
    command = flow.routes[reply.kind].name
    return Decision({"undoing": undoing, "last_command": command}, command)
