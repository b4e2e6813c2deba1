"""The results that PCR, PLSR and SPCR share."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dimred.inference import hypotheses
from dimred.inference.analysis import Analysis
from dimred.inference.component_tests import ComponentTests
from dimred.inference.covariance import N_RESAMPLES, Covariance
from dimred.inference.hypotheses import FTest
from dimred.inference.permutation.draws import N_PERMUTATIONS, permutes_rows
from dimred.inference.prediction import noise_variance
from dimred.inference.projection import Projection, Resampled
from dimred.inference.tuning import retuning
from dimred.models.component_model import ComponentModel, Count
from dimred.numerics.arrays import Floats, ratio
from dimred.report import Table
from dimred.results.component_plots import ComponentPlots
from dimred.results.components import Components
from dimred.results.permutation_test import PermutationTest
from dimred.results.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ComponentResults(Results, ComponentPlots):
    """One response's regression on components.

    A coefficient estimates the population's coefficient with the same number of
    components, which is not the partial effect that OLS estimates.

    Attributes
    ----------
    n_components : int
    components : Components
    """

    model: ComponentModel
    _prefix: ClassVar[str]
    _supervised: ClassVar[bool] = True
    _sequential: ClassVar[bool] = False

    def __init__(
        self, model: ComponentModel, analysis: Analysis, count: Count, response: int = 0
    ) -> None:
        super().__init__(
            model, analysis.reduction.linear_fit(response), analysis.resampling
        )
        self._analysis, self._count = analysis, count
        self.n_components = count.value
        used_y = self._supervised or count.curve is not None
        permuted = used_y and not self._textbook
        self._tests = ComponentTests(analysis, self._fit, permuted, self._sequential)
        self.components = Components(model, [self._tests], self._prefix)

    @property
    def _textbook(self) -> bool:
        return self.cov_type == "nonrobust"

    @cached_property
    def _covariance(self) -> Covariance:
        if self._textbook:
            return self._tests.given_scores.mapped(self._fit.basis_map)
        return self._analysis.covariances[self._fit.response]

    @cached_property
    def _floors(self) -> Floats:  # type: ignore[override]
        floors = np.zeros(len(self._names))
        if self._tests.permuted:
            floors[self._predictors] = self._tests.association.floor
        return floors

    @property
    def _test_name(self) -> str:
        return "permutation" if self._tests.permuted else "F-statistic"

    @cached_property
    def _model_test(self) -> FTest:
        if not self._tests.permuted:
            test = hypotheses.slopes_test(self._fit, self._tests.given_scores)
            return replace(test, pvalue=max(test.pvalue, self._tests.variance_floor))
        gain, df = (
            float(np.sum(self._fit.effects**2)),
            self._fit.sample.df - self.df_resid,
        )
        test = FTest.of_squares(gain, df, self.ssr, self.df_resid)
        return replace(test, pvalue=self._tests.association.pvalue)

    @property
    def permutation_test(self) -> PermutationTest:
        """The permutation test of the model, which allows unequal variances."""
        return PermutationTest(self._tests.association, self._null_wording)

    @property
    def rsquared_adj(self) -> float:
        """R-squared less what the same method reaches on a permuted response."""
        if not self._tests.permuted:
            return super().rsquared_adj
        sample = self._fit.sample
        chance = self.n_components / sample.df
        if self._supervised:
            chance = self._analysis.null_rsquared[self._fit.response]
        left = (1 - chance) * sample.df / (self.nobs - 1)
        unexplained = (1 - self.rsquared) * self._luck
        return float(1 - ratio(unexplained, left * (left > 1e-9), np.nan))

    @property
    def rsquared_change(self) -> float:
        """What the components add to the R-squared of the covariates alone."""
        return float(np.sum(self._fit.effects**2)) / self._tss

    def _rsquared_facts(self) -> dict[str, float]:
        if not self.model.design.covariate_names:
            return {}
        return {"R-squared Change": self.rsquared_change}

    @property
    def _press(self) -> float:
        return float(self._analysis.cv_press[self._fit.response])

    def _noise_variance(self, mean_variance: Floats) -> Floats | float:
        if self._textbook:
            return self.scale
        press = self._analysis.press[:, -1, self._fit.response].sum() * self._luck
        return noise_variance(press, mean_variance, self._covariance, self._plan)

    @cached_property
    def _luck(self) -> float:
        """The factor by which tuning on the held-out error flatters every error."""
        curve, analysis = self._count.curve, self._analysis
        if curve is None:
            return 1.0
        if (
            self.nobs > retuning.MAX_ROWS
            or analysis.screens
            or not permutes_rows(self._plan)
        ):
            return curve.luck(self._plan)
        most = curve.press.shape[1] - 1
        return retuning.luck_when_permuted(analysis.reduction, self._plan, most)

    def _projection(self) -> Projection:
        basis, tests = self._fit.basis(), self._tests
        projection = Projection(basis, self._fit.resid(), self.df_resid)
        if tests.permuted:
            resampled = Resampled(
                self._plan,
                basis[:, : self._fit.sample.n_fixed],
                lambda: self.f_pvalue,
                lambda: self._analysis.press[:, -1, self._fit.response],
            )
            return replace(projection, resampled=resampled)
        if tests.given_scores.resampled:
            return replace(projection, covariance=tests.given_scores)
        return projection

    def plot_permutation(self, *, ax: Axes | None = None) -> Figure:
        """Plot the model's statistic against its permutation distribution."""
        return self.permutation_test.plot(ax=ax)

    def _method_facts(self) -> dict[str, Any]:
        return {"Components": f"{self.n_components} ({self._count.reason})"}

    def _method_tables(self, max_rows: int | None) -> list[Table]:
        return [self.components._table()]

    @property
    def _null_wording(self) -> str:
        if permutes_rows(self._plan):
            return f"{N_PERMUTATIONS:,} permutations of the response"
        n_groups = len(self._plan.folds.partition)
        return f"{N_PERMUTATIONS:,} sign flips of {n_groups} groups of rows"

    def _method_notes(self) -> list[str]:
        resampling, notes = self._plan, []
        if self._textbook:
            shaped = self._supervised or self._count.curve is not None
            notes.append(
                "These are the textbook errors and tests, which take the components as "
                "known. The p-values of the "
                f"predictors{', components and model' * shaped} are too small; use "
                "them only to reproduce a published table."
            )
        else:
            source = f"the {resampling.describe(resampling.folds)} jackknife"
            if self.cov_type == "bootstrap":
                source = f"{N_RESAMPLES} bootstrap resamples"
            notes.append(
                f"Coefficients' standard errors come from {source} of the whole fit; t "
                f"has {self.df_inference:,.0f} df."
            )
        if self._tests.permuted:
            notes.append(
                "The response shaped the components or their number, so the model is "
                f"tested by {self._null_wording}, not by F. No component or predictor "
                "is significant unless the model is, and a later component must lower "
                "the held-out error."
            )
        n_groups = (
            resampling.sample.nobs
            if resampling.groups is None
            else resampling.groups.max() + 1
        )
        if self._tests.permuted and resampling.groups is not None and n_groups <= 5:
            notes.append(
                f"With only {n_groups} groups, that test cannot reach 0.05. To adjust "
                "for so few, make them a covariate."
            )
        if self.model.design.covariate_names:
            test = self._model_test
            df = f", F({test.df_num:g}, {test.df_denom:g})," * (
                not self._tests.permuted
            )
            notes.append(
                "R-squared and Df Model include the covariates. R-squared Change and "
                f"the model test{df} are for the predictors beyond them, and the "
                "components' shares are of the variance that they leave."
            )
        return notes
