"""Each term's effect in a model of its own, with an interval that fits its test."""

import numpy as np
from scipy import special

from dimred.arrays import Floats, Ints, column_squares, ratio
from dimred.inference.terms.marginal import NOTHING, MarginalTests, NullModel
from dimred.numerics.memory import TINY_BLOCK, blocks
from dimred.numerics.outcomes.likelihood import combined, invertible
from dimred.numerics.sample import Sample

TOLERANCE = 1e-4


def marginal_effects(tests: MarginalTests, starts: Ints) -> Floats:
    """Return the effects of one standard deviation and their errors, (2, T).

    A term of several columns has none, and neither has any with several responses.
    """
    null, bases = tests.null, tests.bases
    found = np.full((2, len(bases)), np.nan)
    single = np.flatnonzero(np.diff(starts)[bases.given] == 1)
    if tests.responses.shape[1] > 1:
        return found
    raw, y = null.resampling.sample.rows()[1], tests.responses[:, 0]
    for part in blocks(len(single), null.fixed.size + len(y), 2 * TINY_BLOCK):
        terms = single[part]
        x, columns = bases.columns[:, bases.starts[terms]], starts[bases.given[terms]]
        centred = raw[:, columns] - null.weights @ raw[:, columns] / len(y)
        spreads = np.sqrt(null.weights @ centred**2 / (len(y) - 1))
        fits = _slopes if null.likelihood is None else _log_ratios
        found[:, terms] = fits(null, x, y) * spreads / tests.lengths[columns]
    return found


def _slopes(null: NullModel, x: Floats, y: Floats) -> Floats:
    slopes = y @ x
    resid = y[:, None] - x * slopes
    model = column_squares(resid) / (null.resampling.sample.df - 1)
    variances = np.maximum(model * null.design_effects(x), _sandwich(null, x, resid))
    return np.array([slopes, np.sqrt(variances)])


def _log_ratios(null: NullModel, x: Floats, y: Floats) -> Floats:
    """Fit each column beside the covariates, by maximum likelihood if there is one."""
    likelihood, (n, count) = null.likelihood.plain(), x.shape
    roots, unit = np.sqrt(null.weights), n**0.5
    fixed = null.fixed[:, likelihood.skip :].T
    columns = np.concatenate([np.tile(fixed, (count, 1, 1)), x.T[:, None]], axis=1)
    columns *= unit / roots
    weights = np.broadcast_to(null.weights, (count, n))
    start = np.tile(columns[0] @ (null.weights * null.eta) / n, (count, 1))
    start[:, -1] = np.clip(ratio(y @ x, null.variances @ x**2) / unit, -1, 1)
    point = likelihood.maximum(columns, weights, TOLERANCE, start).point

    eta = combined(point, columns)
    inverse = np.linalg.inv(invertible(likelihood.information(columns, eta, weights)))
    influence = combined(inverse[:, -1], columns).T * roots[:, None]
    variances = inverse[:, -1, -1]
    if np.ptp(null.weights):
        shares = influence**2 * likelihood.variances(eta, weights).T
        variances = variances * ratio(null.weights @ shares, shares.sum(axis=0))
    if null.groups is not None or not null.has_risk_sets:
        resid = likelihood.residuals(eta, weights).T * roots[:, None]
        variances = np.maximum(variances, _sandwich(null, influence, resid))
    return unit * np.array([point[:, -1], np.sqrt(variances)])


def _sandwich(null: NullModel, influence: Floats, resid: Floats) -> Floats:
    """Return HC2's variances (T,), or with groups their like."""
    shares = null.totals(influence**2)
    left = 1 - shares / shares.sum(axis=0) - null.fixed.shape[1] / len(shares) / 2
    scores = null.totals(influence * resid)
    return np.sum(scores**2 / np.maximum(left, 0.1), axis=0)


def differences(sample: Sample, codes: Floats) -> Floats:
    """Return each class's means (K, p) less the first's, given the covariates."""
    (covariates, x, _), later = sample.rows(), np.unique(codes)[1:]
    indicators = 1.0 * (codes[:, None] == later)
    both = Sample.of(x, indicators, covariates, weights=sample.weights)
    gaps = np.linalg.lstsq(both.y_root, both.x_root, rcond=None)[0]
    return np.insert(gaps, 0, 0.0, axis=0)


def limits(
    effects: Floats, errors: Floats, df: Floats, pvalues: Floats, alpha: float
) -> Floats:
    """Return intervals (T, 2) that exclude zero exactly when ``pvalues < alpha``.

    The far limit is Wald's. Towards zero the standard error moves evenly from the one
    at the estimate to the one at zero, which the test implies.
    """
    df, sizes = np.maximum(df, NOTHING), np.abs(effects)
    kinds, kind = np.unique(df, return_inverse=True)
    critical = special.stdtrit(kinds, alpha / 2)[kind]
    far = -critical * errors
    needed = ratio(-critical, -special.stdtrit(df, pvalues / 2), np.inf)
    near = np.where(
        pvalues < alpha,
        ratio(far * sizes, far + sizes * np.maximum(1 - needed, NOTHING)),
        np.maximum(far, sizes * np.clip(needed, 1.0, 2.0)),
    )
    margins = np.where(effects > 0, [-near, far], [-far, near])
    return (effects + margins).T
