"""Draws from the null: permuted rows, and signs flipped by group."""

from __future__ import annotations

import numpy as np

from dimred.inference.plan import Plan
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.folds import HeldRows
from dimred.numerics.sample import Sample
from dimred.numerics.spectrum import Spectrum

N_PERMUTATIONS = 1999


def permutes_rows(plan: Plan) -> bool:
    """Whether single rows are permuted. If not, the signs of whole folds are flipped."""
    return plan.folds.partition.is_single_rows


def permuted_responses(sample: Sample, count: int, rng: np.random.Generator) -> Floats:
    """Return the responses (count + 1, q, n): as observed, and then permuted.

    What the covariates leave is permuted, and they are removed again
    (Freedman and Lane).
    """
    _, x, y = sample.rows()
    n = sample.nobs
    # Permuting sorted rows makes the result the same in any row order.
    order = np.lexsort((x.sum(axis=1), y[:, 0]))
    sources = np.tile(order, (count + 1, 1))
    rng.permuted(sources[1:], axis=1, out=sources[1:])
    residuals = sample.y_residuals().T
    draws = residuals[:, sources[:, np.argsort(order)]].reshape(-1, n)
    if len(sample.covariate_part):
        basis = sample.fixed_basis(slice(None))
        draws -= (draws @ basis) @ basis.T
    return draws.reshape(len(residuals), count + 1, n).swapaxes(0, 1)


def signs(keys: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return signs (count + 1, G), the first all positive, dealt in ``keys`` order."""
    flips = 1.0 - 2.0 * rng.integers(2, size=(count + 1, len(keys)), dtype=np.int8)
    flips[0] = 1.0
    return flips[:, np.argsort(np.argsort(keys))]


def exceedances(statistics: Floats) -> Ints:
    """Count, for each draw, those at least as large; rounding does not break ties."""
    rounded = np.round(statistics, 9)
    return len(rounded) - np.searchsorted(np.sort(rounded), rounded)


def improvement_pvalues(gains: Floats, rng: np.random.Generator) -> Floats:
    """Test whether each column of fold-by-fold gains (G, j) is positive on the whole."""
    flips = signs(gains[:, 0], N_PERMUTATIONS, rng)
    totals = flips @ gains
    slack = 1e-9 * np.abs(gains).sum(axis=0)
    return np.mean(totals >= totals[0] - slack, axis=0)


def axis_rows(sample: Sample, spectrum: Spectrum, held: HeldRows) -> Floats:
    """Return the unit principal scores of held-out rows, (B, h, r)."""
    if sample.root_is_rows:
        return spectrum.vectors[held.rows]
    return held.residuals[..., : sample.n_predictors] @ spectrum.directions


def all_axis_rows(sample: Sample, spectrum: Spectrum) -> Floats:
    """Return the unit principal scores of every row, (n, r)."""
    if sample.root_is_rows:
        return spectrum.vectors
    rows = sample.residual_rows(slice(None))
    return rows[:, : sample.n_predictors] @ spectrum.directions
