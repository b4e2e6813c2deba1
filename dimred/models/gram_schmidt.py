"""Regression on terms made orthogonal in their written order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, Rows
from dimred.design import Design
from dimred.design.names import abridged
from dimred.inference.given_columns import GivenColumns
from dimred.inference.resampling import Resampling
from dimred.models.ols import OLS, ColumnModel
from dimred.numerics.equation import least_squares
from dimred.numerics.sample import Sample
from dimred.options import check_square, forwarded
from dimred.report import apa
from dimred.results.ols_results import OLSResults


@dataclass(frozen=True)
class Residualizer:
    """The map ``(x - mean) @ weights + offset``; other columns pass unchanged."""

    mean: Floats
    weights: Floats
    offset: Floats

    @classmethod
    def of(cls, sample: Sample, blocks: Sequence[range]) -> Self:
        """Learn the map. A column that the earlier ones determine becomes zero."""
        factor, p = sample.predictor_factors, sample.n_predictors
        mean, weights = sample.mean[:p], np.eye(p)
        offset = mean.copy()
        for block in blocks:
            columns = slice(block.start, block.stop)
            r = np.searchsorted(factor.kept, block.start)
            known = factor.basis[:, :r].T @ sample.x_root[:, columns]
            weights[factor.kept[:r], columns] = -factor.inverse[:r, :r] @ known
            weights[:, np.setdiff1d(block, factor.kept)] = 0.0
            offset[columns] = 0.0
        return cls(mean, weights, offset)

    def apply(self, x: Floats) -> Floats:
        """Transform rows (n, p)."""
        return (x - self.mean) @ self.weights + self.offset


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

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        terms: Any = None,
        weights: Any = None,
        groups: Any = None,
        subset: Any = None,
        missing: str = "drop",
        **unknown: Any,
    ) -> Self:
        """Build the model from a formula and a frame, as `GLM.from_formula` does."""
        return cls._from_formula(locals())

    def _configure(self, terms: Any = None) -> None:
        self._asked = terms

    original = forwarded("_original", "The OLS model of the predictors as given.")

    def _take(self, design: Design, sample: Sample | None = None) -> None:
        super()._take(design, sample)
        terms = self._asked
        self._original = OLS(design, self.sample)
        self.terms = design.terms if terms is None else design.find_terms(terms)
        blocks = [term.columns for term in self.terms]
        self.residualizer = Residualizer.of(self.sample, blocks)
        self.sample = design.compressed(self.residualizer.apply(design.x))

    def _check(self, design: Design) -> None:
        super()._check(design)
        check_square("GramSchmidt", design.x.shape[1], "Use fewer predictors.")

    def with_design(self, design: Design) -> Self:
        """Return a model with the same options, of this design."""
        chosen = {term.name for term in self.terms}
        terms = [term.name for term in design.terms if term.name in chosen]
        return type(self)(design, terms=terms)

    def encode(self, new: Any, needed: Ints | None = None) -> tuple[Rows, pd.Index]:
        """Return the orthogonalized predictors of new data, or of the model's own."""
        (covariates, x), index = super().encode(new)
        return (covariates, x if new is None else self.residualizer.apply(x)), index

    def _results(self, resampling: Resampling) -> GramSchmidtResults:
        fit = least_squares(self.sample)
        return GramSchmidtResults(self, GivenColumns(fit, resampling))
