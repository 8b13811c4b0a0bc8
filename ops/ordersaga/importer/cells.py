"""Cells as spreadsheets write them. What could be read two ways is refused, never guessed."""

import re

from pydantic import TypeAdapter, ValidationError

from ordersaga_contracts.errors import field_errors
from ordersaga_contracts.money import format_money, parse_amount, to_minor
from ordersaga_contracts.text import Sku

_SKU: TypeAdapter[str] = TypeAdapter(Sku)
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(
    r"[1-9][0-9]{0,2}([ ,.'\u00a0\u202f])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?"
)


def unrounded(text: str) -> str:
    """The text, unless a spreadsheet took it for a number and rounded it."""
    if re.fullmatch(r"-?[0-9]([.,][0-9]+)?[eE][+-][0-9]{2}", text):
        raise ValueError(f"{text} may have lost digits; format the column as text and save again")
    return text


def sku(text: str) -> str:
    try:
        return _SKU.validate_python(unrounded(text))
    except ValidationError as error:
        raise ValueError(field_errors(error.errors())[0]["message"]) from None


def whole_number(text: str, least: int, most: int) -> int:
    if _AMBIGUOUS.fullmatch(text):
        raise ValueError(f"{text} could be thousands or a decimal; write digits only")
    match = re.fullmatch(r"([+-]?[0-9]{1,30})(\.0*)?", _plain(text))
    if match is None:
        raise ValueError("must be a whole number" if text else "is empty")
    if not least <= int(match[1]) <= most:
        raise ValueError(f"must be at least {least}" if int(match[1]) < least else "is too large")
    return int(match[1])


def amount(text: str, currency: str, *, decimal_point: bool) -> str:
    """The amount as the API takes it. `decimal_point`: the file is known to write 1.5, not 1,5."""
    if not text:
        raise ValueError("is empty")
    if _AMBIGUOUS.fullmatch(text) and not (decimal_point and "." in text):
        raise ValueError(f"{text} could be thousands or a decimal; leave out thousands separators")
    return format_money(to_minor(parse_amount(_plain(text)), currency), currency)


def _plain(text: str) -> str:
    text = unrounded(text)
    if not _AMBIGUOUS.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    return text.replace(",", ".")
