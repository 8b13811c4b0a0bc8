"""One order's reservation, and what it does to the counters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from ordersaga_contracts.decision import Decision, found
from ordersaga_contracts.facts import Line, OrderMessage, Reason

NAMED_SKUS = 5


class Reservation(TypedDict):
    status: Literal["reserved", "refused", "released", "shipped"]
    lines: list[Line]  # one per SKU


class Shelf:
    """What is available as one batch sees it, and the batch's changes folded by counter."""

    def __init__(self) -> None:
        self.refill({})

    def refill(self, available: Mapping[str, int]) -> None:
        self.available = dict(available)
        self.changes: dict[str, Counter[str]] = defaultdict(Counter)

    def move(self, lines: Iterable[Line], *, reserved: int, on_hand: int = 0) -> None:
        for line in lines:
            sku, quantity = line["sku"], line["quantity"]
            self.changes[sku]["reserved"] += reserved * quantity
            self.changes[sku]["on_hand"] += on_hand * quantity
            if sku in self.available:
                self.available[sku] += (on_hand - reserved) * quantity


def per_sku(lines: Iterable[Line]) -> dict[str, int]:
    wanted: dict[str, int] = defaultdict(int)
    for line in lines:
        wanted[line["sku"]] += line["quantity"]
    return dict(wanted)


def reserve(
    shelf: Shelf, reservation: Reservation | None, message: OrderMessage, now: int
) -> Decision[Reservation]:
    if reservation:
        return Decision(reservation)
    wanted = per_sku(message.facts["lines"])
    if message.facts.get("hold_id"):
        return _refuse("hold_unavailable", "There is no such hold.")
    if unknown := [sku for sku in wanted if sku not in shelf.available]:
        return _refuse("unknown_sku", f"Not in the catalogue: {_some(unknown)}.")
    if short := [sku for sku, quantity in wanted.items() if quantity > shelf.available[sku]]:
        return _refuse("out_of_stock", f"Not enough in stock: {_some(short)}.")
    lines: list[Line] = [{"sku": sku, "quantity": quantity} for sku, quantity in wanted.items()]
    shelf.move(lines, reserved=+1)
    return Decision({"status": "reserved", "lines": lines}, "stock_reserved")


def release(
    shelf: Shelf, reservation: Reservation | None, message: OrderMessage, now: int
) -> Decision[Reservation]:
    if reservation and reservation["status"] == "shipped":
        return Decision(reservation)
    if reservation and reservation["status"] == "reserved":
        shelf.move(reservation["lines"], reserved=-1)
    return Decision({"status": "released", "lines": []}, "stock_released")


def ship(
    shelf: Shelf, reservation: Reservation | None, message: OrderMessage, now: int
) -> Decision[Reservation]:
    reservation = found(reservation, "reservation")
    if reservation["status"] != "reserved":
        return Decision(reservation)
    shelf.move(reservation["lines"], reserved=-1, on_hand=-1)
    return Decision({**reservation, "status": "shipped"}, "stock_shipped")


def _refuse(code: str, text: str) -> Decision[Reservation]:
    reason: Reason = {"code": code, "message": text}
    return Decision({"status": "refused", "lines": []}, "stock_refused", {"reason": reason})


def _some(skus: list[str]) -> str:
    more = f" and {len(skus) - NAMED_SKUS} more" if len(skus) > NAMED_SKUS else ""
    return ", ".join(skus[:NAMED_SKUS]) + more
