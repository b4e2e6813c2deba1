"""How much of the slopes of components that the response shaped holds in new rows.

Such scores follow the response's noise, so the fitted slopes are too steep. What each
component adds to the held-out predictions is its slope times its score, and the
regression of the held-out response on those says how much of it is real.
"""

from __future__ import annotations

import numpy as np

from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.covariance import Covariance, jackknife
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.leverage import deletion_effects
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.resample.refits import fit_folds
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import factorize

# The components that have a share, those shares, and their covariance.
Shares = tuple[Ints, Floats, Covariance]


def least_squares_shares(shared: ComponentFit, response: int) -> Shares:
    """Regress what the covariates leave of the response."""
    folds = shared.resampling.folds
    fits = fit_folds(folds, [shared.method], shared.count, by_row=True)[0]
    own = np.asarray(fits.errors)[folds.partition.places, :, response]
    y, added = own[:, 0], -np.diff(own, axis=1)
    factor = factorize(added, np.linalg.norm(added, axis=0))
    resid = y - factor.basis @ (y @ factor.basis)
    changes = deletion_effects(factor.basis, resid, folds.partition)[0]
    return factor.kept, factor.solve(y), jackknife(changes).mapped(factor.inverse)


def likelihood_shares(shared: ComponentFit) -> Shares:
    """Fit the outcome's own model, beside the covariates."""
    folds, count = shared.resampling.folds, shared.count
    fits = fit_folds(folds, [shared.method], count, by_row=True)[0]
    added = np.diff(np.asarray(fits.predictions)[folds.partition.places, :, 0], axis=1)
    covariates, _, y = folds.sample.rows()
    sample = Sample.of(added, y, covariates, weights=folds.sample.weights)
    # With all the components, the rule only changes coordinates.
    outcome = shared.choice.method.outcome
    fit = outcome.fit(Reduction.of(sample, True, PrincipalAxes(), count), 0)
    assert isinstance(fit, LikelihoodFit)
    found = jackknife(fit.deleted(folds.partition)).mapped(fit.basis_map[-count:])
    return np.arange(count), fit.coefficients[-count:], found
