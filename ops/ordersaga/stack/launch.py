"""Brings a stack up in this process, and takes it down again however that ends."""

import asyncio
import logging
import os
import resource
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ordersaga.stack import probes, programs
from ordersaga.stack.control import end_processes
from ordersaga.stack.home import Home, Running, StackRecord
from ordersaga.stack.ports import Plan, require_free
from ordersaga.stack.supervisor import Program, Supervisor
from ordersaga.terminal import Failure, err
from ordersaga_contracts.saga import SERVICES
from ordersaga_order.settings import OrderSettings

OPEN_FILES = 65_536


async def run_stack(home: Home, plan: Plan, when_ready: Callable[[], Awaitable[None]]) -> bool:
    """Runs until a signal asks it to stop. Returns whether the stack had become ready."""
    settings = OrderSettings()
    if settings.mode == "orchestration" and not plan.orchestrator:
        raise Failure("ORDERSAGA_MODE is orchestration, which --no-orchestrator cannot serve.")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # probes fail until Kafka is up
    _raise_file_limit()
    with home.claimed():
        if abandoned := home.record():
            end_processes(abandoned.processes)
        record = StackRecord(supervisor=Running.of("supervisor", os.getpid()))
        home.save(record)
        supervisor = Supervisor(home, record)

        async def live() -> None:
            await _start(home, plan, settings, supervisor, record)
            record.ready = True
            home.save(record)
            watching = asyncio.create_task(supervisor.watch())
            await when_ready()
            await watching

        task = asyncio.create_task(live())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            with suppress(asyncio.CancelledError):
                await task
            with suppress(OSError):  # the terminal may be what went away
                err.print("Stopping the stack; its data is kept")
        finally:
            for other in asyncio.all_tasks() - {asyncio.current_task()}:
                other.cancel()
            supervisor.stop()
            home.forget()
    return record.ready


async def _start(
    home: Home, plan: Plan, settings: OrderSettings, supervisor: Supervisor, record: StackRecord
) -> None:
    needs_mongodb = not all(settings.mongodb_of(name) for name in plan.services())
    own = ["kafka", "kafka-controller"] * (settings.kafka is None) + ["mongodb"] * needs_mongodb
    own += ["prometheus"] * bool(own)  # with both servers given, nothing is installed
    replicas = [(name, i) for name in plan.services() for i in range(plan.replicas)]
    require_free((name, plan.port(name) + i) for name, i in replicas + [(n, 0) for n in own])
    await _check_given_servers(settings, plan)

    environment = {k: v for k, v in os.environ.items() if k.startswith("ORDERSAGA_") and v}
    environment["ORDERSAGA_ORCHESTRATOR"] = str(plan.orchestrator).lower()
    for role, key in home.keys().items():
        environment.setdefault(f"ORDERSAGA_{role.upper()}_KEY", key)
    servers: list[Program] = []
    if "mongodb" in own:
        servers.append(await programs.mongodb(home, plan.port("mongodb")))
        environment["ORDERSAGA_MONGODB"] = servers[-1].url
    if "kafka" in own:
        servers.append(
            await programs.kafka(home, plan.port("kafka"), plan.port("kafka-controller"))
        )
        environment["ORDERSAGA_KAFKA"] = servers[-1].url
    services = [programs.service(n, i, plan.port(n) + i, environment) for n, i in replicas]
    if "prometheus" in own:
        servers.append(await programs.prometheus(home, plan.port("prometheus"), services))

    urls = {program.name: program.url for program in servers + services}
    record.urls = {name: urls[f"{name}-1"] for name in SERVICES}
    record.urls |= {"prometheus": urls.get("prometheus"), "console": None}
    record.environment = environment
    began = time.monotonic()
    for tier in filter(None, (servers, services)):
        err.print(f"Starting {', '.join(program.name for program in tier)}")
        await supervisor.start(tier)
    err.print(f"Ready after {time.monotonic() - began:.0f} s")


async def _check_given_servers(settings: OrderSettings, plan: Plan) -> None:
    given = {uri: name for name in reversed(plan.services()) if (uri := settings.mongodb_of(name))}
    checks = [(f"The MongoDB given for {n}", probes.mongodb, uri) for uri, n in given.items()]
    if settings.kafka:
        checks.append(("The Kafka of ORDERSAGA_KAFKA", probes.kafka, settings.kafka))
    for what, probe, address in checks:
        try:
            await probe(address)
        except Exception as error:
            raise Failure(f"{what} cannot be used: {str(error)[:200]}") from None


def _raise_file_limit() -> None:
    """MongoDB, Kafka and a busy service each open more files than a shell's usual 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
