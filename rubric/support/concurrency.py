"""Waiting for async work from code that is not async, and running it with a limit on concurrency."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import TypeVar

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")


def run_blocking(work: Coroutine[object, None, _Output]) -> _Output:
    """Wait for a coroutine, even in a notebook, where an event loop is already running.

    An interrupt cancels it, and is raised once it has cleaned up.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_thread(work)
    return asyncio.run(work)


def _run_in_thread(work: Coroutine[object, None, _Output]) -> _Output:
    started: Future[asyncio.Task[_Output]] = Future()

    async def run() -> _Output:
        started.set_result(task := asyncio.create_task(work))
        return await task

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(asyncio.run, run())
        try:
            return outcome.result()
        finally:
            task = started.result()
            with suppress(RuntimeError):  # the loop has ended
                task.get_loop().call_soon_threadsafe(task.cancel)


async def map_concurrently(
    function: Callable[[_Item], Awaitable[_Output]], items: Sequence[_Item], limit: int
) -> list[_Output]:
    """Await `function` on each item, at most `limit` at a time, and return the outputs in order."""
    outputs: dict[int, _Output] = {}
    pending = enumerate(items)

    async def worker() -> None:
        for index, item in pending:
            outputs[index] = await function(item)

    await asyncio.gather(*(worker() for _ in range(min(limit, len(items)))))
    return [outputs[index] for index in range(len(items))]


def map_with_progress(
    function: Callable[[_Item], Awaitable[_Output]],
    items: Sequence[_Item],
    limit: int,
    on_progress: Callable[[int, int], None],
) -> list[_Output]:
    """Run `map_concurrently`. `on_progress` gets the number done and the total: first, and after each."""
    done = count(1)

    async def counted(item: _Item) -> _Output:
        output = await function(item)
        on_progress(next(done), len(items))
        return output

    on_progress(0, len(items))
    return asyncio.run(map_concurrently(counted, items, limit))
