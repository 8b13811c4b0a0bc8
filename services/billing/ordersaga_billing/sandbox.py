"""A payment provider that moves no money, and refuses what a real one would."""

import asyncio
from collections.abc import Callable
from typing import Any, Literal, TypedDict

from ordersaga_contracts.decision import Outcome
from ordersaga_kit.sandbox import Ledger, record_id

SLOW_SECONDS = 5

Card = Literal["ok", "declined", "capture_fails", "reply_lost", "slow", "unknown"]
CARDS: dict[str, Card] = {
    "tok_ok": "ok",
    "tok_declined": "declined",
    "tok_capture_fails": "capture_fails",
    "tok_reply_lost": "reply_lost",
    "tok_slow": "slow",
}
_DECLINES = {"declined": "the card's issuer refused it", "unknown": "the token is not known"}


class Charge(TypedDict):
    order_id: str
    card: Card
    currency: str
    status: Literal["authorized", "declined", "captured", "voided"]
    authorized: int
    captured: int
    refunded: int


class SandboxProvider:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def authorize(
        self, key: str, order_id: str, amount: int, currency: str, token: str
    ) -> Outcome:
        ref, card = record_id(order_id, key), CARDS.get(token, "unknown")
        refusal = _DECLINES.get(card) if amount > 0 else "the amount is not positive"
        charge: Charge = {
            "order_id": order_id,
            "card": card,
            "currency": currency,
            "status": "declined" if refusal else "authorized",
            "authorized": 0 if refusal else amount,
            "captured": 0,
            "refunded": 0,
        }
        outcome: Outcome = {"ok": not refusal, "detail": refusal or ref}
        return await self._call(ref, key, ["authorize", charge], lambda _none: (charge, outcome))

    async def capture(self, key: str, ref: str, amount: int) -> Outcome:
        def change(charge: Charge) -> Charge | str:
            if charge["status"] != "authorized":
                return f"the payment is {charge['status']}"
            if not 0 < amount <= charge["authorized"]:
                return "the amount is not within the authorization"
            if charge["card"] == "capture_fails":
                return "the card's issuer withdrew the authorization"
            return {**charge, "status": "captured", "captured": amount}

        return await self._change(ref, key, ["capture", amount], change)

    async def void(self, key: str, ref: str) -> Outcome:
        def change(charge: Charge) -> Charge | str:
            if charge["status"] != "authorized":
                return f"the payment is {charge['status']}"
            return {**charge, "status": "voided"}

        return await self._change(ref, key, ["void"], change)

    async def refund(self, key: str, ref: str, amount: int) -> Outcome:
        def change(charge: Charge) -> Charge | str:
            if not 0 < amount <= charge["captured"] - charge["refunded"]:
                return "the amount is not within what is captured"
            return {**charge, "refunded": charge["refunded"] + amount}

        return await self._change(ref, key, ["refund", amount], change)

    async def _change(
        self, ref: str, key: str, request: list[Any], change: Callable[[Charge], Charge | str]
    ) -> Outcome:
        def attempt(charge: Charge | None) -> tuple[Charge | None, Outcome]:
            changed = change(charge) if charge else "there is no such payment"
            if isinstance(changed, str):
                return charge, {"ok": False, "detail": changed}
            return changed, {"ok": True, "detail": ref}

        return await self._call(ref, key, request, attempt)

    async def _call(
        self, ref: str, key: str, request: list[Any], change: Callable[[Any], tuple[Any, Outcome]]
    ) -> Outcome:
        outcome, charge, replayed = await self._ledger.apply(ref, key, request, change)
        card = charge and charge["card"]
        if card == "slow":
            await asyncio.sleep(SLOW_SECONDS)
        if card == "reply_lost" and not replayed:
            raise ConnectionResetError("the provider's reply was lost")
        return outcome
