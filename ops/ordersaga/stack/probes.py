"""Readiness probes. Each raises, with the reason, until its server can do its work."""

from typing import Any

import aiohttp
from aiokafka.admin import AIOKafkaAdminClient

from ordersaga_kit import mongo


class NotReady(Exception):
    pass


async def kafka(bootstrap: str, /) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap, request_timeout_ms=4000)
    try:
        await admin.start()
        if not (await admin.describe_cluster())["brokers"]:
            raise NotReady("no broker has registered")
    finally:
        await admin.close()


async def mongodb(uri: str, /) -> None:
    client = mongo.connect(uri, serverSelectionTimeoutMS=4000)
    try:
        hello = await client.admin.command("hello")
    finally:
        client.close()
    if "setName" not in hello and hello.get("msg") != "isdbgrid":
        raise NotReady("it is not a replica set, which transactions and majority writes need")


async def lone_primary(address: str, member: str) -> None:
    """Makes the server at `address` a replica set of one, known to itself as `member`."""
    uri = f"mongodb://{address}/?directConnection=true"
    client = mongo.connect(uri, serverSelectionTimeoutMS=500)
    try:
        if (await client.admin.command("hello"))["isWritablePrimary"]:
            return
        config: dict[str, Any] = {"_id": "ordersaga", "members": [{"_id": 0, "host": member}]}
        stored = await client.local.get_collection(
            "system.replset", read_concern=mongo.LOCAL
        ).find_one()
        if stored is None:
            await client.admin.command({"replSetInitiate": config})
        elif stored["members"][0]["host"] != member:  # the stack has moved to another port
            config["version"] = stored["version"] + 1
            await client.admin.command({"replSetReconfig": config, "force": True})
    finally:
        client.close()
    raise NotReady("it has not become primary")


async def http(url: str) -> None:
    async with aiohttp.ClientSession() as session, session.get(url) as response:
        response.raise_for_status()


async def service(url: str) -> None:
    """Every check must pass, also those that the service could work without."""
    async with aiohttp.ClientSession() as session, session.get(f"{url}/readyz") as response:
        checks = (await response.json())["checks"]
    if failing := [name for name, passed in checks.items() if not passed]:
        raise NotReady(f"it is waiting for {' and '.join(failing)}")
