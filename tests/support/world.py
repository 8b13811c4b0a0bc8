"""The real rules, routing, step loops and sandboxes, with the test in the place of Kafka."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial

from ordersaga.audit.checks import Dossier, judge, judge_counter, units_held
from ordersaga_address import handlers as address
from ordersaga_billing import handlers as billing
from ordersaga_billing.sandbox import SandboxProvider
from ordersaga_contracts.saga import SAGA, SERVICES
from ordersaga_inventory import handlers as inventory
from ordersaga_inventory.domain import Shelf
from ordersaga_kit.draft import Participant
from ordersaga_kit.entry import to_resend
from ordersaga_kit.loop import StepLoop
from ordersaga_kit.rules import Answer, Delivery, Request
from ordersaga_kit.sandbox import Ledger
from ordersaga_orchestrator import handlers as orchestrator
from ordersaga_order import domain as order
from ordersaga_order import handlers as orders
from ordersaga_order.request import OrderInput, read_order
from ordersaga_shipping import handlers as shipping
from ordersaga_shipping.sandbox import sandbox_carriers
from tests.support.memory import MemoryJournal, MemoryStock

TIMEOUT_MS = 900_000


class World:
    def __init__(self):
        self.now = 1_000_000
        self.in_flight = []  # published, and not yet delivered
        self.published = []
        self.stock = MemoryStock(Shelf())
        self.charges, self.bookings = MemoryJournal(), MemoryJournal()
        ledgers = Ledger(self.charges), Ledger(self.bookings)
        self.provider, self.carriers = SandboxProvider(ledgers[0]), sandbox_carriers(ledgers[1])
        self._perform = {
            "billing": partial(billing.perform, self.provider),
            "shipping": partial(shipping.perform, self.carriers),
        }
        self._rules = {
            "order": orders.RULES,
            "billing": billing.RULES,
            "address": address.RULES,
            "inventory": inventory.rules_on(self.stock.shelf),
            "shipping": shipping.rules_for(list(self.carriers)),
            "orchestrator": orchestrator.rules_for(SAGA),
        }
        self.journals = {name: MemoryJournal() for name in self._rules} | {"inventory": self.stock}
        self._tasks = [asyncio.create_task(ledger.run()) for ledger in ledgers]
        self.loops = {name: self.new_replica(name) for name in self._rules}

    def close(self):
        for task in self._tasks:
            task.cancel()

    def new_replica(self, service):
        who = Participant(service, SAGA, self._rules[service])
        loop = StepLoop(who, self.journals[service], lambda: self.now)
        self._tasks.append(asyncio.create_task(loop.run()))
        return loop

    def state(self, service, key):
        return self.journals[service].head(key)["state"]

    def events(self, key):
        return [mark["event"] for mark in self.journals["order"].head(key)["timeline"]]

    async def place(self, body, mode):
        terms, payment = read_order(OrderInput.model_validate(body))
        key = f"o{len(self.journals['order'].entries)}"
        accept = Request(
            key, lambda _, now: order.accept(terms, payment, TIMEOUT_MS, now), mode=mode
        )
        await self._decide("order", accept)
        return key

    async def request(self, service, key, rule):
        return await self._decide(service, Request(key, rule))

    async def deliver(self, outgoing):
        message = SAGA.decode(outgoing["body"])
        listener = SAGA.listener(message.kind, message.mode)
        return await self._decide(listener, Delivery(message.key, message))

    def open_intents(self):
        heads = (
            (s, self.journals[s].head(k)) for s in self._perform for k in self.journals[s].entries
        )
        return [(service, head["key"], head["intent"]) for service, head in heads if head["intent"]]

    async def call_out(self, service, key, intent, *, hear_answer=True):
        with suppress(ConnectionResetError):
            outcome = await self._perform[service](intent["key"], key, intent["call"])
            if hear_answer:
                await self._decide(service, Answer(key, intent["key"], outcome))

    def resend(self):
        for journal in self.journals.values():
            for entries in journal.entries.values():
                if chain := entries[-1]["chain"]:
                    self.in_flight += to_resend(entries, chain)

    async def step(self):
        """One message or one outside call. Returns whether there was any."""
        if self.in_flight:
            await self.deliver(self.in_flight.pop(0))
        elif intents := self.open_intents():
            await self.call_out(*intents[-1])
        else:
            return False
        return True

    async def settle(self, steps=5000):
        for _ in range(steps):
            if not await self.step():
                return
        assert steps < 5000, "the sagas never came to rest"

    async def run_until(self, kind):
        """Stops with a message of this kind next in line."""
        while self.in_flight[:1] == [] or self.in_flight[0]["kind"] != kind:
            assert await self.step(), f"{kind} was never published"

    def dossier(self, key):
        def records(ledger):
            pages = (e[-1]["state"] for k, e in ledger.entries.items() if k.startswith(f"{key}."))
            return [page["record"] for page in pages if page["record"]]

        heads = {name: head for name in SERVICES if (head := self.journals[name].head(key))}
        return Dossier(key, heads, records(self.charges), records(self.bookings))

    def violations(self):
        held = Counter()
        for entries in self.stock.entries.values():
            held.update(units_held(entries[-1]["state"]))
        dossiers = map(self.dossier, self.journals["order"].entries)
        return [
            *(v for dossier in dossiers for v in judge(dossier, must_be_settled=True)),
            *(
                v
                for sku, level in self.stock.levels.items()
                for v in judge_counter(level, held[sku])
            ),
        ]

    async def _decide(self, service, item):
        result = await self.loops[service].decide(item)
        self.in_flight += result.publish
        self.published += result.publish
        return result
