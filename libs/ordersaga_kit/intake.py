"""Takes a batch of Kafka records through the step loop: store, then publish, or set aside."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

from ordersaga_contracts.decision import Refusal
from ordersaga_contracts.flow import DEAD_LETTERS, Unreadable
from ordersaga_kit import metrics
from ordersaga_kit.clock import backoff
from ordersaga_kit.entry import Outgoing, Unavailable
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import StepLoop
from ordersaga_kit.publisher import Publisher, Record
from ordersaga_kit.rules import Delivery
from ordersaga_kit.settings import Settings
from ordersaga_kit.topics import DEAD_LETTER_BYTES

T = TypeVar("T")


class Incoming(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


class Intake:
    def __init__(self, loop: StepLoop, publisher: Publisher, settings: Settings) -> None:
        self._loop = loop
        self._who = loop.who
        self._publisher = publisher
        self._dead_letters = settings.prefixed(DEAD_LETTERS)

    async def handle(self, records: Sequence[Incoming]) -> None:
        """Returns when the records' offsets may be committed, however long an outage lasts."""
        readable: list[Incoming] = []
        deliveries: list[Delivery] = []
        dead: list[Record] = []
        for record in records:
            try:
                message = self._who.flow.decode(record.value or b"")
            except Unreadable as error:
                dead.append(self._dead_letter(record, error))
                continue
            readable.append(record)
            deliveries.append(Delivery(message.key, message, len(record.value or b"")))
            metrics.MESSAGES.labels(self._who.name, message.mode, message.kind, "consumed").inc()

        results = await _until_done(lambda: self._loop.submit(deliveries))
        # Copies of one message in a batch would each publish the same answer.
        outgoing: dict[str, Outgoing] = {}
        for record, delivery, result in zip(readable, deliveries, results, strict=True):
            outgoing.update((message["body"], message) for message in result.publish)
            if result.error:
                dead.append(self._dead_letter(record, result.error, delivery.key))
        await _until_done(lambda: self._publisher.publish(list(outgoing.values())))
        await _until_done(lambda: self._publisher.send(dead))

    def _dead_letter(self, record: Incoming, error: Exception, key: str | None = None) -> Record:
        reason = str(error) if isinstance(error, Unreadable | Refusal) else describe(error)
        source = f"{record.topic}/{record.partition}/{record.offset}"
        log.error("dead_letter", source=source, error=reason, **{self._who.flow.key_name: key})
        metrics.DEAD_LETTERS.labels(self._who.name).inc()
        headers = {"v": "1", "service": self._who.name, "source": source, "error": reason}
        return Record(
            self._dead_letters,
            (record.key or b"")[:1024],
            record.value and record.value[: DEAD_LETTER_BYTES - 2**16],
            [(name, value.encode()) for name, value in headers.items()],
        )


async def _until_done(work: Callable[[], Awaitable[T]]) -> T:
    """Retries in place: skipping a batch would lose it, and Kafka holds what waits behind it."""
    attempts = itertools.count()
    while True:
        try:
            return await work()
        except Unavailable as error:
            log.warning("batch_waits", error=str(error))
            await asyncio.sleep(backoff(next(attempts)))
