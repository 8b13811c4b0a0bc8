"""How each server and service of the local stack is configured and started."""

import base64
import json
import secrets
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from ordersaga.stack import install, probes
from ordersaga.stack.home import Home
from ordersaga.stack.ports import HOST
from ordersaga.stack.supervisor import Program
from ordersaga.terminal import Failure

# A killed process's transaction holds its SKUs for this long.
MONGOD_PARAMETERS = ("--setParameter", "transactionLifetimeLimitSeconds=5")


def mongodb_uri(port: int) -> str:
    return f"mongodb://{HOST}:{port}/?replicaSet=ordersaga"


async def mongodb(home: Home, port: int) -> Program:
    address = f"{HOST}:{port}"
    argv: list[str | Path] = [await install.mongod(), "--dbpath", home.folder("data", "mongodb")]
    argv += ["--replSet", "ordersaga", "--bind_ip", HOST, "--port", str(port), "--nounixsocket"]
    argv += ["--wiredTigerCacheSizeGB", "1", "--oplogSize", "1024", "--quiet", *MONGOD_PARAMETERS]
    argv += ["--setParameter", "shutdownTimeoutMillisForSignaledShutdown=0"]
    probe = partial(probes.lone_primary, address, address)
    return Program("mongodb", argv, mongodb_uri(port), probe)


async def kafka(home: Home, port: int, controller_port: int) -> Program:
    data, config = home.folder("data", "kafka"), home.folder("config") / "kafka.properties"
    address, controller = f"{HOST}:{port}", f"{HOST}:{controller_port}"
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{address}",
        "log.dirs": "data/kafka",  # relative, since a home's path may hold what this file cannot
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 4,
        "group.initial.rebalance.delay.ms": 0,
    }
    config.write_text("".join(f"{k}={v}\n" for k, v in properties.items()), encoding="ascii")

    libraries = await install.kafka_libraries()
    java: list[str | Path] = [await install.java(), "-Xms256m", "-Xmx512m", "-XX:-UsePerfData"]
    java += ["-Djava.net.preferIPv4Stack=true", "-cp", libraries / "*"]
    java += [f"-Dlog4j2.configurationFile={install.FILES / 'log4j2.properties'}"]
    if not (data / "meta.properties").exists():
        cluster_id = base64.urlsafe_b64encode(b"k" + secrets.token_bytes(15)).decode().rstrip("=")
        format_storage = "kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", config
        try:
            await install.run_tool(*java, *format_storage, cwd=home.path)
        except Failure as error:
            cure = f"If its download is damaged, delete {libraries.parent}."
            raise Failure(f"Kafka could not prepare {data}: {error}\n{cure}") from None
    return Program("kafka", [*java, "kafka.Kafka", config], address, partial(probes.kafka, address))


async def prometheus(home: Home, port: int, scraped: Iterable[Program]) -> Program:
    targets = [
        {"targets": [program.url.removeprefix("http://")], "labels": {"process": program.name}}
        for program in scraped
    ]
    jobs = [{"job_name": "ordersaga", "static_configs": targets}]
    config = home.folder("config") / "prometheus.yml"
    settings = {"global": {"scrape_interval": "5s"}, "scrape_configs": jobs}
    config.write_text(json.dumps(settings, indent=2), encoding="ascii")  # JSON is YAML
    argv: list[str | Path] = [await install.prometheus(), f"--config.file={config}"]
    argv += [f"--storage.tsdb.path={home.folder('data', 'prometheus')}"]
    argv += ["--storage.tsdb.retention.size=1GB", f"--web.listen-address={HOST}:{port}"]
    url = f"http://{HOST}:{port}"
    return Program("prometheus", argv, url, partial(probes.http, f"{url}/-/ready"))


def service(name: str, replica: int, port: int, environment: Mapping[str, str]) -> Program:
    url = f"http://{HOST}:{port}"
    return Program(
        f"{name}-{replica + 1}",
        [sys.executable, "-m", "ordersaga", "run", name],
        url,
        partial(probes.service, url),
        {**environment, "ORDERSAGA_HOST": HOST, "ORDERSAGA_PORT": str(port)},
    )
