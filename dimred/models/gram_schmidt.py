"""Regression on terms made orthogonal in their written order."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from dimred.design import Design, Moments, array_design
from dimred.design.names import abridged
from dimred.models.ols import OLS, LeastSquaresModel
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.equation import least_squares
from dimred.numerics.linear.sequential import Residualizer
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import Factorization
from dimred.options import check_square
from dimred.results.ols_results import OLSResults


class GramSchmidt(LeastSquaresModel):
    """Least squares with each term replaced by its residual on the terms before it.

    The fitted values are those of OLS. A coefficient is now a term's effect given
    only the earlier terms, and its test is the sequential (type I) test. That
    changes the question, and adds no information.

    Parameters
    ----------
    endog : array_like, shape (n,)
    exog : array_like, shape (n, p)
    terms : str or list of str, optional
        The terms to replace. The default is all of them.
    missing : {"drop", "raise"}

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.GramSchmidt.from_formula("kbit ~ Def3 + Samp3", df).fit()
    >>> res.vif.round(6).tolist()
    [1.0, 1.0]
    """

    def __init__(
        self, endog: Any, exog: Any, *, terms: Any = None, missing: str = "drop"
    ) -> None:
        self._configure(terms=terms)
        self._attach(array_design(endog, exog, missing=missing))

    def _configure(self, *, terms: Any = None, **unknown: Any) -> None:
        super()._configure(**unknown)
        self._asked = terms

    def _attach(self, design: Design, moments: Moments | None = None) -> None:
        check_square("GramSchmidt", design.x.shape[1], "Use fewer predictors.")
        super()._attach(design)
        self.terms = (
            design.terms if self._asked is None else design.find_terms(self._asked)
        )
        self._original = OLS.__new__(OLS)
        self._original.design, self._original.sample = design, self.sample
        self._residualizer = Residualizer.of(
            self.sample, [t.columns for t in self.terms]
        )
        x = self._residualizer.apply(design.x)
        self.sample = Sample.of(x, design.y, intercept=design.intercept)

    def _encode(
        self, new: Any, needed: Ints | None = None
    ) -> tuple[tuple[Floats, Floats], pd.Index]:
        (covariates, x), index = super()._encode(new)
        return (covariates, x if new is None else self._residualizer.apply(x)), index

    def fit(self, **options: Any) -> GramSchmidtResults:
        """Fit the model; ``options`` are those of `OLS.fit`."""
        resampling = self._least_squares_plan(**options)
        return GramSchmidtResults(self, least_squares(self.sample), resampling)


class GramSchmidtResults(OLSResults):
    """The results of `GramSchmidt`; ``params`` belong to the orthogonalized columns.

    Examples
    --------
    >>> import numpy as np
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.GramSchmidt.from_formula("kbit ~ Def3 + Samp3", df).fit()
    >>> slopes = res.weights @ res.params.iloc[1:]
    >>> np.allclose(slopes, res.back_transform().params.iloc[1:])
    True
    """

    model: GramSchmidt
    _title = "Gram-Schmidt Regression Results"

    @property
    def _factor(self) -> Factorization:
        return self.model._original.sample.predictor_factors

    @property
    def weights(self) -> pd.DataFrame:
        """The recipe of each new column, down a column, from the centred originals."""
        names = self._names[self._predictors]
        return pd.DataFrame(self.model._residualizer.weights, names, names, copy=True)

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the orthogonalized columns of new rows, or of the rows used."""
        (_, x), index = self.model._encode(exog)
        return pd.DataFrame(x, index, self._names[self._predictors], copy=True)

    def back_transform(self) -> OLSResults:
        """Return the same fit in terms of the original predictors, which is OLS."""
        model = self.model._original
        resampling = replace(self._plan, sample=model.sample)
        return OLSResults(model, least_squares(model.sample), resampling)

    def anova(self, typ: int | str = 1) -> pd.DataFrame:
        """Test each original term; by default in sequence, as the model does."""
        return self.back_transform().anova(typ)

    def _method_notes(self) -> list[str]:
        names = [term.name for term in self.model.terms]
        every = len(names) == len(self.model.design.terms)
        return [
            f"{'Each term' if every else 'Each of ' + abridged(names)} is replaced by "
            "its residual on the terms written before it, so the coefficients depend "
            "on that order. back_transform() gives those of the original predictors.",
            *super()._method_notes(),
        ]
