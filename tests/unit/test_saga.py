"""The saga as conversations between the real rules."""

import random
from contextlib import suppress
from functools import partial

import pytest

from ordersaga_contracts.decision import Refusal
from ordersaga_contracts.message import MODES
from ordersaga_order import domain as order
from ordersaga_shipping import domain as shipping
from tests.support.orders import REFUSALS, card, line, order_of
from tests.support.world import TIMEOUT_MS

DISPATCH = partial(shipping.dispatch, None)


def hearing(mode, event, command):
    return event if mode == "choreography" else command


async def test_an_order_passes_every_step_in_turn(world, mode):
    key = await world.place(order_of("A", 2), mode)
    await world.settle()
    assert world.events(key) == [
        "order_accepted",
        "payment_authorized",
        "address_validated",
        "stock_reserved",
        "carrier_booked",
        "payment_captured",
        "shipment_ready",
        "order_confirmed",
    ]
    assert world.violations() == []


async def test_the_token_travels_no_further_than_billing(world, mode):
    await world.place(order_of("A"), mode)
    await world.settle()
    carrying = {out["kind"] for out in world.published if "tok_ok" in out["body"]}
    assert carrying == {"order_accepted", hearing(mode, "order_accepted", "authorize_payment")}


@pytest.mark.parametrize("steps_before", range(20))
@pytest.mark.parametrize("undo", ["cancelled", "rejected"])
async def test_a_cancel_or_the_deadline_undoes_from_any_point(world, mode, steps_before, undo):
    key = await world.place(order_of("A", 2), mode)
    await world.settle(steps_before)
    was_confirmed = world.state("order", key)["status"] == "confirmed"
    world.now += TIMEOUT_MS
    await world.request("order", key, order.cancel if undo == "cancelled" else order.time_out)
    await world.settle()
    too_late = was_confirmed and undo == "rejected"
    assert world.state("order", key)["status"] == ("confirmed" if too_late else undo)
    assert world.violations() == []


async def test_a_cancel_between_capture_and_confirmation_refunds_in_full(world, mode):
    key = await world.place(order_of("A", 2), mode)
    await world.run_until("payment_captured")
    await world.request("order", key, order.cancel)
    await world.settle()
    [charge] = world.dossier(key).charges
    assert (charge["captured"], charge["refunded"]) == (510, 510)
    assert world.state("order", key)["refunded"] == 510


@pytest.mark.parametrize(
    ("event", "command"),
    [
        ("order_accepted", "authorize_payment"),
        ("payment_authorized", "validate_address"),
        ("address_validated", "reserve_stock"),
        ("stock_reserved", "book_carrier"),
        ("carrier_booked", "capture_payment"),
        ("payment_captured", "release_to_warehouse"),
        ("shipment_ready", "confirm_order"),
    ],
)
async def test_a_step_that_arrives_after_its_undo_is_refused(world, mode, event, command):
    key = await world.place(order_of("A"), mode)
    await world.run_until(hearing(mode, event, command))
    late = world.in_flight.pop(0)
    world.now += TIMEOUT_MS
    await world.request("order", key, order.time_out)
    await world.settle()
    assert world.state("order", key)["reason"]["code"] == "timeout"

    assert (await world.deliver(late)).publish == []
    assert world.open_intents() == []
    assert world.violations() == []


async def test_the_deadline_does_nothing_before_its_time(world, mode):
    key = await world.place(order_of("A"), mode)
    world.now += TIMEOUT_MS - 1
    assert not (await world.request("order", key, order.time_out)).changed


async def test_a_cancel_that_loses_to_dispatch_ends_shipped_and_charged(world, mode):
    key = await world.place(order_of("A", 2), mode)
    await world.settle()
    await world.request("shipping", key, DISPATCH)
    news_of_dispatch = world.in_flight.pop()
    await world.request("order", key, order.cancel)
    await world.settle()
    assert world.state("order", key)["status"] == "shipped"

    world.in_flight.append(news_of_dispatch)
    await world.settle()
    assert world.stock.levels["A"] == {"_id": "A", "on_hand": 8, "reserved": 0}
    assert world.violations() == []


async def test_dispatch_loses_as_soon_as_the_cancel_has_reached_shipping(world, mode):
    key = await world.place(order_of("A"), mode)
    await world.settle()
    await world.request("order", key, order.cancel)
    while not world.open_intents():
        await world.step()
    with pytest.raises(Refusal, match="cancelled"):
        await world.request("shipping", key, DISPATCH)


