"""The components of a fit after an orthogonal rotation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.given_scores import GivenScores
from dimred.numerics.arrays import Floats
from dimred.numerics.rotation import ROTATIONS, rotation_of
from dimred.options import check_choice
from dimred.results.score_effects import ScoreEffects


class RotatedComponents(ScoreEffects):
    """Uncorrelated scores of unit variance that span the same space as the components.

    They give the same fit, divided up differently: RC3 is not the third component.
    Where the response had a say in the components, they have no tests.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.components.rotated("varimax").pvalues.index.tolist()
    ['RC1', 'RC2', 'RC3']
    """

    title = "Rotated components"

    def __init__(
        self,
        model: Any,
        each: Sequence[GivenScores],
        loadings: pd.DataFrame,
        scores: Callable[[], pd.DataFrame],
        method: str,
    ) -> None:
        check_choice("method", method, list(ROTATIONS))
        super().__init__(model, each, "RC")
        self._loadings, self._scores = loadings, scores
        self._rotation = rotation_of(loadings.to_numpy(), method)
        self._unit = (self._reduction.sample.nobs - 1) ** -0.5

    def _turned(self, frame: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(frame.to_numpy() @ self._rotation, frame.index, self.names)

    def _map(self, inference: GivenScores) -> Floats:
        return (
            self._rotation.T @ inference.to_alpha * self._reduction.lengths * self._unit
        )

    @cached_property
    def _tests(self) -> Floats:
        tests = np.array([one.combination(self._map(one)) for one in self._each])
        if not self._each[0].has_t_tests:
            tests[:, 1:] = np.nan
        return tests

    @property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each predictor with each rotated component."""
        return self._turned(self._loadings)

    @property
    def scores(self) -> pd.DataFrame:
        """The rotated components of the rows used in the fit."""
        return self._turned(self._scores() / (self._reduction.lengths * self._unit))
