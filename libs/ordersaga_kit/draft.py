"""Folds one saga's inputs into its next journal entry. Pure: no I/O and no clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ordersaga_contracts.decision import Decision, Refusal
from ordersaga_contracts.flow import Flow, Unreadable
from ordersaga_contracts.message import Mark, Message, merge_timelines
from ordersaga_kit.entry import FORMAT, Entry, Outgoing, entry_id, is_open, rank_at
from ordersaga_kit.rules import Answer, Delivery, Input, Receipt, Request, Rules

# Requests that change nothing stop leaving receipts here, so that an entry cannot grow for ever.
MAX_IDLE_RECEIPTS = 32


@dataclass(frozen=True)
class Participant:
    """A service as the step loop sees it."""

    name: str
    flow: Flow
    rules: Rules[Any]
    first_due_ms: int = 4000


@dataclass(slots=True)
class Result:
    """What became of one input. The loop hands it out only once `entry` is safely stored."""

    entry: Entry
    publish: list[Outgoing] = field(default_factory=list)
    changed: bool = False
    replayed: bool = False
    error: Exception | None = None


def check_receipt(receipt: Receipt, stored_body: str) -> None:
    if stored_body != receipt.body:
        message = "This Idempotency-Key was already used with another body."
        raise Refusal("idempotency_key_reused", message, "invalid")


class Draft:
    def __init__(
        self, who: Participant, key: str, head: Entry | None, sent: Iterable[Outgoing], now: int
    ) -> None:
        """`sent` must be all that the journal has sent, if any input is a known duplicate."""
        self._who = who
        self._sent = sent
        self._now = now
        self.head = head or _blank(key)
        self._start: Entry = {**self.head, "out": []}
        self._entry = self._start
        self.said: list[tuple[Mark, Message[Any] | None]] = []

    def apply(self, item: Input) -> Result:
        """An input either takes effect whole, or leaves the draft as it was."""
        before, said = self._entry, len(self.said)
        try:
            if isinstance(item, Delivery):
                result = self._deliver(item.message)
            elif isinstance(item, Request):
                result = self._request(item)
            else:
                result = self._answer(item)
        except Exception as error:
            self._entry = before
            del self.said[said:]
            return Result(before, error=error)
        result.publish += self._entry["out"][len(before["out"]) :]
        return result

    def finish(self) -> Entry | None:
        """The entry to insert, or None if no input changed anything."""
        if self._entry is self._start:
            return None
        entry, rules = self._entry, self._who.rules
        entry["seq"] += 1
        entry["_id"] = entry_id(entry["key"], entry["seq"])
        entry["at"] = self._now
        entry.pop("due_at", None)
        entry.pop("rank", None)

        duty = rules.duty(entry["state"])
        entry["deadline"] = duty.deadline
        if duty.resend is None:
            entry["chain"] = None
        elif entry["chain"] is None or entry["chain"]["kind"] != duty.resend:
            entry["chain"] = {"kind": duty.resend, "since": self._now}
        if is_open(entry):
            entry["due_at"] = next_due(entry, self._now, self._who.first_due_ms)
        if (listed_at := rules.listed_at(entry["state"])) is not None:
            entry["rank"] = rank_at(listed_at, entry["key"])
        return entry

    def _deliver(self, message: Message[Any]) -> Result:
        entry = self._entry
        if message.id in entry["handled"]:
            again = [out for out in (*self._sent, *entry["out"]) if out["cause"] == message.id]
            return Result(entry, again, replayed=True)
        if message.kind not in self._who.rules.on_message:
            raise Unreadable(f"kind: {self._who.name} does not act on {message.kind}")
        self._entry = {**entry, "handled": [*entry["handled"], message.id]}
        if entry["state"] is None:
            self._entry["mode"] = message.mode
        if entry["intent"]:
            self._entry["parked"] = [*entry["parked"], message.encode()]
        else:
            self._act_on(message)
        return Result(self._entry, changed=True)

    def _request(self, request: Request) -> Result:
        entry, receipt = self._entry, request.receipt
        if receipt and receipt.key in entry["receipts"]:
            check_receipt(receipt, entry["receipts"][receipt.key])
            return Result(entry, replayed=True)
        decision = request.rule(entry["state"], self._now)
        changed = bool(decision.say or decision.call or decision.state != entry["state"])
        if entry["state"] is None:
            self._entry = {**entry, "mode": request.mode}
        if changed:
            self._take(decision, None)
        if receipt and (changed or len(entry["receipts"]) < MAX_IDLE_RECEIPTS):
            receipts = {**entry["receipts"], receipt.key: receipt.body}
            self._entry = {**self._entry, "receipts": receipts}
        return Result(self._entry, changed=changed)

    def _answer(self, answer: Answer) -> Result:
        entry, rule = self._entry, self._who.rules.on_outcome
        intent = entry["intent"]
        if intent is None or intent["key"] != answer.intent or rule is None:
            return Result(entry, replayed=True)
        decision = rule(entry["state"], intent["call"], answer.outcome, self._now)
        self._entry = {**entry, "intent": None}
        self._take(decision, self._who.flow.decode(intent["cause"]) if intent["cause"] else None)
        while self._entry["parked"] and not self._entry["intent"]:
            self._unpark()
        return Result(self._entry, changed=True)

    def _unpark(self) -> None:
        first, *rest = self._entry["parked"]
        message = self._who.flow.decode(first)
        entry = self._entry = {**self._entry, "parked": rest}
        try:
            self._act_on(message)
        except Exception:
            # The answer must be stored whatever waits behind it. Forgotten here, the message
            # comes again with its chain's next resend and is then judged on its own.
            handled = [id_ for id_ in entry["handled"] if id_ != message.id]
            self._entry = {**entry, "handled": handled}

    def _act_on(self, message: Message[Any]) -> None:
        rule = self._who.rules.on_message[message.kind]
        self._take(rule(self._entry["state"], message, self._now), message)

    def _take(self, decision: Decision[Any], cause: Message[Any] | None) -> None:
        entry: Entry = {**self._entry, "state": decision.state}
        entry["hop"] = max(entry["hop"], cause.hop if cause else 0) + 1
        if cause:
            entry["timeline"] = merge_timelines(entry["timeline"], cause.timeline)
        if call := decision.call:
            assert entry["intent"] is None, "a saga has one open intent at a time"
            entry["intent"] = {
                "key": f"{entry['key']}:{call['operation']}:{call['instance']}",
                "call": call,
                "cause": cause.encode() if cause else None,
            }
        if decision.say:
            self._mark(entry, decision.say, cause)
            self._send(entry, decision, cause)
        self._entry = entry

    def _mark(self, entry: Entry, kind: str, cause: Message[Any] | None) -> None:
        event = self._who.flow.events.get(kind)
        if event is None or any(mark["event"] == kind for mark in entry["timeline"]):
            return
        mark: Mark = {
            "hop": entry["hop"],
            "at": self._now,
            "service": self._who.name,
            "event": kind,
            "undo": event.role == "undone",
        }
        entry["timeline"] = [*entry["timeline"], mark]
        self.said.append((mark, cause))

    def _send(self, entry: Entry, decision: Decision[Any], cause: Message[Any] | None) -> None:
        flow, kind, key, mode = self._who.flow, decision.say, entry["key"], entry["mode"]
        if kind is None or flow.topic(kind, mode) is None:
            return
        facts = flow.carried(kind, {**(cause.facts if cause else {}), **decision.facts})
        instance = cause.instance if cause else 0
        message = Message(
            1, key, kind, mode, entry["hop"], self._now, facts, entry["timeline"], instance
        )
        out: Outgoing = {
            "key": key,
            "kind": kind,
            "mode": mode,
            "cause": cause.id if cause else None,
            "body": message.encode(),
        }
        entry["out"] = [*entry["out"], out]


def next_due(entry: Entry, now: int, first_ms: int) -> int:
    """When the sweeper should next look at an open entry. Resends slow down as a chain ages."""
    times = []
    if intent := entry["intent"]:
        not_before = intent["call"]["not_before"]
        times.append(not_before if not_before > now else now + first_ms)
    if chain := entry["chain"]:
        times.append(now + min(max((now - chain["since"]) // 2, first_ms), 4 * first_ms))
    if deadline := entry["deadline"]:
        times.append(deadline)
    return min(times)


def _blank(key: str) -> Entry:
    return {
        "_id": entry_id(key, 0),
        "v": FORMAT,
        "key": key,
        "seq": 0,
        "at": 0,
        "mode": "choreography",
        "hop": 0,
        "state": None,
        "handled": [],
        "receipts": {},
        "timeline": [],
        "intent": None,
        "parked": [],
        "chain": None,
        "deadline": None,
        "out": [],
    }
