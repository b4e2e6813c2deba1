"""The R-squared that a rule reaches on a response unrelated to the predictors."""

from __future__ import annotations

import numpy as np

from dimred.inference import permutation
from dimred.inference.plan import Plan
from dimred.numerics.arrays import Floats, blocks, column_squares, ratio, transposed
from dimred.numerics.batch import Batch, Rule
from dimred.numerics.progress import progress
from dimred.numerics.reduction import Reduction
from dimred.numerics.spectrum import Spectrum

# Only the mean is wanted, and this many give it to about 0.01 at 13 rows.
N_DRAWS = 200


def null_rsquared(
    reduction: Reduction, rule: Rule, plan: Plan, spectrum: Spectrum, *, screens: bool
) -> Floats:
    """Return each response's mean R-squared beyond the covariates, under the null.

    A rule that does not screen is the same in any basis, and is run in that of
    the principal axes, where its cost does not grow with p.
    """
    y, totals = _null_responses(plan, spectrum)
    y, totals = y * reduction.y_scale[:, None], totals * reduction.y_scale**2
    explained = np.empty_like(totals)
    width = reduction.sample.n_predictors if screens else len(spectrum.values)
    for piece in progress(blocks(len(y), width * reduction.count), "Permuting"):
        if screens:
            batch = reduction.batch.with_responses(y[piece] @ spectrum.vectors.T)
        else:
            batch = Batch.diagonal(spectrum.values, y[piece])
        explained[piece] = column_squares(rule(batch, reduction.count).effects(batch.y))
    return ratio(explained, totals).mean(axis=0)


def _null_responses(plan: Plan, spectrum: Spectrum) -> tuple[Floats, Floats]:
    """Draw responses along the axes (B, q, r), with their sums of squares (B, q)."""
    sample, rng = plan.sample, plan.rng("optimism")
    if permutation.permutes_rows(plan):
        y = permutation.permuted_responses(plan, N_DRAWS)[1:]
        axes = permutation.all_axis_rows(sample, spectrum)
        return y @ axes, column_squares(transposed(y))
    p, rank = sample.n_predictors, len(spectrum.values)
    if plan.groups is None:
        # With this many rows, a permuted response is normal along each axis.
        spread = np.linalg.qr(sample.y_root)[1].T / np.sqrt(sample.df)
        y = spread @ rng.standard_normal((N_DRAWS, spread.shape[1], rank))
        rest = (1 - rank / sample.df) * sample.squares[p:]
        return y, column_squares(transposed(y)) + rest
    sums = []
    for held in plan.folds.held_rows():
        basis = np.concatenate(
            [permutation.axis_rows(sample, spectrum, held), held.basis], 2
        )
        sums.append(transposed(held.residuals[..., p:]) @ basis)
    by_fold = np.concatenate(sums)
    flips = permutation.signs(column_squares(by_fold[:, 0].T), N_DRAWS, rng)[1:]
    y = np.tensordot(flips, by_fold, axes=1)
    return y[..., :rank], sample.squares[p:] - column_squares(transposed(y[..., rank:]))
