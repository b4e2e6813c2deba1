"""Draw responses under the null, by permuting rows or flipping the signs of folds."""

from functools import lru_cache

import numpy as np

from dimred.arrays import Floats, Ints
from dimred.inference.resampling import Resampling
from dimred.numerics.folds import HeldRows
from dimred.numerics.sample import Sample
from dimred.numerics.sample.spectrum import Spectrum

N_PERMUTATIONS = 1999


def permutes_rows(resampling: Resampling) -> bool:
    """Whether single rows are permuted. If not, whole folds change sign."""
    return resampling.coarse_folds.partition.is_single_rows


def are_exchangeable(resampling: Resampling) -> bool:
    """Whether residuals can be permuted as they are. Weighted ones differ in size."""
    return permutes_rows(resampling) and resampling.sample.weights is None


def draws_name(resampling: Resampling) -> str:
    if permutes_rows(resampling):
        return f"{N_PERMUTATIONS:,} permutations of the response"
    n_groups = len(resampling.coarse_folds.partition)
    sets = "groups" if n_groups == resampling.n_units else "random folds"
    return f"{N_PERMUTATIONS:,} sign flips of {n_groups} {sets}"


def permuted_responses(resampling: Resampling, count: int, which: slice) -> Floats:
    """Return some responses (count + 1, q, n): as observed, and then permuted.

    What the covariates leave is permuted, and they are removed again
    (Freedman and Lane).
    """
    sample = resampling.sample
    y = sample.residual_rows(slice(None))[:, sample.n_predictors :][:, which]
    draws = permuted(resampling, y, count)
    if len(sample.covariate_part):
        basis = sample.fixed_basis(slice(None))
        for own in draws.swapaxes(0, 1):
            own -= (own @ basis) @ basis.T
    return draws


def permuted(resampling: Resampling, y: Floats, count: int) -> Floats:
    """Permute columns (n, q) together, in a way that ignores the order of the rows."""
    ranks = resampling.row_ranks
    sources = _permutations(len(y), count, resampling.seed).take(ranks, axis=1)
    if (strata := resampling.strata) is not None:
        # Each stratum's rows trade places in the order that the draw gives them.
        shuffled = np.argsort(sources + strata * len(y))
        sources[:, np.lexsort((ranks, strata))] = ranks[shuffled]
    return y[np.argsort(ranks)].T.take(sources, axis=1).swapaxes(0, 1)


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
