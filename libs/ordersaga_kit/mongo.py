"""The one import of Motor, with the concerns that the guarantees rest on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from motor.motor_asyncio import (
    AsyncIOMotorClient,
    AsyncIOMotorClientSession,
    AsyncIOMotorCollection,
    AsyncIOMotorDatabase,
)
from pymongo import WriteConcern
from pymongo.errors import PyMongoError
from pymongo.read_concern import ReadConcern

from ordersaga_kit.clock import backoff

Client = AsyncIOMotorClient[Any]
Database = AsyncIOMotorDatabase[Any]
Collection = AsyncIOMotorCollection[Any]
Session = AsyncIOMotorClientSession

DUPLICATE_KEY = 11000
LOCAL = ReadConcern("local")
COMMIT_TRIES = 5


def connect(uri: str, **options: Any) -> Client:
    """Options given here outrank the URI's, so no URI can weaken a concern."""
    defaults = {
        "w": "majority",
        "wTimeoutMS": 10_000,
        "readConcernLevel": "majority",
        "readPreference": "primary",
        "serverSelectionTimeoutMS": 5_000,
        "connectTimeoutMS": 5_000,
        "socketTimeoutMS": 20_000,
        "tz_aware": True,
    }
    return AsyncIOMotorClient(uri, **{**defaults, **options})


def is_conflict(error: PyMongoError) -> bool:
    """Whether a transaction certainly did not commit, and may simply run again."""
    return error.has_error_label("TransientTransactionError")


@asynccontextmanager
async def transaction(database: Database) -> AsyncIterator[Session]:
    """One try of a transaction. Motor's `with_transaction` does not retry a commit."""
    async with await database.client.start_session() as session:
        session.start_transaction(ReadConcern("snapshot"), WriteConcern("majority", 10_000))
        try:
            yield session
        except BaseException:
            with suppress(PyMongoError):
                await session.abort_transaction()
            raise
        for attempt in range(1, COMMIT_TRIES + 1):
            try:
                await session.commit_transaction()
                return
            except PyMongoError as error:
                unknown = error.has_error_label("UnknownTransactionCommitResult")
                if not unknown or attempt == COMMIT_TRIES:
                    raise
                await asyncio.sleep(backoff(attempt))
