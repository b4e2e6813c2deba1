"""The components of a fit: their weights, loadings, scores and tests."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference import hypotheses
from dimred.inference.component_tests import ComponentTests
from dimred.models.model import Model
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.linear.equation import evaluate
from dimred.report import Displayed, Summary, Table
from dimred.results.rotated import RotatedComponents
from dimred.results.summaries import strongest

MEANINGFUL_LOADING = 0.32


class Components(Displayed):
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

    def __init__(
        self, model: Model, tests: Sequence[ComponentTests], prefix: str
    ) -> None:
        self._model, self._tests = model, tests
        self._reduction = tests[0].analysis.reduction
        self._names = pd.Index(
            [f"{prefix}{j + 1}" for j in range(self._reduction.count)]
        )

    def _by_response(self, columns: Sequence[Floats]) -> Any:
        if len(columns) == 1:
            return pd.Series(columns[0], self._names, copy=True)
        names = self._model.design.response_names
        return pd.DataFrame(np.column_stack(columns), self._names, names)

    def _by_predictor(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self._model.design.names, self._names, copy=True)

    @property
    def params(self) -> pd.Series:
        """α, the coefficients of the scores."""
        return self._by_response([tests.alpha for tests in self._tests])

    @property
    def bse(self) -> pd.Series:
        """Standard errors that take the scores as given.

        Where the response shaped the components, they and ``tvalues`` only describe,
        and ``pvalues`` is not derived from them.
        """
        return self._by_response([tests.errors for tests in self._tests])

    @property
    def tvalues(self) -> pd.Series:
        """α over its standard error."""
        return self._by_response(
            [hypotheses.t_values(tests.alpha, tests.errors) for tests in self._tests]
        )

    @property
    def pvalues(self) -> pd.Series:
        """Classical t tests, or permutation tests where the response had a say."""
        return self._by_response([tests.pvalues for tests in self._tests])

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
        return RotatedComponents(self, method)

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
        rows, index = self._model._encode(exog)
        fit = self._tests[0].fit
        weights = fit.basis_map[:, fit.sample.n_fixed :] * self._reduction.lengths
        return pd.DataFrame(evaluate(fit.sample, weights, rows), index, self._names)

    @property
    def variance(self) -> pd.DataFrame:
        """The shares of variance explained, of what any covariates leave.

        With several responses, ``y_share`` is their mean.
        """
        return self._shares(self._reduction.x_share, self._reduction.y_share)

    def _shares(self, x: Floats, every_y: Floats) -> pd.DataFrame:
        y = every_y[:, [tests.fit.response for tests in self._tests]].mean(axis=1)
        columns = ["x_share", "y_share", "x_cumulative", "y_cumulative"]
        return pd.DataFrame(
            np.column_stack([x, y, x.cumsum(), y.cumsum()]), self._names, columns
        )

    def _table(self, rotated: RotatedComponents | None = None) -> Table:
        parts, permuted = rotated or self, self._tests[0].permuted
        if len(self._tests) > 1:
            columns = {f"p {name}": p for name, p in parts.pvalues.items()}
            tested = list(columns)
        elif permuted:
            columns = {"coef": parts.params, "P (perm.)": parts.pvalues}
            tested = ["P (perm.)"]
        else:
            columns = {"coef": parts.params, "std err": parts.bse, "t": parts.tvalues}
            columns["P>|t|"], tested = parts.pvalues, ["P>|t|"]
        if rotated and permuted:
            columns = {name: c for name, c in columns.items() if name not in tested}
        shares, variance = ["X share", "y share", "X cum.", "y cum."], parts.variance
        values = np.column_stack([*columns.values(), variance])
        return Table(
            pd.DataFrame(values, variance.index, [*columns, *shares]),
            "Rotated components" if rotated else "Components",
            tested,
            shares=shares,
        )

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
                + " The response had a say in them, so they have no tests."
                * self._tests[0].permuted
            )
        if len(shown) < len(loadings):
            notes.append(
                f"Shown are the {len(shown)} of {len(loadings):,} that load most."
            )
        return Summary(
            f"{type(self._model).__name__} Components and Loadings",
            [self._table(rotated), table],
            notes,
        )
