"""The leading eigenpairs of a diagonal matrix less a matrix of rank one."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats

MAX_STEPS = 12
TOLERANCE = 1e-13


def downdated_eigenvalues(
    values: Floats, u: Floats, count: int
) -> tuple[Floats, Floats, Bools]:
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
    for _ in range(MAX_STEPS):
        inverse = offsets + drop[..., None]
        np.reciprocal(inverse, out=inverse)
        excess = (inverse @ squares[..., None])[..., 0] - 1
        slope = ((inverse * inverse) @ squares[..., None])[..., 0]
        solved = np.abs(excess) <= TOLERANCE * slope * drop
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
        step = np.where(
            middle > 0, 2 * a * gaps / (middle + root), (root - middle) / (2 * constant)
        )
        drop = np.where(solved, drop, step)
    return values[:count] - drop, inverse, solved
