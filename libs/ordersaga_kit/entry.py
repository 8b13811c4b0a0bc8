"""A journal entry: one immutable document that is a saga's state, history and outbox at once."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NotRequired, Protocol, TypedDict

from ordersaga_contracts.decision import Call
from ordersaga_contracts.message import Mark, Message, Mode

FORMAT = 1


class Outgoing(TypedDict):
    key: str
    kind: str
    mode: Mode
    cause: str | None  # the id of the message that led to this one
    body: str


class Intent(TypedDict):
    """An outside call that may or may not have been made."""

    key: str
    call: Call
    cause: str | None  # the encoded message that waits for the answer


class Chain(TypedDict):
    """A message that is resent until its chain's last answer is stored."""

    kind: str
    since: int


class Entry(TypedDict):
    _id: str
    v: int
    key: str
    seq: int
    at: int
    mode: Mode
    hop: int
    state: Any
    handled: list[str]
    receipts: dict[str, str]  # idempotency key's hash -> body's hash
    timeline: list[Mark]
    intent: Intent | None
    parked: list[str]  # encoded messages that wait for the intent
    chain: Chain | None
    deadline: int | None
    out: list[Outgoing]
    # Index marks, the only fields that ever change: both are unset once the entry is superseded.
    due_at: NotRequired[int]
    rank: NotRequired[str]


def entry_id(key: str, seq: int) -> str:
    return f"{key}/{seq:08d}"


def rank_at(at_ms: int, key: str = "") -> str:
    """A place in a list, as text that sorts by time and then by key."""
    return f"{max(at_ms, 0):015d}.{key}"


def is_open(entry: Entry) -> bool:
    return bool(entry["intent"] or entry["chain"] or entry["deadline"])


def to_resend(journal: Sequence[Entry], chain: Chain) -> list[Outgoing]:
    """The stored message that began a chain."""
    return [out for entry in journal for out in entry["out"] if out["kind"] == chain["kind"]][-1:]


Decide = Callable[[], Sequence[Entry]]


class Store(Protocol):
    """What the step loop asks of a journal."""

    async def read(self, keys: Collection[str]) -> dict[str, list[Entry]]:
        """Each key's entries, oldest first, as a majority has them."""

    async def append(self, messages: Sequence[Message[Any]], decide: Decide) -> Collection[str]:
        """Store what `decide` returns at a majority; return the keys that were not stored.

        Deciding happens inside, so that a store can first read what `messages` will need.
        """

    def retire(self, entry: Entry) -> None:
        """Unset a superseded entry's index marks, some time soon."""


class Unavailable(Exception):
    """A passing fault. Whether the work was stored is unknown, and trying again is safe."""


class TooLarge(Exception):
    """A store cannot take these sagas in one write, and has stored nothing."""
