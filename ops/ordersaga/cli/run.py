"""`ordersaga run`: one service in this process."""

import gc
import importlib

import click
import uvloop

from ordersaga.cli.common import Command
from ordersaga_contracts.flow import ORCHESTRATOR
from ordersaga_contracts.saga import SERVICES
from ordersaga_kit.settings import Settings


@click.command(cls=Command)
@click.argument("service", type=click.Choice([*SERVICES, ORCHESTRATOR]))
def run(service: str) -> None:
    """Run one service, configured from the environment."""
    from ordersaga_kit.logs import configure_logs, log

    configure_logs(service, Settings().log_level)
    app = importlib.import_module(f"ordersaga_{service}.app")

    # A batch makes thousands of short-lived objects, and by default each 700 start a collection.
    gc.freeze()
    gc.set_threshold(20_000)

    async def serve() -> None:
        await app.build().run()

    try:
        uvloop.run(serve())
    except ExceptionGroup:  # one of its jobs died
        log.exception("crashed")
        raise SystemExit(1) from None
