"""The audit against the real databases: it finds planted damage, and invents none."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from ordersaga.audit import reader
from ordersaga.audit.report import audit
from ordersaga.deployment import Deployment
from ordersaga_contracts.message import MODES
from tests.support.orders import REFUSALS, card, order_of


@asynccontextmanager
async def planted(collection, where, update):
    """Changes the latest matching document for a while, or with no update removes them all."""
    originals = await collection.find(where).sort("_id").to_list(None)
    if update:
        await collection.update_one({"_id": originals[-1]["_id"]}, {"$set": update})
    else:
        await collection.delete_many(where)
    try:
        yield
    finally:
        for original in originals:
            await collection.replace_one({"_id": original["_id"]}, original, upsert=True)


@pytest.mark.parametrize(
    ("token", "place", "update", "found"),
    [
        ("tok_ok", "order.journal", None, {"lost", "money", "stock", "shipping"}),
        ("tok_ok", "billing.sandbox_ledger", {"state.record.captured": 510}, {"money"}),
        ("tok_ok", "shipping.sandbox_ledger", None, {"shipping"}),
        ("tok_ok", "inventory.journal", {"state.status": "released"}, {"stock"}),
        ("tok_ok", "billing.journal", {"seq": 99}, {"lost"}),
        (
            "tok_capture_fails",
            "billing.sandbox_ledger",
            {"state.record.status": "authorized"},
            {"money"},
        ),
        ("tok_capture_fails", "shipping.sandbox_ledger", {"state.record.live": True}, {"shipping"}),
        ("tok_capture_fails", "address.journal", {"timeline.8.hop": 2}, {"undo_order"}),
    ],
)
async def test_planted_damage_fails_the_audit(stack, sku, token, place, update, found):
    order_id = (await stack.place(order_of(sku, **card(token))))["id"]
    service, collection = place.split(".")
    entries = {"_id": {"$regex": f"^{order_id}"}}
    async with planted(stack.database(service)[collection], entries, update):
        outcome = await stack.cli("audit", "--json")
    assert (outcome.code, outcome.json["ok"]) == (1, False)
    violations = outcome.json["violations"]
    assert {each["invariant"] for each in violations if each["order_id"] == order_id} == found


@pytest.mark.parametrize("update", [{"reserved": 2}, {"on_hand": 2}, None])
async def test_a_wrong_counter_fails_the_audit(stack, sku, update):
    await stack.place(order_of(sku, 3))
    async with planted(stack.database("inventory").stock, {"_id": sku}, update):
        outcome = await stack.cli("audit")
    assert outcome.code == 1
    assert f"stock: {sku}" in outcome.out


async def test_an_acknowledged_order_that_left_no_trace_is_lost(stack, sku):
    real = (await stack.place(order_of(sku)))["id"]
    report = await audit(Deployment.find(stack.home), [real, "vanished"])
    assert [(v["invariant"], v["order_id"]) for v in report["violations"]] == [("lost", "vanished")]


async def test_the_audit_raises_no_false_alarm_on_a_busy_stack(stack, monkeypatch):
    monkeypatch.setattr(reader, "ENTRIES_PER_RANGE", 100)
    sku, deployment = await stack.new_sku(10**6), Deployment.find(stack.home)
    reports = []

    async def buy(changes):
        while len(reports) < 4:
            for mode in MODES:
                order_id = (await stack.place(order_of(sku, mode=mode, **changes)))["id"]
                await stack.call("POST", f"/v1/orders/{order_id}/cancel")

    async def keep_auditing():
        while len(reports) < 4:
            reports.append(await audit(deployment))

    variants = [{}] * 6 + [changes for changes, _ in REFUSALS.values()]
    await asyncio.gather(keep_auditing(), *map(buy, variants))
    assert [report["violations"] for report in reports] == [[]] * 4
    assert any(report["unsettled"] for report in reports)
    stored = await stack.database("order").journal.count_documents({"seq": 1})
    assert (await audit(deployment))["orders"] == stored
