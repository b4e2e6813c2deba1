"""A progress bar that appears only when work is slow and someone is watching."""

import sys
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

SECONDS_BEFORE_SHOWN = 2.0


def progress(
    steps: Iterable[Any] | None, label: str, total: float | None = None
) -> Any:
    """Wrap ``steps`` in a tqdm bar; with ``None``, return a bar to update by hand."""
    # tqdm's own test for a terminal would also hide the bar from a notebook.
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_watched = in_notebook or getattr(sys.stderr, "isatty", bool)()
    options = {"delay": SECONDS_BEFORE_SHOWN} if is_watched else {"disable": True}
    return _bar()(steps, desc=label, total=total, leave=False, miniters=1, **options)


@cache
def _bar() -> Any:
    from tqdm.std import tqdm

    # By default tqdm leaves a thread running, and makes a lock between processes,
    # after which multiprocessing.set_start_method fails.
    class Bar(tqdm):
        monitor_interval = 0

    Bar.set_lock(threading.RLock())
    return Bar
