"""Draws from the null, by permuting rows or flipping groups, and what they fit."""

from functools import lru_cache

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import (
    Floats,
    Ints,
    blocks,
    column_squares,
    ratio,
    transposed,
)
from dimred.numerics.progress import progress
from dimred.numerics.resample.folds import HeldRows
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample
from dimred.numerics.sample.spectrum import Spectrum

N_PERMUTATIONS = 1999
# Of R-squared only the mean is wanted. This many give it to about 0.01 at 13 rows.
N_DRAWS = 200


def permutes_rows(resampling: Resampling) -> bool:
    """Whether single rows are permuted. If not, whole folds change sign."""
    return resampling.coarse_folds.partition.is_single_rows


def are_exchangeable(resampling: Resampling) -> bool:
    """Whether residuals can be permuted as they are. Weighted ones differ in size."""
    return permutes_rows(resampling) and resampling.sample.weights is None


def describe(resampling: Resampling) -> str:
    """Name the draws, for a summary."""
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


def null_rsquared(reduction: Reduction, resampling: Resampling) -> Floats:
    """Return each response's mean R-squared beyond the covariates, under the null.

    A rule that does not select columns is the same in any basis, and is run in that of
    the principal axes, where its cost does not grow with p.
    """
    rule, spectrum = reduction.rule.for_noise(reduction.batch), reduction.spectrum
    screens = rule.selects_columns
    y, totals = _null_responses(resampling, spectrum)
    y, totals = y * reduction.y_scale[:, None], totals * reduction.y_scale**2
    explained = np.empty_like(totals)
    width = reduction.sample.n_predictors if screens else len(spectrum.values)
    pieces = blocks(len(y), width * max(reduction.count, y.shape[1]))
    for piece in progress(pieces, "Permuting"):
        if screens:
            batch = reduction.batch.with_responses(y[piece] @ spectrum.vectors.T)
        else:
            batch = Batch.diagonal(spectrum.values, y[piece])
        explained[piece] = column_squares(rule(batch, reduction.count).effects(batch.y))
    return ratio(explained, totals).mean(axis=0)


def _null_responses(
    resampling: Resampling, spectrum: Spectrum
) -> tuple[Floats, Floats]:
    """Draw responses along the axes (B, q, r), with their sums of squares (B, q)."""
    sample, rng = resampling.sample, resampling.rng("optimism")
    # A response that left its weight behind would flatter the fit less than noise does.
    if are_exchangeable(resampling):
        axes, q = all_axis_rows(sample, spectrum), sample.y_root.shape[1]
        along, totals = np.empty((N_DRAWS, q, axes.shape[1])), np.empty((N_DRAWS, q))
        for some in blocks(q, N_DRAWS * sample.nobs):
            y = permuted_responses(resampling, N_DRAWS, some)[1:]
            along[:, some], totals[:, some] = y @ axes, column_squares(transposed(y))
        return along, totals
    p, rank = sample.n_predictors, len(spectrum.values)
    if resampling.groups is None and sample.weights is None:
        # With this many rows, a permuted response is normal along each axis.
        spread = np.linalg.qr(sample.y_root)[1].T / np.sqrt(sample.df)
        y = spread @ rng.standard_normal((N_DRAWS, spread.shape[1], rank))
        rest = (1 - rank / sample.df) * sample.squares[p:]
        return y, column_squares(transposed(y)) + rest
    sums = []
    for held in resampling.coarse_folds.held_rows():
        basis = np.concatenate([axis_rows(sample, spectrum, held), held.basis], 2)
        sums.append(transposed(held.residuals[..., p:]) @ basis)
    by_fold = np.concatenate(sums)
    flips = signs(column_squares(by_fold[:, 0].T), N_DRAWS, rng)[1:]
    y = np.tensordot(flips, by_fold, axes=1)
    return y[..., :rank], sample.squares[p:] - column_squares(transposed(y[..., rank:]))
