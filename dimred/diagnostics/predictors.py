"""The columns that `collinearity` diagnoses, from a formula, a frame or a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Ints
from dimred.design import Design
from dimred.design.imputed_designs import averaged, frame_designs
from dimred.diagnostics.arguments import designs_of, is_fitted, refuse_reading
from dimred.families import as_family
from dimred.families.family import Family
from dimred.inference.given_columns import GivenColumns, MaximumLikelihood
from dimred.inference.resampling import Resampling
from dimred.models.glm import column_model
from dimred.models.imputed import agreed
from dimred.numerics.outcomes.outcome import Outcome, SquaredError
from dimred.numerics.sample import Sample
from dimred.results.pooled.pooled_results import PooledResults


@dataclass(frozen=True)
class Predictors:
    """Named columns in terms, with any one response and any results fitted to it.

    ``owner`` gives each column's position in ``term_names``.
    """

    sample: Sample
    names: list[str]
    term_names: list[str]
    owner: Ints
    notes: Sequence[str] = ()
    results: Any = None
    responses: Sequence[str] = ()
    outcome: Outcome = field(default_factory=SquaredError)
    cov_type: str = "nonrobust"

    @property
    def is_saturated(self) -> bool:
        """Whether the rows are too few for least squares to leave a residual."""
        return len(self.sample.predictor_factors.kept) == self.sample.df

    @cached_property
    def _own_fit(self) -> Any:
        return self.outcome.fit_columns(self.sample)

    @cached_property
    def informed(self) -> Sample:
        """The predictors as they bear on the errors: for a likelihood, at its fit."""
        if isinstance(self.outcome, SquaredError) or self.is_saturated:
            return self.sample
        return self._own_fit.informed(self.sample)

    @cached_property
    def fit(self) -> Any:
        """The results given, or else as much of a fit as the findings read."""
        sample = self.sample
        if sample.y_root.shape[1] != 1:
            return None
        if self.results is not None:
            return self.results
        kind = GivenColumns if self.outcome.is_linear else MaximumLikelihood
        cov_type = self.cov_type if sample.weights is None else "HC3"
        own = kind(self._own_fit, Resampling(sample, cov_type))
        if not own.covariance.df:
            return None
        columns = (own.values, own.estimates.pvalues())
        params, pvalues = (pd.Series(c[own.predictors], self.names) for c in columns)
        f_pvalue = own.model_test.pvalue
        return SimpleNamespace(params=params, pvalues=pvalues, f_pvalue=f_pvalue)


def read_predictors(arguments: dict[str, Any]) -> Predictors:
    source, family = arguments["source"], as_family(arguments["family"])
    if isinstance(source, str):
        each = designs_of(source, arguments)
        if len(each) == 1 or len(each[0].fitted_names) > 1:
            return _of_design(averaged(each), None, family)
        models = [column_model(design, family) for design in each]
        fit = agreed([model.fit() for model in models]) if models[0]._can_fit else None
        return _of_design(averaged(each), fit, family)
    if not is_fitted("collinearity", source):
        refuse_reading(arguments, "missing", "weights")
        each = frame_designs(source, arguments["missing"], weights=arguments["weights"])
        return _of_design(averaged(each), None, family)
    refuse_reading(arguments, "missing")
    if hasattr(source.model, "design"):
        each = [fit.model.design for fit in getattr(source, "fits", [source])]
        return _of_design(averaged([one.usual or one for one in each]), source, family)
    return statsmodels_predictors(source)


def _of_design(design: Design, results: Any, family: Family) -> Predictors:
    outcome = family.outcome(design) if results is None else results.model.outcome
    is_single = not (results is None or isinstance(results, PooledResults))
    whole = design.without_covariates()
    if is_single and not design.covariate_names:
        # Only the model has a correlation matrix's moments, or orthogonalized columns.
        sample = results.model.sample.as_given
    else:
        # A log hazard goes with a Cox fit's residuals, and against its times.
        y = outcome.working_response(design.y, design.covariates, design.weights)
        sample = whole.compressed(whole.x, y)
    owner = np.repeat(np.arange(len(whole.terms)), np.diff(whole.terms.starts))
    responses = design.response_names if outcome.is_linear else []
    described = sample, whole.names, whole.terms.term_names, owner, design.notes
    return Predictors(*described, results, responses, outcome, family.cov_type)


def statsmodels_predictors(results: Any) -> Predictors:
    model = results.model
    if getattr(model, "exog", None) is None:
        raise ValueError(
            "These results hold no predictors, perhaps after remove_data(). Call "
            "collinearity(formula, data) instead."
        )
    exog, endog = np.asarray(model.exog, float), np.asarray(model.endog, float)
    if not np.isfinite(exog).all():
        raise ValueError("The predictors have missing values; fit with missing='drop'.")
    labels = np.array(list(map(str, model.data.xnames)), dtype=object)
    slopes = np.arange(exog.shape[1]) != model.data.const_idx
    # statsmodels 0.15 renamed design_info, and it may now come from formulaic.
    data, terms = model.data, labels.copy()
    spec = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    for term, at in getattr(spec, "term_slices", {}).items():
        terms[at] = term.name() if hasattr(term, "name") else str(term)
    owner, term_names = pd.factorize(terms[slopes])

    # Only the linear models have an F test, and signs that a correlation predicts.
    fit, y = None, None
    if endog.ndim == 1 and hasattr(results, "f_pvalue") and np.isfinite(endog).all():
        fit, y = SimpleNamespace(), endog[:, None]
        with np.errstate(all="ignore"):
            fit.params = pd.Series(np.asarray(results.params), labels)
            fit.pvalues = pd.Series(np.asarray(results.pvalues), labels)
            fit.f_pvalue = float(results.f_pvalue)
    kind = type(model).__name__
    note = f"These figures are computed without any weights that {kind} gives the rows."
    notes = [] if kind == "OLS" else [note]
    sample = Sample.of(exog[:, slopes], y, intercept=not slopes.all())
    return Predictors(sample, list(labels[slopes]), list(term_names), owner, notes, fit)
