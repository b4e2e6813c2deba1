"""Lower bounds on the cost of dropping several terms from a regression.

Whiten each term's coefficients, giving u with correlation matrix C, and let λ be
at least C's largest eigenvalue. For any vector a, put s = u + (λI - C) a. Then
dropping the terms D raises the ssr by at least

    (sum of s² over D) / λ - a'(λI - C) a.

This is weak duality, after splitting C⁻¹ into I / λ and a positive semidefinite
rest. It is linear in the choice of D, so sorting s² bounds every D of one size at
once, and a few steps of ascent in a bring the bound close to the truth.
"""

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, transposed
from dimred.numerics.search.sweep import Sweep

# Any steps give valid bounds; these prune the most for their cost.
ASCENT_STEPS = (1.4, 0.6, 0.5)


def affordable(
    sweep: Sweep, order: Ints, costs: Floats, slack: Floats
) -> tuple[Ints, Ints, Bools]:
    """Find the ways of dropping terms that may cost less than ``slack``.

    The sweep's gains are the costs of dropping each term from b models. ``order``
    (b, t) has each model's m free terms first, cheapest first, and ``costs`` (b, m)
    their costs, padded with infinity. Dropping d + 1 terms may cost ``slack[:, d]``.

    Returns ``models`` and ``extra`` (k,), and whether (k, m) that model might afford to
    drop the term at place j and ``extra`` cheaper ones, keeping all that cost more.
    """
    # Dropping several terms costs at least as much as dropping any one of them.
    models, extra = np.nonzero(costs < slack)
    slack, m = slack[models, extra, None], costs.shape[1]
    possible = (costs[models] < slack) & (np.arange(m) >= extra[:, None])
    if not len(models):
        return models, extra, possible

    places, u, shifted, eigenvalue = _whitened(sweep, order, costs)
    padding = np.where(costs < np.inf, 0.0, np.inf)
    a: Floats = np.zeros((len(models), u.shape[1]))
    pull = a  # (λI - C) a
    for step in (*ASCENT_STEPS, None):
        s, place = u[models] + pull, places[models]
        squares = _sum_by_place(s * s, place, m) + padding[models]
        least, cheap = _least_sums(squares, extra)
        offset = np.einsum("ki,ki->k", a, pull)[:, None]
        possible &= least < (slack + offset) * eigenvalue[models]
        alive = possible.any(axis=1)
        if step is not None:
            goal = s * np.take_along_axis(cheap, place, axis=1) / eigenvalue[models]
            a = (a + step * (goal - a))[alive]
        models, extra = models[alive], extra[alive]
        slack, possible = slack[alive], possible[alive]
        if step is None or not len(models):
            break
        pull = _times_own_matrix(a, shifted, models)
    return models, extra, possible


def _whitened(
    sweep: Sweep, order: Ints, costs: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Return the free columns' places (b, c), u (b, c), λI - C and λ (b, 1)."""
    models = np.arange(len(order))[:, None]
    places = np.repeat(np.argsort(order, axis=1), sweep.widths, axis=1)
    free = places < np.sum(costs < np.inf, axis=1, keepdims=True)
    columns = np.argsort(places, axis=1)[:, : free.sum(axis=1).max()]
    units = sweep.vectors[models, columns]
    units *= (sweep.scale * free)[models, columns, None]
    u = (units @ sweep.target[..., None])[..., 0]
    matrix = units @ np.ascontiguousarray(transposed(units))
    eigenvalue = _largest_eigenvalue(matrix)[:, None]
    matrix *= -1
    np.einsum("bii->bi", matrix)[...] += eigenvalue
    places = np.minimum(places[models, columns], costs.shape[1] - 1)
    return places, u, matrix, eigenvalue


def _largest_eigenvalue(matrices: Floats) -> Floats:
    """Bound it from above, by the 16th root of the trace of the 16th power."""
    # Single precision is twice as quick, and the margin covers its rounding.
    power = matrices.astype(np.float32)
    for _ in range(3):
        power = power @ power
    return 1.001 * np.einsum("bij,bij->b", power, power, dtype=float) ** (1 / 16)


def _sum_by_place(values: Floats, places: Ints, m: int) -> Floats:
    cells = places + m * np.arange(len(values))[:, None]
    sums = np.bincount(cells.ravel(), values.ravel(), m * len(values))
    return np.asarray(sums, dtype=float).reshape(-1, m)


def _least_sums(squares: Floats, extra: Ints) -> tuple[Floats, Bools]:
    """Bound each square plus any ``extra`` before it; mark the ``extra + 1`` least."""
    level = np.sort(squares, axis=1)[np.arange(len(extra)), extra, None]
    below = np.minimum(squares - level, 0.0)
    before = np.cumsum(below, axis=1) - below
    return squares + extra[:, None] * level + before, squares <= level


def _times_own_matrix(vectors: Floats, matrices: Floats, models: Ints) -> Floats:
    """Multiply each vector by its model's matrix; ``models`` is sorted."""
    slots = np.arange(len(models)) - np.searchsorted(models, models)
    stacked = np.zeros((len(matrices), slots.max() + 1, vectors.shape[1]))
    stacked[models, slots] = vectors
    return (stacked @ matrices)[models, slots]
