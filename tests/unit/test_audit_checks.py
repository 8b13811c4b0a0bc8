"""Each check fails on the damage that it exists to find."""

import pytest

from ordersaga.audit.checks import judge, judge_counter
from ordersaga_order import domain as order
from tests.support.orders import order_of


def state(dossier, service):
    return dossier.heads[service]["state"]


def mark(dossier, service, event):
    return next(each for each in dossier.heads[service]["timeline"] if each["event"] == event)


DAMAGE = {
    "confirmed": [
        ("money", lambda d: d.charges.clear()),
        ("money", lambda d: d.charges.append(d.charges[0])),
        ("money", lambda d: d.charges.append(d.charges[0] | {"refunded": 510})),
        (
            "money",
            lambda d: d.charges.append(d.charges[0] | {"status": "authorized", "captured": 0}),
        ),
        ("money", lambda d: d.charges[0].update(captured=509)),
        ("money", lambda d: d.charges[0].update(refunded=1)),
        ("money", lambda d: d.charges[0].update(currency="EUR")),
        ("stock", lambda d: d.heads.pop("inventory")),
        ("stock", lambda d: state(d, "inventory")["lines"][0].update(quantity=1)),
        ("shipping", lambda d: d.bookings.clear()),
        ("shipping", lambda d: d.bookings.append(d.bookings[0])),
        ("shipping", lambda d: state(d, "shipping").update(status="cancelled")),
        ("lost", lambda d: d.gaps.append("billing")),
        ("lost", lambda d: state(d, "order").update(status="pending")),
        ("lost", lambda d: d.heads["order"].update(chain={"kind": "order_accepted", "since": 0})),
    ],
    "cancelled": [
        ("money", lambda d: d.charges[0].update(refunded=0)),
        ("money", lambda d: d.charges[0].update(status="authorized", captured=0, refunded=0)),
        ("stock", lambda d: state(d, "inventory").update(status="reserved")),
        ("shipping", lambda d: d.bookings[0].update(live=True)),
        ("shipping", lambda d: state(d, "shipping").update(status="ready")),
        ("undo_order", lambda d: mark(d, "billing", "payment_reversed").update(hop=1)),
        ("undo_order", lambda d: mark(d, "order", "order_cancelled").update(hop=1)),
        ("undo_order", lambda d: d.heads["address"]["timeline"].pop()),
    ],
}


@pytest.mark.parametrize(
    ("status", "invariant", "damage"),
    [(status, *case) for status, cases in DAMAGE.items() for case in cases],
)
async def test_damage_is_found(world, status, invariant, damage):
    key = await world.place(order_of("A", 2), "choreography")
    await world.settle()
    if status == "cancelled":
        await world.request("order", key, order.cancel)
        await world.settle()
    dossier = world.dossier(key)
    assert judge(dossier) == []
    damage(dossier)
    assert {violation["invariant"] for violation in judge(dossier)} == {invariant}


async def test_effects_without_an_order_are_found(world):
    key = await world.place(order_of("A"), "choreography")
    await world.settle()
    dossier = world.dossier(key)
    del dossier.heads["order"]
    assert [v["invariant"] for v in judge(dossier)] == ["lost", "money", "stock", "shipping"]


async def test_a_running_saga_is_not_judged_unless_all_must_have_settled(world):
    key = await world.place(order_of("A"), "choreography")
    await world.run_until("stock_reserved")
    assert judge(world.dossier(key)) == []
    assert [v["invariant"] for v in judge(world.dossier(key), must_be_settled=True)] == ["lost"]


@pytest.mark.parametrize(
    ("on_hand", "counted", "held", "found"),
    [(5, 5, 5, 0), (5, 4, 3, 1), (5, 6, 6, 1), (5, 5, 6, 2)],
)
def test_counters(on_hand, counted, held, found):
    level = {"_id": "A", "on_hand": on_hand, "reserved": counted}
    assert len(list(judge_counter(level, held))) == found
