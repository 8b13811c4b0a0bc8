"""Each country's address rules, from Google's address data, and the names that people use."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import pycountry
from i18naddress import load_validation_data

# Everyday names that ISO 3166 lacks.
_COUNTRY_NAMES = {
    "GB": "UK, Great Britain, Britain, England, Scotland, Wales, Northern Ireland, XI",
    "US": "America",
    "AE": "UAE",
    "AT": "Österreich",
    "BE": "België, Belgique",
    "BR": "Brasil",
    "CH": "Schweiz, Suisse, Svizzera",
    "CI": "Ivory Coast",
    "DE": "Deutschland",
    "DK": "Danmark",
    "ES": "España",
    "FI": "Suomi",
    "GR": "EL",
    "IE": "Éire, Republic of Ireland",
    "IT": "Italia",
    "JP": "日本",
    "KR": "Korea, Republic of Korea",
    "MO": "Macau",
    "NL": "Holland, Nederland",
    "NO": "Norge",
    "PL": "Polska",
    "PS": "Palestine",
    "RU": "Russia",
    "SE": "Sverige",
    "TR": "Turkey",
    "VA": "Vatican, Vatican City",
    "VI": "US Virgin Islands",
    "XK": "XK, Kosovo",
}
_US_REGION_NAMES = {
    "AA": "Armed Forces Americas",
    "AE": "Armed Forces Europe, Armed Forces Africa, Armed Forces Middle East",
    "AP": "Armed Forces Pacific",
    "DC": "Washington DC",
}
_FILLER = {"the", "co", "county", "state", "province", "prefecture", "of", "and"}


@dataclass(frozen=True)
class Region:
    name: str
    postcode_prefix: re.Pattern[str] | None


@dataclass(frozen=True)
class Country:
    """`required` and `upper` hold the data's letters: A street, C city, S region, Z postcode."""

    code: str
    required: str
    upper: str
    postcode: re.Pattern[str] | None
    postcode_examples: list[str]
    regions: dict[str, Region]  # by folded name


def fold(name: str) -> str:
    """A name without what people vary: case, accents, punctuation, spaces and filler words."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    words = re.findall(r"\w+", "".join(c for c in letters if not unicodedata.combining(c)))
    return "".join([word for word in words if word not in _FILLER] or words)


def find_country(name: str) -> Country | None:
    code = _codes_by_name().get(fold(name))
    return _country(code) if code else None


@cache
def _codes_by_name() -> dict[str, str]:
    names = {code: text.split(", ") for code, text in _COUNTRY_NAMES.items()}
    fields = "alpha_2", "alpha_3", "name", "common_name", "official_name"
    for country in pycountry.countries:
        names.setdefault(country.alpha_2, []).extend(getattr(country, f, "") for f in fields)
    return {fold(name): code for code, known in names.items() for name in known if name}


@cache
def _country(code: str) -> Country:
    data = load_validation_data(code)
    rules = load_validation_data("zz")["ZZ"] | data[code]
    return Country(
        code,
        rules["require"],
        rules["upper"],
        _pattern(rules),
        rules.get("zipex", "").split(","),
        _regions(code, data),
    )


def _regions(code: str, data: dict[str, Any]) -> dict[str, Region]:
    names: dict[str, list[str]] = defaultdict(list)
    for path, entry in data.items():
        if path.count("/") == 1:  # "CA/QC", and "CA/QC--fr" for its French name
            names[entry["key"]] += [entry.get(field, "") for field in ("name", "lname", "lfname")]
    regions, keys = {}, {}
    for key, known in names.items():
        entry = data.get(f"{code}/{key}", {})
        region = keys[fold(key)] = Region(key, _pattern(entry))
        iso_code = f"{code}-{entry.get('isoid', key)}"
        if subdivision := _subdivision_names().get(iso_code):
            known += [iso_code, entry.get("isoid", ""), subdivision]
        if code == "US":
            known += _US_REGION_NAMES.get(key, "").split(", ")
        regions.update({fold(name): region for name in known if name})
    return regions | keys


def _pattern(rules: dict[str, Any]) -> re.Pattern[str] | None:
    return re.compile(rules["zip"], re.ASCII) if "zip" in rules else None


@cache
def _subdivision_names() -> dict[str, str]:
    return {each.code: each.name for each in pycountry.subdivisions}
