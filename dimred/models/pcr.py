"""Principal components regression."""

from functools import cached_property
from typing import Any, Self

import pandas as pd

from dimred.design import correlation_design
from dimred.models.component_model import ComponentModel
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.report import PValue, apa
from dimred.results.component_results import ComponentResults


class PCRResults(ComponentResults):
    """The results of `PCR`.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.components.params.index.tolist()
    ['PC1', 'PC2', 'PC3']
    """

    title = "PCR Regression Results"
    prefix = "PC"
    _method_name = "principal components regression (Massy, 1965)"

    @property
    def eigenvalues(self) -> pd.Series:
        """The variance of every principal component, kept or not."""
        values = self._reduction.spectrum.values**2 / (self.nobs - 1)
        return pd.Series(values, pd.RangeIndex(1, len(values) + 1, name="component"))

    @cached_property
    def dropped_pvalue(self) -> float:
        """The p-value of the components that were dropped; small if they hold signal.

        It is NaN with groups or weights, if none were dropped, or if the response chose
        the count.
        """
        test = self.inference.dropped_signal()
        return float("nan") if test is None else test.pvalue

    def _ends_in_a_tie(self) -> bool:
        """Whether the gap after the last eigenvalue kept is within its error."""
        last, *rest = self._reduction.spectrum.values[self.n_components - 1 :][:2] ** 2
        return bool(rest and last - rest[0] < last * (2 / self.nobs) ** 0.5)

    def method_notes(self) -> list[str]:
        notes = super().method_notes()
        if self.inference.covariance.joint_df is not None and self._ends_in_a_tie():
            notes.append(
                f"PC{self.n_components} and the next component have variances within "
                "sampling error of each other, so which of them is kept is unstable. "
                "That can inflate the coefficients' errors; try one more or one fewer."
            )
        return notes

    @property
    def _tested(self) -> str:  # type: ignore[override]
        if self._shared.choice.used_response:
            return "the predictors"
        if self.n_components == 1:
            return "the first principal component"
        return f"the first {self.n_components} principal components"

    def _warnings(self) -> list[str]:
        if not self.dropped_pvalue < apa.LEVEL:
            return []
        return [
            "The components that were dropped hold signal that this fit misses "
            f"({PValue(self.dropped_pvalue).stated}); try PLSR, or fit('cv')."
        ]

    def _caveats(self) -> list[str]:
        if not self.dropped_pvalue < apa.LEVEL:
            return []
        return [
            "The components that were dropped were also related to the response, "
            f"{apa.p(self.dropped_pvalue)}, so the fit misses part of the relation."
        ]


class PCR(ComponentModel):
    """Regress on the leading principal components of the predictors.

    With V the leading eigenvectors of Z'Z, α is the regression of y on ZV, and the
    predictors' standardized coefficients are β = Vα. By default parallel analysis
    chooses the count, and the model, components and predictors have jackknife tests.

    Parameters
    ----------
    endog : array_like, shape (n,) or (n, q)
    exog : array_like, shape (n, p)
    covariates : str, list of str or array_like, optional
        Adjusted for, and kept out of the components.
    family, weights, groups, event, status, strata, entry, exposure, missing
        As in `GLM.from_formula`.
    standardize : bool or "pareto", default True
        If false, the variables are only centred; "pareto" divides by the SD's root.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> dimred.PCR.from_formula("kbit ~ .", df).fit().n_components
    3
    >>> dimred.PCR.from_correlation("kbit ~ .", df.corr(), 100).fit().n_components
    3
    """

    rule = PrincipalAxes()
    default_count = "parallel"
    results_class = PCRResults

    @classmethod
    def from_correlation(
        cls,
        formula: str,
        corr: Any,
        nobs: int,
        *,
        sd: Any = None,
        mean: Any = None,
        standardize: bool | str = True,
    ) -> Self:
        """Build the model from a correlation matrix, as `OLS.from_correlation` does.

        There are no rows to jackknife, so the predictors' errors are the textbook
        ones. The components' tests are exact.
        """
        design, sample = correlation_design(formula, corr, nobs, sd=sd, mean=mean)
        return cls(design, sample, standardize=standardize)
