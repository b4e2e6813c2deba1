"""Maximize many small likelihoods at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Floats, Ints

MAX_STEPS = 200
# No step moves a coefficient of a unit-variance column further than this.
MAX_MOVE = 3.0


@dataclass(frozen=True)
class Ascent:
    """B objectives at a point: their values (B,), and the steps (B, d) to take next."""

    value: Floats
    step: Floats


def maximize(
    ascent: Callable[[Floats, Ints | slice], Ascent], start: Floats, tolerance: float
) -> Floats:
    """Climb from ``start`` (B, d), halving any step that goes downhill.

    ``ascent`` takes the points of the members that still move, and their numbers.
    """
    point, active = start.copy(), np.arange(len(start))
    best, step = np.full(len(start), -np.inf), np.zeros_like(start)
    for _ in range(MAX_STEPS):
        # A slice spares the caller a copy of every member's data.
        members = active if len(active) < len(start) else slice(None)
        found = ascent(point[active] + step[active], members)
        uphill = found.value >= best[active] - 1e-10 * (1 + np.abs(found.value))
        moved = active[uphill]
        point[moved] += step[moved]
        best[moved] = found.value[uphill]
        step[active] /= 2
        size = np.abs(found.step[uphill]).max(axis=1, initial=MAX_MOVE, keepdims=True)
        step[moved] = found.step[uphill] * (MAX_MOVE / size)
        active = active[np.abs(step[active]).max(axis=1, initial=0.0) > tolerance]
        if not len(active):
            break
    return point + step


def invertible(information: Floats) -> Floats:
    """Give a pivot to each direction that no row informs, so that it stays put."""
    diagonal = np.einsum("bii->bi", information)
    diagonal += np.where(diagonal > 0, 1e-12 * diagonal, 1.0)
    return information


def solved(matrices: Floats, vectors: Floats) -> Floats:
    """Solve each system (B, d, d) for its vector (B, d)."""
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]
