from tests.support.orders import card, order_of
from tests.support.stack import eventually, services_on


async def test_a_lone_order_finishes_unprompted_after_crashes(servers, tmp_path):
    async with services_on(servers, tmp_path) as stack:
        sku = await stack.new_sku(10)
        order_id = await stack.accept(order_of(sku, mode="orchestration", **card("tok_slow")))

        async def provider_has_acted():
            return await stack.records("billing", order_id)

        await eventually(provider_has_acted)
        for process in (*stack.processes("billing"), *stack.processes("orchestrator")):
            process.kill()

        assert (await stack.settled(order_id))["status"] == "confirmed"
        assert [charge["captured"] for charge in await stack.records("billing", order_id)] == [255]
