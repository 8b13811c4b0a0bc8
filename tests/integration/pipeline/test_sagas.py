import asyncio
from collections import Counter

import pytest

from tests.support.orders import REFUSALS, card, line, order_of
from tests.support.stack import eventually


def undone_by(timeline):
    return [item["service"] for item in timeline if item["undo"]]


async def assert_nothing_is_left(stack, order_id):
    for charge in await stack.records("billing", order_id):
        assert charge["status"] != "authorized"
        assert charge["captured"] == charge["refunded"]
    assert not any(booking["live"] for booking in await stack.records("shipping", order_id))
    shipment = await stack.call("GET", f"/v1/shipments/{order_id}")
    assert shipment.status == 404 or shipment.body["status"] == "cancelled"


async def test_a_confirmed_order_agrees_with_every_service(stack, sku, mode):
    body = order_of(sku, 6, mode=mode, shipping_amount="3.00", tax_amount="0.70", reference="r1")
    order = await stack.place(body)
    assert (order["status"], order["mode"], order["total"]) == ("confirmed", mode, "19.00")
    assert (order["reason"], order["waiting_on"], order["version"]) == (None, None, 2)
    assert order["address"]["postal_code"] == "SW1A 1AA"
    assert await stack.level(sku) == (10, 6, 4)
    payment = await stack.get(f"/v1/payments/{order['id']}")
    assert (payment["status"], payment["captured"]) == ("captured", "19.00")
    shipment = await stack.get(f"/v1/shipments/{order['id']}")
    assert (shipment["status"], shipment["reference"]) == ("ready", "r1")
    assert order["shipment"].items() <= shipment.items()
    assert [item["service"] for item in await stack.timeline(order["id"])] == (
        ["order", "billing", "address", "inventory", "shipping", "billing", "shipping", "order"]
    )


@pytest.mark.parametrize("code", REFUSALS)
async def test_a_refusal_leaves_no_charge_reservation_or_booking(stack, sku, mode, code):
    changes, undoers = REFUSALS[code]
    order = await stack.place(order_of(sku, mode=mode, **changes))
    assert (order["status"], order["reason"]["code"]) == ("rejected", code)
    assert undone_by(await stack.timeline(order["id"])) == undoers
    assert await stack.level(sku) == (10, 0, 10)
    await assert_nothing_is_left(stack, order["id"])
    refused = await stack.call("POST", f"/v1/orders/{order['id']}/cancel")
    assert (refused.status, refused.body["code"]) == (409, "not_cancellable")


async def test_all_lines_are_reserved_or_none(stack, sku, mode):
    scarce = await stack.new_sku(1)
    lines = [line(sku), line(scarce), line(scarce, 1, "1.00")]
    order = await stack.place(order_of(sku, mode=mode, lines=lines))
    assert order["reason"]["code"] == "out_of_stock"
    assert scarce in order["reason"]["message"]
    assert (await stack.level(sku), await stack.level(scarce)) == ((10, 0, 10), (1, 0, 1))


@pytest.mark.parametrize(("buyers", "units"), [(200, 10), (20, 1)])
async def test_a_rush_on_two_replicas_never_oversells(stack, mode, buyers, units):
    sku = await stack.new_sku(units)
    orders = await asyncio.gather(
        *(stack.place(order_of(sku, mode=mode), replica=1 + i % 2) for i in range(buyers))
    )
    outcomes = Counter(order["reason"]["code"] if order["reason"] else "ok" for order in orders)
    assert outcomes == {"ok": units, "out_of_stock": buyers - units}
    assert await stack.level(sku) == (units, units, 0)
    for order in orders:
        [charge] = await stack.records("billing", order["id"])
        assert charge["status"] == ("voided" if order["reason"] else "captured")


async def test_cancelling_a_confirmed_order_undoes_every_step_in_reverse(stack, sku, mode):
    order_id = (await stack.place(order_of(sku, 2, mode=mode)))["id"]
    started = await stack.call("POST", f"/v1/orders/{order_id}/cancel", role="shop", key="c")
    assert (started.status, started.body["status"]) == (202, "cancelling")
    order = await stack.settled(order_id)
    assert (order["status"], order["refunded"]) == ("cancelled", "5.10")
    undoers = undone_by(await stack.timeline(order_id))
    assert undoers == ["shipping", "inventory", "address", "billing", "order"]
    assert (await stack.get(f"/v1/payments/{order_id}"))["status"] == "refunded"
    assert await stack.level(sku) == (10, 0, 10)
    await assert_nothing_is_left(stack, order_id)
    for key in (None, "c"):
        again = await stack.call("POST", f"/v1/orders/{order_id}/cancel", key=key, replica=2)
        assert (again.status, again.body) == (200, order)
        assert ("Idempotent-Replayed" in again.headers) == bool(key)


async def test_a_cancel_at_any_moment_leaves_nothing(stack, mode):
    sku = await stack.new_sku(100)

    async def change_of_mind(seconds):
        order_id = await stack.accept(order_of(sku, mode=mode))
        await asyncio.sleep(seconds)
        await stack.call("POST", f"/v1/orders/{order_id}/cancel", replica=2)
        assert (await stack.settled(order_id))["status"] == "cancelled"
        await assert_nothing_is_left(stack, order_id)

    await asyncio.gather(*(change_of_mind(i / 25) for i in range(25)))
    assert await stack.level(sku) == (100, 0, 100)


