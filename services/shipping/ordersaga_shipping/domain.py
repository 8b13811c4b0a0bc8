"""One order's shipment. Dispatch and cancel meet here, and the first to be stored wins."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from ordersaga_contracts.address import Address
from ordersaga_contracts.decision import (
    Call,
    Decision,
    Duty,
    Outcome,
    Refusal,
    call,
    found,
    try_again,
)
from ordersaga_contracts.facts import NO_DELIVERY, Facts, Line, OrderMessage, Reason, Tracking

Status = Literal["booked", "ready", "cancelled", "dispatched", "delivered"]


class Shipment(TypedDict):
    status: Status | None  # None while no carrier has taken it
    reference: str | None
    lines: list[Line]
    address: Address | None
    service: str
    legs: list[Tracking]  # bookings
    tracking: Tracking | None  # what the customer is told
    unreported: Literal["shipment_dispatched", "shipment_delivered"] | None
    created_at: int


def book(
    carriers: Sequence[str], shipment: Shipment | None, message: OrderMessage, now: int
) -> Decision[Shipment]:
    if shipment:  # an undo came first, and left its marker
        return Decision(shipment)
    facts = message.facts
    shipment = {
        **_nothing(now),
        "reference": facts["reference"],
        "lines": facts["lines"],
        "address": facts["address"],
        "service": facts["shipping_service"],
    }
    if shipment["service"] == NO_DELIVERY:
        return Decision({**shipment, "status": "booked"}, "carrier_booked")
    return Decision(shipment, call=_booking(shipment, carriers, 0))


def release(shipment: Shipment | None, message: OrderMessage, now: int) -> Decision[Shipment]:
    shipment = found(shipment, "shipment")
    if shipment["status"] != "booked":
        return Decision(shipment)
    return Decision({**shipment, "status": "ready"}, "shipment_ready", _route(shipment))


def cancel(shipment: Shipment | None, message: OrderMessage, now: int) -> Decision[Shipment]:
    shipment = shipment or _nothing(now)
    if shipment["status"] in ("dispatched", "delivered"):
        return Decision(shipment, "already_shipped", _route(shipment))
    if shipment["status"] in (None, "cancelled"):
        return Decision(shipment, "booking_cancelled")
    cancelled: Shipment = {**shipment, "status": "cancelled"}
    if not shipment["legs"]:
        return Decision(cancelled, "booking_cancelled")
    [leg] = shipment["legs"]
    return Decision(cancelled, call=call("cancel", 0, **leg))


def resolve(shipment: Shipment, asked: Call, outcome: Outcome, now: int) -> Decision[Shipment]:
    args = asked["args"]
    if asked["operation"] == "cancel":
        if outcome["ok"]:
            return Decision(shipment, "booking_cancelled")
        return Decision(shipment, call=try_again(asked, now))
    if outcome["ok"]:
        leg: Tracking = {"carrier": args["carrier"], "tracking_number": outcome["detail"]}
        booked: Shipment = {**shipment, "status": "booked", "legs": [leg], "tracking": leg}
        return Decision(booked, "carrier_booked")
    if args["untried"]:
        return Decision(shipment, call=_booking(shipment, args["untried"], asked["instance"] + 1))
    text = f"No carrier takes this parcel: {outcome['detail']}."
    reason: Reason = {"code": "no_carrier", "message": text}
    return Decision(shipment, "booking_refused", {"reason": reason})


def dispatch(tracking: Tracking | None, shipment: Shipment | None, now: int) -> Decision[Shipment]:
    shipment = existing(shipment)
    if shipment["status"] in ("dispatched", "delivered"):
        return Decision(shipment)
    if shipment["status"] != "ready":
        raise Refusal("not_ready", f"The shipment is {shipment['status']}, not ready.")
    shipment = {
        **shipment,
        "status": "delivered" if shipment["service"] == NO_DELIVERY else "dispatched",
        "tracking": tracking or shipment["tracking"],
        "unreported": "shipment_dispatched",
    }
    return Decision(shipment, "shipment_dispatched", _route(shipment))


def deliver(shipment: Shipment | None, now: int) -> Decision[Shipment]:
    shipment = existing(shipment)
    if shipment["status"] == "delivered":
        return Decision(shipment)
    if shipment["status"] != "dispatched":
        raise Refusal("not_dispatched", f"The shipment is {shipment['status']}, not dispatched.")
    return _report_delivery({**shipment, "status": "delivered"})


def end_dispatch(shipment: Shipment | None, message: OrderMessage, now: int) -> Decision[Shipment]:
    shipment = found(shipment, "shipment")
    if shipment["unreported"] != "shipment_dispatched":
        return Decision(shipment)
    return _report_delivery({**shipment, "unreported": None})


def end_delivery(shipment: Shipment | None, message: OrderMessage, now: int) -> Decision[Shipment]:
    return Decision({**found(shipment, "shipment"), "unreported": None})


def duty(shipment: Shipment) -> Duty:
    return Duty(shipment["unreported"])


def existing(shipment: Shipment | None) -> Shipment:
    """A marker or a refusal is no shipment."""
    return found(shipment if shipment and shipment["status"] else None, "shipment")


def _report_delivery(shipment: Shipment) -> Decision[Shipment]:
    """A delivery waits until the order knows of the dispatch, so it never overtakes that."""
    arrived = shipment["status"] == "delivered" and shipment["service"] != NO_DELIVERY
    if shipment["unreported"] or not arrived:
        return Decision(shipment)
    return Decision({**shipment, "unreported": "shipment_delivered"}, "shipment_delivered")


def _booking(shipment: Shipment, carriers: Sequence[str], instance: int) -> Call:
    first, *untried = carriers
    parcel = {"service": shipment["service"], "address": shipment["address"]}
    return call("book", instance, carrier=first, untried=untried, **parcel)


def _route(shipment: Shipment) -> Facts:
    delivered = shipment["status"] == "delivered"
    return {
        "address": shipment["address"],
        "shipment": shipment["tracking"],
        "delivered": delivered,
    }


def _nothing(now: int) -> Shipment:
    return {
        "status": None,
        "reference": None,
        "lines": [],
        "address": None,
        "service": NO_DELIVERY,
        "legs": [],
        "tracking": None,
        "unreported": None,
        "created_at": now,
    }
