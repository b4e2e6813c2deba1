"""The components of a fit after an orthogonal rotation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.inference.hypotheses import t_values
from dimred.numerics.arrays import Floats, column_squares
from dimred.numerics.rotation import ROTATIONS, rotation_of
from dimred.options import check_choice

if TYPE_CHECKING:
    from dimred.results.components import Components


class RotatedComponents:
    """Uncorrelated scores of unit variance that span the same space as the components.

    They give the same fit, divided up differently: RC3 is not the third component.
    With several responses, ``params`` and its tests have a column for each.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.components.rotated("varimax").pvalues.index.tolist()
    ['RC1', 'RC2', 'RC3']
    """

    def __init__(self, components: Components, method: str) -> None:
        check_choice("method", method, list(ROTATIONS))
        self._unrotated, self._reduction = components, components._reduction
        self._rotation = rotation_of(components.loadings.to_numpy(), method)
        self._names = pd.Index([f"RC{j + 1}" for j in range(len(self._rotation))])

    def _turned(self, frame: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(frame.to_numpy() @ self._rotation, frame.index, self._names)

    def _by_response(self, columns: Floats) -> pd.Series:
        return self._unrotated._by_response(list(columns)).set_axis(self._names)

    @property
    def _estimates(self) -> Floats:
        """The coefficients, errors and p-values, (3, q, k)."""
        each = [tests.rotated(self._rotation) for tests in self._unrotated._tests]
        return np.swapaxes(each, 0, 1)

    @property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each predictor with each rotated component."""
        return self._turned(self._unrotated.loadings)

    @property
    def scores(self) -> pd.DataFrame:
        """The rotated components of the rows used in the fit."""
        spread = self._reduction.lengths / (self._reduction.sample.nobs - 1) ** 0.5
        return self._turned(self._unrotated.scores / spread)

    @property
    def params(self) -> pd.Series:
        """The coefficients of the rotated scores."""
        return self._by_response(self._estimates[0])

    @property
    def bse(self) -> pd.Series:
        """Their standard errors; NaN where the response had a say in the components."""
        return self._by_response(self._estimates[1])

    @property
    def tvalues(self) -> pd.Series:
        """The coefficients over their standard errors."""
        return self._by_response(t_values(*self._estimates[:2]))

    @property
    def pvalues(self) -> pd.Series:
        """Classical t tests, which hold because the rotation ignores the response."""
        return self._by_response(self._estimates[2])

    @property
    def variance(self) -> pd.DataFrame:
        """The shares of variance explained, as in `Components.variance`."""
        reduction = self._reduction
        x = column_squares(reduction.projections @ self._rotation)
        signed = np.sign(reduction.effects) * np.sqrt(reduction.y_share)
        return self._unrotated._shares(
            x / reduction.batch.size[0] ** 2, (self._rotation.T @ signed) ** 2
        ).set_axis(self._names)
