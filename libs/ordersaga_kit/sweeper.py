"""Finds open work by its index: intents to resume, chains to resend, deadlines to enforce."""

import asyncio

from pymongo.errors import PyMongoError

from ordersaga_kit.clock import now_ms
from ordersaga_kit.draft import next_due
from ordersaga_kit.entry import Entry, Unavailable, to_resend
from ordersaga_kit.intents import IntentWorker
from ordersaga_kit.journal import Journal
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import StepLoop
from ordersaga_kit.publisher import Publisher
from ordersaga_kit.rules import Request

SWEEP_SECONDS = 0.5


class Sweeper:
    """Safe on every replica at once, since all that it starts is idempotent."""

    def __init__(
        self,
        loop: StepLoop,
        journal: Journal,
        publisher: Publisher,
        intents: IntentWorker | None,
        per_second: int,
    ) -> None:
        self._loop = loop
        self._journal = journal
        self._publisher = publisher
        self._intents = intents
        # The rate limit, which keeps a backlog from feeding itself.
        self._limit = max(1, round(per_second * SWEEP_SECONDS))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            try:
                await self.sweep()
            except (PyMongoError, Unavailable) as error:
                log.warning("sweep_failed", error=describe(error))

    async def sweep(self) -> None:
        budget, crowded = self._limit, True
        while budget and crowded:
            now = now_ms()
            entries, crowded = await self._journal.due(now, budget)
            budget -= len(entries)
            late = [entry for entry in entries if entry["deadline"] and entry["deadline"] <= now]
            await self._expire(late)
            await self._push_on([entry for entry in entries if entry not in late], now)

    async def _expire(self, entries: list[Entry]) -> None:
        if entries and (rule := self._loop.who.rules.on_deadline):
            for result in await self._loop.submit([Request(e["key"], rule) for e in entries]):
                self._publisher.publish_later(result.publish)

    async def _push_on(self, entries: list[Entry], now: int) -> None:
        if not entries:
            return
        who = self._loop.who
        await self._journal.postpone(
            {e["_id"]: next_due(e, now, who.first_due_ms) for e in entries}
        )
        if self._intents:
            for entry in entries:
                self._intents.start(entry)
        if chains := {entry["key"]: entry["chain"] for entry in entries if entry["chain"]}:
            for key, journal in (await self._journal.read(chains)).items():
                log.info("resent", kind=chains[key]["kind"], **{who.flow.key_name: key})
                self._publisher.publish_later(to_resend(journal, chains[key]))
