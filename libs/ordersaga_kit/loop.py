"""The step loop: decides a batch in memory, and makes it true with one insert per saga.

The journal's unique key is the only lock. Cached state is a guess until an insert on top of it
succeeds; whoever loses, or would write nothing, reads the journal and decides again.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import orjson
from cachetools import LRUCache

from ordersaga_kit.clock import backoff, now_ms
from ordersaga_kit.draft import Draft, Participant, Result
from ordersaga_kit.entry import Entry, Store, TooLarge, Unavailable
from ordersaga_kit.logs import describe, log
from ordersaga_kit.rules import Delivery, Input

BATCH_INPUTS = 500
BATCH_BYTES = 4 * 2**20
MAX_WAITING = 10_000
CACHE_BYTES = 24 * 2**20
MAX_ROUNDS = 30

Observer = Callable[[Draft, Entry], None]


class _Waiting(NamedTuple):
    item: Input
    future: asyncio.Future[Result]


class StepLoop:
    def __init__(self, who: Participant, store: Store, clock: Callable[[], int] = now_ms) -> None:
        self.who = who
        self.observers: list[Observer] = []  # told of each entry that this loop has stored
        self._store = store
        self._clock = clock
        self._queue: deque[_Waiting] = deque()
        self._wake = asyncio.Event()
        # Encoded, so that the cache is bounded in bytes and no rule can alter it.
        self._cache: LRUCache[str, bytes] = LRUCache(CACHE_BYTES, getsizeof=len)

    async def submit(self, items: Sequence[Input]) -> list[Result]:
        """Each input's result, once a majority has stored what it rests on."""
        if len(self._queue) + len(items) > MAX_WAITING:
            raise Unavailable("too much work is waiting to be stored")
        create_future = asyncio.get_running_loop().create_future
        waiting = [_Waiting(item, create_future()) for item in items]
        self._queue.extend(waiting)
        self._wake.set()
        return await asyncio.gather(*(each.future for each in waiting))

    async def decide(self, item: Input) -> Result:
        """Like `submit`, for one input whose rule's error is the caller's to handle."""
        [result] = await self.submit([item])
        if result.error:
            raise result.error
        return result

    def cached(self, key: str) -> Entry | None:
        """The latest entry that this process knows of, which may be stale."""
        encoded = self._cache.get(key)
        return orjson.loads(encoded) if encoded else None

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while batch := self._next_batch():
                await self._take(batch)

    async def _take(self, batch: dict[str, list[_Waiting]]) -> None:
        try:
            await self._settle(batch)
        except Exception as error:
            if isinstance(error, TooLarge) and len(batch) > 1:
                sagas = list(batch.items())
                await self._take(dict(sagas[: len(sagas) // 2]))
                await self._take(dict(sagas[len(sagas) // 2 :]))
            else:
                log.warning("store_failed", error=describe(error))
                self._fail(batch)

    def _next_batch(self) -> dict[str, list[_Waiting]]:
        batch: dict[str, list[_Waiting]] = defaultdict(list)
        count = size = 0
        while self._queue and count < BATCH_INPUTS and size < BATCH_BYTES:
            waiting = self._queue.popleft()
            if not waiting.future.done():  # else its caller gave up, and was told so
                batch[waiting.item.key].append(waiting)
                count += 1
                size += waiting.item.size
        return batch

    async def _settle(self, batch: dict[str, list[_Waiting]]) -> None:
        """Removes each key from `batch` as its inputs get their results."""
        heads = {key: self.cached(key) for key in batch}
        unsure = {key for key, head in heads.items() if head and _repeats(head, batch[key])}
        for attempt in range(MAX_ROUNDS):
            journals = await self._store.read(unsure) if unsure else {}
            for key in unsure:
                journals.setdefault(key, [])
                heads[key] = journals[key][-1] if journals[key] else None
            await self._round(batch, heads, journals)
            if not batch:
                return
            unsure = set(batch)
            if attempt:
                await asyncio.sleep(backoff(attempt, first=0.002, most=0.25))
        raise Unavailable(f"lost to other writers {MAX_ROUNDS} times")

    async def _round(
        self,
        batch: dict[str, list[_Waiting]],
        heads: dict[str, Entry | None],
        journals: dict[str, list[Entry]],
    ) -> None:
        decided: dict[str, tuple[Draft, list[Result], Entry | None]] = {}

        def decide() -> list[Entry]:
            now = self._clock()
            for key, waiting in batch.items():
                sent = [out for entry in journals.get(key, ()) for out in entry["out"]]
                draft = Draft(self.who, key, heads[key], sent, now)
                decided[key] = draft, [draft.apply(each.item) for each in waiting], draft.finish()
            return [entry for _, _, entry in decided.values() if entry]

        items = (each.item for waiting in batch.values() for each in waiting)
        messages = [item.message for item in items if isinstance(item, Delivery)]
        lost = await self._store.append(messages, decide)

        for key, (draft, results, entry) in decided.items():
            if key in lost or (entry is None and key not in journals):
                continue
            head = entry or draft.head
            if head["seq"]:
                self._cache[key] = _encode(head)
            if entry:
                self._store.retire(draft.head)
                for observer in self.observers:
                    observer(draft, entry)
            for waiting, result in zip(batch.pop(key), results, strict=True):
                result.entry = head
                if not waiting.future.done():
                    waiting.future.set_result(result)

    def _fail(self, batch: dict[str, list[_Waiting]]) -> None:
        for key, waiting in batch.items():
            self._cache.pop(key, None)
            for each in waiting:
                if not each.future.done():
                    each.future.set_exception(Unavailable("the database did not confirm the write"))


def _repeats(head: Entry, waiting: list[_Waiting]) -> bool:
    """A duplicate must publish again what it led to, and only the journal holds that."""
    items = (each.item for each in waiting)
    return any(isinstance(item, Delivery) and item.message.id in head["handled"] for item in items)


def _encode(head: Entry) -> bytes:
    # orjson returns a buffer far larger than its content, and a copy is the exact size.
    return bytes(memoryview(orjson.dumps({**head, "out": []})))
