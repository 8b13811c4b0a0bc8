"""An orders file: rows grouped by reference into request bodies, or into problems by row."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from ordersaga.importer.cells import amount, sku, unrounded, whole_number
from ordersaga.importer.table import Problem, Row, Table
from ordersaga_contracts.errors import FieldError, InvalidInput, field_errors
from ordersaga_contracts.facts import MAX_QUANTITY
from ordersaga_contracts.money import parse_currency
from ordersaga_order.request import OrderInput, read_order

_ADDRESS = ("name", "line1", "line2", "city", "region", "postal_code", "country")
_AMOUNTS = ("shipping_amount", "tax_amount")
_OF_LINE = ("sku", "quantity", "unit_price")
OPTIONAL = ("customer_id", "email", "line2", *_AMOUNTS, "shipping_service")
COLUMNS = (
    *("reference", *_OF_LINE, "currency", "payment_token"),
    *(name for name in _ADDRESS if name not in OPTIONAL),
)
_OF_ORDER = tuple(name for name in (*COLUMNS, *OPTIONAL) if name not in _OF_LINE)
_COLUMN_OF = {"payment": "payment_token", "token": "payment_token", "id": "customer_id"}


@dataclass
class FileOrder:
    rows: list[Row]
    body: dict[str, Any] = field(default_factory=dict)
    faults: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))

    def blame(self, errors: Iterable[FieldError], row: Row | None = None) -> None:
        """Puts the API's errors on the rows and columns that they came from."""
        for error in errors:
            line = re.match(r"lines\[(\d+)\]", error["field"])
            at_fault = row or self.rows[int(line[1]) if line else 0]
            name = error["field"].rpartition(".")[2]
            self.faults[at_fault.number].append(f"{_COLUMN_OF.get(name, name)}: {error['message']}")

    def problems(self) -> list[Problem]:
        reference = self.rows[0].cells["reference"][:60]
        about = f"order {reference}: " if reference else ""
        return [{"row": n, "message": about + "; ".join(said)} for n, said in self.faults.items()]


def read_orders(table: Table) -> list[FileOrder]:
    orders: dict[object, FileOrder] = {}
    key: object = None
    for row in table.rows:
        # A bare line probably belongs to the order above, which must then not go in without it.
        if key is None or any(row.cells[name] for name in _OF_ORDER):
            key = row.cells["reference"] or row.number
        orders.setdefault(key, FileOrder([])).rows.append(row)
    decimal_point = table.separator != ";" and not any(
        "," in row.cells[name] for row in table.rows for name in ("unit_price", *_AMOUNTS)
    )
    for order in orders.values():
        _build(order, decimal_point)
    return list(orders.values())


def _build(order: FileOrder, decimal_point: bool) -> None:
    def parsed(row: Row, column: str, parse: Callable[[str], Any]) -> Any:
        try:
            return row.read(column, parse)
        except InvalidInput as error:
            order.blame(error.errors, row)
            return None

    for row in order.rows:
        if row.fault or not row.cells["reference"]:
            order.faults[row.number].append(row.fault or "reference: is empty")
    rows = [row for row in order.rows if row.number not in order.faults]
    if not rows:
        return
    parsed(rows[0], "reference", unrounded)
    with_currency = next((row for row in rows if row.cells["currency"]), rows[0])
    currency = parsed(with_currency, "currency", parse_currency)

    def money(text: str) -> str:
        return amount(text, currency, decimal_point=decimal_point) if currency else "0"

    lines = [
        {
            "sku": parsed(row, "sku", sku),
            "quantity": parsed(row, "quantity", lambda text: whole_number(text, 1, MAX_QUANTITY)),
            "unit_price": parsed(row, "unit_price", money),
        }
        for row in rows
    ]

    # The order's own columns may be repeated or left blank on its other rows, but must agree.
    shared: dict[str, Any] = {}
    for column in _OF_ORDER:
        for row in (row for row in rows if row.cells[column]):
            value = parsed(row, column, money) if column in _AMOUNTS else row.cells[column]
            if value and _words(shared.setdefault(column, value)) != _words(value):
                order.blame([{"field": column, "message": "differs within the order"}], row)
    if not order.faults:
        order.body = _body(shared, lines)
        _check(order)


def _words(text: str) -> list[str]:
    return text.casefold().split()


def _body(shared: dict[str, str], lines: list[dict[str, Any]]) -> dict[str, Any]:
    direct = ("reference", "currency", "shipping_service", *_AMOUNTS)
    body: dict[str, Any] = {name: shared[name] for name in direct if name in shared}
    body["lines"] = lines
    if address := {name: shared[name] for name in _ADDRESS if name in shared}:
        body["address"] = address
    if "customer_id" in shared or "email" in shared:
        body["customer"] = {"id": shared.get("customer_id"), "email": shared.get("email")}
    if "payment_token" in shared:
        body["payment"] = {"method": "card", "token": shared["payment_token"]}
    return body


def _check(order: FileOrder) -> None:
    """By the order service's own rules, so that a card number never leaves this machine."""
    try:
        read_order(OrderInput.model_validate(order.body))
    except ValidationError as error:
        order.blame(field_errors(error.errors()))
    except InvalidInput as error:
        order.blame(error.errors)
