"""A stack's home folder: its keys, data and logs, and the record of what is running."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ordersaga.terminal import Failure

M = TypeVar("M", bound=BaseModel)

ROLES = ("shop", "warehouse", "admin")


class Running(BaseModel):
    name: str
    pid: int
    started: float  # tells the process from a later one with its pid
    url: str | None = None

    @classmethod
    def of(cls, name: str, pid: int, url: str | None = None) -> "Running":
        return cls(name=name, pid=pid, started=psutil.Process(pid).create_time(), url=url)

    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


class StackRecord(BaseModel):
    v: Literal[1] = 1
    supervisor: Running
    ready: bool = False
    urls: dict[str, str | None] = {}
    environment: dict[str, str] = {}  # what the services were started with
    processes: list[Running] = []


class _Keys(BaseModel):
    v: Literal[1] = 1
    keys: dict[str, str]


class Home:
    def __init__(self, path: Path | None = None) -> None:
        chosen = path or Path(os.environ.get("ORDERSAGA_HOME") or "~/.ordersaga")
        self.path = chosen.expanduser().resolve()
        self._record = self.path / "stack.json"

    def folder(self, *parts: str) -> Path:
        folder = self.path.joinpath(*parts)
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"Cannot create {folder}: {error.strerror}. Set ORDERSAGA_HOME."
            raise Failure(message) from None
        return folder

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def keys(self) -> dict[str, str]:
        """Generated on first use."""
        path = self.folder() / "keys.json"
        stored = _read(path, _Keys)
        if stored is None:
            stored = _Keys(keys={role: f"{role}_{secrets.token_hex(20)}" for role in ROLES})
            _write(path, stored)
        return stored.keys

    def record(self) -> StackRecord | None:
        """What a supervisor last wrote, even one that has died since."""
        return _read(self._record, StackRecord)

    def running(self) -> StackRecord:
        record = self.record()
        if record and record.supervisor.process():
            return record
        if record and any(each.process() for each in record.processes):
            raise Failure(
                f"The supervisor of {self.path} has died and left its processes running. "
                "`ordersaga down` stops them, and `ordersaga up` replaces them."
            )
        raise Failure(f"No stack is running in {self.path}. Start one with `ordersaga up`.")

    def save(self, record: StackRecord) -> None:
        _write(self._record, record)

    def forget(self) -> None:
        self._record.unlink(missing_ok=True)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Held by a supervisor for as long as it lives."""
        lock = FileLock(self.folder() / "stack.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise Failure(
                f"A stack is already running in {self.path}. Stop it with `ordersaga down`, or "
                "start another with its own ORDERSAGA_HOME and --port."
            ) from None
        try:
            yield
        finally:
            lock.release()


def _read(path: Path, model: type[M]) -> M | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError:
        raise Failure(f"{path} is damaged, or was written by a newer ordersaga.") from None


def _write(path: Path, content: BaseModel) -> None:
    """Whole or not at all, and for the owner only: these files hold keys."""
    draft = path.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(content.model_dump_json(indent=2), encoding="utf-8")
    draft.replace(path)
