"""Draw the missing cells of a matrix with statsmodels' joint normal Gibbs sampler."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dimred.numerics.arrays import Floats, Ints, blocks
from dimred.numerics.gaps.gap_patterns import GapPatterns
from dimred.numerics.progress import progress
from dimred.numerics.threads import serial_if_small

# Wider data, with more columns than rows, are imputed a block of columns at a time,
# beside the leading principal components of the other columns.
MAX_JOINT_WIDTH = 100
BLOCK_WIDTH = 40
N_COMPONENTS = 30
# Each sweep solves a system, at most as wide as the data, for each pattern of gaps.
MAX_OPERATIONS = 10**14
# In units of a column's variance; it keeps an exact dependency invertible.
LEAST_VARIANCE = 1e-6
SPACINGS_OF_WARM_UP = 10


def drawn_gaps(
    z: Floats, factors: Ints, count: int, rng: np.random.Generator
) -> Floats:
    """Return draws (count, cells) for the NaN of standardized columns, by column.

    ``factors`` numbers the factor whose level each column indicates, or is -1. An
    indicator gets its mean given the rest of the row, which stands for a probability.
    """
    gaps = np.isnan(z)
    if not gaps.any():
        return np.empty((count, 0))
    if z.shape[1] <= max(len(z), MAX_JOINT_WIDTH):
        column_sets, parts = [np.arange(z.shape[1])], iter([z.copy()])
    else:
        incomplete = np.flatnonzero(gaps.any(axis=0))
        column_sets = [incomplete[at] for at in blocks(len(incomplete), 1, BLOCK_WIDTH)]
        parts = _with_components(z, column_sets)
    steps = len(column_sets) * (count + SPACINGS_OF_WARM_UP)
    with progress(None, "Imputing", steps) as bar:
        return np.hstack(
            [
                _chain(part, factors[columns], count, rng, bar.update)
                for part, columns in zip(parts, column_sets, strict=True)
            ]
        )


def _with_components(z: Floats, column_sets: Sequence[Ints]) -> Iterator[Floats]:
    """Yield each set of columns, joined by unit-variance components of the rest."""
    filled = np.nan_to_num(z)
    kernel = filled @ filled.T
    for columns in column_sets:
        own = filled[:, columns]
        values, vectors = np.linalg.eigh(kernel - own @ own.T)
        count = min(N_COMPONENTS, len(z) // 3, np.sum(values > 1e-10 * values[-1]))
        yield np.hstack([z[:, columns], vectors[:, ::-1][:, :count] * len(z) ** 0.5])


def _chain(
    z: Floats,
    factors: Ints,
    count: int,
    rng: np.random.Generator,
    on_step: Callable[[], object],
) -> Floats:
    """Run one chain, which overwrites ``z``, and keep ``count`` well-spaced draws."""
    from statsmodels.imputation.bayes_mi import BayesGaussMI

    (n, width), gaps = z.shape, np.isnan(z)
    sampler = BayesGaussMI(z, cov_prior_df=width + 1, rng=rng)
    patterns = GapPatterns(gaps)
    # Successive sweeps correlate by about the largest share that a column lacks.
    spacing = math.ceil(4 / (1 - min(gaps.mean(axis=0).max(), 0.95)))
    steps = SPACINGS_OF_WARM_UP + count
    if steps * spacing * patterns.count * width**3 > MAX_OPERATIONS:
        raise ValueError(
            f"Imputing {width:,} columns (a factor counts once for each level) with "
            f"{patterns.count:,} patterns of missing values needs more than "
            f"the limit of {MAX_OPERATIONS:.0e} operations. Pass only the columns "
            "that the analysis uses, and a few that predict the missing values."
        )
    draws = []
    with serial_if_small(z.size):
        for _ in range(steps):
            for _ in range(spacing):
                # Its own update of the data takes the patterns one at a time.
                patterns.redraw(sampler.data, sampler.mean, sampler.cov, rng)
                sampler.update_mean()
                sampler.update_cov()
                sampler.cov_prior = _prior_scale(sampler.cov, n, rng)
            drawn = _with_expected_indicators(
                sampler.data, sampler.mean, sampler.cov, factors
            )
            draws.append(drawn.T[gaps.T])
            on_step()
    return np.array(draws[SPACINGS_OF_WARM_UP:])


def _with_expected_indicators(
    z: Floats, mean: Floats, covariance: Floats, factors: Ints
) -> Floats:
    """Replace each factor's indicators by their means given the other columns."""
    precision, expected = np.linalg.inv(covariance), z.copy()
    for factor in np.unique(factors[factors >= 0]):
        own = np.flatnonzero(factors == factor)
        slopes = np.linalg.solve(precision[np.ix_(own, own)], precision[own])
        expected[:, own] -= (z - mean) @ slopes.T
    return expected


def _prior_scale(covariance: Floats, nobs: int, rng: np.random.Generator) -> Floats:
    """Draw the scale of Huang and Wand's (2013) prior.

    It follows each column's variance given the others. A fixed scale would be a ridge
    too strong for collinear columns, or too weak for as many columns as rows.
    """
    width = len(covariance)
    scale = rng.chisquare(width + 2, width) / np.diag(np.linalg.inv(covariance))
    return np.diag(np.maximum(scale, nobs * LEAST_VARIANCE))
