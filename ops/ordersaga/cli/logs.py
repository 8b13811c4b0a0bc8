"""`ordersaga logs`."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ordersaga.cli.common import Command, emit, json_option, wants_json
from ordersaga.stack.home import Home
from ordersaga.terminal import Failure, printable


@click.command(cls=Command)
@click.argument("names", nargs=-1)
@click.option("-n", "--lines", default=50, type=click.IntRange(0, 100_000), help="Per process.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option("--order", metavar="ID", default="", help="Only the lines about this order.")
@json_option
def logs(names: tuple[str, ...], lines: int, follow: bool, order: str) -> None:
    """Print the ends of the logs, or of those named, such as billing or kafka."""
    if follow and wants_json():
        raise click.UsageError("--follow never ends, so it cannot give one JSON document.")
    folder = Home().path / "logs"
    known = sorted(folder.glob("*.log"))
    if not known:
        raise Failure(f"There are no logs in {folder}. Start a stack with `ordersaga up`.")
    for name in names:
        if not any(_is_named(path, name) for path in known):
            raise Failure(f"No log is named {name}. There are: {', '.join(p.stem for p in known)}.")
    offsets = {path: 0 for path in known if not names or any(_is_named(path, n) for n in names)}

    def new_lines(limit: int | None) -> dict[str, Any]:
        items = [
            {"process": path.stem, "line": line}
            for path in offsets
            for line in deque((each for each in _read_on(path, offsets) if order in each), limit)
        ]
        return {"items": items}

    emit(new_lines(lines), _show)
    while follow:
        time.sleep(0.3)
        _show(new_lines(None))


def _is_named(path: Path, name: str) -> bool:
    return name in (path.stem, path.stem.partition("-")[0])


def _read_on(path: Path, offsets: dict[Path, int]) -> Iterator[str]:
    with path.open("rb") as log:
        if path.stat().st_size < offsets[path]:  # it was rotated
            offsets[path] = 0
        log.seek(offsets[path])
        for line in log:
            if line.endswith(b"\n"):
                offsets[path] += len(line)
                yield line.decode(errors="replace").rstrip()


def _show(document: dict[str, Any]) -> None:
    for item in document["items"]:
        click.echo(f"{item['process']:<14} {printable(item['line'].expandtabs())}")
