"""Draws from the null: permuted rows, and signs flipped by group."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.resample.folds import HeldRows
from dimred.numerics.sample import Sample
from dimred.numerics.sample.spectrum import Spectrum

N_PERMUTATIONS = 1999


def permutes_rows(resampling: Resampling) -> bool:
    """Whether single rows are permuted. If not, whole folds change sign."""
    return resampling.coarse_folds.partition.is_single_rows


def describe(resampling: Resampling) -> str:
    """Name the draws, for a summary."""
    if permutes_rows(resampling):
        return f"{N_PERMUTATIONS:,} permutations of the response"
    n_groups = len(resampling.coarse_folds.partition)
    sets = "groups" if n_groups == resampling.n_units else "random folds"
    return f"{N_PERMUTATIONS:,} sign flips of {n_groups} {sets}"


def permuted_responses(
    resampling: Resampling, count: int, which: slice = slice(None)
) -> Floats:
    """Return some responses (count + 1, q, n): as observed, and then permuted.

    What the covariates leave is permuted, and they are removed again
    (Freedman and Lane).
    """
    sample, n = resampling.sample, resampling.sample.nobs
    y = sample.residual_rows(slice(None))[:, sample.n_predictors :][:, which]
    order = np.argsort(resampling.row_ranks)
    sources = _permutations(n, count, resampling.seed).take(
        resampling.row_ranks, axis=1
    )
    draws = y[order].T.take(sources, axis=1).reshape(-1, n)
    if len(sample.covariate_part):
        basis = sample.fixed_basis(slice(None))
        draws -= (draws @ basis) @ basis.T
    return draws.reshape(-1, count + 1, n).swapaxes(0, 1)


@lru_cache(maxsize=2)
def _permutations(n: int, count: int, seed: int) -> Ints:
    """Return the identity and ``count`` permutations, kept for the next fit's sake."""
    rows = np.tile(np.arange(n), (count + 1, 1))
    np.random.default_rng([seed, count]).permuted(rows[1:], axis=1, out=rows[1:])
    return rows


def signs(keys: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return signs (count + 1, G), the first all positive, dealt in ``keys`` order."""
    flips = 1 - 2 * rng.integers(2, size=(len(keys), count + 1), dtype=np.int8)
    flips[:, 0] = 1
    return flips[np.argsort(np.argsort(keys))].astype(float).T


def exceedances(statistics: Floats) -> Ints:
    """Count, for each draw, those at least as large; rounding does not break ties."""
    rounded = np.round(statistics, 9)
    return len(rounded) - np.searchsorted(np.sort(rounded), rounded)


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
