"""How far each running saga has got. Only a view: the journal gets the whole timeline anyway."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pymongo import UpdateOne, WriteConcern
from pymongo.errors import PyMongoError

from ordersaga_contracts.flow import Unreadable
from ordersaga_contracts.message import Mark, Message, merge_timelines
from ordersaga_contracts.saga import SAGA
from ordersaga_kit import mongo
from ordersaga_kit.entry import FORMAT, Entry
from ordersaga_kit.intake import Incoming
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import StepLoop

KEPT = timedelta(days=2)
REST_SECONDS = 0.5


class Progress:
    def __init__(self, database: mongo.Database, loop: StepLoop) -> None:
        self._collection = database.get_collection("progress", write_concern=WriteConcern(w=1))
        self._loop = loop

    async def prepare(self) -> None:
        await self._collection.create_index("at", expireAfterSeconds=int(KEPT.total_seconds()))

    async def record(self, records: Sequence[Incoming]) -> None:
        """Notes the latest message of each saga that is not known to have settled."""
        latest: dict[str, Message[Any]] = {}
        running = {key for key in {record.key for record in records} if self._may_run(key)}
        for record in records:
            if record.key in running:
                with suppress(Unreadable):  # its own listener sets it aside
                    message = SAGA.decode(record.value or b"")
                    if message.hop >= latest.get(message.key, message).hop:
                        latest[message.key] = message
        try:
            if latest:
                await self._collection.bulk_write([*map(_note, latest.values())], ordered=False)
        except PyMongoError as error:
            log.warning("progress_lost", error=describe(error))

    async def timeline(self, entry: Entry) -> list[Mark]:
        noted = await self._collection.find_one({"_id": entry["key"]})
        return merge_timelines(entry["timeline"], noted["timeline"] if noted else ())

    async def waiting_on(self, entries: Sequence[Entry]) -> dict[str, str | None]:
        """For each unsettled order, the service that its chain's latest message went to."""
        running = {entry["key"]: entry for entry in entries if entry["chain"]}
        waiting = {key: first_listener(entry) for key, entry in running.items()}
        if running:
            async for noted in self._collection.find({"_id": {"$in": list(running)}}):
                if noted["latest"]["hop"] > running[noted["_id"]]["hop"]:
                    waiting[noted["_id"]] = noted["latest"]["listener"]
        return waiting

    def _may_run(self, key: bytes | None) -> bool:
        known = self._loop.cached((key or b"").decode(errors="replace"))
        return known is None or known["chain"] is not None


def first_listener(entry: Entry) -> str | None:
    """Whom an order waits on, as far as its own journal tells."""
    return SAGA.listener(entry["chain"]["kind"], entry["mode"]) if entry["chain"] else None


def _note(message: Message[Any]) -> UpdateOne:
    latest = {"hop": message.hop, "listener": SAGA.listener(message.kind, message.mode)}
    update = {
        "$max": {"latest": latest},  # documents compare field by field, so by hop
        "$addToSet": {"timeline": {"$each": message.timeline}},
        "$set": {"v": FORMAT, "at": datetime.now(UTC)},
    }
    return UpdateOne({"_id": message.key}, update, upsert=True)
