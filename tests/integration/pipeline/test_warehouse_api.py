import asyncio

import pytest

from ordersaga.client import segment
from tests.support.orders import ADDRESS, order_of


@pytest.mark.parametrize(
    "name", ["BANK CHARGES", "a/b", "a/adjustments", "50%2F", "..", "é?#", "$x.y"]
)
async def test_a_sku_may_be_any_text(stack, name):
    path = f"/v1/stock/{segment(name)}"
    assert (await stack.call("PUT", path, {"on_hand": 3}, role="warehouse")).body["sku"] == name
    assert (await stack.call("POST", f"{path}/adjustments", {"delta": -1})).body["on_hand"] == 2
    assert (await stack.place(order_of(name)))["status"] == "confirmed"
    assert await stack.level(name) == (2, 1, 1)
    assert name in [level["sku"] for level in await stack.all_pages("/v1/stock?limit=9")]


async def test_stock_cannot_go_below_what_is_promised(stack, sku):
    await stack.place(order_of(sku, 4))
    assert (await stack.call("PUT", f"/v1/stock/{sku}", {"on_hand": 3})).status == 409
    adjust = f"/v1/stock/{sku}/adjustments"
    assert (await stack.call("POST", adjust, {"delta": -7}, key="k")).status == 409
    assert (await stack.call("POST", adjust, {"delta": -6}, key="k")).status == 200
    assert await stack.level(sku) == (4, 4, 0)
    assert (
        await stack.call("POST", f"/v1/stock/{sku.upper()}/adjustments", {"delta": 1})
    ).status == 404


async def test_an_adjustment_counts_once_per_key_across_replicas(stack, sku):
    path = f"/v1/stock/{sku}/adjustments"
    replies = await asyncio.gather(
        *(
            stack.call("POST", path, {"delta": 5}, key=f"k{i % 3}", replica=1 + i % 2)
            for i in range(18)
        )
    )
    assert {reply.status for reply in replies} == {200}
    assert sum("Idempotent-Replayed" in reply.headers for reply in replies) == 15
    assert await stack.level(sku) == (25, 0, 25)
    reused = await stack.call("POST", path, {"delta": 6}, key="k0")
    assert reused.body["code"] == "idempotency_key_reused"


async def test_from_the_pack_list_to_the_door(stack, sku, mode):
    ids = [(await stack.place(order_of(sku, 2, mode=mode)))["id"] for _ in range(3)]
    first = ids[0]

    async def pack_list():
        shipments = await stack.all_pages("/v1/shipments?status=ready&limit=20")
        return [each["order_id"] for each in shipments if each["order_id"] in ids]

    async def tell(action, body=None, **options):
        path = f"/v1/shipments/{first}/{action}"
        return await stack.call("POST", path, body, role="warehouse", **options)

    assert await pack_list() == ids
    assert (await tell("deliver")).status == 409
    assert (await tell("dispatch", {"carrier": "Van"})).status == 422
    tracking = {"carrier": "Van", "tracking_number": "V1"}
    assert (await tell("dispatch", tracking, key="d")).body["status"] == "dispatched"
    assert (await tell("dispatch", replica=2)).body["tracking_number"] == "V1"
    assert (await tell("dispatch", key="d")).body["code"] == "idempotency_key_reused"
    assert await pack_list() == ids[1:]

    assert (await stack.reaches(first, status="shipped"))["shipment"] == tracking
    assert await stack.level(sku) == (8, 4, 4)
    too_late = await stack.call("POST", f"/v1/orders/{first}/cancel")
    assert (too_late.status, too_late.body["code"]) == (409, "already_shipped")
    assert [(await tell("deliver", replica=r)).body["status"] for r in (2, 1)] == ["delivered"] * 2
    await stack.reaches(first, status="delivered")


async def test_a_checkout_form_can_validate_an_address(stack):
    path = "/v1/addresses/validate"
    good = (await stack.call("POST", path, ADDRESS | {"country": "uk"}, role="shop", key="v")).body
    assert (good["valid"], good["errors"], good["address"]["country"]) == (True, [], "GB")
    bad = await stack.call("POST", path, ADDRESS | {"line1": ""})
    assert (bad.status, bad.body["valid"], bad.body["errors"][0]["field"]) == (200, False, "line1")
    assert (await stack.call("POST", path, ADDRESS, key="v")).status == 422
