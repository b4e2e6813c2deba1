"""The results of regression on terms made orthogonal."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from dimred.design.names import abridged
from dimred.inference.columns.given_columns import GivenColumns
from dimred.numerics.linear.equation import least_squares
from dimred.results.least_squares.ols_results import OLSResults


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

    title = "Gram-Schmidt Regression Results"

    @property
    def weights(self) -> pd.DataFrame:
        """The recipe of each new column, down a column, from the centred originals."""
        names = self._names[self._predictors]
        return pd.DataFrame(self.model.residualizer.weights, names, names, copy=True)

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the orthogonalized columns of new rows, or of the rows used."""
        (_, x), index = self.model.encode(exog)
        return pd.DataFrame(x, index, self._names[self._predictors], copy=True)

    def back_transform(self) -> OLSResults:
        """Return the same fit in terms of the original predictors, which is OLS."""
        model = self.model.original
        resampling = replace(self.inference.resampling, sample=model.sample)
        return OLSResults(model, GivenColumns(least_squares(model.sample), resampling))

    def anova(self, typ: int | str = 1) -> pd.DataFrame:
        """Test each original term; by default in sequence, as the model does."""
        return self.back_transform().anova(typ)

    def method_notes(self) -> list[str]:
        names = [term.name for term in self.model.terms]
        every = len(names) == len(self.model.design.terms)
        return [
            f"{'Each term' if every else 'Each of ' + abridged(names)} is replaced by "
            "its residual on the terms written before it, so the coefficients depend "
            "on that order. back_transform() gives those of the original predictors.",
            *super().method_notes(),
        ]
