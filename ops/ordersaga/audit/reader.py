"""Reads every service's database for the audit: a range of orders at a time, and never a write."""

from collections import Counter
from collections.abc import AsyncIterator, Mapping
from typing import Any

from ordersaga.audit.checks import Dossier, units_held
from ordersaga_inventory.store import STOCK, Level
from ordersaga_kit import mongo
from ordersaga_kit.journal import JOURNAL
from ordersaga_kit.sandbox import LEDGER

ENTRIES_PER_RANGE = 1000

_LEDGERS = {"provider": "billing", "carriers": "shipping"}


class Reader:
    def __init__(self, databases: Mapping[str, mongo.Database]) -> None:
        self._inventory = databases["inventory"]
        self._journals = {service: database[JOURNAL] for service, database in databases.items()}
        self._journals |= {name: databases[service][LEDGER] for name, service in _LEDGERS.items()}

    async def dossiers(self) -> AsyncIterator[tuple[Dossier, bool]]:
        """Each order id known anywhere, and whether its journals held still during the read."""
        async for ids in self._ranges():
            dossiers, seen = await self._read(ids)
            moved = set()
            for name, journal in self._journals.items():
                now = await journal.find({"_id": ids}, {"_id": True}).to_list(None)
                moved |= {_order_of(each["_id"]) for each in now if each["_id"] not in seen[name]}
            for order_id, dossier in dossiers.items():
                yield dossier, order_id not in moved

    async def counters(self) -> AsyncIterator[tuple[Level, int]]:
        """Each SKU's level beside the sum of its reservations, all from one snapshot."""
        held = Counter[str]()
        async with await self._inventory.client.start_session(snapshot=True) as session:
            last = None
            entries = self._inventory[JOURNAL].find({}, ["key", "state"], session=session)
            async for entry in entries.sort("_id", -1):
                if entry["key"] != last:
                    last = entry["key"]
                    held.update(units_held(entry["state"]))
            async for level in self._inventory[STOCK].find(session=session):
                yield level, held.pop(level["_id"], 0)
        for sku, units in held.items():
            yield {"_id": sku, "v": 0, "on_hand": 0, "reserved": 0}, units

    async def _ranges(self) -> AsyncIterator[dict[str, str]]:
        """Ranges of `_id` that cover everything. Every entry's `_id` starts with its order's."""
        start = ""
        while True:
            ahead = self._journals["order"].find({"_id": {"$gt": f"{start}0"}}, ["key"])
            boundary = await ahead.sort("_id").skip(ENTRIES_PER_RANGE).limit(1).to_list(None)
            if not boundary:
                yield {"$gte": start}
                return
            yield {"$gte": start, "$lt": boundary[0]["key"]}
            start = boundary[0]["key"]

    async def _read(self, ids: dict[str, str]) -> tuple[dict[str, Dossier], dict[str, set[str]]]:
        dossiers: dict[str, Dossier] = {}
        seen: dict[str, set[str]] = {}
        for name, journal in self._journals.items():
            heads: dict[str, Any] = {}
            counts, seen[name] = Counter[str](), set()
            async for entry in journal.find({"_id": ids}, {"out": False}).sort("_id"):
                heads[entry["key"]] = entry
                counts[entry["key"]] += 1
                seen[name].add(entry["_id"])
            for key, head in heads.items():
                dossier = dossiers.setdefault(_order_of(key), Dossier(_order_of(key)))
                if counts[key] != head["seq"]:
                    dossier.gaps.append(name)
                if name not in _LEDGERS:
                    dossier.heads[name] = head
                elif record := head["state"]["record"]:
                    (dossier.charges if name == "provider" else dossier.bookings).append(record)
        return dossiers, seen


def _order_of(id_: str) -> str:
    return id_.partition("/")[0].partition(".")[0]
