"""Kafka and MongoDB for the tests: testcontainers where Docker answers, else the local stack's."""

import asyncio
import os
import time
from contextlib import ExitStack, asynccontextmanager, closing

import docker
from testcontainers.core.container import DockerContainer

from ordersaga.stack import probes, programs
from ordersaga.stack.home import Home, Running, StackRecord
from ordersaga.stack.install import KAFKA_VERSION
from ordersaga.stack.ports import HOST, is_free
from ordersaga.stack.supervisor import Supervisor

# Below the range from which the kernel hands out ports to outgoing connections.
_BASES = iter(range(21_000, 32_000, 100))


def free_base():
    return next(base for base in _BASES if all(map(is_free, range(base, base + 100))))


def use_docker():
    choice = os.environ.get("ORDERSAGA_TEST_SERVERS") or "auto"
    if choice not in ("auto", "docker", "local"):
        raise ValueError("ORDERSAGA_TEST_SERVERS must be auto, docker or local")
    if choice != "auto":
        return choice == "docker"
    try:
        with closing(docker.from_env(timeout=5)) as engine:
            return engine.ping()
    except docker.errors.DockerException:
        return False


@asynccontextmanager
async def local_servers(folder):
    home, base = Home(folder), free_base()
    supervisor = Supervisor(home, StackRecord(supervisor=Running.of("pytest", os.getpid())))
    kafka, mongodb = (
        await programs.kafka(home, base, base + 1),
        await programs.mongodb(home, base + 2),
    )
    try:
        await supervisor.start([kafka, mongodb])
        yield {"ORDERSAGA_KAFKA": kafka.url, "ORDERSAGA_MONGODB": mongodb.url}
    finally:
        supervisor.stop()


@asynccontextmanager
async def docker_servers():
    base = free_base()
    kafka_address, mongodb_address = f"{HOST}:{base}", f"{HOST}:{base + 2}"
    kafka = DockerContainer(f"apache/kafka:{KAFKA_VERSION}").with_envs(
        KAFKA_NODE_ID="1",
        KAFKA_PROCESS_ROLES="broker,controller",
        KAFKA_LISTENERS="PLAINTEXT://:9092,BROKER://:9094,CONTROLLER://:9093",
        KAFKA_ADVERTISED_LISTENERS=f"PLAINTEXT://{kafka_address},BROKER://localhost:9094",
        KAFKA_LISTENER_SECURITY_PROTOCOL_MAP="PLAINTEXT:PLAINTEXT,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT",
        KAFKA_INTER_BROKER_LISTENER_NAME="BROKER",
        KAFKA_CONTROLLER_LISTENER_NAMES="CONTROLLER",
        KAFKA_CONTROLLER_QUORUM_VOTERS="1@localhost:9093",
        KAFKA_AUTO_CREATE_TOPICS_ENABLE="false",
        KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR="1",
        KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS="0",
    )
    mongodb = DockerContainer("mongo:8.0").with_command(
        " ".join(["--replSet", "ordersaga", "--bind_ip_all", *programs.MONGOD_PARAMETERS])
    )
    with ExitStack() as containers:
        containers.enter_context(kafka.with_bind_ports(9092, (HOST, base)))
        containers.enter_context(mongodb.with_bind_ports(27017, (HOST, base + 2)))
        await _ready(lambda: probes.kafka(kafka_address))
        await _ready(lambda: probes.lone_primary(mongodb_address, "localhost:27017"))
        uri = f"mongodb://{mongodb_address}/?directConnection=true"
        yield {"ORDERSAGA_KAFKA": kafka_address, "ORDERSAGA_MONGODB": uri}


async def _ready(probe):
    deadline = time.monotonic() + 120
    while True:
        try:
            return await probe()
        except Exception:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.5)
