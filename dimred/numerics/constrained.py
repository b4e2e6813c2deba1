"""Least squares under linear constraints on the coefficients."""

import numpy as np

from dimred.arrays import Floats
from dimred.numerics.equation import LinearFit, centred_constraints
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import factorize


def constrained_least_squares(sample: Sample, matrix: Floats, rhs: Floats) -> LinearFit:
    """Minimize the squared error subject to ``matrix @ params == rhs``.

    Each constraint eliminates one coefficient, so constraints can also identify
    predictors that are exactly collinear.
    """
    p, level = sample.n_predictors, int(sample.intercept)
    root = np.zeros((level + len(sample.root), level + p + 1))
    root[level:, level:] = sample.root[:, : p + 1]
    if level:
        root[0, [0, -1]] = sample.ones_norm * np.array([1.0, sample.mean[p]])
    x, y = root[:, :-1], root[:, -1]
    raw_norm = np.append([sample.ones_norm] * level, sample.raw_norm[:p])

    start, free = _solutions(centred_constraints(matrix, sample), rhs)
    factor = factorize(x @ free, raw_norm @ np.abs(free), sample.nobs)
    target = y - x @ start
    basis_map = free[:, factor.kept] @ factor.inverse
    effects = factor.basis.T @ target
    ssr = float(np.sum((target - factor.basis @ effects) ** 2))
    estimated = ~np.any(free[:, factor.aliased], axis=1) | np.any(basis_map, axis=1)
    estimated[:level] = True
    found = start + basis_map @ effects
    return LinearFit(sample, 0, found, basis_map, estimated, ssr, effects[level:])


def _solutions(matrix: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return one solution (P,), and a basis (P, f) of the ways to move from it."""
    rows = np.column_stack([matrix, values])
    sizes = np.abs(rows)
    pivots: dict[int, int] = {}
    for i in range(len(rows)):
        # What elimination leaves at the size of its own rounding is zero.
        rows[i, np.abs(rows[i]) <= 1e-12 * sizes[i]] = 0.0
        if not rows[i, :-1].any():
            if rows[i, -1]:
                raise ValueError("The constraints contradict one another.")
            continue
        pivot = int(np.argmax(np.abs(rows[i, :-1])))
        multiples = rows[:, pivot] / rows[i, pivot]
        multiples[i] = 0.0
        rows -= np.outer(multiples, rows[i])
        sizes += np.outer(np.abs(multiples), sizes[i])
        pivots[pivot] = i
    rows[np.abs(rows) <= 1e-12 * sizes] = 0.0
    bound, own = list(pivots), list(pivots.values())
    solved = rows[own] / rows[own, bound][:, None]
    start, free = np.zeros(matrix.shape[1]), np.eye(matrix.shape[1])
    start[bound], free[bound] = solved[:, -1], -solved[:, :-1]
    return start, np.delete(free, bound, axis=1)
