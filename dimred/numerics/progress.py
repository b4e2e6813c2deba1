"""A progress bar that appears only when work turns out to be slow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

SECONDS_BEFORE_SHOWN = 2.0


def progress(
    steps: Iterable[Any] | None, label: str, total: float | None = None
) -> Any:
    """Wrap ``steps`` in a tqdm bar; with ``None``, return a bar to update by hand."""
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total, delay=SECONDS_BEFORE_SHOWN, leave=False)
