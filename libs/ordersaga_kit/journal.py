"""A service's append-only journal in MongoDB, and the two ways to find its latest entries."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pymongo import IndexModel, UpdateOne, WriteConcern
from pymongo.errors import BulkWriteError, PyMongoError

from ordersaga_contracts.message import Message
from ordersaga_kit import mongo
from ordersaga_kit.entry import Decide, Entry, entry_id
from ordersaga_kit.logs import describe, log

JOURNAL = "journal"
TIDY_SECONDS = 0.5
MAX_UNTIDY = 50_000
MAX_PAGE_READS = 10

_WITHOUT_OUTBOX = {"out": False}


def list_index(*fields: str, where: Mapping[str, Any] | None = None, **options: Any) -> IndexModel:
    """An index for `Journal.page`, filtered on `fields`, that holds latest entries only."""
    partial = {"rank": {"$exists": True}, **(where or {})}
    return IndexModel([*fields, "rank"], partialFilterExpression=partial, **options)


class Journal:
    def __init__(self, collection: mongo.Collection, indexes: Sequence[IndexModel] = ()) -> None:
        self.collection = collection
        # Index marks are hints that every reader checks, so their writes need no majority.
        self._marks = collection.with_options(write_concern=WriteConcern(w=1))
        self._indexes = indexes
        self._superseded: set[str] = set()

    async def prepare(self) -> None:
        due = IndexModel("due_at", partialFilterExpression={"due_at": {"$exists": True}})
        await self.collection.create_indexes([due, *self._indexes])

    async def append(self, messages: Sequence[Message[Any]], decide: Decide) -> Collection[str]:
        entries = decide()
        try:
            if entries:
                await self.collection.insert_many(entries, ordered=False)
        except BulkWriteError as error:
            if not lost_on_key(error):
                raise
            return {entries[failure["index"]]["key"] for failure in error.details["writeErrors"]}
        return ()

    async def read(self, keys: Collection[str]) -> dict[str, list[Entry]]:
        return await self._read(keys, None)

    async def heads(self, keys: Collection[str]) -> dict[str, Entry]:
        """Each key's latest entry, without its outgoing messages."""
        journals = await self._read(keys, _WITHOUT_OUTBOX)
        return {key: entries[-1] for key, entries in journals.items()}

    async def head(self, key: str) -> Entry | None:
        latest_first = [("_id", -1)]
        head: Entry | None = await self.collection.find_one(
            _entries_of(key), _WITHOUT_OUTBOX, sort=latest_first
        )
        return head

    async def moved_on(self, entries: Collection[Entry]) -> set[str]:
        """The ids of those entries that have a successor."""
        successors = {entry_id(entry["key"], entry["seq"] + 1): entry["_id"] for entry in entries}
        found = self.collection.find({"_id": {"$in": list(successors)}}, {"_id": True})
        return {successors[each["_id"]] for each in await found.to_list(None)}

    async def due(self, now: int, limit: int) -> tuple[list[Entry], bool]:
        """Latest entries whose time has come, and whether superseded ones crowded others out."""
        query = self.collection.find({"due_at": {"$lte": now}}, _WITHOUT_OUTBOX)
        hits = await query.sort("due_at").limit(limit).to_list(None)
        latest = await self._latest_of(hits)
        if len(latest) < len(hits):
            await self._tidy()
        return latest, len(latest) < len(hits) == limit

    async def postpone(self, due_at: Mapping[str, int]) -> None:
        updates = [
            UpdateOne({"_id": id_, "due_at": {"$exists": True}}, {"$set": {"due_at": at}})
            for id_, at in due_at.items()
        ]
        await self._marks.bulk_write(updates, ordered=False)

    async def page(
        self, where: Mapping[str, Any], limit: int, cursor: str | None, *, newest_first: bool
    ) -> tuple[list[Entry], str | None]:
        """Latest entries in the order of their rank, and the cursor of the next page."""
        beyond, direction = ("$lt", -1) if newest_first else ("$gt", 1)
        entries: list[Entry] = []
        for _ in range(MAX_PAGE_READS):
            after = {"rank": {beyond: cursor} if cursor else {"$exists": True}}
            query = self.collection.find({"$and": [where, after]}, _WITHOUT_OUTBOX)
            hits = await query.sort("rank", direction).limit(limit + 1).to_list(None)
            entries += await self._current_of(hits, where)
            if len(entries) > limit:
                return entries[:limit], entries[limit - 1]["rank"]
            if len(hits) <= limit:
                return entries, None
            cursor = hits[-1]["rank"]
        return entries, cursor

    def retire(self, entry: Entry) -> None:
        # Past the limit, marks stay until a sweep or a list comes across them.
        if ("due_at" in entry or "rank" in entry) and len(self._superseded) < MAX_UNTIDY:
            self._superseded.add(entry["_id"])

    async def keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            try:
                await self._tidy()
            except PyMongoError as error:
                log.warning("tidy_failed", error=describe(error))

    async def _tidy(self) -> None:
        ids, self._superseded = list(self._superseded), set()
        if ids:
            unset = {"$unset": {"due_at": True, "rank": True}}
            await self._marks.update_many({"_id": {"$in": ids}}, unset)

    async def _latest_of(self, hits: list[Entry]) -> list[Entry]:
        superseded = await self.moved_on(hits) if hits else set()
        for hit in hits:
            if hit["_id"] in superseded:
                self.retire(hit)
        return [hit for hit in hits if hit["_id"] not in superseded]

    async def _current_of(self, hits: list[Entry], where: Mapping[str, Any]) -> list[Entry]:
        """One entry for each saga hit, so that a saga that moves on meanwhile stays listed."""
        current = {entry["key"]: entry for entry in await self._latest_of(hits)}
        if moved := {hit["key"] for hit in hits} - current.keys():
            ids = [head["_id"] for head in (await self.heads(moved)).values()]
            matching = {"$and": [where, {"_id": {"$in": ids}}]}
            for entry in await self.collection.find(matching, _WITHOUT_OUTBOX).to_list(None):
                current[entry["key"]] = entry
        ranks = {hit["key"]: hit["rank"] for hit in hits}
        return [{**current[key], "rank": rank} for key, rank in ranks.items() if key in current]

    async def _read(
        self, keys: Collection[str], projection: Mapping[str, bool] | None
    ) -> dict[str, list[Entry]]:
        if not keys:
            return {}
        journals: dict[str, list[Entry]] = defaultdict(list)
        query = self.collection.find({"$or": [_entries_of(key) for key in keys]}, projection)
        for entry in sorted(await query.to_list(None), key=lambda entry: entry["seq"]):
            journals[entry["key"]].append(entry)
        return dict(journals)


def lost_on_key(error: BulkWriteError) -> bool:
    """Whether other writers got there first, and nothing else went wrong."""
    codes = {failure["code"] for failure in error.details["writeErrors"]}
    return codes == {mongo.DUPLICATE_KEY} and not error.details["writeConcernErrors"]


def _entries_of(key: str) -> dict[str, Any]:
    return {"_id": {"$gt": entry_id(key, 0), "$lte": entry_id(key, 10**8 - 1)}}
