"""What Kafka may do to a service: hold messages back, repeat them, or deliver rubbish."""

import json

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from ordersaga_contracts.saga import SAGA, SERVICES
from tests.support.orders import order_of
from tests.support.stack import eventually


@pytest.fixture
async def send(stack):
    async with AIOKafkaProducer(bootstrap_servers=stack.status["kafka"]) as producer:

        async def send(topic, value, key, **options):
            name = f"{stack.env['ORDERSAGA_TOPIC_PREFIX']}.{topic}"
            await producer.send_and_wait(name, value, key, **options)

        yield send


async def test_orchestrated_orders_wait_for_the_orchestrator_and_others_go_on(stack, sku):
    with stack.frozen("orchestrator"):
        waiting = await stack.accept(order_of(sku, mode="orchestration"))
        assert (await stack.place(order_of(sku, mode="choreography")))["status"] == "confirmed"
        order = await stack.get(f"/v1/orders/{waiting}?wait=1")
        assert (order["status"], order["waiting_on"]) == ("pending", "orchestrator")
        assert (await stack.call("GET", f"/v1/payments/{waiting}")).status == 404
    assert (await stack.settled(waiting))["status"] == "confirmed"


async def test_a_running_saga_shows_its_steps_and_whom_it_waits_on(stack, sku, mode):
    with stack.frozen("shipping"):
        order_id = await stack.accept(order_of(sku, mode=mode))
        await stack.reaches(order_id, waiting_on="shipping")
        assert [item["event"] for item in await stack.timeline(order_id)] == [
            "order_accepted",
            "payment_authorized",
            "address_validated",
            "stock_reserved",
        ]
    assert (await stack.settled(order_id))["status"] == "confirmed"


async def test_every_message_again_in_reverse_changes_nothing(stack, sku, send, mode):
    order = await stack.place(order_of(sku, mode=mode))

    async def journals():
        mine = {"_id": {"$regex": f"^{order['id']}"}}
        databases = map(stack.database, (*SERVICES, "orchestrator"))
        found = [await each.journal.find(mine, ["out"]).to_list(None) for each in databases]
        return [entry for entries in found for entry in entries]

    before = await journals()
    sent = [out for entry in before for out in entry["out"]]
    assert len(sent) == (7 if mode == "choreography" else 14)
    for out in reversed(sent):
        await send(SAGA.topic(out["kind"], mode), out["body"].encode(), order["id"].encode())
    # New orders on both partitions queue behind the copies.
    for _ in range(8):
        await stack.place(order_of(sku, mode=mode))
    assert await journals() == before
    assert [charge["captured"] for charge in await stack.records("billing", order["id"])] == [255]


async def test_poison_is_set_aside_and_holds_up_nothing(stack, sku, send, mode):
    stray = {"v": 1, "key": "nobody", "kind": "capture_payment", "mode": mode, "hop": 1, "at": 1}
    no_such_payment = json.dumps(stray | {"facts": {}, "timeline": []}).encode()
    poison = [b"not json", b"\xff", None, b'{"kind": 5}', b"[" * 9999, no_such_payment]
    for partition in (0, 1):
        for value in poison:
            await send(SAGA.topic("order_accepted", mode), value, sku.encode(), partition=partition)
    assert (await stack.place(order_of(sku, mode=mode)))["status"] == "confirmed"

    topic, letters = f"{stack.env['ORDERSAGA_TOPIC_PREFIX']}.dead-letters", {}
    async with AIOKafkaConsumer(
        topic, bootstrap_servers=stack.status["kafka"], auto_offset_reset="earliest"
    ) as consumer:

        async def all_are_set_aside():
            for records in (await consumer.getmany(timeout_ms=200)).values():
                mine = (record for record in records if record.key == sku.encode())
                letters.update({dict(record.headers)["source"]: record for record in mine})
            return len(letters) == 2 * len(poison)

        await eventually(all_are_set_aside)
    assert {letter.value for letter in letters.values()} == set(poison)
    assert all(dict(letter.headers)["error"] for letter in letters.values())
