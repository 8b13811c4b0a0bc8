import asyncio

import pytest

from ordersaga_contracts.decision import Refusal
from ordersaga_contracts.saga import SAGA
from ordersaga_kit import loop as step_loop
from ordersaga_kit.draft import next_due
from ordersaga_kit.entry import TooLarge, Unavailable
from ordersaga_kit.rules import Delivery, Request
from ordersaga_order import domain as order
from tests.support.orders import order_of

MODE = "choreography"


def delivery(outgoing):
    return Delivery(outgoing["key"], SAGA.decode(outgoing["body"]))


async def test_a_batch_of_new_sagas_is_one_write_and_no_read(world):
    for _ in range(20):
        await world.place(order_of("A"), MODE)
    await world.loops["billing"].submit([delivery(out) for out in world.in_flight * 2])
    assert world.journals["billing"].appends == [20]
    assert world.journals["billing"].reads == 0


async def test_the_intent_is_stored_before_the_provider_hears_of_it(world):
    key = await world.place(order_of("A"), MODE)
    await world.step()
    assert world.journals["billing"].head(key)["intent"]["key"] == f"{key}:authorize:0"
    assert not world.charges.entries


async def test_a_duplicate_publishes_what_it_led_to_and_nothing_else(world):
    key = await world.place(order_of("A"), MODE)
    await world.settle()
    stored = len(world.journals["billing"].entries[key])
    accepted, authorized = world.published[:2]
    assert (await world.deliver(accepted)).publish == [authorized]
    assert len(world.journals["billing"].entries[key]) == stored


async def test_a_message_for_a_parked_saga_is_acted_on_when_the_intent_resolves(world):
    key = await world.place(order_of("A"), MODE)
    await world.step()
    await world.request("order", key, order.cancel)
    while world.in_flight:
        await world.step()
    assert len(world.journals["billing"].head(key)["parked"]) == 1

    await world.call_out(*world.open_intents()[0])
    assert world.open_intents()[0][2]["call"]["operation"] == "void"


async def test_a_stale_replica_loses_on_the_key_and_decides_again(world):
    key = await world.place(order_of("A"), MODE)
    stale, world.loops["order"] = world.loops["order"], world.new_replica("order")
    await world.settle()
    world.now = world.state("order", key)["deadline"]
    result = await stale.decide(Request(key, order.time_out))
    assert (result.changed, result.entry["state"]["status"]) == (False, "confirmed")


async def test_a_refusal_is_never_given_from_the_cache_alone(world):
    key = await world.place(order_of("A"), MODE)
    stranger = world.new_replica("order")
    assert (await stranger.decide(Request(key, order.cancel))).changed
    with pytest.raises(Refusal, match="no such order"):
        await stranger.decide(Request("missing", order.cancel))


async def test_a_write_whose_acknowledgement_is_lost_takes_effect_once(world):
    await world.place(order_of("A", 4), MODE)
    await world.run_until("address_validated")
    world.stock.fail_after_storing = True
    with pytest.raises(Unavailable):
        await world.deliver(world.in_flight[0])
    await world.settle()
    assert world.stock.levels["A"]["reserved"] == 4
    assert world.violations() == []


async def test_a_rule_that_fails_spoils_only_its_own_input(world):
    key = await world.place(order_of("A"), MODE)
    broken, fine = await world.loops["order"].submit(
        [Request(key, lambda state, now: 1 / 0), Request(key, order.cancel)]
    )
    assert isinstance(broken.error, ZeroDivisionError)
    assert fine.entry["state"]["status"] == "cancelling"


async def test_batches_and_the_queue_are_bounded(world, monkeypatch):
    monkeypatch.setattr(step_loop, "BATCH_INPUTS", 3)
    monkeypatch.setattr(step_loop, "MAX_WAITING", 7)
    for _ in range(7):
        await world.place(order_of("A"), MODE)
    billing, items = world.loops["billing"], [delivery(out) for out in world.in_flight]
    outcomes = await asyncio.gather(
        billing.submit(items), billing.submit(items[:1]), return_exceptions=True
    )
    assert isinstance(outcomes[1], Unavailable)
    assert world.journals["billing"].appends == [3, 3, 1]


async def test_resending_slows_down_but_never_passes_the_deadline(world):
    entry = world.journals["order"].head(await world.place(order_of("A"), MODE))
    ages = 0, 20_000, 600_000, 899_000
    pauses = [next_due(entry, world.now + age, 4000) - world.now - age for age in ages]
    assert pauses == [4000, 10_000, 16_000, 1000]


async def test_a_batch_that_the_store_finds_too_large_is_split(world):
    journal = world.journals["billing"]
    append = journal.append

    async def at_most_two(messages, decide):
        if len(messages) > 2:
            raise TooLarge
        return await append(messages, decide)

    journal.append = at_most_two
    for _ in range(5):
        await world.place(order_of("A"), MODE)
    await world.loops["billing"].submit([delivery(out) for out in world.in_flight])
    assert journal.appends == [2, 1, 2]


async def test_no_reply_can_beat_a_slow_first_save(world, mode):
    journal, disk = world.journals["order"], asyncio.Event()
    append = journal.append

    async def slowly(messages, decide):
        await disk.wait()
        return await append(messages, decide)

    journal.append = slowly
    placing = asyncio.create_task(world.place(order_of("A"), mode))
    await asyncio.sleep(0.01)
    assert (placing.done(), world.published) == (False, [])
    disk.set()
    key = await placing
    await world.settle()
    assert world.state("order", key)["status"] == "confirmed"
