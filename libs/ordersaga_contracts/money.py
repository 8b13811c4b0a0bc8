"""Money: decimal text in major units outside, an integer of minor units inside."""

import re
from decimal import Decimal
from typing import Annotated

import iso4217
from pydantic import AfterValidator, PlainValidator, WithJsonSchema

MAX_MINOR = 10**15
DECIMALS: dict[str, int] = {c.code: c.exponent for c in iso4217.Currency if c.exponent is not None}

_AMOUNT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")


def parse_currency(text: str) -> str:
    code = text.strip().upper()
    if code not in DECIMALS:
        raise ValueError("must be an ISO 4217 currency code, such as GBP")
    return code


def parse_amount(value: object) -> Decimal:
    """Floats are refused: by the time a number is one, it may no longer be what was sent."""
    if isinstance(value, str) and _AMOUNT.fullmatch(value.strip()):
        value = Decimal(value)
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        raise ValueError('must be a decimal amount, such as "2.55"')
    if value < 0:
        raise ValueError("must not be negative")
    if value > MAX_MINOR:
        raise ValueError("is too large")
    return Decimal(value)


def to_minor(amount: Decimal, currency: str) -> int:
    decimals = DECIMALS[currency]
    rounded = amount.quantize(Decimal(1).scaleb(-decimals))
    if rounded != amount:
        raise ValueError(f"is finer than {currency} allows ({decimals} decimal places)")
    return int(rounded.scaleb(decimals))


def format_money(minor: int, currency: str) -> str:
    return f"{Decimal(minor).scaleb(-DECIMALS[currency]):f}"


Currency = Annotated[str, AfterValidator(parse_currency)]
Amount = Annotated[
    Decimal,
    PlainValidator(parse_amount),
    WithJsonSchema({"type": ["string", "number"], "examples": ["2.55"]}),
]
