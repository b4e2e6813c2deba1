"""Follow the whole sample's principal axes into each leave-one-out fold.

In the basis of those axes, a fold's problem is ``(L - u u') (I + F) y = m y``. L is
diagonal, u is the row left out, and F is the small effect of rescaling the columns.
The rank-one part is solved exactly and F by fixed-point iteration, for all folds in
the same matrix products.
"""

from collections.abc import Callable, Iterator

import numpy as np

from dimred.arrays import Bools, Floats, Ints, product, ratio
from dimred.numerics.memory import MIN_VECTORS, TINY_BLOCK, blocks
from dimred.numerics.rules.batch import Batch

# Axes past the last one wanted, followed in case rescaling lifts them above it.
MAX_SPARE = 3
MAX_STEPS = 30
TOLERANCE = 1e-11
# An axis that moves further than this may have become another.
MAX_MOVE = 0.3
SECULAR_STEPS, SECULAR_TOLERANCE = 12, 1e-13
# Some members, with their weights (or images), scores, lengths, and which to trust.
Attempts = Iterator[tuple[slice, tuple[Floats, Floats, Floats, Bools]]]
Pull = Callable[[Floats, Ints], Floats]


def is_worth_tracking(batch: Batch, count: int) -> bool:
    deletion = batch.deletion
    if deletion is None or deletion.right.shape[1] > 1 or batch.whole is None:
        return False
    m, p = batch.root.shape
    is_large = min(m, p) >= (5 if p <= 4 * m else 15) * (count + 2)
    return is_large and len(batch.whole().values) > count + MAX_SPARE + 1


def tracked_components(batch: Batch, count: int) -> Attempts:
    p = batch.root.shape[1]
    for at in blocks(len(batch), count * p, max(TINY_BLOCK, MIN_VECTORS * p)):
        # Ties and exact zeros divide by zero; those members fail the checks.
        with np.errstate(all="ignore"):
            found = _components(batch[at], count)
        yield at, found


def _components(batch: Batch, count: int) -> tuple[Floats, Floats, Floats, Bools]:
    assert batch.deletion is not None and batch.whole is not None
    whole, (m, p) = batch.whole(), batch.root.shape
    stretch = ratio(batch.scale, whole.scale, 1.0)[:, None] ** 2
    mean = stretch.mean(axis=2, keepdims=True)
    stretch /= mean

    def pull(y: Floats, members: Ints) -> Floats:
        """Return F y."""
        if p > 2 * m:
            # The right vectors would be as large as the data.
            rows = product(y / whole.values, whole.vectors.T)
            images = batch[members].kernel_times(rows)[0] / mean[members]
            return product(images, whole.vectors) / whole.values - y
        weights = product(y, whole.right.T)
        weights *= stretch[members] - 1
        return product(weights, whole.right)

    u = (batch.deletion.right[:, 0] @ whole.vectors) * whole.values
    y, stretched, trusted = _track(whole.values**2, u, pull, stretch.max(axis=2), count)
    if batch.dual:
        carried = product(stretched * whole.values, whole.vectors.T)
        carried *= np.sqrt(mean / _dots(y, stretched))
        scores = batch.deleted(carried)
    else:
        carried = product(y, whole.right.T) * np.sqrt(stretch)
        carried /= np.sqrt(_dots(carried, carried))
        scores = batch.times(carried)
    lengths = np.sqrt(_dots(scores, scores))
    return carried, scores / lengths, lengths[..., 0], trusted


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("bkr,bkr->bk", left, right)[..., None]


def _track(
    values: Floats, u: Floats, pull: Pull, largest_stretch: Floats, count: int
) -> tuple[Floats, Floats, Bools]:
    """Return each member's y and (I + F) y, and whether they can be trusted."""
    roots, inverse, solved = _downdated(values, u, count + MAX_SPARE + 1)
    # Rescaling lifts no eigenvalue by more than the largest stretch.
    ceilings = roots * largest_stretch
    rivals = np.sum(ceilings[:, count:] >= roots[:, count - 1, None], axis=1)
    # With more rivals than are followed, no answer could be trusted.
    active = np.flatnonzero(rivals <= MAX_SPARE)
    size = count + rivals[active].max(initial=0)
    roots, inverse = roots[:, :size, None], inverse[:, :size].copy()
    start = inverse * u[:, None]
    start /= np.sqrt(_dots(start, start))

    y, stretched, found = start.copy(), start.copy(), np.zeros((len(u), size))
    done = np.zeros(len(u), dtype=bool)
    tolerance = np.where(np.arange(size) < count, TOLERANCE, 1e-3)[:, None] ** 2
    for _ in range(MAX_STEPS):
        if not len(active):
            break
        last, origin, row = y[active], start[active], u[active, None]
        pulled = pull(last, active)
        shift = roots[active] * _dots(origin, pulled)
        moved = shift * last + (pulled @ row.swapaxes(1, 2)) * row - pulled * values
        moved *= inverse[active]
        moved += (1 - _dots(origin, moved)) * origin
        y[active], stretched[active] = moved, moved + pulled
        found[active] = (roots[active] + shift)[..., 0]
        change = moved - last
        done[active] = np.all(_dots(change, change) < tolerance, axis=(1, 2))
        active = active[~done[active]]
    beyond = np.maximum(ceilings[:, size], found[:, count:].max(axis=1, initial=0.0))
    ordered = np.diff(np.column_stack([found[:, :count], beyond]), axis=1) < 0
    near = _dots(y - start, y - start)[..., 0] < MAX_MOVE**2
    checks = [solved[:, : size + 1], ordered, near]
    return y[:, :count], stretched[:, :count], done & np.hstack(checks).all(axis=1)


def _downdated(values: Floats, u: Floats, count: int) -> tuple[Floats, Floats, Bools]:
    """Solve ``diag(values) - u u'`` for each row of u (B, r); ``values`` descend.

    Returns the leading eigenvalues (B, k), the reciprocals of ``values`` less each
    one (B, k, r), and which of them converged. An eigenvector is u times its
    reciprocals. Eigenvalue j lies between values j and j + 1, and each step solves
    a model of the secular equation with just those two poles.
    """
    squares = u * u
    offsets = values - values[:count, None]
    gaps = -np.diagonal(offsets, 1)
    above = np.tri(count) * squares[:, None, :count]
    # The unknown is the drop below the upper pole, which keeps small drops exact.
    drop = np.minimum(squares[:, :count], gaps / 2)
    for _ in range(SECULAR_STEPS):
        inverse = offsets + drop[..., None]
        np.reciprocal(inverse, out=inverse)
        excess = (inverse @ squares[..., None])[..., 0] - 1
        slope = ((inverse * inverse) @ squares[..., None])[..., 0]
        solved = np.abs(excess) <= SECULAR_TOLERANCE * slope * drop
        if solved.all():
            break
        upper = np.einsum("bkj,bkj->bk", inverse[..., :count] ** 2, above)
        lower = np.maximum(slope - upper, 0.0)
        rest = gaps - drop
        constant = excess - upper * drop + lower * rest
        a, b = upper * drop**2, lower * rest**2
        # The root in (0, gap) of constant + a / x - b / (gap - x).
        middle = a + b - constant * gaps
        root = np.sqrt(middle**2 + 4 * constant * a * gaps)
        small, large = 2 * a * gaps / (middle + root), (root - middle) / (2 * constant)
        drop = np.select([solved, middle > 0], [drop, small], large)
    return values[:count] - drop, inverse, solved
