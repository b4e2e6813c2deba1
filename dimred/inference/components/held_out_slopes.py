"""The slopes of components that the response shaped, as held-out rows show them."""

from __future__ import annotations

import numpy as np

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.covariance import Covariance, jackknife
from dimred.inference.hypotheses import t_limits
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.leverage import deletion_effects
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.resample.refits import FoldFits, fit_folds
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import factorize


def reaching_new_rows(inference: GivenScores, limits: Floats, alpha: float) -> Floats:
    """Extend the intervals (k, 2) of a fit's scores to hold their slopes in new rows.

    Such scores follow the response's noise, so the fitted slopes are too steep. What
    each component adds to the held-out predictions is its slope times its score, and
    the regression of the held-out response on those says how much of it is real.
    """
    shared, folds = inference.shared, inference.resampling.folds
    fits = fit_folds(folds, [shared.method], shared.count, by_row=True)[0]
    regress = _by_least_squares if fits.predictions is None else _by_likelihood
    kept, shares, found = regress(inference, fits, folds.partition.places)
    found, real = found.for_weights(inference.resampling), np.zeros_like(limits)
    # Every pair of rows enters twice, as each one predicts the other.
    real[kept] = t_limits(shares, 2**0.5 * found.errors, found.df, alpha)
    slopes = inference.to_alpha @ inference.fit.effects
    ends = np.hstack([limits, real * slopes[:, None]])
    return np.column_stack([ends.min(axis=1), ends.max(axis=1)])


def _by_least_squares(
    inference: GivenScores, fits: FoldFits, order: Ints
) -> tuple[Ints, Floats, Covariance]:
    own = np.asarray(fits.errors)[order, :, inference.fit.response]
    y, added = own[:, 0], -np.diff(own, axis=1)
    factor = factorize(added, np.linalg.norm(added, axis=0))
    resid = y - factor.basis @ (y @ factor.basis)
    changes = deletion_effects(
        factor.basis, resid, inference.resampling.folds.partition
    )[0]
    return factor.kept, factor.solve(y), jackknife(changes).mapped(factor.inverse)


def _by_likelihood(
    inference: GivenScores, fits: FoldFits, order: Ints
) -> tuple[Ints, Floats, Covariance]:
    added = np.diff(np.asarray(fits.predictions)[order, :, 0], axis=1)
    (covariates, _, y), count = inference.sample.rows(), added.shape[1]
    sample = Sample.of(added, y, covariates, weights=inference.sample.weights)
    # With all the components, the rule only changes coordinates.
    outcome = inference.shared.choice.method.outcome
    fit = outcome.fit(Reduction.of(sample, True, PrincipalAxes(), count), 0)
    assert isinstance(fit, LikelihoodFit)
    found = jackknife(fit.deleted(inference.resampling.folds.partition))
    return (
        np.arange(count),
        fit.coefficients[-count:],
        found.mapped(fit.basis_map[-count:]),
    )
