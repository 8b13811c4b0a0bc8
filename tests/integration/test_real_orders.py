"""Three trading days of a real shop, replayed with and without crashes."""

import asyncio
import json

import pytest

from tests.support.stack import eventually, services_on


async def kill_each_in_turn(stack, mode):
    """Each victim dies just after it has stored work, with sagas shown to be in flight."""
    orders = stack.database("order").journal

    async def in_flight():
        settled = await orders.distinct("key", {"state.status": {"$ne": "pending"}})
        return await orders.count_documents({"seq": 1}) - len(settled)

    victims = ["order", "billing", "address", "inventory", "shipping"]
    for victim in ["orchestrator"] * (mode == "orchestration") + victims:
        journal = stack.database(victim).journal
        before = await journal.count_documents({})

        async def is_working(journal=journal, before=before):
            return await journal.count_documents({}) > before

        await eventually(is_working, pause=0.005)
        with stack.frozen(victim):  # holds it at the point where it will die
            assert await in_flight() > 0, f"nothing was in flight when {victim} was killed"
            [process] = stack.processes(victim)
            process.kill()

        async def is_back(victim=victim, pid=process.pid):
            return pid not in [each.pid for each in stack.home.record().processes]

        await eventually(is_back)


@pytest.mark.parametrize("crashes", [False, True], ids=["calm", "with SIGKILL"])
async def test_real_orders_give_the_expected_result(servers, real_data, tmp_path, mode, crashes):
    expected = json.loads((real_data / "expected.json").read_text())
    async with services_on(servers, tmp_path) as stack:
        stock = await stack.cli("import", "stock", real_data / "stock.csv", "--json")
        assert stock.json == {"skus": expected["skus"], "units": expected["units"], "problems": []}

        command = "import", "orders", real_data / "orders.csv", "--mode", mode, "--json"
        importing = asyncio.create_task(stack.cli(*command))
        if crashes:
            await kill_each_in_turn(stack, mode)
        first = (await importing).json
        counts = {name: expected[name] for name in ("orders", "confirmed", "refused")}
        assert (counts | {"created": expected["confirmed"], "rejected": 0}).items() <= first.items()
        assert (await stack.cli(*command)).json == first | {"created": 0}

        levels = await stack.all_pages("/v1/stock?limit=500")
        assert [level["available"] for level in levels] == [0] * expected["skus"]
        orders = await stack.all_pages("/v1/orders?limit=100")
        assert [(o["status"], o["mode"]) for o in orders] == [("confirmed", mode)] * counts[
            "confirmed"
        ]
        assert max(len(order["lines"]) for order in orders) == expected["longest_order_lines"]
        report = (await stack.cli("audit", "--settled", "--json")).json
        assert (report["violations"], report["orders"]) == ([], expected["confirmed"])
        assert report["captured"] == {expected["currency"]: expected["captured"]}