async def test_a_delivery_never_overtakes_its_dispatch(world, mode):
    key = await world.place(order_of("A"), mode)
    await world.settle()
    await world.request("shipping", key, DISPATCH)
    await world.request("shipping", key, shipping.deliver)
    assert [out["kind"] for out in world.in_flight] == ["shipment_dispatched"]
    await world.settle()
    assert world.state("order", key)["status"] == "delivered"
    assert world.violations() == []


async def test_one_sku_on_two_lines_is_counted_together(world, mode):
    world.stock.put("B", 1)
    key = await world.place(order_of("B", lines=[line("B"), line("B", 1, "1.00")]), mode)
    await world.settle()
    assert world.state("order", key)["reason"]["code"] == "out_of_stock"
    assert world.stock.levels["B"]["reserved"] == 0


async def test_a_zero_total_never_reaches_the_provider(world, mode):
    key = await world.place(order_of("A", lines=[line("A", 1, "0.00")], payment=None), mode)
    await world.settle()
    assert world.state("order", key)["status"] == "confirmed"
    await world.request("order", key, order.cancel)
    await world.settle()
    assert world.state("order", key)["status"] == "cancelled"
    assert not world.charges.entries


async def test_a_refused_refund_is_tried_again_later_under_a_new_key(world, mode):
    key = await world.place(order_of("A"), mode)
    await world.settle()
    refund, keys = world.provider.refund, []

    async def refuse_once(idempotency_key, **arguments):
        keys.append(idempotency_key)
        if len(keys) == 1:
            return {"ok": False, "detail": "the balance is too low"}
        assert world.open_intents()[0][2]["call"]["not_before"] > world.now
        assert world.state("order", key)["status"] == "cancelling"
        return await refund(idempotency_key, **arguments)

    world.provider.refund = refuse_once
    await world.request("order", key, order.cancel)
    await world.settle()
    assert len(set(keys)) == 2
    assert world.violations() == []


async def test_a_provider_that_stays_down_is_asked_on_while_the_rest_is_undone(world, mode):
    key = await world.place(order_of("A"), mode)
    await world.run_until("carrier_booked")
    capture, keys = world.provider.capture, set()

    async def down(idempotency_key, **_):
        keys.add(idempotency_key)
        raise ConnectionResetError

    world.provider.capture = down
    await world.settle(10)
    world.now += TIMEOUT_MS
    await world.request("order", key, order.time_out)
    await world.settle(50)
    assert (world.stock.levels["A"]["reserved"], len(keys)) == (0, 1)
    assert world.state("order", key)["status"] == "pending"

    world.provider.capture = capture
    await world.settle()
    assert world.state("order", key)["reason"]["code"] == "timeout"
    assert world.violations() == []


@pytest.mark.parametrize("seed", range(150))
async def test_the_guarantees_hold_through_loss_duplicates_disorder_and_restarts(world, seed):
    chance = random.Random(seed)
    variants = [{}] * 6 + [card("tok_reply_lost"), {"shipping_service": "none"}]
    variants += [{"shipping_service": "sandbox_fallback"}, *(c for c, _ in REFUSALS.values())]
    bodies = (order_of("A", **{"quantity": 3} | chance.choice(variants)) for _ in range(5))
    keys = [await world.place(body, chance.choice(MODES)) for body in bodies]
    requests = [("order", order.cancel), ("order", order.time_out)]
    requests += [("shipping", DISPATCH), ("shipping", shipping.deliver)] * 12
    replicas = {name: [loop] for name, loop in world.loops.items()}
    world.now += TIMEOUT_MS

    for _ in range(300):
        roll, service = chance.random(), chance.choice(list(replicas))
        if roll < 0.45 and world.in_flight:
            message = world.in_flight.pop(chance.randrange(len(world.in_flight)))
            if chance.random() > 0.1:
                await world.deliver(message)
        elif roll < 0.6 and (intents := world.open_intents()):
            await world.call_out(*chance.choice(intents), hear_answer=chance.random() > 0.3)
        elif roll < 0.68:
            await world.deliver(chance.choice(world.published))
        elif roll < 0.7:
            world.resend()
        elif roll < 0.75:
            replicas[service].append(world.new_replica(service))
        elif roll < 0.85:  # a replica with a stale cache, or none, takes over
            world.loops[service] = chance.choice(replicas[service])
        else:
            service, rule = chance.choice(requests)
            with suppress(Refusal):
                await world.request(service, chance.choice(keys), rule)

    world.in_flight.clear()  # Kafka loses everything
    for _ in range(3):
        world.resend()
        await world.settle()
    assert world.violations() == []
