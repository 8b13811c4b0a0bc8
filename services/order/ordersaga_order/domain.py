"""An order's life. Pure: state, message and time in, a decision out."""

from typing import Any, Literal, cast

from typing_extensions import TypedDict

from ordersaga_contracts.address import Address
from ordersaga_contracts.decision import Decision, Duty, Refusal, found
from ordersaga_contracts.facts import Facts, OrderMessage, Payment, Reason, Tracking

Status = Literal[
    "pending",
    "confirmed",
    "rejected",
    "cancelling",
    "cancelled",
    "shipped",
    "delivered",
    "returning",
    "partially_returned",
    "returned",
]
UNSETTLED = ("pending", "cancelling")


class Customer(TypedDict):
    id: str | None
    email: str | None


class PricedLine(TypedDict):
    sku: str
    quantity: int
    unit_price: int


class Terms(TypedDict):
    """What was ordered, with amounts in minor units."""

    reference: str | None
    customer: Customer | None
    currency: str
    lines: list[PricedLine]
    shipping_amount: int
    tax_amount: int
    total: int
    shipping_service: str
    address: Address | None
    hold_id: str | None


class Order(Terms):
    version: int
    status: Status
    refunded: int
    shipment: Tracking | None
    reason: Reason | None
    undo: Literal["cancel_requested", "order_timed_out"] | None  # how this service began the undo
    deadline: int
    created_at: int
    updated_at: int
    settled_at: int | None


def accept(terms: Terms, payment: Payment | None, timeout_ms: int, now: int) -> Decision[Order]:
    order: Order = {
        **terms,
        "version": 1,
        "status": "pending",
        "refunded": 0,
        "shipment": None,
        "reason": None,
        "undo": None,
        "deadline": now + timeout_ms,
        "created_at": now,
        "updated_at": now,
        "settled_at": None,
    }
    facts: Facts = {
        "reference": terms["reference"],
        "currency": terms["currency"],
        "total": terms["total"],
        "payment": payment,
        "lines": [{"sku": line["sku"], "quantity": line["quantity"]} for line in terms["lines"]],
        "hold_id": terms["hold_id"],
        "address": terms["address"],
        "shipping_service": terms["shipping_service"],
    }
    return Decision(order, "order_accepted", facts)


def confirm(order: Order | None, message: OrderMessage, now: int) -> Decision[Order]:
    order = found(order, "order")
    if order["status"] != "pending" or order["undo"]:
        return Decision(order)
    return Decision(_move(order, "confirmed", now, **_route(message)), "order_confirmed")


def cancel(order: Order | None, now: int) -> Decision[Order]:
    order = found(order, "order")
    if order["status"] in ("cancelling", "cancelled"):
        return Decision(order)
    if order["status"] == "rejected":
        raise Refusal("not_cancellable", "The order was rejected, so there is nothing to cancel.")
    if order["status"] not in ("pending", "confirmed"):
        raise Refusal("already_shipped", "The parcel has left the warehouse.")
    if order["undo"]:  # the deadline's undo is under way, and serves
        return Decision(_move(order, "cancelling", now))
    return Decision(_move(order, "cancelling", now, undo="cancel_requested"), "cancel_requested")


def time_out(order: Order | None, now: int) -> Decision[Order]:
    order = found(order, "order")
    if order["status"] != "pending" or order["undo"] or now < order["deadline"]:
        return Decision(order)
    return Decision({**order, "undo": "order_timed_out"}, "order_timed_out")


def close(order: Order | None, message: OrderMessage, now: int) -> Decision[Order]:
    """Every step is undone, whether a refusal, a cancel or the deadline began it."""
    order, facts = found(order, "order"), message.facts
    if order["status"] not in UNSETTLED:
        return Decision(order)
    known = {
        "refunded": facts.get("refunded", 0),
        "address": facts.get("address") or order["address"],
    }
    if order["status"] == "cancelling":
        return Decision(_move(order, "cancelled", now, **known), "order_cancelled")
    timeout: Reason = {"code": "timeout", "message": "The order was not confirmed in time."}
    reason = timeout if order["undo"] else facts["reason"]
    return Decision(_move(order, "rejected", now, reason=reason, **known), "order_rejected")


def end_undo(order: Order | None, message: OrderMessage, now: int) -> Decision[Order]:
    """Dispatch won the race against the undo, so nothing was undone."""
    return Decision(_shipped(found(order, "order"), message, now))


def mark_shipped(order: Order | None, message: OrderMessage, now: int) -> Decision[Order]:
    return Decision(_shipped(found(order, "order"), message, now), "order_shipped")


def mark_delivered(order: Order | None, message: OrderMessage, now: int) -> Decision[Order]:
    order = found(order, "order")
    if order["status"] == "shipped":
        order = _move(order, "delivered", now)
    return Decision(order, "order_delivered")


def duty(order: Order) -> Duty:
    if order["status"] not in UNSETTLED:
        return Duty()
    return Duty(order["undo"]) if order["undo"] else Duty("order_accepted", order["deadline"])


def _shipped(order: Order, message: OrderMessage, now: int) -> Order:
    # The pack list shows a parcel before its order is confirmed, so `pending` can ship too.
    if order["status"] not in ("pending", "confirmed", "cancelling"):
        return order
    status: Status = "delivered" if message.facts["delivered"] else "shipped"
    return _move(order, status, now, undo=None, **_route(message))


def _route(message: OrderMessage) -> dict[str, Any]:
    return {"address": message.facts["address"], "shipment": message.facts["shipment"]}


def _move(order: Order, status: Status, now: int, **changes: Any) -> Order:
    settled_at = None if status in UNSETTLED else order["settled_at"] or now
    stamps = {"version": order["version"] + 1, "updated_at": now, "settled_at": settled_at}
    return cast(Order, {**order, **changes, **stamps, "status": status})
