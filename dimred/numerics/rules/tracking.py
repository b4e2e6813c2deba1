"""Follow the whole sample's principal axes into each leave-one-out fold.

In the basis of those axes, a fold's problem is ``(L - u u') (I + F) y = m y``. L is
diagonal, u is the row left out, and F is the small effect of rescaling the columns.
The rank-one part is solved exactly and F by fixed-point iteration, for all folds in
the same matrix products.
"""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, blocks, ratio
from dimred.numerics.memory import (
    TINY_BLOCK,
)
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.secular import downdated_eigenvalues
from dimred.numerics.sample.spectrum import Spectrum

# Axes past the last one wanted, followed in case rescaling lifts them above it.
MAX_SPARE = 3
MAX_STEPS = 30
TOLERANCE = 1e-11
# An axis that moves further than this may have become another.
MAX_MOVE = 0.3
# With fewer in a product, reading the matrix takes longer than the arithmetic.
MIN_VECTORS = 40


def is_worth_tracking(batch: Batch, count: int) -> bool:
    """Tell whether tracking applies, and beats decomposing each fold."""
    if (
        batch.deletion is None
        or batch.deletion.right.shape[1] > 1
        or batch.whole is None
    ):
        return False
    m, p = batch.root.shape
    side = min(m, p)
    return (
        side >= (5 if p <= 4 * m else 15) * (count + 2)
        and len(batch.whole().values) > count + MAX_SPARE + 1
    )


def tracked_axes(batch: Batch, count: int) -> tuple[Floats, Bools]:
    """Return each member's unit axes (B, k, p), and whether they can be trusted."""
    assert batch.deletion is not None and batch.whole is not None
    whole = batch.whole()
    u = (batch.deletion.right[:, 0] @ whole.vectors) * whole.values
    stretch = ratio(batch.scale, whole.scale, 1.0) ** 2
    stretch /= stretch.mean(axis=1, keepdims=True)
    p = len(whole.scale)
    axes = np.empty((len(batch), count, p))
    trusted = np.empty(len(batch), dtype=bool)
    # Ties and exact zeros divide by zero; those members fail the checks.
    with np.errstate(all="ignore"):
        for members in blocks(len(batch), count * p, max(TINY_BLOCK, MIN_VECTORS * p)):
            y, trusted[members] = _track(whole, u[members], stretch[members], count)
            found = np.multiply(
                whole.spread(y), np.sqrt(stretch[members, None]), out=axes[members]
            )
            found /= np.sqrt(_dots(found, found))
    axes[~trusted] = 0.0
    return axes, trusted


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("bkr,bkr->bk", left, right)[..., None]


def _track(
    whole: Spectrum, u: Floats, stretch: Floats, count: int
) -> tuple[Floats, Bools]:
    values = whole.values**2
    roots, inverse, solved = downdated_eigenvalues(values, u, count + MAX_SPARE + 1)
    # Rescaling lifts no eigenvalue by more than the largest stretch.
    ceilings = roots * stretch.max(axis=1, keepdims=True)
    rivals = np.sum(ceilings[:, count:] >= roots[:, count - 1, None], axis=1)
    size = count + min(rivals.max(), MAX_SPARE)
    roots, inverse = roots[:, :size, None], inverse[:, :size].copy()
    start = inverse * u[:, None]
    start /= np.sqrt(_dots(start, start))

    y, found = start.copy(), np.zeros((len(u), size))
    done = np.zeros(len(u), dtype=bool)
    active = np.arange(len(u))
    state = [start, inverse, roots, u[:, None], stretch[:, None] - 1, start]
    tolerance = np.where(np.arange(size) < count, TOLERANCE, 1e-3)[:, None] ** 2
    for _ in range(MAX_STEPS):
        moved, shift = _step(whole, values, *state)
        change = moved - state[-1]
        settled = np.all(_dots(change, change) < tolerance, axis=(1, 2))
        state[-1] = moved
        if settled.any():
            finished = active[settled]
            y[finished], done[finished] = moved[settled], True
            found[finished] = (state[2] + shift)[settled, :, 0]
            active, state = active[~settled], [part[~settled] for part in state]
            if not len(active):
                break
    beyond = np.maximum(ceilings[:, size], found[:, count:].max(axis=1, initial=0.0))
    ordered = np.diff(np.column_stack([found[:, :count], beyond]), axis=1) < 0
    near = _dots(y - start, y - start)[..., 0] < MAX_MOVE**2
    checks = [solved[:, : size + 1], ordered, near]
    return y[:, :count], done & np.hstack(checks).all(axis=1)


def _step(
    whole: Spectrum,
    values: Floats,
    start: Floats,
    inverse: Floats,
    roots: Floats,
    u: Floats,
    excess: Floats,
    y: Floats,
) -> tuple[Floats, Floats]:
    """Return the next vectors, and how far rescaling shifts each eigenvalue."""
    pull = whole.spread(y)
    pull *= excess
    pull = whole.gathered(pull)
    shift = roots * _dots(start, pull)
    moved = shift * y
    moved += (pull @ u.swapaxes(1, 2)) * u
    pull *= values
    moved -= pull
    moved *= inverse
    moved += (1 - _dots(start, moved)) * start
    return moved, shift
