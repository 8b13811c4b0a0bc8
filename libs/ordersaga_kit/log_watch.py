"""Notices when Kafka has lost a consumer's topics, which no consumer reports by itself."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from ordersaga_kit.settings import Settings

WATCH_SECONDS = 3


class LogWasReset(KafkaError):  # type: ignore[misc]
    """The consumer's positions belong to a log that is gone, so it has to start again."""


class LogWatch:
    def __init__(self, topics: Sequence[str], settings: Settings) -> None:
        self._topics = topics
        self._settings = settings
        self._client: AIOKafkaConsumer | None = None

    async def kafka_answers(self) -> bool:
        return bool(self._client and await self._client.topics())

    async def run(self) -> None:
        """Raises `LogWasReset` when a topic has vanished or become shorter."""
        client = AIOKafkaConsumer(bootstrap_servers=self._settings.kafka, request_timeout_ms=5000)
        try:
            await client.start()
            self._client = client
            seen: dict[TopicPartition, int] = {}
            absent: set[str] = set()
            while True:
                missing, ends = await self._look(client)
                if gone := missing & absent:  # twice, since a new topic takes a moment to show
                    raise LogWasReset(f"the topic {min(gone)} is gone")
                if any(end < seen.get(partition, 0) for partition, end in ends.items()):
                    raise LogWasReset("a topic has become shorter")
                seen, absent = seen | ends, missing
                await asyncio.sleep(WATCH_SECONDS)
        finally:
            self._client = None
            await client.stop()

    async def _look(self, client: AIOKafkaConsumer) -> tuple[set[str], dict[TopicPartition, int]]:
        """The missing topics and the others' end offsets. An outage shows neither."""
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(WATCH_SECONDS):
                existing = await client.topics() & set(self._topics)
                partitions = [
                    TopicPartition(topic, number)
                    for topic in existing
                    for number in client.partitions_for_topic(topic) or ()
                ]
                return set(self._topics) - existing, await client.end_offsets(partitions)
        return set(), {}
