"""`ordersaga import` and `ordersaga audit`."""

import asyncio
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click

from ordersaga.cli.common import Command, emit, json_option
from ordersaga.importer.table import Table, read_table
from ordersaga.stack.home import Home
from ordersaga.terminal import err, out, printable
from ordersaga_contracts.message import MODES

SHOWN = 20

_file_argument = click.argument("file", type=click.Path(path_type=Path))
_encoding_option = click.option("--encoding", default="utf-8", show_default=True)


@click.group("import")
def import_file() -> None:
    """Load stock or orders from a CSV file."""


@import_file.command(cls=Command)
@_file_argument
@_encoding_option
@json_option
def stock(file: Path, encoding: str) -> None:
    """Set units on hand from the columns sku and on_hand."""
    from ordersaga.client import Client
    from ordersaga.deployment import Deployment
    from ordersaga.importer.stock import COLUMNS, StockReport, import_stock

    table = _table(file, encoding, COLUMNS)

    async def send() -> StockReport:
        async with Client(Deployment.find(Home()), "inventory", "warehouse") as inventory:
            return await import_stock(table, inventory)

    def show(report: StockReport) -> None:
        _show_rows([(p["row"], p["message"]) for p in report["problems"]])
        counts = f"{report['skus']} SKUs set to {report['units']} units in all"
        out.print(f"{counts}; {len(report['problems'])} rows refused.")

    report = asyncio.run(send())
    emit(report, show)
    sys.exit(bool(report["problems"]))


@import_file.command(cls=Command)
@_file_argument
@click.option("--mode", type=click.Choice(MODES), help="The default is the stack's.")
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=300,
    show_default=True,
    help="Seconds to wait for an order's outcome.",
)
@_encoding_option
@json_option
def orders(file: Path, mode: str | None, wait: float, encoding: str) -> None:
    """Place orders from a file with a row per line, and wait for their outcomes."""
    from ordersaga.client import Client
    from ordersaga.deployment import Deployment
    from ordersaga.importer.order_rows import COLUMNS, OPTIONAL
    from ordersaga.importer.orders import OrdersReport, import_orders

    table = _table(file, encoding, COLUMNS, OPTIONAL)

    async def send() -> OrdersReport:
        async with Client(Deployment.find(Home()), "order", "shop") as shop:
            return await import_orders(table, shop, mode, wait)

    report = asyncio.run(send())
    emit(report, _show_orders)
    sys.exit(bool(report["refused"] or report["unsettled"]))


@click.command(cls=Command)
@click.option("--settled", is_flag=True, help="Count an order that has not settled as lost.")
@json_option
def audit(settled: bool) -> None:
    """Check the guarantees across all databases and ledgers. Safe on a live system."""
    from ordersaga.audit.report import audit
    from ordersaga.deployment import Deployment

    report = asyncio.run(audit(Deployment.find(Home()), must_be_settled=settled))
    emit(report, _show_audit)
    sys.exit(not report["ok"])


def _table(
    file: Path, encoding: str, required: Collection[str], optional: Collection[str] = ()
) -> Table:
    table = read_table(file, encoding, required, optional)
    if table.ignored:
        err.print(printable(f"Columns that are not read: {', '.join(table.ignored)}"))
    return table


def _show_some(lines: Sequence[str]) -> None:
    for line in lines[:SHOWN]:
        out.print(printable(line))
    if len(lines) > SHOWN:
        out.print(f"... and {len(lines) - SHOWN} more, which --json lists")


def _show_rows(rows: Sequence[tuple[int, str]]) -> None:
    _show_some([f"row {number}: {message}" for number, message in rows])


def _show_orders(report: Any) -> None:
    _show_rows([(p["row"], p["message"]) for p in report["problems"]])
    rejected = "order {reference} was rejected: {message}"
    _show_rows([(each["row"], rejected.format(**each)) for each in report["rejections"]])
    always, rare = ("confirmed", "rejected", "refused"), ("cancelled", "unsettled")
    shown = [*always, *(name for name in rare if report[name])]
    outcomes = ", ".join(f"{report[name]} {name}" for name in shown)
    out.print(f"{report['orders']} orders, {report['created']} of them new: {outcomes}.")


def _show_audit(report: Any) -> None:
    parts = ((v["invariant"], v["order_id"], v["detail"]) for v in report["violations"])
    _show_some([": ".join(filter(None, each)) for each in parts])
    summary = "{orders} orders, {unsettled} unsettled, {needs_attention} needing attention."
    out.print(summary.format(**report))
    for label in ("captured", "refunded"):
        if amounts := [f"{amount} {code}" for code, amount in report[label].items()]:
            out.print(f"{label.capitalize()}: {', '.join(amounts)}")
    if report["ok"]:
        out.print("No violation.", style="bold green")
    else:
        out.print(f"{report['violation_count']} violations.", style="bold red")
