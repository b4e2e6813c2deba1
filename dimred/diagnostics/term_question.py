"""Read the arguments that ``associations`` and the searches for sets share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from dimred.design import array_design
from dimred.design.imputed_designs import blind_design, formula_designs
from dimred.diagnostics.predictors import check_regression, is_fitted, read_predictors
from dimred.families import as_family
from dimred.inference.resampling import Resampling
from dimred.inference.terms.term_rows import TermRows
from dimred.models.model import Model
from dimred.numerics.arrays import Ints
from dimred.options import check_count
from dimred.report.apa import listing
from dimred.results.pooled.pooling import responses_of

DEFAULTS = ("drop", "gaussian")
# The options that go with a formula; fitted results bring their own.
READING = ["covariates", "weights", "family", "subset", "missing"]
READING += ["event", "status", "strata", "entry", "exposure"]


@dataclass(frozen=True)
class TermQuestion:
    """One response and named terms; term t has the columns from ``starts[t]``."""

    model: Model
    resampling: Resampling
    names: pd.Index
    starts: Ints

    @cached_property
    def rows(self) -> TermRows:
        """The data as the tests take them."""
        return TermRows.of(self.resampling, self.starts, self.model.design.strata)

    def facts(self) -> dict[str, Any]:
        """Describe the data, for the head of a summary."""
        sample = self.model.sample
        facts: dict[str, Any] = {
            "Dep. Variable": self.model.endog_names,
            "No. Observations": sample.nobs,
            "No. Terms": len(self.names),
        }
        if self.resampling.groups is not None:
            facts["No. Groups"] = self.resampling.n_units
        if sample.weights is not None:
            facts["Effective Size (Kish)"] = sample.effective_nobs
        return facts

    def notes(self, tested: Ints | None = None) -> list[str]:
        """Say what was adjusted for, and which terms are not among those ``tested``."""
        design, notes = self.model.design, []
        tested = self.rows.bases.given if tested is None else tested
        if covariates := [term.name for term in design.covariate_terms]:
            notes.append(f"Every test is adjusted for {listing(covariates)}.")
        if len(left_out := self.names.delete(tested)):
            cause = "Constant or fixed by the covariates" if covariates else "Constant"
            notes.append(f"{cause}, and so not tested: {listing(list(left_out))}.")
        if any(len(design.terms[at].factors) > 1 for at in design.terms.coded):
            notes.append(
                "The tests of a product and of its parts depend on where each part is "
                "zero. Centre the parts first."
            )
        return [*notes, *design.notes]


def read_questions(caller: str, arguments: dict[str, Any]) -> list[TermQuestion]:
    """Accept the caller's formula and its data, or results.

    There is a question for each imputation, or else just one.
    """
    source, data, groups, seed = itemgetter("formula", "data", "groups", "seed")(
        arguments
    )
    reading = {name: arguments[name] for name in READING}
    check_count("seed", seed, 0)
    fitted_groups, owner = None, None
    if isinstance(source, str):
        if data is None:
            raise TypeError(f"A formula needs its data: {caller}(formula, data).")
        family = as_family(reading.pop("family"))
        reading |= {"response": family.response, "groups": groups}
        designs = formula_designs(source, data, seed=seed, **reading)
        models = [Model(design, family=family) for design in designs]
    else:
        _check_results(caller, source, {"data": data, **reading})
        if isinstance(source.model, Model):
            source = responses_of(source)[0]
            models = [fit.model.original for fit in getattr(source, "fits", [source])]
            fitted_groups = source.inference.resampling.groups
        else:
            *models, owner = _statsmodels_model(caller, source)
            if groups is None and source.cov_type == "cluster":
                groups = source.cov_kwds["groups"]
    return [_question(one, groups, fitted_groups, seed, owner) for one in models]


def without_response(questions: list[TermQuestion]) -> TermQuestion:
    """Return the question of fills that never saw the response."""
    first = questions[0]
    if len(questions) == 1:
        return first
    groups = first.resampling.groups
    design, rows = blind_design([one.model.design for one in questions], groups)
    labels = None if groups is None else groups[rows]
    return _question(
        first.model.with_design(design), labels, None, first.resampling.seed
    )


def _question(
    model: Model, groups: Any, fitted_groups: Any, seed: int, owner: Any = None
) -> TermQuestion:
    if groups is not None or fitted_groups is None:
        model, groups = model.for_labels(groups)
    check_regression(model.design, classes=True)
    model.sample.rows()
    if not model.sample.squares[: model.sample.n_predictors].any():
        raise ValueError(
            "No predictor varies beyond the covariates, so none can matter."
        )
    codes = (
        fitted_groups if groups is None else model.design.row_codes(groups, "groups")
    )

    resampling = Resampling(model.sample, "HC2", codes, seed=int(seed))
    if owner is None:
        terms = model.design.terms
        names, starts = [term.name for term in terms], terms.starts
    else:
        names, starts = owner
    return TermQuestion(model, resampling, pd.Index(names, name="term"), starts)


def _check_results(caller: str, source: Any, reading: dict[str, Any]) -> None:
    if not is_fitted(caller, source):
        raise TypeError(
            f"{caller} takes a formula and its data, as in {caller}('y ~ .', data), "
            f"or fitted results, not {type(source).__name__}."
        )
    for name, value in reading.items():
        if value is not None and not (isinstance(value, str) and value in DEFAULTS):
            raise TypeError(
                f"{name} goes only with a formula. Fitted results bring their own."
            )


def _statsmodels_model(
    caller: str, results: Any
) -> tuple[Model, tuple[list[str], Ints]]:
    """Rebuild a least-squares model; return its terms' names and first columns too."""
    kind = type(results.model).__name__
    if kind not in ("OLS", "WLS"):
        raise TypeError(
            f"From statsmodels, {caller} takes the results of OLS and WLS, not {kind}. "
            f"Call {caller}(formula, data) instead."
        )
    predictors = read_predictors(results, None, None, "drop")
    index = results.model.data.row_labels
    design = array_design(
        pd.Series(results.model.endog, index, name=results.model.endog_names),
        pd.DataFrame(predictors.sample.rows()[1], index, predictors.names),
        weights=results.model.weights if kind == "WLS" else None,
    )
    starts = np.append(0, np.cumsum(np.bincount(predictors.owner)))
    model = Model(replace(design, intercept=predictors.sample.intercept))
    return model, (predictors.term_names, starts)
