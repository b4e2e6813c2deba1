"""The figures that measure multicollinearity."""

from functools import cached_property

import numpy as np
import pandas as pd

from dimred.diagnostics import findings
from dimred.diagnostics.predictors import Predictors
from dimred.inference.factorability import (
    SphericityTest,
    bartlett_test,
    sampling_adequacy,
)
from dimred.numerics.arrays import Bools, Floats, column_squares, ratio
from dimred.numerics.linear import dependence
from dimred.options import check_square


class CollinearityMeasures:
    """The figures of a collinearity report, each computed on first use."""

    def __init__(self, predictors: Predictors, centered: bool) -> None:
        self._predictors, self._sample = predictors, predictors.sample
        self._names = pd.Index(predictors.names)
        self.centered, self.nobs = bool(centered), predictors.sample.nobs

    @property
    def rank(self) -> int:
        """The number of predictors that earlier ones do not determine."""
        return len(self._sample.predictor_factors.kept)

    @cached_property
    def vif(self) -> pd.Series:
        """1 / (1 - R²) of each predictor on the others; infinite if R² is 1."""
        norms = self._sample.norm[: len(self._names)]
        vif = self._sample.predictor_factors.inflation(norms)
        return pd.Series(vif, self._names, name="vif")

    @property
    def tolerance(self) -> pd.Series:
        """The share of each predictor's variance that the others leave: 1 / VIF."""
        return (1 / self.vif).rename("tolerance")

    @cached_property
    def gvif_table(self) -> pd.DataFrame:
        """Each term's ``gvif``, its ``df``, and ``se_factor`` = GVIF^(1 / (2 df))."""
        owner, vif = self._predictors.owner, self.vif.to_numpy()
        by_term = pd.Series(vif).groupby(owner)
        gvif, df = by_term.max().to_numpy(copy=True), by_term.count().to_numpy()
        for term in np.flatnonzero((df > 1) & np.isfinite(gvif)):
            columns = np.flatnonzero((owner == term) & self._varying)
            gvif[term] = dependence.generalized_vif(self._sample, columns)
        se_factor = gvif ** ratio(0.5, df, 1.0)
        columns_ = {"gvif": gvif, "df": df, "se_factor": se_factor}
        return pd.DataFrame(columns_, self._predictors.term_names)

    @property
    def gvif(self) -> pd.Series:
        """Each term's generalized VIF, which no choice of a factor's coding changes."""
        return self.gvif_table["gvif"]

    @cached_property
    def correlation(self) -> pd.DataFrame:
        """The predictors' correlation matrix."""
        self._check_square("correlation")
        return self._gram(dependence.unit_root(self._sample).T).clip(-1, 1)

    @cached_property
    def determinant(self) -> float:
        """Its determinant: 1 for uncorrelated predictors, 0 for dependent ones."""
        if self.rank < self._varying.sum():
            return 0.0
        factor = self._sample.predictor_factors
        return float(
            np.prod((np.diag(factor.upper) / self._sample.norm[factor.kept]) ** 2)
        )

    @cached_property
    def inverse_correlation(self) -> pd.DataFrame:
        """Its inverse, whose diagonal holds the VIFs.

        A predictor in an exact dependency has infinity there, and NaN elsewhere.
        """
        self._check_square("inverse_correlation")
        root = dependence.inverse_root(self._sample)
        root[~np.isfinite(self.vif.to_numpy())] = np.nan
        return self._gram(root).mask(np.eye(len(root), dtype=bool), self.vif, axis=0)

    @property
    def kmo(self) -> float:
        """The Kaiser-Meyer-Olkin measure, from 0 to 1, of how well components suit.

        It is near 1 if a few shared sources account for the correlations, and NaN if
        there is an exact dependency.
        """
        return self._adequacy[0]

    @property
    def msa(self) -> pd.Series:
        """The same measure of sampling adequacy for each predictor."""
        return pd.Series(self._adequacy[1], self._names, name="msa", copy=True)

    @property
    def bartlett(self) -> SphericityTest:
        """Bartlett's test of no correlation: ``statistic``, ``df`` and ``pvalue``."""
        return bartlett_test(self._sample)

    @cached_property
    def closest(self) -> pd.DataFrame:
        """Each predictor's most correlated ``partner``, and their ``correlation``."""
        partner, correlation = dependence.closest_partners(self._sample)
        columns = {"partner": self._names[partner], "correlation": correlation}
        table = pd.DataFrame(columns, self._names)
        return table.where(table["correlation"] != 0, axis=0)

    @cached_property
    def eigenvalues(self) -> pd.Series:
        """Those of the unit-length columns' cross-products, largest first."""
        values = self._belsley.eigenvalues
        dimensions = pd.RangeIndex(1, len(values) + 1, name="dimension")
        return pd.Series(values, dimensions, name="eigenvalue")

    @property
    def condition_indices(self) -> pd.Series:
        """The root of the largest eigenvalue over each; infinite if that is zero."""
        return np.sqrt(self.eigenvalues[1] / self.eigenvalues).rename("condition_index")

    @property
    def condition_number(self) -> float:
        """The largest condition index."""
        return float(self.condition_indices.iloc[-1])

    @cached_property
    def variance_proportions(self) -> pd.DataFrame:
        """Each dimension's (row's) share of each coefficient's variance."""
        self._check_square("variance_proportions")
        names = ["Intercept"] * self._with_intercept + list(self._names[self._varying])
        return pd.DataFrame(self._belsley.proportions, self.eigenvalues.index, names)

    @cached_property
    def dependencies(self) -> list[str]:
        """An equation for each predictor that earlier ones determine exactly."""
        return list(findings.equations(self._predictors))

    @cached_property
    def findings(self) -> list[str]:
        """What the figures mean for a regression, and which remedy fits."""
        return findings.describe(self._predictors, self.gvif_table)

    @property
    def _varying(self) -> Bools:
        return self._sample.norm[: len(self._names)] > 0

    @property
    def _with_intercept(self) -> bool:
        return self._sample.intercept and not self.centered

    @cached_property
    def _adequacy(self) -> tuple[float, Floats]:
        return sampling_adequacy(self._sample)

    @cached_property
    def _belsley(self) -> dependence.Belsley:
        return dependence.Belsley.of(self._sample, self._with_intercept)

    def _gram(self, rows: Floats) -> pd.DataFrame:
        rows = np.where(column_squares(rows.T)[:, None] > 0, rows, np.nan)
        return pd.DataFrame(rows @ rows.T, self._names, self._names, copy=False)

    def _check_square(self, what: str) -> None:
        check_square(
            what, len(self._names), "Use summary() or .closest, or pass fewer columns."
        )
