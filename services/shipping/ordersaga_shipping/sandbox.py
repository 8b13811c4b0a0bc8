"""Carriers that move no parcels, and keep a ledger of their bookings."""

from collections.abc import Collection
from typing import TypedDict

from ordersaga_contracts.address import Address
from ordersaga_contracts.decision import Outcome
from ordersaga_kit.sandbox import Ledger, record_id
from ordersaga_shipping.carrier import Carrier

# The last two need a route through a hub, so no carrier takes them all the way.
_REFUSED_BY_ALL = ("sandbox_refused", "sandbox_via_hub", "sandbox_leg_fails")


class Booking(TypedDict):
    order_id: str
    carrier: str
    tracking_number: str
    live: bool


class SandboxCarrier:
    def __init__(self, name: str, ledger: Ledger, refuses: Collection[str]) -> None:
        self._name = name
        self._ledger = ledger
        self._refuses = refuses

    async def book(self, key: str, order_id: str, service: str, address: Address) -> Outcome:
        record = record_id(order_id, key)
        number = record.removeprefix(f"{order_id}.").upper()

        def change(_none: None) -> tuple[Booking | None, Outcome]:
            if service in self._refuses:
                return None, {"ok": False, "detail": f"{self._name} does not offer {service}"}
            booking = Booking(
                order_id=order_id, carrier=self._name, tracking_number=number, live=True
            )
            return booking, {"ok": True, "detail": number}

        request = ["book", self._name, service, address]
        return (await self._ledger.apply(record, key, request, change)).outcome

    async def cancel(self, key: str, order_id: str, tracking_number: str) -> Outcome:
        def change(booking: Booking | None) -> tuple[Booking | None, Outcome]:
            if booking is None or booking["carrier"] != self._name or not booking["live"]:
                return booking, {"ok": False, "detail": "there is no such live booking"}
            return {**booking, "live": False}, {"ok": True, "detail": tracking_number}

        record = f"{order_id}.{tracking_number.lower()}"
        return (await self._ledger.apply(record, key, ["cancel"], change)).outcome


def sandbox_carriers(ledger: Ledger) -> dict[str, Carrier]:
    """In the order in which shipping tries them."""
    refusals = {
        "sandbox-post": (*_REFUSED_BY_ALL, "sandbox_fallback"),
        "sandbox-courier": _REFUSED_BY_ALL,
    }
    return {name: SandboxCarrier(name, ledger, refuses) for name, refuses in refusals.items()}
