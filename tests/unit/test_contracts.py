import json
from decimal import Decimal

import pytest

from ordersaga_contracts.flow import Unreadable
from ordersaga_contracts.money import format_money, parse_amount, to_minor
from ordersaga_contracts.saga import SAGA, SERVICES
from ordersaga_kit.idempotency import receipt_for

MESSAGE = {
    "v": 1,
    "key": "o1",
    "kind": "address_validated",
    "mode": "choreography",
    "hop": 3,
    "at": 1,
    "facts": {"lines": [{"sku": "A", "quantity": 1}]},
    "timeline": [],
}


@pytest.mark.parametrize(
    ("given", "currency", "minor", "shown"),
    [
        ("2.55", "GBP", 255, "2.55"),
        ("2.550", "GBP", 255, "2.55"),
        (Decimal("0.1"), "GBP", 10, "0.10"),
        (Decimal("1E+2"), "GBP", 10_000, "100.00"),
        ("-0", "GBP", 0, "0.00"),
        (80, "JPY", 80, "80"),
        ("18.6", "KWD", 18_600, "18.600"),
    ],
)
def test_money_is_exact(given, currency, minor, shown):
    assert to_minor(parse_amount(given), currency) == minor
    assert format_money(minor, currency) == shown


@pytest.mark.parametrize(
    "given",
    [
        "80.5",
        "80." + "0" * 40 + "1",
        "-1",
        "",
        "NaN",
        "1e3",
        "1,5",
        "1_0",
        "9" * 30,
        True,
        8.0,
        None,
    ],
)
def test_what_is_not_an_amount_of_yen(given):
    with pytest.raises(ValueError, match=r"finer|negative|decimal amount|too large"):
        to_minor(parse_amount(given), "JPY")


def test_a_message_ignores_unknown_fields():
    newer = MESSAGE | {"trace": 1, "facts": MESSAGE["facts"] | {"gift": True}}
    assert SAGA.decode(json.dumps(newer)) == SAGA.decode(json.dumps(MESSAGE))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"v": 2}, "v"),
        ({"key": "a/b"}, "key"),
        ({"kind": "unheard_of"}, "kind"),
        ({"hop": 2**70}, "hop"),
        ({"facts": {}}, "lacks lines"),
        ({"facts": {"lines": [{"sku": "A", "quantity": -1}]}}, "quantity"),
        ({"facts": {"payment": "tok_secret"}}, "payment"),
    ],
)
def test_an_unreadable_message_is_explained_without_its_values(changes, named):
    with pytest.raises(Unreadable, match=named) as error:
        SAGA.decode(json.dumps(MESSAGE | changes))
    assert "tok_secret" not in str(error.value)


def test_a_topic_wakes_only_the_service_that_acts_on_it():
    topics = [topic for service in SERVICES for topic in SAGA.subscriptions(service)]
    assert len(topics) == len(set(topics))


def test_receipts_hash_as_they_always_have():
    assert receipt_for("/v1/orders", "key", {"b": 1, "a": [2]}) == (
        "187ed35d52c6bca97c01197dad6f2ce1",
        "63c9663de90ee828bbda6cd9acf02d0c",
    )
