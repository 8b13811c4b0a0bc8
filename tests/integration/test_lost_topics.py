from aiokafka.admin import AIOKafkaAdminClient

from ordersaga_contracts.message import MODES
from tests.support.orders import order_of
from tests.support.stack import services_on


async def test_orders_settle_from_mongodb_after_kafka_loses_every_topic(servers, tmp_path):
    async with services_on(servers, tmp_path) as stack:
        sku = await stack.new_sku(100)
        for mode in MODES * 10:  # so that the old offsets lie far beyond the new ones
            await stack.place(order_of(sku, mode=mode))

        with stack.frozen("shipping"):
            ids = [await stack.accept(order_of(sku, mode=mode)) for mode in MODES]
            for order_id in ids:
                await stack.reaches(order_id, waiting_on="shipping")
            admin = AIOKafkaAdminClient(bootstrap_servers=stack.status["kafka"])
            await admin.start()
            prefix = stack.env["ORDERSAGA_TOPIC_PREFIX"]
            await admin.delete_topics([t for t in await admin.list_topics() if prefix in t])
            await admin.close()
        ids += [await stack.accept(order_of(sku, mode=mode)) for mode in MODES]

        assert [(await stack.settled(order_id))["status"] for order_id in ids] == ["confirmed"] * 4
        assert (await stack.cli("audit", "--settled", "--json")).json["violations"] == []
