"""Draws the routing table into a Markdown page, between its `<!-- generated: NAME -->` marks."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from ordersaga_contracts.flow import ORCHESTRATOR, Action
from ordersaga_contracts.message import Mode
from ordersaga_contracts.saga import SAGA, SERVICES

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _happy_path(mode: Mode) -> Iterator[str]:
    yield "```mermaid\nsequenceDiagram"
    participants = [ORCHESTRATOR] * (mode == "orchestration") + [*SERVICES]
    yield from (f"    participant {name}" for name in participants)
    for event in SAGA.events.values():
        if event.role == "forward" and event.then:
            yield f"    {event.service}->>{SAGA.listener(event.name, mode)}: {event.name}"
            if mode == "orchestration":
                yield f"    {ORCHESTRATOR}->>{event.then.service}: {event.then.name}"
    yield "```"


def _saga() -> Iterator[str]:
    """Every event of the saga proper, as an arrow from the action that says it."""
    sayers = {said: a for a in SAGA.actions.values() for said in (a.done, a.refused) if said}

    def node(action: Action) -> str:
        return f'{action.name}["{action.service}: {action.name}"]'

    yield "```mermaid\nflowchart TB"
    for event in SAGA.events.values():
        if event.role != "other" and event.then:
            arrow = "-->" if event.role == "forward" else "-.->"
            if sayer := sayers.get(event.name):
                yield f"    {node(sayer)} {arrow}|{event.name}| {node(event.then)}"
            else:
                source = f'{event.name}(["{event.service}: {event.name}"])'
                yield f"    {source} {arrow} {node(event.then)}"
    yield "```"


def _routes() -> Iterator[str]:
    yield "| Topic in choreography | Heard by | Command in orchestration | Facts that it reads |"
    yield "|---|---|---|---|"
    for kind, action in SAGA.routes.items():
        facts = ", ".join(f"`{name}`" for name in action.needs + action.may_use)
        topic = SAGA.topic(kind, "choreography")
        yield f"| `{topic}` | {action.service} | `{action.name}` | {facts} |"


_DRAWINGS: dict[str, Callable[[], Iterator[str]]] = {
    "saga": _saga,
    "choreography": lambda: _happy_path("choreography"),
    "orchestration": lambda: _happy_path("orchestration"),
    "routes": _routes,
}


def redraw(page: str) -> str:
    return _BLOCK.sub(lambda old: old[1] + "\n".join(_DRAWINGS[old[2]]()) + "\n" + old[3], page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(redraw(path.read_text(encoding="utf-8")), encoding="utf-8")
