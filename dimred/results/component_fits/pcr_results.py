"""The results of principal components regression."""

from __future__ import annotations

import pandas as pd

from dimred.report.rounding import PValue
from dimred.results.component_fits.component_results import ComponentResults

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

    title = "PCR Regression Results"
    prefix = "PC"

    @property
    def eigenvalues(self) -> pd.Series:
        """The variance of every principal component, kept or not."""
        values = self._reduction.spectrum.values**2 / (self.nobs - 1)
        return pd.Series(values, pd.RangeIndex(1, len(values) + 1, name="component"))

    def _ends_in_a_tie(self) -> bool:
        """Whether the gap after the last eigenvalue kept is within its error."""
        last, *rest = self._reduction.spectrum.values[self.n_components - 1 :][:2] ** 2
        return bool(rest and last - rest[0] < last * (2 / self.nobs) ** 0.5)

    def method_notes(self) -> list[str]:
        notes, inference = super().method_notes(), self.inference
        if inference.covariance.resampled and self._ends_in_a_tie():
            notes.append(
                f"PC{self.n_components} and the next component have variances within "
                "sampling error of each other, so which of them is kept is unstable. "
                "That can inflate the coefficients' errors; try one more or one fewer."
            )
        dropped, name = inference.dropped_signal(), self.endog_names
        if dropped is None:
            return notes
        if dropped.pvalue < LEVEL:
            notes.append(
                f"The next {dropped.df_num} components, which were dropped, hold "
                f"significant signal about {name} ({PValue(dropped.pvalue).stated}). "
                "Consider more components, or PLSR."
            )
        if self.components.pvalues.min() < LEVEL <= self.f_pvalue:
            notes.append(
                "The model is not significant, and each component is tested on its "
                f"own: one of {self.n_components} reaches p < {LEVEL} by chance in "
                f"{1 - (1 - LEVEL) ** self.n_components:.0%} of samples."
            )
        return notes
