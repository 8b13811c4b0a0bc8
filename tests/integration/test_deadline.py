import pytest

from ordersaga_contracts.message import MODES
from tests.support.orders import order_of
from tests.support.stack import eventually, services_on


@pytest.fixture
async def stack(servers, tmp_path):
    settings = {"ORDERSAGA_SAGA_TIMEOUT": "2", "ORDERSAGA_MODE": "orchestration"}
    async with services_on(servers, tmp_path, **settings) as stack:
        yield stack


async def test_a_saga_past_its_deadline_is_undone_and_its_late_step_too(stack):
    sku = await stack.new_sku(10)
    with stack.frozen("inventory"):
        ids = [await stack.accept(order_of(sku, mode=mode)) for mode in (*MODES, None)]
        for order_id in ids:

            async def undo_has_begun(order_id=order_id):
                return "booking_cancelled" in [
                    each["event"] for each in await stack.timeline(order_id)
                ]

            await eventually(undo_has_begun)
            assert (await stack.get(f"/v1/orders/{order_id}"))["status"] == "pending"
    orders = [await stack.settled(order_id) for order_id in ids]
    assert [(o["status"], o["reason"]["code"]) for o in orders] == [("rejected", "timeout")] * 3
    assert orders[-1]["mode"] == "orchestration"
    assert await stack.level(sku) == (10, 0, 10)
    assert (await stack.cli("audit", "--json")).json["violations"] == []
