"""`ordersaga up`, `demo`, `down` and `status`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import click

from ordersaga.cli.common import Command, emit, json_option
from ordersaga.stack import control
from ordersaga.stack.home import ROLES, Home
from ordersaga.stack.ports import DEFAULT_BASE, MAX_REPLICAS, Plan
from ordersaga.terminal import Failure, err, out

_port_option = click.option(
    "--port",
    "base",
    metavar="BASE",
    type=click.IntRange(1024, 65_436),
    default=DEFAULT_BASE,
    envvar="ORDERSAGA_PORT",
    show_default=True,
    help="Use the ports BASE to BASE+99.",
)


@click.command(cls=Command)
@click.option("-d", "--detach", is_flag=True, help="Return once the stack is ready.")
@_port_option
@click.option(
    "--replicas", type=click.IntRange(1, MAX_REPLICAS), default=1, help="Processes per service."
)
@click.option("--no-orchestrator", is_flag=True, help="Run choreography only.")
@json_option
def up(detach: bool, base: int, replicas: int, no_orchestrator: bool) -> None:
    """Start Kafka, MongoDB, Prometheus and the services, installing what is missing."""
    home, plan = Home(), Plan(base, replicas, not no_orchestrator)

    async def announce() -> None:
        emit(_status_of(home), _show_status)

    if detach:
        control.start_detached(home, plan.arguments())
        asyncio.run(announce())
    else:
        _in_foreground(home, plan, announce)


@click.command(cls=Command)
@_port_option
@json_option
def demo(base: int) -> None:
    """Start a stack with a sample shop, and place orders in both modes."""
    from ordersaga.demo import curl_line, show, tour
    from ordersaga.deployment import Deployment

    home = Home()

    def show_all(document: dict[str, Any]) -> None:
        show(document["orders"])
        out.print()
        _show_status(document)
        out.print("\nPlace an order of your own:\n", style="bold")
        out.print(document["curl"] + "\n")

    async def present() -> None:
        deployment = Deployment.find(home)
        played = {"orders": await tour(deployment), "curl": curl_line(deployment)}
        emit(_status_of(home) | played, show_all)
        err.print("The stack stays up until Ctrl-C.")

    _in_foreground(home, Plan(base), present)


@click.command(cls=Command)
@json_option
def down() -> None:
    """Stop the stack. Its data is kept."""
    home = Home()
    stopped = control.stop(home)
    said = f"Stopped. The data is kept in {home.path}." if stopped else "No stack was running."
    emit({"stopped": stopped}, lambda _: out.print(said))


@click.command(cls=Command)
@json_option
def status() -> None:
    """Show the running stack's URLs, keys and processes."""
    emit(_status_of(Home()), _show_status)


def _in_foreground(home: Home, plan: Plan, when_ready: Callable[[], Awaitable[None]]) -> None:
    from ordersaga.stack.launch import run_stack

    if not asyncio.run(run_stack(home, plan, when_ready)):
        raise Failure("The stack was stopped before it was ready.")


def _status_of(home: Home) -> dict[str, Any]:
    record = home.running()
    setting = record.environment.get
    return {
        "ready": record.ready,
        "home": str(home.path),
        "urls": record.urls,
        "keys": {role: setting(f"ORDERSAGA_{role.upper()}_KEY") for role in ROLES},
        "kafka": setting("ORDERSAGA_KAFKA"),
        "mongodb": setting("ORDERSAGA_MONGODB"),
        "processes": [
            {"name": each.name, "pid": each.pid, "url": each.url, "alive": bool(each.process())}
            for each in record.processes
        ],
    }


def _show_status(stack: dict[str, Any]) -> None:
    state = "running" if stack["ready"] else "starting"
    out.print(f"The stack in {stack['home']} is {state}.", style="bold")
    for process in stack["processes"]:
        pid = f"pid {process['pid']}" if process["alive"] else "restarting"
        out.print(f"  {process['name']:<16} {pid:<12} {process['url']}")
    if stack["ready"]:
        out.print("Keys (each service describes its routes at /docs):", style="bold")
        for role, key in stack["keys"].items():
            out.print(f"  {role:<16} {key}")
