"""Screen terms by the lasso."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, column_squares, ratio
from dimred.numerics.terms.bases import TermBases

# A shorter part of a unit column, or a smaller share of an eigenvalue, is rounding.
NO_LENGTH = 1e-7


@dataclass(frozen=True)
class LassoChoice:
    """The k terms that the lasso kept.

    Attributes
    ----------
    terms : (k,)
    shares : (k,)
        Of the sum of the coefficients' sizes.
    slopes : list of (width,)
        Each term's coefficients on its basis, up to a common positive factor.
    """

    terms: Ints
    shares: Floats
    slopes: list[Floats]


def lasso_choice(
    bases: TermBases, y: Floats, rows: Ints, fixed: Floats, steps: int
) -> LassoChoice:
    """Follow the lasso's path on these rows, beyond an orthonormal basis ``fixed``."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path

    x = bases.columns[rows]
    flatten = _flattening(x, fixed)
    x, y = flatten @ x, flatten @ y[rows]
    if y @ y < NO_LENGTH**2:
        return LassoChoice(np.empty(0, dtype=int), np.empty(0), [])

    # A factor competes as one column: its best contrast, handicapped by its width.
    contrasts: Floats = np.ones(x.shape[1])
    if not bases.are_columns:
        contrasts = y @ x
        lengths = np.sqrt(np.add.reduceat(contrasts**2, bases.starts[:-1]))
        contrasts = ratio(contrasts, np.repeat(lengths, bases.widths))
        x = np.add.reduceat(x * contrasts, bases.starts[:-1], axis=1)
    lengths = np.sqrt(column_squares(x))
    scale = ratio(lengths > NO_LENGTH, lengths * np.sqrt(bases.widths))
    scale[_repeats(x, lengths)] = 0.0
    x *= scale
    # scikit-learn ends the path at a fixed penalty, which it divides by the rows.
    y *= len(y) / np.linalg.norm(y)
    with warnings.catch_warnings():
        # It warns as it passes over a column that those in the model determine.
        warnings.simplefilter("ignore", ConvergenceWarning)
        coefficients = lars_path(
            x, y, max_iter=steps, method="lasso", return_path=False
        )[2]
    # A term that the path has just dropped may keep a trace of rounding.
    sizes = np.abs(coefficients)
    terms = np.flatnonzero(sizes > NO_LENGTH * sizes.max())
    sizes = sizes[terms]
    slopes = [
        coefficients[t] * scale[t] * contrasts[bases.starts[t] : bases.starts[t + 1]]
        for t in terms
    ]
    return LassoChoice(terms, sizes / sizes.sum(), slopes)


def _flattening(x: Floats, fixed: Floats) -> Floats:
    """Return the map of rows that removes ``fixed`` and trims the leading axes of x.

    Shrinking the larger singular values to their median (Ćevid, Bühlmann and
    Meinshausen 2020) leaves the coefficients as they are, and keeps the lasso from
    choosing a term because it shares a broad factor with those that matter.
    """
    free = np.eye(len(x)) - fixed @ fixed.T
    values, vectors = np.linalg.eigh(free @ (x @ x.T) @ free)
    real = values > NO_LENGTH**2 * values[-1]
    if not real.any():
        return free
    cap = np.median(values[real])
    return (vectors * np.sqrt(cap / np.maximum(values, cap))) @ vectors.T @ free


def _repeats(x: Floats, lengths: Floats) -> Bools:
    """Tell which columns are multiples of earlier ones, which derail the path."""
    probes = np.random.default_rng(0).normal(size=(2, len(x)))
    prints = np.abs(ratio(probes @ x, lengths))
    order = np.argsort(prints[0])
    differs = np.abs(np.diff(prints[:, order], prepend=-1.0)).max(axis=0) > NO_LENGTH
    repeats = np.ones(len(order), dtype=bool)
    repeats[np.minimum.reduceat(order, np.flatnonzero(differs))] = False
    return repeats
