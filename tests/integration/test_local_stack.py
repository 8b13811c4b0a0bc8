"""`demo`, `up` and `down` with the servers that they install themselves."""

import asyncio
import json
import signal
import socket

import psutil
import pytest

from ordersaga.stack.ports import HOST, is_free
from ordersaga_contracts.message import MODES
from tests.support.orders import order_of
from tests.support.servers import free_base
from tests.support.stack import Stack, eventually


@pytest.fixture
async def stack(tmp_path):
    async with Stack(tmp_path / "a home") as stack:
        yield stack


def left_running(stack):
    """Every process of a stack works in its home folder."""
    here = str(stack.home.path)
    return [p.info["name"] for p in psutil.process_iter(["name", "cwd"]) if p.info["cwd"] == here]


async def read_until(stream, text):
    seen = ""
    while text not in seen:
        line = await stream.readline()
        assert line, f"the output ended without {text!r}:\n{seen}"
        seen += line.decode()
    return seen


async def test_the_demo_and_what_survives_it(stack):
    demo = await stack.spawn("demo", "--port", stack.base)
    await read_until(demo.stderr, "until Ctrl-C")
    printed = await read_until(demo.stdout, "curl ")
    for code in [
        "payment_declined",
        "invalid_address",
        "out_of_stock",
        "no_carrier",
        "capture_failed",
    ]:
        assert code in printed
    curl = await asyncio.create_subprocess_shell(
        printed.splitlines()[-1], stdout=asyncio.subprocess.PIPE
    )
    order = json.loads((await curl.communicate())[0])
    assert order["status"] == "confirmed"

    stack.status = (await stack.cli("status", "--json")).json
    listening = [c for p in stack.processes() for c in p.net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {HOST}
    assert all(stack.base <= connection.laddr.port < stack.base + 100 for connection in listening)

    async def prometheus_has_both_modes():
        query = {"query": 'ordersaga_sagas_total{outcome="rejected"} == 5'}
        url = f"{stack.status['urls']['prometheus']}/api/v1/query"
        async with stack.http.get(url, params=query) as response:
            series = (await response.json())["data"]["result"]
        return {each["metric"]["mode"] for each in series} == set(MODES)

    await eventually(prometheus_has_both_modes, pause=0.5)

    for flags in ([], ["--detach"]):
        second = await stack.cli("up", "--port", free_base(), *flags)
        assert second.code == 1
        assert "already running" in second.err

    assert left_running(stack)
    demo.send_signal(signal.SIGINT)
    assert await demo.wait() == 0
    assert left_running(stack) == []
    assert (await stack.cli("status")).code == 1

    keys, stack.base = stack.status["keys"], free_base()
    await stack.up("--no-orchestrator")
    assert stack.status["keys"] == keys
    assert await stack.get(f"/v1/orders/{order['id']}") == order
    assert (await stack.place(order_of("MUG-BLUE")))["status"] == "confirmed"
    refused = await stack.call("POST", "/v1/orders", order_of("MUG-BLUE", mode="orchestration"))
    assert (refused.status, refused.body["code"]) == (503, "orchestrator_unavailable")
    assert (await stack.cli("down")).code == 0
    assert left_running(stack) == []


async def test_outages_of_kafka_mongodb_and_the_supervisor(stack):
    await stack.up()
    sku = await stack.new_sku(10)
    supervisor = stack.home.record().supervisor.process()

    supervisor.suspend()  # so that Kafka stays down
    stack.processes("kafka")[0].kill()
    ids = [await stack.accept(order_of(sku, mode=mode)) for mode in MODES * 2]
    assert (await stack.get(f"/v1/orders/{ids[0]}?wait=2"))["status"] == "pending"
    for service, status in (("order", 200), ("billing", 503)):
        async with stack.http.get(f"{stack.url(service)}/readyz") as response:
            assert (response.status, (await response.json())["checks"]["kafka"]) == (status, False)
    supervisor.resume()
    assert [(await stack.settled(order_id))["status"] for order_id in ids] == ["confirmed"] * 4

    supervisor.suspend()
    stack.processes("mongodb")[0].kill()
    unstored = await stack.call("POST", "/v1/orders", order_of(sku), key="k")
    supervisor.resume()
    assert (unstored.status, "Retry-After" in unstored.headers) == (503, True)

    async def accepted():
        return (await stack.call("POST", "/v1/orders", order_of(sku), key="k")).body.get("id")

    assert (await stack.settled(await eventually(accepted)))["status"] == "confirmed"
    report = (await stack.cli("audit", "--settled", "--json")).json
    assert (report["violations"], report["orders"]) == ([], 5)

    supervisor.kill()
    assert "has died" in (await stack.cli("status")).err
    assert (await stack.cli("down")).code == 0
    assert left_running(stack) == []


@pytest.mark.parametrize("flags", [[], ["--detach"]])
async def test_ctrl_c_while_starting_leaves_nothing(stack, flags):
    up = await stack.spawn("up", "--port", stack.base, *flags)
    await read_until(up.stderr, "Starting mongodb")
    await asyncio.sleep(1)
    up.send_signal(signal.SIGINT)
    assert await up.wait() == 1
    assert left_running(stack) == []
    assert all(map(is_free, range(stack.base, stack.base + 100)))


async def test_a_busy_port_is_named(stack):
    with socket.create_server((HOST, stack.base + 60)):
        outcome = await stack.cli("up", "--detach", "--port", stack.base)
    assert outcome.code == 1
    assert f"Port {stack.base + 60}, which kafka needs, is in use" in outcome.err


async def test_a_broken_download_is_named(stack, tmp_path):
    async with await asyncio.start_server(lambda _, writer: writer.close(), HOST, 0) as hangs_up:
        proxy = f"http://{HOST}:{hangs_up.sockets[0].getsockname()[1]}"
        env = {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
        env["ORDERSAGA_CACHE"] = str(tmp_path / "cache")
        outcome = await stack.cli("up", "--detach", "--port", stack.base, **env)
    assert outcome.code == 1
    assert "Could not download MongoDB" in outcome.err
    assert "Traceback" not in outcome.err
    assert not list(tmp_path.glob("cache/*/.complete"))


@pytest.mark.parametrize(
    ("command", "settings", "said"),
    [
        (["up"], {"ORDERSAGA_SAGA_TIMEOUT": "soon"}, "ORDERSAGA_SAGA_TIMEOUT"),
        (["run", "billing"], {}, "ORDERSAGA_BILLING_MONGODB"),
        (["run", "billing"], {"ORDERSAGA_MONGODB": "postgres://x"}, "URI of billing"),
        (["audit"], {}, "ordersaga up"),
    ],
)
async def test_a_wrong_setting_is_named(stack, command, settings, said):
    outcome = await stack.cli(*command, **settings)
    assert outcome.code == 1
    assert said in outcome.err
    assert "Traceback" not in outcome.err