async def test_cancel_racing_dispatch_ends_one_way_or_the_other(stack, mode):
    sku = await stack.new_sku(100)

    async def race(head_start):
        order_id = (await stack.place(order_of(sku, mode=mode)))["id"]
        cancel = asyncio.create_task(stack.call("POST", f"/v1/orders/{order_id}/cancel"))
        await asyncio.sleep(head_start)
        left = (await stack.call("POST", f"/v1/shipments/{order_id}/dispatch")).status == 200
        await cancel
        await stack.reaches(order_id, status="shipped" if left else "cancelled")
        payment = await stack.get(f"/v1/payments/{order_id}")
        assert payment["status"] == ("captured" if left else "refunded")
        return left

    shipped = sum(await asyncio.gather(*(race(i**2 / 1000) for i in range(20))))

    async def stock_agrees():
        return await stack.level(sku) == (100 - shipped, 0, 100 - shipped)

    await eventually(stock_agrees)


async def test_lost_replies_and_a_repeated_request_capture_once(stack, sku, mode):
    body = order_of(sku, mode=mode, **card("tok_reply_lost"))
    order = await stack.settled(await stack.accept(body, key=sku))
    again = await stack.call("POST", "/v1/orders", body, key=sku, replica=2)
    assert (again.body["id"], again.body["status"]) == (order["id"], "confirmed")
    assert [charge["captured"] for charge in await stack.records("billing", order["id"])] == [255]


async def test_a_slow_provider_parks_only_its_own_order(stack, sku):
    slow = await stack.accept(order_of(sku, **card("tok_slow")))
    others = await asyncio.gather(*(stack.place(order_of(sku)) for _ in range(8)))
    assert {order["status"] for order in others} == {"confirmed"}
    last = await stack.settled(slow)
    assert last["status"] == "confirmed"
    assert last["settled_at"] > max(order["settled_at"] for order in others)
    assert len(await stack.records("billing", slow)) == 1


async def test_a_free_download_needs_no_payment_or_address(stack, sku, mode):
    body = {"currency": "GBP", "lines": [line(sku, 1, "0.00")], "shipping_service": "none"}
    kept, dropped = [(await stack.place(body | {"mode": mode}))["id"] for _ in range(2)]
    await stack.call("POST", f"/v1/orders/{dropped}/cancel")
    assert (await stack.settled(dropped))["status"] == "cancelled"
    assert (await stack.call("POST", f"/v1/shipments/{kept}/dispatch")).body[
        "status"
    ] == "delivered"
    assert (await stack.reaches(kept, status="delivered"))["shipment"] is None
    for order_id in (kept, dropped):
        assert (await stack.call("GET", f"/v1/payments/{order_id}")).status == 404
        assert await stack.records("billing", order_id) == []
        assert await stack.records("shipping", order_id) == []


async def test_the_provider_gets_yen_as_yen(stack, sku):
    order = await stack.place(order_of(sku, currency="JPY", lines=[line(sku, 1, "80")]))
    [charge] = await stack.records("billing", order["id"])
    assert (order["total"], charge["captured"], charge["currency"]) == ("80", 80, "JPY")


async def test_a_military_address_ships(stack, sku):
    apo = {"line1": "PSC 1 Box 1", "city": "APO", "region": "AE", "postal_code": "09021"}
    order = await stack.place(order_of(sku, address=apo | {"country": "US"}))
    assert order["status"] == "confirmed"


async def test_the_next_carrier_takes_what_the_first_refuses(stack, sku, mode):
    order = await stack.place(order_of(sku, mode=mode, shipping_service="sandbox_fallback"))
    assert order["shipment"]["carrier"] == "sandbox-courier"
    assert len(await stack.records("shipping", order["id"])) == 1


async def test_a_backlog_of_wide_orders_is_split_into_transactions_that_can_finish(stack):
    shelves = [[f"wide-{i}-{j}" for j in range(4000)] for i in range(4)]
    counters = stack.database("inventory").stock
    await counters.insert_many(
        {"_id": sku, "v": 1, "on_hand": 1, "reserved": 0} for skus in shelves for sku in skus
    )
    with stack.frozen("inventory"):
        bodies = (order_of("", lines=[line(sku) for sku in skus]) for skus in shelves)
        ids = [await stack.accept(body) for body in bodies]
        await stack.reaches(ids[-1], waiting_on="inventory")
    assert [(await stack.settled(order_id))["status"] for order_id in ids] == ["confirmed"] * 4
    await asyncio.gather(*(stack.call("POST", f"/v1/orders/{id_}/cancel") for id_ in ids))
    assert [(await stack.settled(order_id))["status"] for order_id in ids] == ["cancelled"] * 4
    freed = await counters.delete_many({"_id": {"$regex": "^wide-"}, "reserved": 0})
    assert freed.deleted_count == 16_000
