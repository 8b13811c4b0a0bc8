"""A stack as its users reach it: through the command line and REST."""

import asyncio
import json
import os
import secrets
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, NamedTuple

import aiohttp
import psutil
from yarl import URL

from ordersaga.client import segment
from ordersaga.deployment import Deployment
from ordersaga.stack.home import Home
from tests.support.servers import free_base

OWNERS = {
    "orders": "order",
    "payments": "billing",
    "addresses": "address",
    "stock": "inventory",
    "shipments": "shipping",
}


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


async def eventually(probe, seconds=90, pause=0.05):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := await probe()):
        assert time.monotonic() < deadline, f"{probe.__name__} stayed false for {seconds} s"
        await asyncio.sleep(pause)
    return value


class Stack:
    def __init__(self, folder, **settings):
        self.home = Home(folder)
        self.base = free_base()
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("ORDERSAGA_") or name == "ORDERSAGA_CACHE"
        }
        self.env = inherited | {"ORDERSAGA_HOME": str(folder)} | settings
        self._databases = {}

    async def __aenter__(self):
        self.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, force_close=True))
        return self

    async def __aexit__(self, *_):
        await self.http.close()
        for database in self._databases.values():
            database.client.close()
        await self.cli("down")

    async def spawn(self, *arguments, **env):
        pipe = asyncio.subprocess.PIPE
        command = sys.executable, "-m", "ordersaga", *map(str, arguments)
        return await asyncio.create_subprocess_exec(
            *command, env=self.env | env, stdout=pipe, stderr=pipe
        )

    async def cli(self, *arguments, **env):
        process = await self.spawn(*arguments, **env)
        out, err = await process.communicate()
        return Outcome(process.returncode, out.decode(), err.decode())

    async def up(self, *flags):
        started = await self.cli("up", "--detach", "--json", "--port", self.base, *flags)
        assert started.code == 0, started.err
        self.status = started.json

    def processes(self, name=""):
        running = self.home.record().processes
        named = (each for each in running if name in ("", each.name.partition("-")[0]))
        return [psutil.Process(each.pid) for each in named]

    @contextmanager
    def frozen(self, name):
        processes = self.processes(name)
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def database(self, service):
        if service not in self._databases:
            self._databases[service] = Deployment.find(self.home).database(service)
        return self._databases[service]

    def url(self, service, replica=1):
        return next(
            p["url"] for p in self.status["processes"] if p["name"] == f"{service}-{replica}"
        )

    async def call(self, method, path, body=None, *, role="admin", key=None, replica=1, **options):
        service = OWNERS[path.partition("?")[0].split("/")[2]]
        headers = {"Authorization": f"Bearer {self.status['keys'].get(role, role)}"} if role else {}
        headers |= {"Idempotency-Key": key} if key else {}
        url = URL(self.url(service, replica) + path, encoded=True)
        async with self.http.request(method, url, json=body, headers=headers, **options) as got:
            return Reply(got.status, await got.json(content_type=None), got.headers)

    async def get(self, path, **options):
        reply = await self.call("GET", path, **options)
        assert reply.status == 200, reply.body
        return reply.body

    async def new_sku(self, on_hand=10):
        sku = f"sku-{secrets.token_hex(4)}"
        assert (await self.call("PUT", f"/v1/stock/{sku}", {"on_hand": on_hand})).status == 200
        return sku

    async def level(self, sku):
        level = await self.get(f"/v1/stock/{segment(sku)}")
        return level["on_hand"], level["reserved"], level["available"]

    async def accept(self, body, **options):
        reply = await self.call("POST", "/v1/orders", body, role="shop", **options)
        assert reply.status == 202, reply.body
        return reply.body["id"]

    async def settled(self, order_id, **options):
        async def has_settled():
            order = await self.get(f"/v1/orders/{order_id}?wait=10", **options)
            return order["status"] not in ("pending", "cancelling") and order

        return await eventually(has_settled)

    async def place(self, body, **options):
        return await self.settled(await self.accept(body, **options), **options)

    async def reaches(self, order_id, **fields):
        async def matches():
            order = await self.get(f"/v1/orders/{order_id}")
            return fields.items() <= order.items() and order

        return await eventually(matches)

    async def timeline(self, order_id):
        return (await self.get(f"/v1/orders/{order_id}/timeline"))["items"]

    async def all_pages(self, path):
        page = await self.get(path)
        items = page["items"]
        while page["next_cursor"]:
            page = await self.get(f"{path}&cursor={page['next_cursor']}")
            items += page["items"]
        return items

    async def records(self, service, order_id):
        """What the sandbox provider or carriers hold for an order."""
        entries = self.database(service).sandbox_ledger.find({"_id": {"$regex": f"^{order_id}"}})
        latest = {entry["key"]: entry["state"]["record"] async for entry in entries.sort("_id")}
        return [record for record in latest.values() if record]


@asynccontextmanager
async def services_on(servers, folder, *flags, **settings):
    """The services on the shared servers, under topics and databases of their own."""
    prefix = f"t{secrets.token_hex(4)}"
    own = {"ORDERSAGA_TOPIC_PREFIX": prefix, "ORDERSAGA_DATABASE_PREFIX": prefix}
    async with Stack(folder, **servers, **own, ORDERSAGA_PARTITIONS="2", **settings) as stack:
        await stack.up(*flags)
        yield stack
