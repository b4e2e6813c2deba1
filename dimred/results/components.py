"""The components of a fit: their weights, loadings, scores and tests."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.linear.equation import evaluate
from dimred.report import Displayed, Summary, Table
from dimred.results.rotated import RotatedComponents
from dimred.results.score_effects import ScoreEffects
from dimred.results.summaries import strongest

MEANINGFUL_LOADING = 0.32


class Components(ScoreEffects, Displayed):
    """The components T = ZW, and the regression α of the response on them.

    Z holds the predictors, centred, standardized unless asked otherwise, and freed
    of the covariates. The response is treated alike. With several responses,
    ``params`` and its tests have a column for each.

    Examples
    --------
    >>> import numpy as np
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> parts = res.components
    >>> np.allclose(parts.weights @ parts.params, res.std_params)
    True
    """

    @cached_property
    def _tests(self) -> Floats:
        return np.array([one.component_tests() for one in self._each])

    def _by_predictor(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self._model.design.names, self.names, copy=True)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """W, which turns Z into the scores; for PCR, the eigenvectors V."""
        return self._by_predictor(self._reduction.weights)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        lengths = self._reduction.batch.lengths[0, :, None]
        return self._by_predictor(ratio(self._reduction.projections, lengths, np.nan))

    def rotated(self, method: str = "varimax") -> RotatedComponents:
        """Rotate the components, with Kaiser's normalization, to ease reading.

        They are ordered by the variance they explain. The fit is unchanged.

        Parameters
        ----------
        method : {"varimax", "quartimax"}

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> res.components.rotated("varimax").scores.shape
        (13, 3)
        """
        return RotatedComponents(
            self._model, self._each, self.loadings, self.transform, method
        )

    def rotated_loadings(self, method: str = "varimax") -> pd.DataFrame:
        """Return the loadings of the `rotated` components.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> list(res.components.rotated_loadings("varimax"))
        ['RC1', 'RC2', 'RC3']
        """
        return self.rotated(method).loadings

    @cached_property
    def scores(self) -> pd.DataFrame:
        """T, the components of the rows used in the fit."""
        return self.transform()

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the scores of new rows, read by column name."""
        rows, index = self._model.encode(exog)
        fit = self._each[0].fit
        weights = fit.basis_map[:, fit.sample.n_fixed :] * self._reduction.lengths
        return pd.DataFrame(evaluate(fit.sample, weights, rows), index, self.names)

    def summary(
        self, rotation: str | None = None, *, max_rows: int | None = 30
    ) -> Summary:
        """Show the components' tests and loadings, marking loadings of 0.32 or more.

        Parameters
        ----------
        rotation : {"varimax", "quartimax"}, optional
        max_rows : int or None
            With more predictors than this, only those that load most are shown.
        """
        rotated = None if rotation is None else self.rotated(rotation)
        loadings = (rotated or self).loadings
        shown = loadings.iloc[
            strongest(loadings.abs().max(axis=1).to_numpy(), max_rows)
        ]
        title = "Loadings" if rotation is None else f"Loadings after {rotation}"
        table = Table(shown, title, marked=shown.abs() >= MEANINGFUL_LOADING)
        notes = [
            "A loading is the correlation of a predictor with a component. Those of "
            f"{MEANINGFUL_LOADING} or more in size are marked."
        ]
        if rotated:
            notes.append(
                "The rotated components have unit variance. They give the same fit as "
                "the unrotated ones, but do not match them one to one."
            )
            if not self._each[0].has_t_tests:
                notes[-1] += " The response had a say in them, so they have no tests."
        if len(shown) < len(loadings):
            notes.append(
                f"Shown are the {len(shown)} of {len(loadings):,} that load most."
            )
        return Summary(
            f"{type(self._model).__name__} Components and Loadings",
            [(rotated or self).table(), table],
            notes,
        )
