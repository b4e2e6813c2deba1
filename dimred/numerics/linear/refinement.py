"""Win back the digits that least squares loses to collinearity and large residuals."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from dimred.numerics.arrays import Floats, column_squares
from dimred.numerics.linear.equation import LinearFit

MIN_INFLATION = 1e5
MAX_CELLS = 200_000


def refined(fit: LinearFit) -> LinearFit:
    """Take one correcting step, from a gradient that is summed without rounding.

    The error of QR grows with the square of the condition number times the
    residual. The step costs a Python addition for each cell, so only small,
    ill-conditioned fits take it.
    """
    sample = fit.sample
    level, p = int(sample.intercept), sample.n_predictors
    if sample.data is None or sample.nobs * p > MAX_CELLS:
        return fit
    inflation = column_squares(fit.basis_map[level:].T) * sample.squares[:p]
    if inflation.max(initial=0.0) < MIN_INFLATION:
        return fit
    resid = fit.raw_resid() * (1.0 if sample.weights is None else sample.weights)
    total = math.fsum(resid)
    # Halves of 26 bits multiply exactly.
    terms = [a * b for a in _halves(sample.rows()[1].T) for b in _halves(resid)]
    products = np.array([math.fsum(row) for row in np.hstack(terms).tolist()])
    gradient = np.append([total] * level, products - sample.mean[:p] * total)
    step = fit.basis_map @ (gradient @ fit.basis_map)
    return replace(fit, coefficients=fit.coefficients + step)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high
