import pytest


async def authorized(world, key="a"):
    return (await world.provider.authorize(key, "o1", 500, "GBP", "tok_ok"))["detail"]


async def test_a_key_gives_its_first_outcome_and_acts_once(world):
    ref = await authorized(world)
    assert await authorized(world) == ref
    assert [(await world.provider.capture("c", ref, 500))["ok"] for _ in range(2)] == [True, True]
    assert [charge["captured"] for charge in world.dossier("o1").charges] == [500]


async def test_a_new_key_charges_again_as_a_real_provider_would(world):
    assert await authorized(world, "a") != await authorized(world, "b")
    assert len(world.dossier("o1").charges) == 2


@pytest.mark.parametrize(
    "calls",
    [
        [("capture", "k1", 501)],
        [("capture", "k1", 500), ("capture", "k2", 500)],
        [("capture", "k1", 400), ("capture", "k1", 500)],
        [("capture", "k1", 500), ("void", "k2")],
        [("void", "k1"), ("capture", "k2", 500)],
        [("refund", "k1", 1)],
        [("capture", "k1", 500), ("refund", "k2", 300), ("refund", "k3", 201)],
    ],
    ids=str,
)
async def test_the_provider_refuses_the_last_call(world, calls):
    ref = await authorized(world)
    outcomes = [await getattr(world.provider, name)(key, ref, *rest) for name, key, *rest in calls]
    assert [outcome["ok"] for outcome in outcomes] == [True] * (len(calls) - 1) + [False]


async def test_a_lost_reply_has_still_taken_effect(world):
    with pytest.raises(ConnectionError):
        await world.provider.authorize("a", "o1", 500, "GBP", "tok_reply_lost")
    assert world.dossier("o1").charges[0]["authorized"] == 500


async def test_an_unknown_token_is_declined(world):
    assert not (await world.provider.authorize("a", "o1", 500, "GBP", "tok_other"))["ok"]


async def test_a_carrier_books_once_per_key_and_cancels_only_a_live_booking(world):
    post, courier = world.carriers.values()
    booked = await post.book("b", "o1", "standard", {})
    assert await post.book("b", "o1", "standard", {}) == booked
    assert not (await courier.cancel("c0", "o1", booked["detail"]))["ok"]
    assert (await post.cancel("c1", "o1", booked["detail"]))["ok"]
    assert not (await post.cancel("c2", "o1", booked["detail"]))["ok"]
    assert [booking["live"] for booking in world.dossier("o1").bookings] == [False]
