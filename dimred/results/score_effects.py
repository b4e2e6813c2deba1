"""The regression of the responses on a set of scores, rotated or not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.given_scores import GivenScores
from dimred.inference.hypotheses import t_values
from dimred.numerics.arrays import Floats, column_squares
from dimred.report import Table


class ScoreEffects:
    """With several responses, ``params`` and its tests have a column for each."""

    title = "Components"

    def __init__(self, model: Any, each: Sequence[GivenScores], prefix: str) -> None:
        self._model, self._each, self._reduction = model, each, each[0].reduction
        self._rotation: Floats = np.eye(self._reduction.count)
        self.names = pd.Index([f"{prefix}{j + 1}" for j in range(len(self._rotation))])

    @property
    def _tests(self) -> Floats:
        """The coefficients, errors and p-values, (q, 3, k)."""
        raise NotImplementedError

    def _by_response(self, rows: Floats) -> Any:
        if len(rows) == 1:
            return pd.Series(rows[0], self.names, copy=True)
        return pd.DataFrame(
            rows.T, self.names, self._model.design.response_names, copy=True
        )

    @property
    def params(self) -> pd.Series:
        """α, the coefficients of the scores."""
        alpha = [self._map(one) @ one.fit.effects for one in self._each]
        return self._by_response(np.array(alpha))

    def _map(self, inference: GivenScores) -> Floats:
        """What turns a fit's coordinates into those coefficients."""
        return inference.to_alpha

    @property
    def bse(self) -> pd.Series:
        """Standard errors that take the scores as given.

        Where the response shaped the components, they and ``tvalues`` only describe,
        and ``pvalues`` is not derived from them.
        """
        return self._by_response(self._tests[:, 1])

    @property
    def tvalues(self) -> pd.Series:
        """α over its standard error."""
        return self._by_response(t_values(self._tests[:, 0], self._tests[:, 1]))

    @property
    def pvalues(self) -> pd.Series:
        """Classical t tests, or permutation tests where the response had a say."""
        return self._by_response(self._tests[:, 2])

    @property
    def variance(self) -> pd.DataFrame:
        """The shares of variance explained, of what any covariates leave.

        With several responses, ``y_share`` is their mean.
        """
        reduction, responses = self._reduction, [one.fit.response for one in self._each]
        x = column_squares(reduction.projections @ self._rotation)
        x /= reduction.batch.size[0] ** 2
        signed = np.sign(reduction.effects) * np.sqrt(reduction.y_share)
        y = np.mean((self._rotation.T @ signed[:, responses]) ** 2, axis=1)
        columns = ["x_share", "y_share", "x_cumulative", "y_cumulative"]
        return pd.DataFrame(
            np.column_stack([x, y, x.cumsum(), y.cumsum()]), self.names, columns
        )

    def table(self) -> Table:
        """Lay out the coefficients, tests and shares, for a summary."""
        pvalues = self.pvalues
        if len(self._each) > 1:
            columns, tests = {}, {f"p {name}": p for name, p in pvalues.items()}
        elif self._each[0].has_t_tests:
            columns = {"coef": self.params, "std err": self.bse, "t": self.tvalues}
            tests = {"P>|t|": pvalues}
        else:
            columns, tests = {"coef": self.params}, {"P (perm.)": pvalues}
        if self._each[0].has_t_tests or pvalues.notna().any(axis=None):
            columns |= tests
        shares = ["X share", "y share", "X cum.", "y cum."]
        values = np.column_stack([*columns.values(), self.variance])
        frame = pd.DataFrame(values, self.names, [*columns, *shares])
        return Table(frame, self.title, list(tests), shares=shares)
