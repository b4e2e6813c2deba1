"""Spread independent pieces of work over the processor's cores.

BLAS's own threads do little for small matrices, nothing for elementwise work, and
stall when a core is busy. They also spin for a while after each call, taking a core
from whatever follows. So BLAS is held to one thread for small problems and while
pieces run side by side, with as many workers as it would have used.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# Each worker has its own scratch arrays.
MAX_WORKERS = 8

SMALL_MATRIX = 2**19

# Work nested in a worker, or begun by a second caller, runs in its own thread.
_in_use = threading.Lock()


class _BlasHold:
    """Holds BLAS to one thread until the last holder lets go."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> int:
        """Return how many threads BLAS had."""
        with self._lock:
            if not self._holders:
                self._limit = self._libraries.limit(limits=1)
                had = self._limit.get_original_num_threads().get("blas")
                self._threads = had or os.cpu_count() or 1
            self._holders += 1
            return self._threads

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_hold = _BlasHold()


def serial_if_small(size: int) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, if the matrix at hand has few enough cells."""
    return _hold if size <= SMALL_MATRIX else nullcontext()


def in_parallel(
    work: Callable[[Piece], Result],
    pieces: Iterable[Piece],
    on_done: Callable[[Result], Any] | None = None,
) -> list[Result]:
    """Return ``work`` of each piece, in order; ``on_done`` sees each as it arrives."""
    results: list[Result] = []

    def collect(result: Result) -> None:
        results.append(result)
        if on_done is not None:
            on_done(result)

    rest = iter(pieces)
    first = list(islice(rest, 2))
    if len(first) < 2 or not _in_use.acquire(blocking=False):
        for piece in chain(first, rest):
            collect(work(piece))
        return results
    try:
        with (
            _hold as threads,
            ThreadPoolExecutor(workers := min(threads, MAX_WORKERS)) as pool,
        ):
            # A short queue bounds memory, and lets an interrupt end the work soon.
            running: deque[Future[Result]] = deque()
            for piece in chain(first, rest):
                running.append(pool.submit(work, piece))
                if len(running) > workers + 1:
                    collect(running.popleft().result())
            for future in running:
                collect(future.result())
    finally:
        _in_use.release()
    return results
