"""Principal components regression."""

from __future__ import annotations

from typing import Any, Self

import pandas as pd

from dimred.design import correlation_design
from dimred.models.counted_model import CountedModel
from dimred.numerics.rules.pca import principal_components
from dimred.report.rounding import PValue, format_column
from dimred.results.component_results import ComponentResults

LEVEL = 0.05


class PCRResults(ComponentResults):
    """The results of `PCR`.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.components.params.index.tolist()
    ['PC1', 'PC2', 'PC3']
    """

    _title = "PCR Regression Results"
    _prefix = "PC"
    _supervised = False

    @property
    def eigenvalues(self) -> pd.Series:
        """The variance of every principal component, kept or not."""
        values = self._analysis.spectrum.values**2 / (self.nobs - 1)
        return pd.Series(values, pd.RangeIndex(1, len(values) + 1, name="component"))

    def _ends_in_a_tie(self) -> bool:
        """Whether the gap after the last eigenvalue kept is within its error."""
        last, *rest = self._analysis.spectrum.values[self.n_components - 1 :][:2] ** 2
        return bool(rest and last - rest[0] < last * (2 / self.nobs) ** 0.5)

    def _method_notes(self) -> list[str]:
        notes, tests = super()._method_notes(), self._tests
        if not self._textbook and self._ends_in_a_tie():
            notes.append(
                f"PC{self.n_components} and the next component have variances within "
                "sampling error of each other, so which of them is kept is unstable. "
                "That can inflate the coefficients' errors; try one more or one fewer."
            )
        if tests.permuted or self._plan.groups is not None:
            return notes
        dropped, name = tests.dropped_signal(), self.endog_names
        if dropped.pvalue < LEVEL:
            notes.append(
                f"The next {dropped.df_num} components, which were dropped, hold "
                f"significant signal about {name} ({_p(dropped.pvalue)}). Consider "
                "more components, or PLSR."
            )
        if tests.pvalues.min() < LEVEL <= self.f_pvalue:
            notes.append(
                "The model is not significant, and each component is tested on its "
                f"own: one of {self.n_components} reaches p < {LEVEL} by chance in "
                f"{1 - (1 - LEVEL) ** self.n_components:.0%} of samples."
            )
        if tests.has_unequal_variance:
            notes.append(
                f"The spread of {name} changes with the scores, which t and F do not "
                "allow for. So the model and its components must also pass the "
                f"permutation test, which gives {_p(tests.association.pvalue)}."
            )
        return notes


def _p(pvalue: float) -> str:
    text = format_column([PValue(pvalue)])[0]
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


class PCR(CountedModel):
    """Regress on the leading principal components of the predictors.

    With V the leading eigenvectors of Z'Z, α is the regression of y on ZV, and the
    predictors' standardized coefficients are β = Vα. By default parallel analysis
    chooses the count, the components have classical tests, and the predictors have
    jackknife tests.

    Parameters
    ----------
    endog : array_like, shape (n,) or (n, q)
    exog : array_like, shape (n, p)
    covariates : str, list of str or array_like, optional
        Adjusted for, and kept out of the components.
    missing : {"drop", "raise"}
    standardize : bool, default True
        If false, the variables are only centred.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.n_components
    3
    """

    _rule = staticmethod(principal_components)
    _default_count = "parallel"
    _results = PCRResults

    @classmethod
    def from_correlation(
        cls,
        formula: str,
        corr: Any,
        nobs: int,
        *,
        sd: Any = None,
        mean: Any = None,
        standardize: bool = True,
    ) -> Self:
        """Build the model from a correlation matrix, as `OLS.from_correlation` does.

        There are no rows to jackknife, so the predictors' errors are the textbook
        ones. The components' tests are exact.

        Examples
        --------
        >>> import dimred
        >>> corr = dimred.datasets.load_kbit(nobs=100).corr()
        >>> dimred.PCR.from_correlation("kbit ~ .", corr, 100).fit().n_components
        3
        """
        design, moments = correlation_design(formula, corr, nobs, sd=sd, mean=mean)
        return cls._of(design, moments, standardize=standardize)
