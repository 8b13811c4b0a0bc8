"""The Faust app. It delivers the replies; state and commands go through the step loop.

Faust acknowledges an event even when its agent raises, and commits past a gap. So the agent only
queues events, and one task stores and publishes each batch before it acknowledges them in order.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import faust
from aiokafka.errors import KafkaError
from faust.contrib.asgi import bind_to_running_loop
from faust.types import EventT, StreamT

from ordersaga_contracts.flow import ORCHESTRATOR, REPLIES, Flow
from ordersaga_kit.clock import backoff
from ordersaga_kit.consumer import COMMIT_SECONDS, METADATA_AGE_MS, SESSION_SECONDS
from ordersaga_kit.intake import Incoming
from ordersaga_kit.log_watch import LogWatch
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import BATCH_INPUTS
from ordersaga_kit.settings import Settings
from ordersaga_kit.topics import ensure_topics
from ordersaga_orchestrator.transport import Transport


class Replies:
    def __init__(
        self,
        flow: Flow,
        settings: Settings,
        handle: Callable[[Sequence[Incoming]], Awaitable[None]],
    ) -> None:
        self._flow = flow
        self._settings = settings
        self._handle = handle
        self._events: asyncio.Queue[tuple[StreamT[bytes], EventT[bytes]]] = asyncio.Queue(
            BATCH_INPUTS
        )
        self._watch = LogWatch([settings.prefixed(REPLIES)], settings)
        self._joined = False
        self._app = app = faust.App(
            settings.prefixed(ORCHESTRATOR),
            broker=[f"kafka://{server.strip()}" for server in (settings.kafka or "").split(",")],
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            broker_commit_interval=COMMIT_SECONDS,
            broker_session_timeout=SESSION_SECONDS,
            broker_rebalance_timeout=SESSION_SECONDS,
            broker_heartbeat_interval=1,
            broker_request_timeout=15,
            broker_max_poll_records=BATCH_INPUTS,
            consumer_metadata_max_age_ms=METADATA_AGE_MS,
            stream_buffer_maxsize=BATCH_INPUTS,
            stream_wait_empty=False,  # the journal makes a second delivery harmless
        )
        app.transport = Transport(app.conf.broker, app, loop=asyncio.get_running_loop())
        app.agent(app.topic(settings.prefixed(REPLIES)), name="replies")(self._queue_events)
        app.on_partitions_assigned.connect(self._on_assigned)

    async def is_ready(self) -> bool:
        return self._joined and not self._app.rebalancing and await self._watch.kafka_answers()

    async def run(self) -> None:
        """Raises if Faust crashes, or if the log is reset: Faust would skip the low offsets."""
        await self._await_kafka()
        bind_to_running_loop(self._app)
        self._app.finalize()
        try:
            await self._app.start()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._handle_batches())
                tasks.create_task(self._watch.run())
                await self._app.wait_for_stopped(asyncio.Future())
                raise RuntimeError("Faust stopped") from self._app.crash_reason
        finally:
            self._joined = False
            with suppress(TimeoutError):  # when Kafka is away
                await asyncio.wait_for(self._app.stop(), 3)

    async def _await_kafka(self) -> None:
        attempt = 0
        while True:
            try:
                return await ensure_topics(self._flow, self._settings)
            except (KafkaError, OSError) as error:
                log.warning("kafka_unreachable", error=describe(error))
                await asyncio.sleep(backoff(attempt := attempt + 1))

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        self._joined = True

    async def _queue_events(self, stream: Any) -> None:
        manual = stream.noack()
        async for event in manual.events():
            await self._events.put((manual, event))

    async def _handle_batches(self) -> None:
        while True:
            batch = [await self._events.get()]
            batch += [self._events.get_nowait() for _ in range(self._events.qsize())]
            messages = (event.message for _, event in batch)
            await self._handle(
                [Incoming(m.topic, m.partition, m.offset, m.key, m.value) for m in messages]
            )
            for stream, event in batch:
                await stream.ack(event)
