"""Stock counters, and a journal whose entries commit together with them."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, TypedDict, TypeVar

from pymongo import ReturnDocument, UpdateOne
from pymongo.errors import BulkWriteError, DuplicateKeyError, PyMongoError

from ordersaga_contracts.decision import Refusal, found
from ordersaga_contracts.facts import MAX_LINES
from ordersaga_contracts.message import Message
from ordersaga_inventory.domain import Shelf
from ordersaga_kit import mongo
from ordersaga_kit.clock import backoff
from ordersaga_kit.entry import FORMAT, Decide, TooLarge, Unavailable
from ordersaga_kit.idempotency import Receipts
from ordersaga_kit.journal import JOURNAL, Journal, lost_on_key
from ordersaga_kit.rules import Receipt

T = TypeVar("T")

STOCK = "stock"
MAX_ON_HAND = 10**12
# Enough to outlast the transaction of a killed replica.
CONFLICT_TRIES = 100
# Far more could outlast a transaction's lifetime, and would then fail on every try.
SKUS_PER_TRANSACTION = MAX_LINES


class Level(TypedDict):
    _id: str
    v: int
    on_hand: int
    reserved: int


class Stock:
    def __init__(self, database: mongo.Database) -> None:
        self.database = database
        self.collection = database[STOCK]
        self.receipts = Receipts(database)
        self._one_at_a_time = asyncio.Lock()

    async def get(self, sku: str, session: mongo.Session | None = None) -> Level:
        level: Level = found(await self.collection.find_one({"_id": sku}, session=session), "SKU")
        return level

    async def page(self, limit: int, after: str | None) -> tuple[list[Level], str | None]:
        query = self.collection.find({"_id": {"$gt": after or ""}}).sort("_id").limit(limit + 1)
        levels = await query.to_list(None)
        return levels[:limit], levels[limit - 1]["_id"] if len(levels) > limit else None

    async def set_on_hand(self, sku: str, on_hand: int) -> Level:
        update = {"$set": {"on_hand": on_hand}, "$setOnInsert": {"v": FORMAT, "reserved": 0}}
        # An upsert that hits the key found the SKU promised, or lost a race to create it.
        for upsert in (True, False):
            try:
                level: Level | None = await self.collection.find_one_and_update(
                    {"_id": sku, "reserved": {"$lte": on_hand}},
                    update,
                    upsert=upsert,
                    return_document=ReturnDocument.AFTER,
                )
            except DuplicateKeyError:
                continue
            if level:
                return level
        raise _below_reserved(await self.get(sku))

    async def adjust(self, sku: str, delta: int, receipt: Receipt | None) -> tuple[Level, bool]:
        """The new level, and whether the request was a replay."""

        async def change(session: mongo.Session) -> tuple[Level, bool]:
            level = await self.get(sku, session)
            if await self.receipts.is_replay(receipt, session):
                return level, True
            if level["on_hand"] + delta < level["reserved"]:
                raise _below_reserved(level)
            if level["on_hand"] + delta > MAX_ON_HAND:
                raise Refusal("too_many_units", f"A SKU holds at most {MAX_ON_HAND} units.")
            update = {"$inc": {"on_hand": delta}}
            await self.collection.update_one({"_id": sku}, update, session=session)
            return {**level, "on_hand": level["on_hand"] + delta}, False

        return await self.transact(change)

    async def transact(self, body: Callable[[mongo.Session], Awaitable[T]]) -> T:
        """One at a time in this process, so that only other replicas can conflict."""
        for attempt in range(CONFLICT_TRIES):
            try:
                async with self._one_at_a_time, mongo.transaction(self.database) as session:
                    return await body(session)
            except PyMongoError as error:
                if not mongo.is_conflict(error):
                    raise
            await asyncio.sleep(backoff(attempt, first=0.005, most=0.15))
        raise Unavailable("other transactions kept holding the same SKUs")


class StockJournal(Journal):
    """A counter that changed since it was read aborts the transaction: nothing is oversold."""

    def __init__(self, stock: Stock, shelf: Shelf) -> None:
        super().__init__(stock.database[JOURNAL])
        self._stock = stock
        self._shelf = shelf

    async def append(self, messages: Sequence[Message[Any]], decide: Decide) -> Collection[str]:
        skus = {line["sku"] for message in messages for line in message.facts.get("lines", ())}
        keys, counters = {message.key for message in messages}, self._stock.collection

        def bound(touched: Collection[str]) -> None:
            if len(touched) > SKUS_PER_TRANSACTION and len(keys) > 1:
                raise TooLarge

        async def store(session: mongo.Session) -> None:
            query = counters.find({"_id": {"$in": list(skus)}}, session=session)
            levels = await query.batch_size(len(skus) + 1).to_list(None) if skus else []
            self._shelf.refill({each["_id"]: each["on_hand"] - each["reserved"] for each in levels})
            entries = decide()
            bound(self._shelf.changes)  # a release names no SKU until its reservation is read
            if changes := self._shelf.changes:
                # In one order everywhere, so that of two replicas the first always gets through.
                updates = [UpdateOne({"_id": s}, {"$inc": changes[s]}) for s in sorted(changes)]
                await counters.bulk_write(updates, session=session)
            if entries:
                await self.collection.insert_many(entries, session=session)

        bound(skus)
        try:
            await self._stock.transact(store)
        except BulkWriteError as error:
            if not lost_on_key(error):
                raise
            return keys
        return ()


def _below_reserved(level: Level) -> Refusal:
    message = f"on_hand cannot go below the {level['reserved']} units that orders have reserved."
    return Refusal("below_reserved", message)
