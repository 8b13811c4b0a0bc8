"""What the order saga's messages carry. Each holds only the facts that later steps read."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from ordersaga_contracts.address import Address
from ordersaga_contracts.message import Count, Message
from ordersaga_contracts.money import Currency

NO_DELIVERY = "none"
MAX_LINES = 5000
MAX_QUANTITY = 10**9


class Line(TypedDict):
    sku: str
    quantity: Annotated[int, Field(ge=1, le=MAX_QUANTITY)]


class Payment(TypedDict):
    method: Literal["card"]
    token: str


class Tracking(TypedDict):
    carrier: str
    tracking_number: str


class Reason(TypedDict):
    code: str
    message: str


class Facts(TypedDict, total=False):
    reference: str | None
    currency: Currency
    total: Count
    payment: Payment | None
    lines: Annotated[list[Line], Field(min_length=1, max_length=MAX_LINES)]
    hold_id: str | None
    address: Address | None
    shipping_service: str
    shipment: Tracking | None
    delivered: bool
    reason: Reason
    refunded: Count


OrderMessage = Message[Facts]
