"""The five guarantees, as pure checks of what the services and the outside parties hold."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from ordersaga_billing.sandbox import Charge
from ordersaga_contracts.facts import NO_DELIVERY
from ordersaga_contracts.money import format_money
from ordersaga_contracts.saga import STEPS
from ordersaga_inventory.domain import Reservation, per_sku
from ordersaga_inventory.store import Level
from ordersaga_kit.entry import Entry, is_open
from ordersaga_order.domain import UNSETTLED, Order
from ordersaga_shipping.sandbox import Booking

Invariant = Literal["lost", "money", "stock", "shipping", "undo_order"]
Finding = tuple[Invariant, str]

_UNDONE = ("rejected", "cancelled")
_LEFT = ("shipped", "delivered")


class Violation(TypedDict):
    invariant: Invariant
    order_id: str | None
    detail: str


@dataclass
class Dossier:
    """Everything stored about one order id."""

    order_id: str
    heads: dict[str, Entry] = field(default_factory=dict)  # each service's latest entry
    charges: list[Charge] = field(default_factory=list)
    bookings: list[Booking] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # journals that lack an entry

    def is_open(self) -> bool:
        return any(map(is_open, self.heads.values()))

    def status_in(self, service: str) -> str | None:
        return self.heads[service]["state"]["status"] if service in self.heads else None


def judge(dossier: Dossier, *, must_be_settled: bool = False) -> list[Violation]:
    """`dossier` must have been read while none of its journals changed."""
    findings = list(_lost(dossier, must_be_settled))
    if "order" not in dossier.heads:
        findings += _orphans(dossier)
    elif not dossier.is_open() and dossier.status_in("order") not in UNSETTLED:
        order: Order = dossier.heads["order"]["state"]
        for check in (_money, _stock, _shipping, _undo_order):
            findings += check(order, dossier)
    return [violation(name, dossier.order_id, detail) for name, detail in findings]


def violation(invariant: Invariant, order_id: str | None, detail: str) -> Violation:
    return {"invariant": invariant, "order_id": order_id, "detail": detail}


def judge_counter(level: Level, reserved: int) -> Iterator[Violation]:
    """`reserved` is the sum of the SKU's reservations, from the same snapshot as `level`."""
    sku, on_hand, counted = level["_id"], level["on_hand"], level["reserved"]
    if counted != reserved:
        yield violation("stock", None, f"{sku} counts {counted} reserved; orders hold {reserved}")
    if max(counted, reserved) > on_hand:
        sold = max(counted, reserved)
        yield violation("stock", None, f"{sku} is oversold: {sold} reserved, {on_hand} on hand")


def units_held(reservation: Reservation) -> Mapping[str, int]:
    return per_sku(reservation["lines"]) if reservation["status"] == "reserved" else {}


def _lost(dossier: Dossier, must_be_settled: bool) -> Iterator[Finding]:
    for journal in dossier.gaps:
        yield "lost", f"the {journal} journal lacks an entry"
    for service, head in dossier.heads.items():
        if is_open(head) and "due_at" not in head:
            yield "lost", f"{service} has open work that no sweep will find"
        elif is_open(head) and must_be_settled:
            yield "lost", f"it has not settled in {service}"
    if dossier.status_in("order") in UNSETTLED and not dossier.is_open():
        yield "lost", "it has not settled, and nothing is resending it"


def _orphans(dossier: Dossier) -> Iterator[Finding]:
    if dossier.heads:
        yield "lost", f"it is known to {', '.join(dossier.heads)}, but the order does not exist"
    if any(charge["status"] == "authorized" or _net(charge) for charge in dossier.charges):
        yield "money", "the provider holds a payment that has no order"
    if dossier.status_in("inventory") in ("reserved", "shipped"):
        yield "stock", "a reservation has no order"
    if any(booking["live"] for booking in dossier.bookings):
        yield "shipping", "a carrier holds a booking that has no order"


def _money(order: Order, dossier: Dossier) -> Iterator[Finding]:
    status, currency, charges = order["status"], order["currency"], dossier.charges
    if any(charge["status"] == "authorized" for charge in charges):
        yield "money", f"it is {status} with an open authorization"
    due = 0 if status in _UNDONE else order["total"] - order["refunded"]
    if (net := sum(map(_net, charges))) != due:
        charged, owed = format_money(net, currency), format_money(due, currency)
        yield "money", f"it is {status} with a net charge of {charged}, not {owed} {currency}"
    captures = [(each["captured"], each["currency"]) for each in charges if each["captured"]]
    expected = [(order["total"], currency)] if order["total"] else []
    if captures != expected and (captures or status not in _UNDONE):
        shown = ", ".join(f"{format_money(*each)} {each[1]}" for each in captures) or "nothing"
        yield "money", f"the provider captured {shown}, not its total once"


def _stock(order: Order, dossier: Dossier) -> Iterator[Finding]:
    status, held = order["status"], dossier.status_in("inventory")
    allowed: Iterable[str | None] = ["shipped"] if status in _LEFT else ["reserved"]
    if status in _UNDONE:
        allowed = [None, "refused", "released"]
    if held not in allowed:
        yield "stock", f"it is {status}, and its reservation is {held or 'missing'}"
    elif status not in _UNDONE:
        ordered = Counter[str]()
        for line in order["lines"]:
            ordered[line["sku"]] += line["quantity"]
        if per_sku(dossier.heads["inventory"]["state"]["lines"]) != ordered:
            yield "stock", "its reservation differs from its lines"


def _shipping(order: Order, dossier: Dossier) -> Iterator[Finding]:
    status, shipment = order["status"], dossier.status_in("shipping")
    due = int(status not in _UNDONE and order["shipping_service"] != NO_DELIVERY)
    if (live := sum(booking["live"] for booking in dossier.bookings)) != due:
        yield "shipping", f"it is {status} with {live} live bookings, not {due}"
    agreeing = {"confirmed": ["ready"], "shipped": ["dispatched"], "delivered": ["delivered"]}
    if shipment not in agreeing.get(status, [None, "cancelled"]):
        yield "shipping", f"it is {status}, and its shipment is {shipment or 'missing'}"


def _undo_order(order: Order, dossier: Dossier) -> Iterator[Finding]:
    """Only steps that acted count: a marker may be left before or after anything."""
    if order["status"] not in _UNDONE:
        return
    undos = []
    for step in reversed(STEPS):
        service = step.do.service
        if step.undo and _hop(dossier, service, step.do.done) is not None:
            undos.append((service, _hop(dossier, service, step.undo.done)))
    undos.append(("order", _hop(dossier, "order", f"order_{order['status']}")))
    for (first, hop), (second, next_hop) in itertools.pairwise(undos):
        if hop is None:
            yield "undo_order", f"{first} acted and was never undone"
        elif next_hop is not None and next_hop <= hop:
            yield "undo_order", f"{second} was undone at hop {next_hop}, {first} only at {hop}"


def _hop(dossier: Dossier, service: str, event: str | None) -> int | None:
    timeline = dossier.heads[service]["timeline"] if service in dossier.heads else []
    return next((mark["hop"] for mark in timeline if mark["event"] == event), None)


def _net(charge: Charge) -> int:
    return charge["captured"] - charge["refunded"]
