"""Wires the kit's parts into one running process."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from fastapi import APIRouter
from pymongo.errors import ConfigurationError, PyMongoError

from ordersaga_contracts.flow import Flow
from ordersaga_kit import metrics, mongo
from ordersaga_kit.clock import backoff
from ordersaga_kit.consumer import Consumer
from ordersaga_kit.draft import Draft, Participant, Result
from ordersaga_kit.entry import Entry, Unavailable
from ordersaga_kit.http.app import create_app
from ordersaga_kit.http.health import Check
from ordersaga_kit.intake import Intake
from ordersaga_kit.intents import IntentWorker, Perform
from ordersaga_kit.journal import Journal
from ordersaga_kit.logs import describe, log
from ordersaga_kit.loop import StepLoop
from ordersaga_kit.publisher import Publisher
from ordersaga_kit.rules import Request, Rules
from ordersaga_kit.settings import Misconfigured, Settings
from ordersaga_kit.sweeper import Sweeper

REQUEST_SECONDS = 15

Job = Callable[[], Coroutine[Any, Any, None]]


def open_database(service: str, settings: Settings) -> mongo.Database:
    uri = settings.mongodb_of(service)
    if uri is None:
        raise Misconfigured(f"Set ORDERSAGA_MONGODB or ORDERSAGA_{service.upper()}_MONGODB.")
    try:
        return mongo.connect(uri)[settings.database_of(service)]
    except (ConfigurationError, ValueError) as error:
        raise Misconfigured(f"The MongoDB URI of {service} is not valid: {error}") from None


class Service:
    """One participant of a flow. Its `app.py` adds routes, jobs and checks, then runs it."""

    def __init__(
        self,
        name: str,
        flow: Flow,
        rules: Rules[Any],
        journal: Journal,
        settings: Settings,
        perform: Perform | None = None,
    ) -> None:
        if settings.kafka is None:
            raise Misconfigured("Set ORDERSAGA_KAFKA to the brokers' host:port.")
        self.name = name
        self.settings = settings
        self.journal = journal
        who = Participant(name, flow, rules, round(settings.resend_after * 1000))
        self.loop = StepLoop(who, journal)
        self.loop.observers.append(self._report)
        self.publisher = Publisher(name, flow, settings)
        self.intake = Intake(self.loop, self.publisher, settings)
        self.router = APIRouter()
        self.preparations: list[Callable[[], Awaitable[None]]] = [journal.prepare]
        self.checks = {"mongodb": Check(self._database_answers)}
        self._prepared = False

        intents = IntentWorker(self.loop, self.publisher, perform) if perform else None
        self.jobs: list[Job] = [self.loop.run, self.publisher.run]
        if intents:
            self.loop.observers.append(lambda _draft, entry: intents.start(entry))
            self.jobs.append(intents.run)
        self._sweeper = Sweeper(
            self.loop, journal, self.publisher, intents, settings.resends_per_second
        )

    def listen(self, *, needs_kafka: bool = True) -> None:
        """Consume this service's topics, and sweep its journal for open work."""
        flow = self.loop.who.flow
        topics = flow.subscriptions(self.name)
        consumer = Consumer(self.name, topics, self.intake.handle, flow, self.settings)
        self.jobs += [consumer.run, self._sweeper.run, self.journal.keep_tidy]
        self.checks["kafka"] = Check(consumer.is_ready, required=needs_kafka)

    async def decide(self, request: Request) -> Result:
        """Run a request's rule. Returns once it is stored, without waiting for Kafka."""
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                result = await self.loop.decide(request)
        except TimeoutError:
            raise Unavailable("the database did not answer in time") from None
        self.publisher.publish_later(result.publish)
        return result

    async def run(self) -> None:
        """Serve until SIGTERM or SIGINT. If a job dies the process does, to be restarted."""
        if self.router.routes and not self.settings.api_keys():
            raise Misconfigured("Set ORDERSAGA_ADMIN_KEY, and the shop and warehouse keys in use.")
        app = create_app(self.name, self.router, self.checks, self.settings.api_keys())
        server = _Server(
            uvicorn.Config(
                app,
                host=self.settings.host,
                port=self.settings.port,
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=3,
            )
        )
        async with asyncio.TaskGroup() as group:
            work = group.create_task(self._work())
            await server.serve()
            work.cancel()
        await self.publisher.close()
        log.info("stopped")

    async def _work(self) -> None:
        attempt = 0
        while not self._prepared:
            try:
                for prepare in self.preparations:
                    await prepare()
                self._prepared = True
            except PyMongoError as error:
                log.warning("mongodb_unreachable", error=describe(error))
                await asyncio.sleep(backoff(attempt := attempt + 1))
        log.info("started", port=self.settings.port)
        async with asyncio.TaskGroup() as group:
            for job in self.jobs:
                group.create_task(job())

    async def _database_answers(self) -> bool:
        hello = await self.journal.collection.database.command("hello")
        return self._prepared and bool(hello["isWritablePrimary"])

    def _report(self, draft: Draft, entry: Entry) -> None:
        about = {self.loop.who.flow.key_name: entry["key"], "mode": entry["mode"]}
        for mark, cause in draft.said:
            log.info(mark["event"], hop=mark["hop"], **about)
            if cause:
                duration = metrics.STEP_DURATION.labels(self.name, entry["mode"], mark["event"])
                duration.observe(max(mark["at"] - cause.at, 0) / 1000)
            if mark["undo"]:
                metrics.COMPENSATIONS.labels(self.name, entry["mode"]).inc()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn would raise the signal again after serving, before the jobs have ended.
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self.handle_exit, number, None)
        yield
