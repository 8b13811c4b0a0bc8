"""One order's payment. Each provider call is an intent, and its outcome decides what is said."""

from typing import Literal, TypedDict

from ordersaga_contracts.decision import Call, Decision, Outcome, call, found, try_again
from ordersaga_contracts.facts import OrderMessage, Reason

Status = Literal["authorized", "declined", "captured", "voided", "partially_refunded", "refunded"]


class Movement(TypedDict):
    at: int
    operation: str
    amount: int


class Payment(TypedDict):
    status: Status | None  # None until the provider has answered, and for a zero total
    closed: bool  # the undo's marker, which refuses later forward steps
    reference: str | None
    currency: str
    total: int
    provider_ref: str | None
    movements: list[Movement]


_NOTHING: Payment = {
    "status": None,
    "closed": False,
    "reference": None,
    "currency": "",
    "total": 0,
    "provider_ref": None,
    "movements": [],
}
_AFTER: dict[str, tuple[Status, str]] = {
    "authorize": ("authorized", "payment_authorized"),
    "capture": ("captured", "payment_captured"),
    "void": ("voided", "payment_reversed"),
    "refund": ("refunded", "payment_reversed"),
}


def moved(payment: Payment, operation: str) -> int:
    return sum(each["amount"] for each in payment["movements"] if each["operation"] == operation)


def authorize(payment: Payment | None, message: OrderMessage, now: int) -> Decision[Payment]:
    if payment:
        return Decision(payment)
    facts = message.facts
    currency, total = facts["currency"], facts["total"]
    payment = {**_NOTHING, "reference": facts["reference"], "currency": currency, "total": total}
    if total == 0:
        return Decision(payment, "payment_authorized")
    token = found(facts["payment"], "means of payment")["token"]
    return Decision(payment, call=call("authorize", amount=total, currency=currency, token=token))


def capture(payment: Payment | None, message: OrderMessage, now: int) -> Decision[Payment]:
    payment = found(payment, "payment")
    if payment["closed"]:
        return Decision(payment)
    if payment["total"] == 0:
        return Decision(payment, "payment_captured")
    if payment["status"] != "authorized":
        return Decision(payment)
    return Decision(payment, call=_on_whole(payment, "capture"))


def reverse(payment: Payment | None, message: OrderMessage, now: int) -> Decision[Payment]:
    payment = {**(payment or _NOTHING), "closed": True}
    if payment["status"] == "authorized":
        return Decision(payment, call=_on_whole(payment, "void"))
    if payment["status"] == "captured":
        return Decision(payment, call=_on_whole(payment, "refund"))
    return Decision(payment, "payment_reversed", {"refunded": moved(payment, "refund")})


def resolve(payment: Payment, asked: Call, outcome: Outcome, now: int) -> Decision[Payment]:
    operation = asked["operation"]
    if outcome["ok"]:
        status, event = _AFTER[operation]
        movement: Movement = {"at": now, "operation": operation, "amount": asked["args"]["amount"]}
        payment = {
            **payment,
            "status": status,
            "provider_ref": payment["provider_ref"] or outcome["detail"],
            "movements": [*payment["movements"], movement],
        }
        refunded = {"refunded": moved(payment, "refund")} if payment["closed"] else {}
        return Decision(payment, event, refunded)
    if operation == "authorize":
        reason = _reason("payment_declined", "The payment was declined", outcome)
        return Decision({**payment, "status": "declined"}, "payment_declined", {"reason": reason})
    if operation == "capture":
        reason = _reason("capture_failed", "The payment could not be captured", outcome)
        return Decision(payment, "capture_failed", {"reason": reason})
    return Decision(payment, call=try_again(asked, now))


def _on_whole(payment: Payment, operation: str) -> Call:
    return call(operation, ref=payment["provider_ref"], amount=payment["total"])


def _reason(code: str, what: str, outcome: Outcome) -> Reason:
    return {"code": code, "message": f"{what}: {outcome['detail']}."}
