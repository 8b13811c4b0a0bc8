import csv

import pycountry
import pytest

from ordersaga_address.countries import find_country
from ordersaga_address.rules import check_address
from ordersaga_contracts.address import AddressInput


def check(country, city, region, postal_code, line1="1 Example Road"):
    typed = AddressInput(
        line1=line1, city=city, region=region, postal_code=postal_code, country=country
    )
    return check_address(typed.as_typed())


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        (("uk", "London", None, "sw1a 1aa"), ("GB", None, "SW1A 1AA")),
        (("England", "London", "", " sw1a1aa\n"), ("GB", None, "SW1A 1AA")),
        (("XI", "Belfast", None, "BT1 5GS"), ("GB", None, "BT1 5GS")),
        (("GB", "Belfast", None, "BT1 5GS"), ("GB", None, "BT1 5GS")),
        (("GB", "St Helier", None, "je23ab"), ("GB", None, "JE2 3AB")),
        (("CA", "Ottawa", "ontario", "k1a 0b1"), ("CA", "ON", "K1A 0B1")),
        (("Canada", "Montréal", "Québec", "h3z2y7"), ("CA", "QC", "H3Z 2Y7")),
        (("U.S.A.", "New York", " new  york ", "100011234"), ("US", "NY", "10001-1234")),
        (("USA", "Washington", "D.C.", "20500-"), ("US", "DC", "20500")),
        (("US", "APO", "AE", "09021"), ("US", "AE", "09021")),
        (("US", "FPO", "Armed Forces Pacific", "96349"), ("US", "AP", "96349")),
        (("US", "DPO", "aa", "34030"), ("US", "AA", "34030")),
        (("US", "San Juan", "Puerto Rico", "00901"), ("US", "PR", "00901")),
        (("Puerto Rico", "San Juan", None, "00901"), ("PR", None, "00901")),
        (("VI", "Charlotte Amalie", None, "00802"), ("VI", "VI", "00802")),
        (("Guam", "Hagåtña", None, "96910"), ("GU", None, "96910")),
        (("QA", "Doha", None, None), ("QA", None, None)),
        (("QA", "Doha", None, ""), ("QA", None, None)),
        (("HK", "Hong Kong", None, ""), ("HK", None, None)),
        (("HK", None, "kowloon", None), ("HK", "Kowloon", None)),
        (("UAE", "Dubai", None, None), ("AE", None, None)),
        (("Ireland", "Cork", "County Cork", None), ("IE", "Co. Cork", None)),
        (("The Netherlands", "Utrecht", None, "3511ab"), ("NL", None, "3511 AB")),
        (("Deutschland", "Berlin", None, "D-10115"), ("DE", None, "10115")),
        (("Latvia", "Riga", None, "1050"), ("LV", None, "LV-1050")),
        (("Poland", "Warszawa", None, "00950"), ("PL", None, "00-950")),
        (("JP", "Chiyoda", "Tokyo", "１０００００１"), ("JP", "東京都", "100-0001")),
        (("Brazil", "São Paulo", "sao paulo", "01310100"), ("BR", "SP", "01310-100")),
    ],
    ids=str,
)
def test_what_people_type_is_normalised(typed, normal):
    address, errors = check(*typed)
    assert errors == []
    assert (address["country"], address["region"], address["postal_code"]) == normal
    assert check_address(address) == (address, [])


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        (("US", "Boston", "MA", None), "postal_code"),
        (("US", "Boston", "MA", "90210"), "postal_code"),
        (("US", "Boston", "MA", "2134"), "postal_code"),
        (("US", "Boston", "Narnia", "02134"), "region"),
        (("US", "Boston", None, "02134"), "region"),
        (("GB", "London", None, "SW1A 1AAxxxx"), "postal_code"),
        (("GB", " ", None, "SW1A 1AA"), "city"),
        (("GB", "London", None, "SW1A 1AA", " \t"), "line1"),
        (("GB", "London", None, "SW1A 1AA", "-"), "line1"),
        (("HK", None, None, None), "region"),
        (("ALL", "London", None, None), "country"),
        (("ZZ", "London", None, None), "country"),
        (("../gb", "London", None, "x"), "postal_code"),
        ((None, "London", None, None), "country"),
    ],
    ids=str,
)
def test_a_refusal_names_its_field(typed, field):
    assert [error["field"] for error in check(*typed).errors] == [field]


def test_every_country_accepts_its_own_example_postcodes():
    for iso in pycountry.countries:
        assert find_country(iso.name).code == iso.alpha_2
        for example in filter(None, find_country(iso.alpha_2).postcode_examples):
            errors = check(iso.alpha_2, "City", None, example.lower()).errors
            assert "postal_code" not in [error["field"] for error in errors], (iso.name, example)


def test_real_addresses(real_data):
    with (real_data / "addresses.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    refused = {True: [], False: []}
    for row in rows:
        fields = {error["field"] for error in check_address(AddressInput(**row).as_typed()).errors}
        assert fields <= row.keys()
        refused[bool(row["line1"].strip())].append(fields)
    assert sum(not fields for fields in refused[True]) / len(refused[True]) >= 0.995
    assert refused[False]
    assert all("line1" in fields for fields in refused[False])
