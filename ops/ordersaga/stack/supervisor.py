"""Runs programs as child processes, restarts those that die, and leaves none behind."""

import asyncio
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ordersaga.stack.home import Home, Running, StackRecord
from ordersaga.terminal import Failure, err

READY_SECONDS = 120
STOP_SECONDS = 20
LOG_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Program:
    name: str
    argv: Sequence[str | Path]
    url: str
    probe: Callable[[], Awaitable[None]]  # raises, with the reason, until the program is ready
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass
class _Child:
    program: Program
    process: subprocess.Popen[bytes]
    running: Running
    early_deaths: int = 0
    restart_at: float | None = None


class Supervisor:
    def __init__(self, home: Home, record: StackRecord) -> None:
        self._home = home
        self._record = record
        self._tiers: list[list[_Child]] = []

    async def start(self, programs: Sequence[Program]) -> None:
        """Start one tier and wait until all of it is ready. Tiers stop in reverse."""
        tier: list[_Child] = []
        self._tiers.append(tier)
        for program in programs:
            tier.append(_Child(program, *self._spawn(program)))
            self._save()
        deadline = time.monotonic() + READY_SECONDS
        for child in tier:
            while reason := await _why_not_ready(child.program):
                for each in self._children():
                    if (code := each.process.poll()) is not None:
                        raise self._failure(each, f"exited with code {code} while starting")
                if time.monotonic() > deadline:
                    raise self._failure(child, f"is not ready after {READY_SECONDS} s: {reason}")
                await asyncio.sleep(0.2)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(0.2)
            for child in self._children():
                self._rotate(self._home.log(child.program.name))
                if child.process.poll() is not None:
                    self._revive(child)

    def stop(self) -> None:
        """Blocks, so that no cancellation can cut it short."""
        for tier in reversed(self._tiers):
            for child in tier:
                child.process.terminate()
                child.process.send_signal(signal.SIGCONT)  # a frozen process cannot exit
            deadline = time.monotonic() + STOP_SECONDS
            for child in tier:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(max(deadline - time.monotonic(), 0))
                child.process.kill()
                child.process.wait()

    def _children(self) -> list[_Child]:
        return [child for tier in self._tiers for child in tier]

    def _spawn(self, program: Program) -> tuple[subprocess.Popen[bytes], Running]:
        with self._home.log(program.name).open("ab") as log:
            try:
                process = subprocess.Popen(
                    program.argv,
                    env={**os.environ, **program.env},
                    cwd=self._home.path,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C reaches only the supervisor
                )
            except OSError as error:
                raise Failure(f"Cannot start {program.name}: {error}") from None
        return process, Running.of(program.name, process.pid, program.url)

    def _revive(self, child: _Child) -> None:
        """At once, and ever more slowly for a program that keeps dying young."""
        if child.restart_at is None:
            young = time.time() - child.running.started < 10
            child.early_deaths = child.early_deaths + 1 if young else 0
            child.restart_at = time.monotonic() + min(max(child.early_deaths - 1, 0), 10)
            name, code = child.program.name, child.process.returncode
            with suppress(OSError):
                err.print(f"{name} exited with code {code}; restarting it")
        if time.monotonic() >= child.restart_at:
            child.process, child.running = self._spawn(child.program)
            child.restart_at = None
            self._save()

    def _save(self) -> None:
        self._record.processes = [child.running for child in self._children()]
        self._home.save(self._record)

    def _failure(self, child: _Child, what: str) -> Failure:
        log = self._home.log(child.program.name)
        ending = log.read_text(encoding="utf-8", errors="replace").splitlines()[-6:]
        lines = "".join(f"\n  {line[:300]}" for line in ending)
        return Failure(f"{child.program.name} {what}. The end of {log}:{lines}")

    @staticmethod
    def _rotate(log: Path) -> None:
        # Copied, not renamed, because the child keeps the file open.
        with suppress(OSError):
            if log.stat().st_size > LOG_BYTES:
                shutil.copyfile(log, log.with_suffix(".log.1"))
                os.truncate(log, 0)


async def _why_not_ready(program: Program) -> str | None:
    try:
        async with asyncio.timeout(5):
            await program.probe()
    except Exception as error:
        return str(error) or type(error).__name__
    return None
