"""The ``fit`` of a method whose only tuning is its number of components."""

from __future__ import annotations

from typing import Any, ClassVar

from dimred.models.component_model import ComponentModel
from dimred.results.component_results import ComponentResults
from dimred.results.multi_response import MultiResponseResults


class CountedModel(ComponentModel):
    """A component model with one response or several."""

    _results: ClassVar[type[ComponentResults]]

    def fit(
        self,
        n_components: int | float | str | None = None,
        *,
        cov_type: str | None = None,
        groups: Any = None,
        cv: Any = None,
        seed: int = 0,
    ) -> Any:
        """Fit the model, which is left unchanged.

        Parameters
        ----------
        n_components : int, float or str, optional
            A count; a share of the predictors' variance, such as 0.9; "parallel"
            (PCR's default); "kaiser"; or "cv" (PLSR's default).
        cov_type : {"jackknife", "bootstrap", "cluster", "nonrobust"}, optional
            The default jackknifes the whole fit, by group if there are ``groups``,
            which is what "cluster" means here. "nonrobust" gives the textbook errors
            and tests throughout; they do not hold their level.
        groups : str or array_like, optional
            A column name or a label for each row. Groups are held out, resampled and
            sign-flipped whole.
        cv : "loo", int or array_like, optional
            The folds of cross-validation, as in `cross_validate`.
        seed : int
            Of every random draw. The same call always gives the same answer.

        Returns
        -------
        PCRResults, PLSRResults or MultiResponseResults
        """
        resampling = self._component_plan(cov_type, groups, cv, seed)
        count = self._count(n_components, self._rule, resampling)
        analysis = self._analysis(self._rule, count, resampling)
        responses = range(len(self.design.response_names))
        each = [self._results(self, analysis, count, j) for j in responses]
        return each[0] if len(each) == 1 else MultiResponseResults(each)
