"""`?wait=`: holds requests until their orders settle, on whichever replica that happens."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from pymongo.errors import PyMongoError

from ordersaga_kit.entry import Entry, is_open
from ordersaga_kit.journal import Journal

POLL_SECONDS = 0.1
MAX_WATCHED = 10_000


@dataclass
class _Watch:
    entry: Entry
    requests: int = 0
    settled: asyncio.Event = field(default_factory=asyncio.Event)


class Waiters:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._watches: dict[str, _Watch] = {}

    async def settled(self, entry: Entry, seconds: float) -> Entry:
        """The order once it has settled, or as it stands when the time is up."""
        key = entry["key"]
        if not seconds or not is_open(entry) or len(self._watches) >= MAX_WATCHED:
            return entry
        watch = self._watches.setdefault(key, _Watch(entry))
        self.notice(entry)
        watch.requests += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await watch.settled.wait()
            return watch.entry
        finally:
            watch.requests -= 1
            if not watch.requests and self._watches.get(key) is watch:
                del self._watches[key]

    def notice(self, entry: Entry) -> None:
        watch = self._watches.get(entry["key"])
        if watch and entry["seq"] > watch.entry["seq"]:
            watch.entry = entry
            if not is_open(entry):
                self._watches.pop(entry["key"]).settled.set()

    async def run(self) -> None:
        """One query for all waiters finds what other replicas have stored."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if known := {watch.entry["_id"]: watch.entry for watch in self._watches.values()}:
                with suppress(PyMongoError):  # a waiter's own time limit covers an outage
                    moved = await self._journal.moved_on(known.values())
                    heads = await self._journal.heads([known[id_]["key"] for id_ in moved])
                    for entry in heads.values():
                        self.notice(entry)
