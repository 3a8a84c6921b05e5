"""Calling this package from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
_MOST_THREADS = 512


class Threads:
    """A pool of its own: these calls wait for each other's locks, and must hold up no policy check."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MOST_THREADS, "checkout")
        self._calls: set[asyncio.Future[object]] = set()
        self._alone = asyncio.Lock()

    async def run(self, call: Callable[_P, _T], *arguments: _P.args, **options: _P.kwargs) -> _T:
        """Run a call in a thread. A cancellation takes effect once the call has returned."""
        async with self._alone:
            future = asyncio.get_running_loop().run_in_executor(
                self._pool, partial(call, *arguments, **options)
            )
            self._calls.add(future)  # type: ignore[arg-type]
            future.add_done_callback(self._calls.discard)
        return await _to_the_end(future)

    async def run_alone(self, call: Callable[[], _T]) -> _T:
        """Run a call once no other is under way, and start no other meanwhile."""
        async with self._alone:
            if self._calls:
                await asyncio.wait(self._calls)
            return await _to_the_end(asyncio.get_running_loop().run_in_executor(self._pool, call))


async def _to_the_end(future: asyncio.Future[_T]) -> _T:
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        future.exception()  # Nobody is left to hear of it.
        raise
