"""The results of least squares under linear constraints."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dimred.inference import hypotheses
from dimred.inference.hypotheses import FTest
from dimred.inference.projection import nested_test
from dimred.numerics.arrays import Bools
from dimred.numerics.linear.equation import LinearFit, uncentred
from dimred.report import PValue
from dimred.results.least_squares_results import LeastSquaresResults
from dimred.results.ols_results import OLSResults

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults


class ConstrainedResults(LeastSquaresResults):
    """The results of `OLS.fit_constrained`.

    A coefficient that the constraints fix has no standard error. ``fvalue`` is NaN
    if they rule out the model with no predictors.

    Attributes
    ----------
    unconstrained : OLSResults

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> model = dimred.OLS.from_formula("kbit ~ Def1 + Def2", df)
    >>> res = model.fit_constrained("Def1 = 1")
    >>> float(res.params["Def1"]), res.df_resid
    (1.0, 98)
    """

    _title = "Constrained OLS Regression Results"

    def __init__(
        self, fit: LinearFit, unconstrained: OLSResults, constraints: Any
    ) -> None:
        super().__init__(unconstrained.model, fit, unconstrained._plan)
        self.unconstrained = unconstrained
        self._wording = constraints if isinstance(constraints, str) else "as given"

    @cached_property
    def _tested(self) -> Bools:  # type: ignore[override]
        sample, basis_map = self._fit.sample, self._fit.basis_map
        moves = np.linalg.norm(uncentred(basis_map, sample), axis=1)
        return moves > hypotheses.NO_VARIANCE * np.linalg.norm(basis_map, axis=1)

    @cached_property
    def _model_test(self) -> FTest:
        fit, level = self._fit, int(self._fit.sample.intercept)
        unexplained = self._tss - self.ssr - np.sum(fit.effects**2)
        free_level = not level or not fit.basis_map[1:, :1].any()
        if not free_level or abs(unexplained) > 1e-9 * self._tss:
            return FTest(np.nan, self.df_model, self.df_resid, np.nan)
        return hypotheses.slopes_test(fit, self._coordinate_covariance)

    @cached_property
    def _constraint_test(self) -> FTest:
        full = self.unconstrained
        df = self.df_resid - full.df_resid
        if self.cov_type == "nonrobust" or df == 0:
            return FTest.of_squares(self.ssr - full.ssr, df, full.ssr, full.df_resid)
        return nested_test(self._projection(), full._projection())

    @property
    def constraint_test(self) -> ContrastResults:
        """The F test of the constraints, against the unconstrained fit."""
        from dimred.inference.contrasts import f_result

        return f_result(self._constraint_test)

    def _method_facts(self) -> dict[str, Any]:
        test = self._constraint_test
        return {
            "F (constraints)": test.fvalue,
            "Prob (constraints)": PValue(test.pvalue),
        }

    def _method_notes(self) -> list[str]:
        test = self._constraint_test
        return [
            f"Constraints: {self._wording}. Their F has {test.df_num:g} and "
            f"{test.df_denom:g} df; a small p-value says that the data contradict "
            "them.",
            *super()._method_notes(),
        ]
