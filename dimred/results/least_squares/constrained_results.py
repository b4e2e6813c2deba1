"""The results of least squares under linear constraints."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from dimred.inference.columns.given_columns import Constrained
from dimred.inference.hypotheses import FTest
from dimred.numerics.linear.equation import LinearFit
from dimred.report import PValue
from dimred.results.fit_measures import FitMeasures
from dimred.results.least_squares.ols_results import OLSResults
from dimred.results.results import Results

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults


class ConstrainedResults(FitMeasures, Results):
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

    inference: Constrained
    title = "Constrained OLS Regression Results"

    def __init__(
        self, fit: LinearFit, unconstrained: OLSResults, constraints: Any
    ) -> None:
        super().__init__(
            unconstrained.model, Constrained(fit, unconstrained.inference.resampling)
        )
        self.unconstrained = unconstrained
        self._wording = constraints if isinstance(constraints, str) else "as given"

    @cached_property
    def _constraint_test(self) -> FTest:
        return self.inference.constraints_test(self.unconstrained.inference)

    @property
    def constraint_test(self) -> ContrastResults:
        """The F test of the constraints, against the unconstrained fit."""
        from dimred.inference.contrasts import f_result

        return f_result(self._constraint_test)

    def method_facts(self) -> dict[str, Any]:
        test = self._constraint_test
        return {
            "F (constraints)": test.fvalue,
            "Prob (constraints)": PValue(test.pvalue),
        }

    def method_notes(self) -> list[str]:
        test = self._constraint_test
        return [
            f"Constraints: {self._wording}. Their F has {test.df_num:g} and "
            f"{test.df_denom:g} df; a small p-value says that the data contradict "
            "them.",
            *super().method_notes(),
        ]
