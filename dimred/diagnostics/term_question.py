"""Read the arguments that ``associations`` and the searches for sets share."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Ints
from dimred.design import array_design
from dimred.diagnostics import arguments
from dimred.diagnostics.predictors import statsmodels_predictors
from dimred.inference.terms.set_tests import ScoreTest
from dimred.inference.terms.term_rows import TermRows
from dimred.models.model import Model
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.report.apa import listing
from dimred.results.pooled.pooling import responses_of
from dimred.results.summaries import row_facts


class TermQuestion:
    """One response and named terms; term t has the columns from ``starts[t]``."""

    def __init__(self, model: Model, groups: Any, seed: int, codes: Any = None) -> None:
        # The groups that were asked for go before the codes of a fit's own.
        if groups is not None or codes is None:
            model, groups = model.for_labels(groups)
        self.model, design, sample = model, model.design, model.sample
        arguments.check_regression(design, classes=True)
        asked = model._resampling("HC2", groups, None, seed)
        if not sample.squares[: sample.n_predictors].any():
            raise ValueError("No predictor varies beyond the covariates: none matters.")
        codes = codes if groups is None else asked.groups
        self.resampling = replace(asked, groups=codes, events=None)
        self.names = pd.Index(design.terms.term_names, name="term")
        self.starts = design.terms.starts

    @cached_property
    def rows(self) -> TermRows:
        return TermRows.of(self.resampling, self.starts)

    def score_test(self) -> ScoreTest | None:
        """Return the test of sets in the model's likelihood, if it has one."""
        if not isinstance(self.model.outcome, LikelihoodOutcome):
            return None
        return ScoreTest(self.rows, self.resampling, self.starts, self.model.outcome)

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"Dep. Variable": self.model.endog_names}
        facts |= row_facts(self.model.sample) | {"No. Terms": len(self.names)}
        if self.resampling.groups is not None:
            facts["No. Groups"] = self.resampling.n_units
        return facts

    def notes(self, tested: Ints | None = None) -> list[str]:
        """Say what was adjusted for, and which terms are not among those ``tested``."""
        design, notes = self.model.design, []
        tested = self.rows.bases.given if tested is None else tested
        if covariates := design.covariate_terms.term_names:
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


def read_questions(caller: str, given: dict[str, Any]) -> list[TermQuestion]:
    """Accept a formula and its data, or results; each imputation gets a question."""
    source, groups, seed = given["formula"], given["groups"], given["seed"]
    if isinstance(source, str):
        designs = arguments.designs_of(source, given, seed=seed, groups=groups)
        family = given["family"]
        return [TermQuestion(Model(d, family=family), groups, seed) for d in designs]
    if not arguments.is_fitted(caller, source):
        raise TypeError(
            f"{caller} takes a formula and its data, as in {caller}('y ~ .', data), "
            f"or fitted results, not {type(source).__name__}."
        )
    arguments.refuse_reading(given)
    if not isinstance(source.model, Model):
        return [_of_statsmodels(caller, source, groups, seed)]
    source = responses_of(source)[0]
    fits, codes = getattr(source, "fits", [source]), source.inference.resampling.groups
    return [TermQuestion(fit.model.original, groups, seed, codes) for fit in fits]


def _of_statsmodels(caller: str, results: Any, groups: Any, seed: int) -> TermQuestion:
    """Rebuild a least-squares model from its columns, and gather those into terms."""
    kind = type(results.model).__name__
    if kind not in ("OLS", "WLS"):
        raise TypeError(
            f"From statsmodels, {caller} takes the results of OLS and WLS, not {kind}. "
            f"Call {caller}(formula, data) instead."
        )
    given, model = statsmodels_predictors(results), results.model
    endog = pd.Series(model.endog, model.data.row_labels, name=model.endog_names)
    exog = pd.DataFrame(given.sample.rows()[1], model.data.row_labels, given.names)
    design = array_design(endog, exog, weights=model.weights if kind == "WLS" else None)
    design = replace(design, intercept=given.sample.intercept)
    if groups is None and results.cov_type == "cluster":
        groups = results.cov_kwds["groups"]
    question = TermQuestion(Model(design), groups, seed)
    question.names = pd.Index(given.term_names, name="term")
    # The design takes a further column of ones for the intercept, and leaves it out.
    owner = given.owner[np.isin(given.names, design.names)]
    question.starts = np.searchsorted(owner, np.arange(len(question.names) + 1))
    return question
