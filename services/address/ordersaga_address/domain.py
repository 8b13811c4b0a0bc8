"""One order's address record."""

from typing import Literal, TypedDict

from ordersaga_address.rules import check_address
from ordersaga_contracts.address import Address
from ordersaga_contracts.decision import Decision, found
from ordersaga_contracts.errors import explain
from ordersaga_contracts.facts import NO_DELIVERY, OrderMessage, Reason


class Record(TypedDict):
    status: Literal["valid", "invalid", "not_needed", "withdrawn"]
    address: Address | None


def validate(record: Record | None, message: OrderMessage, now: int) -> Decision[Record]:
    if record:
        return Decision(record)
    if message.facts["shipping_service"] == NO_DELIVERY:
        return Decision({"status": "not_needed", "address": None}, "address_validated")
    address, errors = check_address(found(message.facts["address"], "address"))
    if errors:
        reason: Reason = {"code": "invalid_address", "message": explain(errors)}
        refused: Record = {"status": "invalid", "address": None}
        return Decision(refused, "address_refused", {"reason": reason})
    valid: Record = {"status": "valid", "address": address}
    return Decision(valid, "address_validated", {"address": address})


def withdraw(record: Record | None, message: OrderMessage, now: int) -> Decision[Record]:
    """The address goes back with the undo, so that the order shows it as it was validated."""
    address = record["address"] if record else None
    withdrawn: Record = {"status": "withdrawn", "address": None}
    return Decision(withdrawn, "address_withdrawn", {"address": address})
