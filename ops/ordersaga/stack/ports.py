"""Which processes a stack runs, and on which of the ports BASE to BASE+99."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from ordersaga.terminal import Failure
from ordersaga_contracts.flow import ORCHESTRATOR
from ordersaga_contracts.saga import SERVICES

HOST = "127.0.0.1"
DEFAULT_BASE = 8400
MAX_REPLICAS = 10

# A service's replicas take its port and the nine after it.
OFFSETS = {
    "order": 0,
    "billing": 10,
    "address": 20,
    "inventory": 30,
    "shipping": 40,
    "orchestrator": 50,
    "kafka": 60,
    "kafka-controller": 65,
    "mongodb": 70,
    "prometheus": 80,
}


@dataclass(frozen=True)
class Plan:
    base: int = DEFAULT_BASE
    replicas: int = 1
    orchestrator: bool = True

    def port(self, name: str) -> int:
        return self.base + OFFSETS[name]

    def services(self) -> list[str]:
        return [*SERVICES, ORCHESTRATOR] if self.orchestrator else [*SERVICES]

    def arguments(self) -> list[str]:
        """The flags of `up` that ask for this plan."""
        flags = ["--port", str(self.base), "--replicas", str(self.replicas)]
        return flags if self.orchestrator else [*flags, "--no-orchestrator"]


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def require_free(ports: Iterable[tuple[str, int]]) -> None:
    for name, port in ports:
        if not is_free(port):
            raise Failure(
                f"Port {port}, which {name} needs, is in use{_holder(port)}. "
                "Free it, or choose another range of 100 ports with --port BASE."
            )


def _holder(port: int) -> str:
    with suppress(psutil.Error):
        for connection in psutil.net_connections("tcp"):
            if connection.laddr and connection.laddr.port == port and connection.pid:
                return f" by {psutil.Process(connection.pid).name()} (pid {connection.pid})"
    return ""
