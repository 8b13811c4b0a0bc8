"""Checks an address against its country's format, and writes it the way its post does.

A valid address is well formed. Whether the house exists is more than the data can tell.
"""

import re
import unicodedata
from typing import NamedTuple, cast

from ordersaga_address.countries import Country, Region, find_country, fold
from ordersaga_contracts.address import Address
from ordersaga_contracts.errors import FieldError

# Their formats ask for a state, which is the territory itself.
_US_TERRITORIES = {"AS", "FM", "MH", "MP", "PW", "UM", "VI"}
# A territory's prefix, as written before a postcode of its parent country.
_POSTCODE_PREFIXES = {"FI": "AX", "DE": "D", "AT": "A", "BE": "B", "FR": "F", "LU": "L", "SE": "S"}
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]+")


class Verdict(NamedTuple):
    address: Address
    errors: list[FieldError]


def check_address(typed: Address) -> Verdict:
    address = cast(Address, {field: _tidy(cast(str | None, text)) for field, text in typed.items()})
    errors: dict[str, str] = {}
    if not address["line1"]:
        address["line1"], address["line2"] = address["line2"], None
    if not address["line1"]:
        errors["line1"] = "is required"

    country = find_country(address["country"] or "")
    if country is None:
        unknown = "is not a known country; use its ISO code, such as GB"
        errors["country"] = unknown if address["country"] else "is required"
    else:
        address["country"] = country.code
        region = _place(address, country, errors)
        _postcode(address, country, region, errors)
    return Verdict(address, [{"field": field, "message": text} for field, text in errors.items()])


def _tidy(text: str | None) -> str | None:
    """One line with single spaces. Text without a letter or digit, such as "-", says nothing."""
    line = _INVISIBLE.sub(" ", unicodedata.normalize("NFC", text or "")).strip()
    return line if any(character.isalnum() for character in line) else None


def _place(address: Address, country: Country, errors: dict[str, str]) -> Region | None:
    city, typed = address["city"], address["region"]
    if not city and "C" in country.required:
        errors["city"] = "is required"
    if city and "C" in country.upper:
        address["city"] = city.upper()

    region = country.regions.get(fold(typed or ""))
    if region:
        address["region"] = region.name
    elif country.code in _US_TERRITORIES:
        address["region"] = country.code
    # Where there are no postcodes, as in Hong Kong or Dubai, people give a city or an area.
    elif "S" in country.required and not (country.postcode is None and (city or typed)):
        if not typed:
            errors["region"] = "is required"
        elif country.regions:
            errors["region"] = f"is not a state, province or region of {country.code}"
    return region


def _postcode(
    address: Address, country: Country, region: Region | None, errors: dict[str, str]
) -> None:
    typed = address["postal_code"]
    if typed is None or country.postcode is None:
        if typed is None and "Z" in country.required:
            errors["postal_code"] = "is required"
        return
    postcode = next(filter(country.postcode.fullmatch, _spellings(typed, country)), None)
    if postcode is None:
        example = country.postcode_examples[0]
        errors["postal_code"] = f"is not a postal code of {country.code}, such as {example}"
        return
    address["postal_code"] = postcode
    if region and region.postcode_prefix and not region.postcode_prefix.match(postcode):
        errors["postal_code"] = f"does not belong to the region {region.name}"


def _spellings(typed: str, country: Country) -> list[str]:
    """The same letters and digits, spaced like the country's examples first."""
    text = unicodedata.normalize("NFKC", typed).upper()
    prefixes = f"{country.code}|{_POSTCODE_PREFIXES.get(country.code, country.code)}"
    spellings = []
    for variant in (text, re.sub(rf"^({prefixes})[ -]*(?=\d)", "", text), country.code + text):
        compact = re.sub(r"[\W_]", "", variant)
        for example in country.postcode_examples:
            if tail := re.search(r"([ -])(\w+)$", example):
                cut = len(tail[2])
                spellings.append(compact[:-cut] + tail[1] + compact[-cut:])
        spellings.append(compact)
    return [*spellings, text]
