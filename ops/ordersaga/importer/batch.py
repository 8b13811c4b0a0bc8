"""Sends a file's items through a fixed number of workers, with a progress bar."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from ordersaga.terminal import Failure, progress_bar

T = TypeVar("T")

WORKERS = 64


async def send_all(label: str, items: Sequence[T], send: Callable[[T], Awaitable[None]]) -> None:
    remaining = iter(items)
    with progress_bar() as bar:
        task = bar.add_task(label, total=len(items))

        async def work() -> None:
            for item in remaining:
                await send(item)
                bar.advance(task)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(WORKERS):
                    workers.create_task(work())
        except* Failure as failures:
            raise failures.exceptions[0] from None
