"""Regression on terms made orthogonal in their written order."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, Rows
from dimred.design import Design
from dimred.design.names import abridged
from dimred.models.model import ROW_OPTIONS
from dimred.models.ols import OLS, ColumnModel
from dimred.numerics.sample import Sample
from dimred.options import check_square, forwarded
from dimred.report import apa
from dimred.results.ols_results import OLSResults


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
        return pd.DataFrame(self.model._recipe, names, names, copy=True)

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the orthogonalized columns of new rows, or of the rows used."""
        (_, x), index = self.model.encode(exog)
        return pd.DataFrame(x, index, self._names[self._predictors], copy=True)

    def back_transform(self) -> OLSResults:
        """Return the same fit in terms of the original predictors, which is OLS."""
        model = self.model.original
        return model._results(replace(self.inference.resampling, sample=model.sample))

    def anova(self, typ: int | str = 1) -> pd.DataFrame:
        """Test each original term; by default in sequence, as the model does."""
        return self.back_transform().anova(typ)

    def _method_sentences(self) -> list[str]:
        names = apa.listing([term.name for term in self.model.terms])
        return [
            f"We replaced each of {names} by its residual on the terms before it "
            "(Gram-Schmidt), so that it is tested given only those."
        ]

    def method_notes(self) -> list[str]:
        names = [term.name for term in self.model.terms]
        every = len(names) == len(self.model.design.terms)
        return [
            f"{'Each term' if every else 'Each of ' + abridged(names)} is replaced by "
            "its residual on the terms written before it, so the coefficients depend "
            "on that order. back_transform() gives those of the original predictors.",
            *super().method_notes(),
        ]


class GramSchmidt(ColumnModel[GramSchmidtResults]):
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
    weights, groups, missing
        As in `GLM.from_formula`.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.GramSchmidt.from_formula("kbit ~ Def3 + Samp3", df).fit()
    >>> res.vif.round(6).tolist()
    [1.0, 1.0]
    """

    _options: ClassVar = {"terms": None, **ROW_OPTIONS}
    _results_class = GramSchmidtResults

    original = forwarded("_original", "The OLS model of the predictors as given.")

    def _configure(self, options: dict[str, Any]) -> None:
        self._asked = options["terms"]

    def _take(self, design: Design, sample: Sample | None = None) -> None:
        check_square("GramSchmidt", design.x.shape[1], "Use fewer predictors.")
        super()._take(design)  # any sample given is of the orthogonalized columns
        self._original = OLS(design, self.sample)
        asked, factor = self._asked, self.sample.predictor_factors
        self.terms = design.terms if asked is None else design.find_terms(asked)
        # The terms that are not replaced keep their columns, means and all.
        self._recipe = np.eye(p := self.sample.n_predictors)
        self._means = self.sample.mean[:p].copy()
        for term in self.terms:
            at = slice(term.columns.start, term.columns.stop)
            r = np.searchsorted(factor.kept, at.start)
            known = factor.basis[:, :r].T @ self.sample.x_root[:, at]
            self._recipe[factor.kept[:r], at] = -factor.inverse[:r, :r] @ known
            # A column that the earlier ones determine becomes zero.
            self._recipe[:, np.setdiff1d(term.columns, factor.kept)] = 0.0
            self._means[at] = 0.0
        self.sample = design.compressed(self._orthogonal(design.x))

    def _orthogonal(self, x: Floats) -> Floats:
        centred = x - self._original.sample.mean[: x.shape[1]]
        return centred @ self._recipe + self._means

    def encode(self, new: Any, needed: Ints | None = None) -> tuple[Rows, pd.Index]:
        """Return the orthogonalized predictors of new data, or of the model's own."""
        (covariates, x), index = super().encode(new)
        return (covariates, x if new is None else self._orthogonal(x)), index
