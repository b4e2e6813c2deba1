"""Regression on terms made orthogonal in their written order."""

from __future__ import annotations

from typing import Any, Self

import pandas as pd

from dimred.design import Design
from dimred.inference.columns.given_columns import GivenColumns
from dimred.inference.resampling import Resampling
from dimred.models.ols import OLS, LeastSquaresModel
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.equation import least_squares
from dimred.numerics.linear.sequential import Residualizer
from dimred.options import check_square
from dimred.results.least_squares.gram_schmidt_results import GramSchmidtResults


class GramSchmidt(LeastSquaresModel[GramSchmidtResults]):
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
    weights : array_like, shape (n,), optional
        As in `from_formula`.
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
        self, endog: Any, exog: Any = None, *, terms: Any = None, **options: Any
    ) -> None:
        super().__init__(endog, exog, **options)
        design, self._original = self.design, OLS(self.design, self.sample)
        self.terms = design.terms if terms is None else design.find_terms(terms)
        self.residualizer = Residualizer.of(
            self.sample, [t.columns for t in self.terms]
        )
        self.sample = design.compressed(self.residualizer.apply(design.x))

    def _check(self, design: Design) -> None:
        super()._check(design)
        check_square("GramSchmidt", design.x.shape[1], "Use fewer predictors.")

    def with_design(self, design: Design) -> Self:
        """Return a model with the same options, of this design."""
        chosen = {term.name for term in self.terms}
        terms = [term.name for term in design.terms if term.name in chosen]
        return type(self)(design, terms=terms)

    @property
    def original(self) -> OLS:
        """The OLS model of the predictors as they were given."""
        return self._original

    def encode(
        self, new: Any, needed: Ints | None = None
    ) -> tuple[tuple[Floats, Floats], pd.Index]:
        """Return the orthogonalized predictors of new data, or of the model's own."""
        (covariates, x), index = super().encode(new)
        return (covariates, x if new is None else self.residualizer.apply(x)), index

    def _results(self, resampling: Resampling) -> GramSchmidtResults:
        fit = least_squares(self.sample)
        return GramSchmidtResults(self, GivenColumns(fit, resampling))
