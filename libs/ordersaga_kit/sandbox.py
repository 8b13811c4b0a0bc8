"""The durable, idempotent ledger that a sandbox provider or carrier keeps for itself."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

from ordersaga_contracts.decision import Decision, Outcome
from ordersaga_contracts.flow import Flow
from ordersaga_contracts.message import Message
from ordersaga_kit import mongo
from ordersaga_kit.draft import Participant
from ordersaga_kit.entry import Store
from ordersaga_kit.idempotency import digest
from ordersaga_kit.journal import Journal
from ordersaga_kit.loop import StepLoop
from ordersaga_kit.rules import Request, Rules

LEDGER = "sandbox_ledger"

_NO_MESSAGES = Flow((), message=Message[None], key_name="record")


class _Reply(TypedDict):
    request: str
    outcome: Outcome


class _Page(TypedDict):
    record: Any
    replies: dict[str, _Reply]


class Reply(NamedTuple):
    outcome: Outcome
    record: Any
    replayed: bool


def record_id(saga: str, key: str) -> str:
    """A new key makes a new record, as at a real provider. The prefix lets an audit find it."""
    return f"{saga}.{digest(key)[:12]}"


class Ledger:
    """A journal of its own, so its writes succeed or fail apart from its caller's."""

    def __init__(self, store: Store) -> None:
        self._loop = StepLoop(Participant("sandbox", _NO_MESSAGES, Rules()), store)
        self.run = self._loop.run

    async def apply(
        self,
        record: str,
        key: str,
        request: object,
        change: Callable[[Any], tuple[Any, Outcome]],
    ) -> Reply:
        """Run `change` on a record once per key. A key's first outcome is its outcome for ever."""
        slot, asked = digest(key), digest(request)

        def rule(page: _Page | None, _now: int) -> Decision[_Page]:
            page = page or {"record": None, "replies": {}}
            if slot in page["replies"]:
                return Decision(page)
            changed, outcome = change(page["record"])
            reply: _Reply = {"request": asked, "outcome": outcome}
            return Decision({"record": changed, "replies": {**page["replies"], slot: reply}})

        result = await self._loop.decide(Request(record, rule))
        page: _Page = result.entry["state"]
        first = page["replies"][slot]
        reused: Outcome = {"ok": False, "detail": "the key was used for another request"}
        outcome = first["outcome"] if first["request"] == asked else reused
        return Reply(outcome, page["record"], not result.changed)


def open_ledger(database: mongo.Database) -> Ledger:
    return Ledger(Journal(database[LEDGER]))
