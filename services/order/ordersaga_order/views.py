"""An order and its timeline as the API shows them."""

from typing import Any

from typing_extensions import TypedDict

from ordersaga_contracts.address import Address
from ordersaga_contracts.facts import Reason, Tracking
from ordersaga_contracts.message import Mark, Mode
from ordersaga_contracts.money import format_money
from ordersaga_kit.clock import to_rfc3339
from ordersaga_kit.entry import Entry
from ordersaga_order.domain import Customer, Order, Status


class LineView(TypedDict):
    sku: str
    quantity: int
    unit_price: str
    seats: list[str]


class OrderView(TypedDict):
    id: str
    version: int
    reference: str | None
    customer: Customer | None
    status: Status
    mode: Mode
    currency: str
    total: str
    shipping_amount: str
    tax_amount: str
    refunded: str
    lines: list[LineView]
    shipping_service: str
    address: Address | None
    shipment: Tracking | None
    returns: list[dict[str, Any]]
    reason: Reason | None
    waiting_on: str | None
    needs_attention: dict[str, str] | None
    created_at: str
    updated_at: str
    settled_at: str | None


class TimelineItem(TypedDict):
    at: str
    service: str
    event: str
    undo: bool


class Timeline(TypedDict):
    items: list[TimelineItem]


def order_view(entry: Entry, waiting_on: str | None) -> OrderView:
    order: Order = entry["state"]
    currency = order["currency"]
    return {
        "id": entry["key"],
        "version": order["version"],
        "reference": order["reference"],
        "customer": order["customer"],
        "status": order["status"],
        "mode": entry["mode"],
        "currency": currency,
        "total": format_money(order["total"], currency),
        "shipping_amount": format_money(order["shipping_amount"], currency),
        "tax_amount": format_money(order["tax_amount"], currency),
        "refunded": format_money(order["refunded"], currency),
        "lines": [
            {
                "sku": line["sku"],
                "quantity": line["quantity"],
                "unit_price": format_money(line["unit_price"], currency),
                "seats": [],
            }
            for line in order["lines"]
        ],
        "shipping_service": order["shipping_service"],
        "address": order["address"],
        "shipment": order["shipment"],
        "returns": [],
        "reason": order["reason"],
        "waiting_on": waiting_on,
        "needs_attention": None,
        "created_at": to_rfc3339(order["created_at"]),
        "updated_at": to_rfc3339(order["updated_at"]),
        "settled_at": to_rfc3339(order["settled_at"]) if order["settled_at"] else None,
    }


def timeline_view(marks: list[Mark]) -> Timeline:
    return {
        "items": [
            {
                "at": to_rfc3339(mark["at"]),
                "service": mark["service"],
                "event": mark["event"],
                "undo": mark["undo"],
            }
            for mark in marks
        ]
    }
