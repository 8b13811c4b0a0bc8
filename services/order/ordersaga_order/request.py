"""The body of `POST /v1/orders`, and how it becomes an order's terms."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field

from ordersaga_contracts.address import EXAMPLE as ADDRESS_EXAMPLE
from ordersaga_contracts.address import AddressInput
from ordersaga_contracts.errors import FieldError, InvalidInput
from ordersaga_contracts.facts import MAX_LINES, MAX_QUANTITY, NO_DELIVERY, Payment
from ordersaga_contracts.message import Mode
from ordersaga_contracts.money import MAX_MINOR, Amount, Currency, to_minor
from ordersaga_contracts.text import Label, Sku
from ordersaga_kit.http.params import Strict
from ordersaga_order.domain import PricedLine, Terms

EXAMPLE: dict[str, Any] = {
    "reference": "1001",
    "customer": {"id": "17", "email": "a@example.com"},
    "currency": "GBP",
    "lines": [{"sku": "MUG-BLUE", "quantity": 2, "unit_price": "8.50"}],
    "address": ADDRESS_EXAMPLE,
    "payment": {"method": "card", "token": "tok_ok"},
}


def _not_a_card_number(token: str) -> str:
    if re.fullmatch(r"\d{12,19}", re.sub(r"[\s.-]", "", token)):
        raise ValueError("looks like a card number; send your payment provider's token instead")
    return token


class CustomerInput(Strict):
    id: Label | None = None
    email: Label | None = None


class LineInput(Strict):
    sku: Sku
    quantity: int = Field(ge=1, le=MAX_QUANTITY, strict=True)
    unit_price: Amount


class PaymentInput(Strict):
    method: Literal["card"] = "card"
    token: Annotated[Label, AfterValidator(_not_a_card_number)]


class OrderInput(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    reference: Label | None = None
    customer: CustomerInput | None = None
    currency: Currency
    lines: list[LineInput] = Field(min_length=1, max_length=MAX_LINES)
    shipping_amount: Amount = Decimal(0)
    tax_amount: Amount = Decimal(0)
    shipping_service: Annotated[Label, AfterValidator(str.lower)] = "standard"
    address: AddressInput | None = None
    payment: PaymentInput | None = None
    mode: Mode | None = None
    hold_id: Label | None = None


def read_order(body: OrderInput) -> tuple[Terms, Payment | None]:
    """Applies the checks that span fields, and reports all that fail."""
    errors: list[FieldError] = []

    def minor(amount: Decimal, field: str) -> int:
        try:
            return to_minor(amount, body.currency)
        except ValueError as error:
            errors.append({"field": field, "message": str(error)})
            return 0

    lines: list[PricedLine] = [
        {
            "sku": line.sku,
            "quantity": line.quantity,
            "unit_price": minor(line.unit_price, f"lines[{index}].unit_price"),
        }
        for index, line in enumerate(body.lines)
    ]
    shipping = minor(body.shipping_amount, "shipping_amount")
    tax = minor(body.tax_amount, "tax_amount")
    total = sum(line["quantity"] * line["unit_price"] for line in lines) + shipping + tax
    if total > MAX_MINOR:
        errors.append({"field": "lines", "message": "add up to too large a total"})
    if total and body.payment is None:
        errors.append({"field": "payment", "message": "is required unless the total is zero"})
    if body.address is None and body.shipping_service != NO_DELIVERY:
        message = f"is required unless shipping_service is {NO_DELIVERY}"
        errors.append({"field": "address", "message": message})
    if errors:
        raise InvalidInput(errors)

    customer, payment = body.customer, body.payment
    terms: Terms = {
        "reference": body.reference,
        "customer": {"id": customer.id, "email": customer.email} if customer else None,
        "currency": body.currency,
        "lines": lines,
        "shipping_amount": shipping,
        "tax_amount": tax,
        "total": total,
        "shipping_service": body.shipping_service,
        "address": body.address.as_typed() if body.address else None,
        "hold_id": body.hold_id,
    }
    return terms, {"method": payment.method, "token": payment.token} if payment else None
