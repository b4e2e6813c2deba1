"""The R-squared that a rule reaches by chance, on responses drawn from the null."""

import numpy as np

from dimred.arrays import Floats, Pair, column_squares, ratio, transposed
from dimred.inference import null_draws
from dimred.inference.resampling import Resampling
from dimred.numerics.memory import blocks
from dimred.numerics.progress import progress
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.sample.spectrum import Spectrum

# Of R-squared only the mean is wanted. This many give it to about 0.01 at 13 rows.
N_DRAWS = 200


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


def _null_responses(resampling: Resampling, spectrum: Spectrum) -> Pair:
    """Draw responses along the axes (B, q, r), with their sums of squares (B, q)."""
    sample, rng = resampling.sample, resampling.rng("optimism")
    # A response that left its weight behind would flatter the fit less than noise does.
    if null_draws.are_exchangeable(resampling):
        axes, q = null_draws.all_axis_rows(sample, spectrum), sample.y_root.shape[1]
        along, totals = np.empty((N_DRAWS, q, axes.shape[1])), np.empty((N_DRAWS, q))
        for some in blocks(q, N_DRAWS * sample.nobs):
            y = null_draws.permuted_responses(resampling, N_DRAWS, some)[1:]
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
        basis = np.dstack([null_draws.axis_rows(sample, spectrum, held), held.basis])
        sums.append(transposed(held.residuals[..., p:]) @ basis)
    by_fold = np.concatenate(sums)
    flips = null_draws.signs(column_squares(by_fold[:, 0].T), N_DRAWS, rng)[1:]
    y = np.tensordot(flips, by_fold, axes=1)
    return y[..., :rank], sample.squares[p:] - column_squares(transposed(y[..., rank:]))
