"""Line up fitted models, dimred's or statsmodels', and test each against the last."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.inference.covariance import Covariance
from dimred.inference.effect_sizes import Gain, Unexplained
from dimred.inference.hypotheses import FTest
from dimred.inference.inference import Inference
from dimred.inference.projection import Projection, nested_test
from dimred.inference.resampling import Resampling
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import factorize

# What belongs to an outcome beside the response, by its name in a design.
OUTCOME_PARTS = {
    "status": "events",
    "offset": "exposures",
    "strata": "strata",
    "entry": "times of entry",
}

DIFFERENT = "The models have different {}, so they cannot be compared."


def is_ours(fit: Any) -> bool:
    return isinstance(getattr(fit, "inference", None), Inference)


def compared(fits: Sequence[Any]) -> tuple[list[int], list[FTest]]:
    """Return the models' order from smallest to largest, and the test of each step."""
    if all(is_ours(fit) and fit.model.sample.data is None for fit in fits):
        projections = _from_moments(fits)
    else:
        for fit in fits[1:]:
            _require_same_data(fits[0], fit)
        projections = list(map(_projection, fits))
    order = sorted(range(len(fits)), key=lambda i: projections[i].size)
    tests = []
    for a, b in pairwise(order):
        test = nested_test(projections[a], projections[b])
        if is_ours(fits[a]) and is_ours(fits[b]):
            test = fits[b].inference.step_test(test, fits[a].inference)
        tests.append(test)
    return order, tests


def _require_same_data(a: Any, b: Any) -> None:
    first, second = _response(a), _response(b)
    families = {str(fit.model.family) if is_ours(fit) else "gaussian" for fit in (a, b)}
    if len(families) > 1:
        raise ValueError(
            "Only fits of one family can be compared, and these have "
            f"{' and '.join(sorted(families))}. Give each the same one."
        )
    unlabelled = any(y.index.equals(pd.RangeIndex(len(y))) for y in (first, second))
    same_values = np.array_equal(first, second)
    if not (first.index.equals(second.index) or (unlabelled and same_values)):
        raise ValueError(
            f"The models were fitted on different rows ({len(first):,} and "
            f"{len(second):,}), or in a different order. Drop incomplete rows first, "
            "or use hierarchical(), which does."
        )
    if not same_values:
        raise ValueError(DIFFERENT.format("responses"))
    if is_ours(a) and is_ours(b):
        for name, what in OUTCOME_PARTS.items():
            if not np.array_equal(*(getattr(fit.model.design, name) for fit in (a, b))):
                raise ValueError(DIFFERENT.format(what))
    weights = [fit.model.sample.row_weights if is_ours(fit) else 1.0 for fit in (a, b)]
    if not np.allclose(weights[0], weights[1], rtol=1e-9, atol=0):
        raise ValueError(DIFFERENT.format("weights") + " Give both the same.")


def share_limits(fits: Sequence[Any], pvalues: Sequence[float], alpha: float) -> Floats:
    """Return limits (models, 4) for nested fits' R-squared and each step's gain."""
    resampling, response = _resampling(fits)
    left = [
        Unexplained.of_fit(fit.inference, resampling)
        if is_ours(fit)
        else Unexplained.of(_projection(fit), resampling)
        for fit in fits
    ]
    totals = [Unexplained.of_columns(resampling, response, c) for c in (False, True)]
    rows = []
    for step, (fit, pvalue) in enumerate(zip(fits, pvalues, strict=True)):
        total = totals[fit.k_constant]
        own = np.nan if has_covariates(fit) or not fit.df_model else fit.f_pvalue
        whole = change = Gain(total, total, left[step], resampling).interval(alpha, own)
        if step:
            models = totals[fits[-1].k_constant], left[step - 1], left[step]
            change = Gain(*models, resampling).interval(alpha, pvalue)
        rows.append([*whole, *change])
    return np.array(rows)


def has_covariates(fit: Any) -> bool:
    """Tell whether a fit's own test is against covariates, not against nothing."""
    return is_ours(fit) and bool(fit.model.design.covariate_names)


def _resampling(fits: Sequence[Any]) -> tuple[Resampling, int]:
    """Return the folds that serve all the fits, and their response's position."""
    if ours := [fit.inference for fit in fits if is_ours(fit)]:
        # Components were refitted in their own folds; otherwise any groups decide.
        ours.sort(key=lambda one: one.resampling.groups is None)
        host = max(ours, key=lambda one: one.test_name == "permutation")
        return host.resampling, host.fit.response
    model, labels = fits[-1].model, fits[-1].cov_kwds.get("groups")
    groups = pd.factorize(np.asarray(labels))[0] if np.ndim(labels) == 1 else None
    sample = Sample.of(model.exog, np.asarray(model.endog, float)[:, None])
    return Resampling(sample, "jackknife", groups), 0


def _response(fit: Any) -> pd.Series:
    if is_ours(fit):
        fit.model.sample.rows()
        design = fit.model.design
        return pd.Series(design.y[:, fit.inference.fit.response], design.index)
    from statsmodels.regression.linear_model import OLS

    # A penalized fit has an OLS model too, but no covariance.
    if not (isinstance(getattr(fit, "model", None), OLS) and hasattr(fit, "cov_type")):
        raise TypeError(
            "Only the fitted results of one response can be compared, from dimred or "
            f"from statsmodels' OLS without a penalty; got {type(fit).__name__}. Call "
            "fit() on a model, and of several responses take one, as in results['y']."
        )
    return pd.Series(fit.model.endog, fit.model.data.row_labels)


def _projection(fit: Any) -> Projection:
    if is_ours(fit):
        return fit.inference.projection()
    exog = fit.model.exog
    basis = factorize(exog, np.linalg.norm(exog, axis=0)).basis
    covariance = None
    if fit.cov_type != "nonrobust":
        to_basis = basis.T @ exog
        df = getattr(fit, "df_resid_inference", fit.df_resid)
        matrix = to_basis @ np.asarray(fit.cov_params()) @ to_basis.T
        covariance = Covariance.of_matrix(matrix, df)
    resid = np.asarray(fit.resid)
    return Projection(basis, resid, len(exog) - basis.shape[1], covariance)


def _from_moments(fits: Sequence[Any]) -> list[Projection]:
    """Let the largest model's root stand in for the rows."""
    host = max(fits, key=lambda fit: fit.model.sample.n_predictors).model
    names = pd.Index(host.design.names + host.design.response_names)
    projections = []
    for fit in fits:
        design, sample = fit.model.design, fit.model.sample
        at = names.get_indexer(design.names + design.response_names)
        root, norms = host.sample.root[:, at], np.linalg.norm(sample.root, axis=0)
        products = [(r / norms).T @ (r / norms) for r in (root, sample.root)]
        is_alike = sample.nobs == host.sample.nobs and np.allclose(*products)
        if (at < 0).any() or not is_alike:
            raise ValueError("These are not nested fits of one correlation matrix.")
        basis = root[:, :-1] @ fit.inference.fit.basis_map[1:]
        resid = root[:, -1] - root[:, :-1] @ fit.inference.fit.coefficients[1:]
        factor = factorize(basis, np.ones(basis.shape[1]))
        projections.append(Projection(factor.basis, resid, fit.df_resid))
    return projections
