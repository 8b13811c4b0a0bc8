"""The order service's journal, and the queries behind its lists."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator
from pymongo import IndexModel

from ordersaga_contracts.message import Mode
from ordersaga_contracts.text import Label
from ordersaga_kit import mongo
from ordersaga_kit.clock import from_rfc3339, to_ms
from ordersaga_kit.entry import rank_at
from ordersaga_kit.http.params import Paging
from ordersaga_kit.journal import JOURNAL, Journal, list_index
from ordersaga_order.domain import Status

Moment = Annotated[datetime, BeforeValidator(from_rfc3339)]

INDEXES: list[IndexModel] = [
    list_index(),
    list_index("mode"),
    list_index("state.status"),
    list_index("state.reference"),
    list_index("state.customer.id"),
    list_index("state.updated_at"),
    list_index(where={"state.needs_attention": {"$exists": True}}, name="needs_attention"),
]


def open_journal(database: mongo.Database) -> Journal:
    return Journal(database[JOURNAL], INDEXES)


class OrderFilter(Paging):
    status: Status | None = None
    mode: Mode | None = None
    customer_id: Label | None = None
    reference: Label | None = None
    needs_attention: bool | None = None
    created_from: Moment | None = None
    created_to: Moment | None = None
    updated_since: Moment | None = None

    def query(self) -> dict[str, Any]:
        created = {}
        if self.created_from:
            created["$gte"] = rank_at(to_ms(self.created_from))
        if self.created_to:
            created["$lt"] = rank_at(to_ms(self.created_to))
        flagged = self.needs_attention
        conditions = {
            "rank": created,
            "mode": self.mode,
            "state.status": self.status,
            "state.customer.id": self.customer_id,
            "state.reference": self.reference,
            "state.needs_attention": flagged is not None and {"$exists": flagged},
            "state.updated_at": self.updated_since and {"$gte": to_ms(self.updated_since)},
        }
        return {field: condition for field, condition in conditions.items() if condition}
