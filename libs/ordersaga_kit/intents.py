"""Makes the outside calls that stored intents ask for, concurrently and within bounds."""

import asyncio
from collections.abc import Awaitable, Callable

from ordersaga_contracts.decision import Call, Outcome
from ordersaga_kit.clock import backoff, now_ms
from ordersaga_kit.entry import Entry, Intent
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import StepLoop
from ordersaga_kit.publisher import Publisher
from ordersaga_kit.rules import Answer

MAX_RUNNING = 2000
CALL_SECONDS = 30
TRIES = 3

# (idempotency key, saga's key, call). Any exception means that the outcome is unknown.
Perform = Callable[[str, str, Call], Awaitable[Outcome]]


class IntentWorker:
    """What it has no room for, or gives up on, stays open for the sweeper to bring back."""

    def __init__(self, loop: StepLoop, publisher: Publisher, perform: Perform) -> None:
        self._loop = loop
        self._publisher = publisher
        self._perform = perform
        self._running: dict[str, asyncio.Task[None]] = {}

    def start(self, entry: Entry) -> None:
        intent = entry["intent"]
        if intent is None or intent["key"] in self._running:
            return
        if len(self._running) < MAX_RUNNING and intent["call"]["not_before"] <= now_ms():
            task = self._running[intent["key"]] = asyncio.create_task(
                self._resolve(entry["key"], intent)
            )
            task.add_done_callback(lambda _: self._running.pop(intent["key"]))

    async def run(self) -> None:
        try:
            await asyncio.Future()
        finally:
            for task in self._running.values():
                task.cancel()

    async def _resolve(self, key: str, intent: Intent) -> None:
        about = {self._loop.who.flow.key_name: key, "operation": intent["call"]["operation"]}
        for attempt in range(TRIES):
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    outcome = await self._perform(intent["key"], key, intent["call"])
                result = await self._loop.decide(Answer(key, intent["key"], outcome))
            except Exception as error:
                log.warning("outcome_unknown", error=describe(error), **about)
                await asyncio.sleep(backoff(attempt))
            else:
                if not outcome["ok"]:
                    log.info("call_refused", detail=outcome["detail"], **about)
                self._publisher.publish_later(result.publish)
                return
