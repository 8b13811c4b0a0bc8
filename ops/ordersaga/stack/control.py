"""Controls a stack from outside its supervisor: start it in the background, stop it."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from ordersaga.stack.home import Home, Running
from ordersaga.terminal import Failure, err

DOWN_SECONDS = 60
FAILURE_PREFIX = "Error: "


def start_detached(home: Home, arguments: Sequence[str]) -> None:
    """Runs `up` in a session of its own, and relays what it says until the stack is ready."""
    with home.claimed():
        log = home.log("supervisor")
        log.write_bytes(b"")
    with log.open("ab") as output, log.open(encoding="utf-8", errors="replace") as said:
        child = subprocess.Popen(
            [sys.executable, "-m", "ordersaga", "up", *arguments],
            env={**os.environ, "ORDERSAGA_HOME": str(home.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=output,
            start_new_session=True,
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            while True:  # bounded by the child's own limits on installing and starting
                record, code = home.record(), child.poll()
                progress, failed, failure = said.read().partition(FAILURE_PREFIX)
                err.print(progress, end="")
                if failed or code is not None:
                    child.wait()
                    raise Failure((failure + said.read()).strip() or "The stack was stopped.")
                if record and record.ready and record.supervisor.pid == child.pid:
                    return
                time.sleep(0.1)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            child.terminate()
            child.wait()
            raise


def stop(home: Home) -> bool:
    """Whether there was anything to stop. Also ends what a killed supervisor left behind."""
    record = home.record()
    if record is None:
        return False
    end_processes([record.supervisor])
    end_processes((home.record() or record).processes)
    with home.claimed():
        home.forget()
    return True


def end_processes(processes: Sequence[Running]) -> None:
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        for process in filter(None, (each.process() for each in reversed(processes))):
            for number in signals:
                with suppress(psutil.Error):
                    process.send_signal(number)
        deadline = time.monotonic() + DOWN_SECONDS
        while any(each.process() for each in processes) and time.monotonic() < deadline:
            time.sleep(0.1)
