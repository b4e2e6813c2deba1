"""Phrases that the reports share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

from dimred.numerics.arrays import Bools

MOST_NAMED = 8


def listing(names: Sequence[str]) -> str:
    """Join names as prose, counting those past the first few."""
    shown = list(names)
    if len(shown) > MOST_NAMED + 1:
        shown[MOST_NAMED:] = [f"{len(shown) - MOST_NAMED:,} others"]
    if len(shown) < 2:
        return shown[0] if shown else "none"
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def constant_notes(names: Sequence[str], constant: Bools) -> list[str]:
    """Say which predictors do not vary, if any."""
    if not constant.any():
        return []
    return [f"Constant, and so left out: {listing(list(compress(names, constant)))}."]
