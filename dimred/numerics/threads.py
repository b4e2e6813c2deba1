"""Spread independent pieces of work over the processor's cores.

BLAS's own threads do little for small matrices, nothing for elementwise work, and
stall when a core is busy. They also spin for a while after each call, taking a core
from whatever follows. So BLAS is held to one thread for small problems and while
pieces run side by side, with as many workers as it would have used.

The limit can be the whole process's, and threads that set and restore it in turn
restore each other's values. So one thread at a time holds it, and that same thread
lets go. Work begun meanwhile in another thread, a worker included, stays there.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

from dimred.numerics.memory import LARGE_BLOCK

Piece = TypeVar("Piece")
Result = TypeVar("Result")

# Each worker has its own scratch arrays.
MAX_WORKERS = 8
CORES = os.cpu_count() or 1

_turn, _holder = threading.Lock(), threading.local()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _blas_threads(default: int) -> int:
    return min((each.num_threads for each in _blas().lib_controllers), default=default)


@contextmanager
def _serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many workers may take its place."""
    if _turn.acquire(blocking=False):
        try:
            threads = _blas_threads(CORES)
            with _blas().limit(limits=1) if threads > 1 else nullcontext():
                # While another thread has a limit in force, ours is ignored. Let go
                # at once, or we would put that limit back after it has ended.
                if _blas_threads(1) == 1:
                    _holder.threads = threads
                    yield threads
                    return
        finally:
            _holder.threads = 1
            _turn.release()
    yield getattr(_holder, "threads", 1)


def serial_if_small(size: int) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, if the matrix at hand has few enough cells."""
    return _serial_blas() if size <= LARGE_BLOCK else nullcontext()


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
    with _serial_blas() if len(first) > 1 else nullcontext(1) as threads:
        if threads == 1:
            for piece in chain(first, rest):
                collect(work(piece))
            return results
        workers = min(threads, MAX_WORKERS)
        # Under MKL and OpenMP a limit binds only the thread that set it.
        limit = partial(_blas().limit, limits=1)
        with ThreadPoolExecutor(workers, initializer=limit) as pool:
            # A short queue bounds memory, and lets an interrupt end the work soon.
            running: deque[Future[Result]] = deque()
            for piece in chain(first, rest):
                running.append(pool.submit(work, piece))
                if len(running) > workers + 1:
                    collect(running.popleft().result())
            for future in running:
                collect(future.result())
    return results
