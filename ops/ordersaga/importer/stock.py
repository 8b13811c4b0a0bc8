"""A stock file: each row sets one SKU's units on hand."""

import re
from collections import defaultdict
from typing import NamedTuple, TypedDict

from ordersaga.client import Client, segment
from ordersaga.importer.batch import send_all
from ordersaga.importer.cells import sku, whole_number
from ordersaga.importer.table import Problem, Row, Table
from ordersaga_inventory.store import MAX_ON_HAND

COLUMNS = ("sku", "on_hand")


class Count(NamedTuple):
    row: int
    sku: str
    on_hand: int


class StockReport(TypedDict):
    skus: int
    units: int
    problems: list[Problem]


def read_counts(table: Table) -> tuple[list[Count], list[Problem]]:
    by_sku: dict[str, list[Count]] = defaultdict(list)
    problems: list[Problem] = []
    for row in table.rows:
        try:
            count = _count_of(row)
        except ValueError as error:
            problems.append({"row": row.number, "message": str(error)})
        else:
            by_sku[count.sku].append(count)

    counts = []
    for same in by_sku.values():
        if len({count.on_hand for count in same}) == 1:
            counts.append(same[0])
        else:
            rows = ", ".join(str(count.row) for count in same[:10])
            message = f"sku: rows {rows} give it different counts, so none was set"
            problems += [{"row": count.row, "message": message} for count in same]
    return counts, problems


def _count_of(row: Row) -> Count:
    if row.fault:
        raise ValueError(row.fault)
    name = row.read("sku", _not_a_total)
    return Count(
        row.number, name, row.read("on_hand", lambda text: whole_number(text, 0, MAX_ON_HAND))
    )


def _not_a_total(text: str) -> str:
    if re.fullmatch(r"(Grand |Sub)?[Tt]otals?:?|TOTALS?:?", text):
        raise ValueError("this looks like a row of totals, so it was not set")
    return sku(text)


async def import_stock(table: Table, inventory: Client) -> StockReport:
    counts, problems = read_counts(table)
    report: StockReport = {"skus": 0, "units": 0, "problems": problems}

    async def send(count: Count) -> None:
        path = f"/v1/stock/{segment(count.sku)}"
        reply = await inventory.call("PUT", path, {"on_hand": count.on_hand})
        if reply.status == 200:
            report["skus"] += 1
            report["units"] += count.on_hand
        else:
            problems.append({"row": count.row, "message": reply.body["detail"]})

    await send_all("SKUs", counts, send)
    problems.sort(key=lambda problem: problem["row"])
    return report
