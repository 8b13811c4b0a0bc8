"""Idempotency keys: their hashes, and receipts for requests that have no journal entry."""

import hashlib
from datetime import UTC, datetime, timedelta

import orjson

from ordersaga_kit import mongo
from ordersaga_kit.draft import check_receipt
from ordersaga_kit.entry import FORMAT
from ordersaga_kit.rules import Receipt

KEPT = timedelta(days=8)


def digest(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def receipt_for(route: str, key: str | None, body: object = None) -> Receipt | None:
    """Stored receipts and order ids derive from this, so how it hashes can never change."""
    return None if key is None else Receipt(digest([route, key]), digest(body))


class Receipts:
    def __init__(self, database: mongo.Database) -> None:
        self._collection = database["receipts"]

    async def prepare(self) -> None:
        await self._collection.create_index("at", expireAfterSeconds=int(KEPT.total_seconds()))

    async def is_replay(
        self, receipt: Receipt | None, session: mongo.Session | None = None
    ) -> bool:
        """Records the receipt if it is new. With an effect, pass the effect's transaction."""
        if receipt is None:
            return False
        new = {"v": FORMAT, "body": receipt.body, "at": datetime.now(UTC)}
        stored = await self._collection.find_one_and_update(
            {"_id": receipt.key}, {"$setOnInsert": new}, upsert=True, session=session
        )
        if stored:
            check_receipt(receipt, stored["body"])
        return stored is not None
