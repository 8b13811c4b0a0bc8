"""Reads a consumer group's topics in batches, and commits offsets off the hot path."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import KafkaError

from ordersaga_contracts.flow import Flow
from ordersaga_kit.clock import backoff
from ordersaga_kit.intake import Incoming
from ordersaga_kit.log_watch import LogWatch
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import BATCH_BYTES, BATCH_INPUTS
from ordersaga_kit.settings import Settings
from ordersaga_kit.topics import ensure_topics

# A killed process keeps its partitions for this long.
SESSION_SECONDS = 6
# A partition that was left out of a fetch waits this long for the next one.
FETCH_WAIT_MS = 100
COMMIT_SECONDS = 1
# A topic that was made again has no reader for this long.
METADATA_AGE_MS = 5000


class Consumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        group: str,
        topics: Sequence[str],
        handle: Callable[[Sequence[Incoming]], Awaitable[None]],
        flow: Flow,
        settings: Settings,
        *,
        rest_seconds: float = 0,
    ) -> None:
        """With `rest_seconds` it reads lazily, in fewer and larger batches."""
        self._group = settings.prefixed(group)
        self._topics = [settings.prefixed(topic) for topic in topics]
        self._handle = handle
        self._flow = flow
        self._settings = settings
        self._rest_seconds = rest_seconds
        self._consumer: AIOKafkaConsumer | None = None
        self._watch = LogWatch(self._topics, settings)
        self._joined = False
        self._handled: dict[TopicPartition, int] = {}

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                await ensure_topics(self._flow, self._settings)
                await self._consume()
            except* (KafkaError, OSError) as errors:
                log.warning("consumer_restarts", error=describe(errors.exceptions[0]))
            failures += 1
            await asyncio.sleep(backoff(failures))

    async def is_ready(self) -> bool:
        return self._joined and await self._watch.kafka_answers()

    async def on_partitions_revoked(self, revoked: object) -> None:
        # A batch in flight is not awaited: the journal makes its second delivery harmless.
        self._joined = False
        await self._commit()

    async def on_partitions_assigned(self, assigned: object) -> None:
        self._handled.clear()
        self._joined = True

    async def _consume(self) -> None:
        consumer = self._consumer = AIOKafkaConsumer(
            bootstrap_servers=self._settings.kafka,
            group_id=self._group,
            client_id=f"{socket.gethostname()}-{os.getpid()}",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            # Keeps one saga's partitions of all topics on one replica, where its state is cached.
            partition_assignment_strategy=(RangePartitionAssignor,),
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            request_timeout_ms=15_000,
            metadata_max_age_ms=METADATA_AGE_MS,
            fetch_max_wait_ms=500 if self._rest_seconds else FETCH_WAIT_MS,
            fetch_max_bytes=BATCH_BYTES,
        )
        try:
            consumer.subscribe(self._topics, listener=self)
            await consumer.start()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_committing())
                tasks.create_task(self._watch.run())
                while True:
                    await self._take_batch(consumer)
        finally:
            await self._commit()
            self._consumer, self._joined = None, False
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(2):
                    await consumer.stop()

    async def _take_batch(self, consumer: AIOKafkaConsumer) -> None:
        limit = 20 * BATCH_INPUTS if self._rest_seconds else BATCH_INPUTS
        fetched = await consumer.getmany(timeout_ms=1000, max_records=limit)
        records = [
            Incoming(record.topic, record.partition, record.offset, record.key, record.value)
            for partition in fetched.values()
            for record in partition
        ]
        if records:
            await self._handle(records)
            self._handled.update({tp: batch[-1].offset + 1 for tp, batch in fetched.items()})
            if self._rest_seconds and len(records) < limit:
                await asyncio.sleep(self._rest_seconds)

    async def _keep_committing(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            await self._commit()

    async def _commit(self) -> None:
        if self._consumer is None:
            return
        mine = self._consumer.assignment()
        offsets = {tp: offset for tp, offset in self._handled.items() if tp in mine}
        self._handled.clear()
        # A commit that fails costs only duplicates.
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(2):
                if offsets:
                    await self._consumer.commit(offsets)
