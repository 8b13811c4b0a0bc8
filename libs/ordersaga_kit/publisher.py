"""Publishes stored messages to Kafka, and replaces the producer after any failure."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from ordersaga_contracts.flow import Flow
from ordersaga_kit import metrics
from ordersaga_kit.entry import Outgoing, Unavailable
from ordersaga_kit.logs import describe, log
from ordersaga_kit.settings import Settings
from ordersaga_kit.topics import DEAD_LETTER_BYTES, MESSAGE_BYTES

DEADLINE_SECONDS = 8
MAX_BACKLOG_BYTES = 16 * 2**20


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] = ()


class Publisher:
    def __init__(self, service: str, flow: Flow, settings: Settings) -> None:
        self._service = service
        self._flow = flow
        self._settings = settings
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()
        self._stopping: set[asyncio.Task[None]] = set()
        self._backlog: list[Outgoing] = []
        self._backlog_bytes = 0
        self._wake = asyncio.Event()

    async def publish(self, messages: Sequence[Outgoing]) -> None:
        """Returns once Kafka has acknowledged every message."""
        await self.send([record for record in map(self._record, messages) if self._fits(record)])
        for message in messages:
            labels = self._service, message["mode"], message["kind"], "published"
            metrics.MESSAGES.labels(*labels).inc()

    def publish_later(self, messages: Sequence[Outgoing]) -> None:
        """Never waits. What is dropped here is stored, and its chain's resend brings it back."""
        for message in messages:
            if self._backlog_bytes < MAX_BACKLOG_BYTES:
                self._backlog.append(message)
                self._backlog_bytes += len(message["body"])
                self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            if not await self._flush():
                await asyncio.sleep(0.5)

    async def send(self, records: Sequence[Record]) -> None:
        if not records:
            return
        producer, acks = None, []
        try:
            # An idempotent producer retries for ever, so the deadline has to be ours.
            async with asyncio.timeout(DEADLINE_SECONDS):
                producer = await self._connect()
                for topic, key, value, headers in records:
                    acks.append(await producer.send(topic, value, key, headers=list(headers)))
                await asyncio.gather(*acks)
        except Exception as error:
            for ack in acks:
                ack.cancel()
            # A failed batch uses up sequence numbers, and the broker then refuses all later ones.
            if producer is not None and producer is self._producer:
                self._producer = None
                self._discard(producer)
            raise Unavailable(f"Kafka did not acknowledge: {describe(error)}") from None

    async def close(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self._flush()
        if self._producer:
            self._discard(self._producer)
        if self._stopping:
            await asyncio.wait(self._stopping, timeout=1)

    async def _flush(self) -> bool:
        messages, self._backlog, self._backlog_bytes = self._backlog, [], 0
        try:
            await self.publish(messages)
        except Unavailable as error:
            log.warning("publish_failed", messages=len(messages), error=str(error))
            return False
        return True

    def _record(self, message: Outgoing) -> Record:
        topic = self._flow.topic(message["kind"], message["mode"])
        assert topic, "only what someone hears is put in the outbox"
        key, body = message["key"].encode(), message["body"].encode()
        return Record(self._settings.prefixed(topic), key, body)

    def _fits(self, record: Record) -> bool:
        """Kafka would refuse it on every try. Left out, it stops only its own saga."""
        fits = len(record.value or b"") <= MESSAGE_BYTES
        if not fits:
            about = {self._flow.key_name: (record.key or b"").decode()}
            log.error("message_too_large", topic=record.topic, **about)
        return fits

    async def _connect(self) -> AIOKafkaProducer:
        async with self._connecting:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    bootstrap_servers=self._settings.kafka,
                    client_id=self._service,
                    enable_idempotence=True,
                    request_timeout_ms=DEADLINE_SECONDS * 1000,
                    max_batch_size=256 * 2**10,
                    max_request_size=DEAD_LETTER_BYTES,
                )
                try:
                    await producer.start()
                except BaseException:
                    self._discard(producer)
                    raise
                self._producer = producer
            return self._producer

    def _discard(self, producer: AIOKafkaProducer) -> None:
        # `stop` would wait for ever on undelivered batches, and aiokafka has no public way out.
        producer._message_accumulator.fail_all(KafkaError("the producer was replaced"))
        stopping = asyncio.create_task(producer.stop())
        self._stopping.add(stopping)
        stopping.add_done_callback(self._stopping.discard)
