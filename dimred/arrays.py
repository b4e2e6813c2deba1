"""Array types, and the small helpers that every kernel needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Index = Ints | slice
# Some rows' covariates and predictors.
Rows = tuple[Floats, Floats]
Pair = tuple[Floats, Floats]
# A value of ``standardize``: True, False or "pareto".
Scaling = bool | str

EPS = float(np.finfo(float).eps)


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> Floats:
    """Divide, giving ``otherwise`` wherever the divisor is not positive."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise, dtype=float)
    return np.divide(top, bottom, out=result, where=bottom > 0)


def f_tail(fvalue: Any, df_num: Any, df_denom: Any) -> Floats:
    """Return the p-value of F. With infinite df for error, it is chi-squared's."""
    known = special.chdtrc(df_num, df_num * fvalue)
    return np.where(np.isinf(df_denom), known, special.fdtrc(df_num, df_denom, fvalue))


def transposed(stack: Floats) -> Floats:
    return stack.swapaxes(-1, -2)


def column_squares(matrix: Floats) -> Floats:
    """Sum the squares down each column, of a matrix or of a stack of them."""
    return np.einsum("...ij,...ij->...j", matrix, matrix)


def product(left: Floats, right: Floats) -> Floats:
    """Return ``left @ right`` for a stack ``left``, avoiding matmul's slow cases."""
    if left.shape[-1] == 1:
        return left * right
    if right.ndim > 2 or not left.size:
        return left @ right
    flat = left.reshape(-1, left.shape[-1]) @ right
    return flat.reshape(*left.shape[:-1], -1)


def dots(left: Floats, right: Floats) -> Floats:
    return (left[..., None, :] @ right[..., None])[..., 0, 0]


def smaller_gram(stack: Floats) -> Floats:
    """Return each matrix's cross-products on its shorter side."""
    short = stack if stack.shape[-2] <= stack.shape[-1] else transposed(stack)
    return short @ transposed(short)


def nearest_orthogonal(matrix: Floats) -> Floats:
    """Return the orthogonal matrix closest to a matrix, or to each of a stack."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def orthogonalize(vectors: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Remove orthonormal rows (B, k, m) from vectors (B, j, m), in place.

    Returns the coordinates removed, and the length (B,) of what is left.
    """
    known = vectors @ transposed(basis)
    vectors -= product(known, basis)
    # After heavy cancellation, what is left is not yet orthogonal.
    again = vectors @ transposed(basis)
    vectors -= product(again, basis)
    flat = vectors.reshape(len(vectors), -1)
    return known + again, np.sqrt(dots(flat, flat))
