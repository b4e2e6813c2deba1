"""The components of a fit: their weights, loadings, scores and tests."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.hypotheses import Estimates
from dimred.numerics.arrays import Floats, column_squares, ratio
from dimred.report import Summary
from dimred.results.scores.fitted_scores import FittedScores
from dimred.results.scores.opls import OrthogonalComponents
from dimred.results.scores.rotated import RotatedComponents


class Components(FittedScores):
    """The components T = ZW, and the regression α of the response on them.

    Z holds the predictors, centred and, unless asked otherwise, standardized. The
    response is treated alike. Any covariates are held constant in finding W, and in
    α and the loadings. With several responses, ``params`` and its tests have a column
    for each.

    Standard errors take the scores as given. Where the response shaped the components,
    they and ``tvalues`` only describe, and ``pvalues`` is not derived from them.

    Examples
    --------
    >>> import numpy as np
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> parts = res.components
    >>> np.allclose(parts.weights @ parts.params, res.std_params)
    True
    >>> parts.conf_int().shape, parts.summary_frame().shape
    ((3, 2), (3, 6))
    >>> list(parts.rotated(names={"Def1": "Words"}).scores)
    ['Words', 'RC2', 'RC3']
    >>> list(parts.rotated_loadings("varimax"))
    ['RC1', 'RC2', 'RC3']
    """

    def __init__(
        self, model: Any, inferences: Sequence[GivenScores], prefix: str
    ) -> None:
        numbers = range(1, inferences[0].shared.count + 1)
        super().__init__(model, inferences, pd.Index([f"{prefix}{j}" for j in numbers]))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """W, which turns Z into the scores; for PCR, the eigenvectors V."""
        return self._by_predictor(self._reduction.weights)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        lengths = self._reduction.batch.lengths[0, :, None]
        return self._by_predictor(ratio(self._reduction.projections, lengths, np.nan))

    @property
    def _score_weights(self) -> Floats:
        return self._reduction.directions * self._reduction.lengths

    def _values(self, inference: GivenScores) -> Floats:
        return inference.to_alpha @ inference.fit.effects

    def _estimate(self, inference: GivenScores) -> Estimates:
        return inference.components

    @property
    def _is_permuted(self) -> bool:
        return self.inferences[0].test_name == "permutation"

    def _shares(self, coordinates: Floats) -> Floats:
        return column_squares(coordinates)

    def rotated(
        self,
        method: str = "promax",
        *,
        names: Sequence[str] | Mapping[str, str] | None = None,
        normalize: bool = True,
    ) -> RotatedComponents:
        """Rotate the components so that each stands for one cluster of predictors.

        The fit is unchanged.

        Parameters
        ----------
        method : {"promax", "oblimin", "varimax", "quartimax"}
            The first two let the components correlate. The others do not, and so give
            a construct credit for the effects of those that it correlates with.
        names : list or dict, optional
            A name for each component in order. The keys of a dict are components, such
            as ``"RC1"``, or predictors. A predictor stands for the component that it
            loads most on, which is then signed to rise with it.
        normalize : bool
            Kaiser's normalization, which gives every predictor an equal say.
        """
        return RotatedComponents(self.model, self.inferences, method, names, normalize)

    def orthogonal(self) -> OrthogonalComponents:
        """Rotate PLSR's components into one that predicts, and others that do not.

        This is OPLS, or OPLS-DA with two classes. The fit is unchanged.
        """
        return OrthogonalComponents(self)

    def rotated_loadings(self, method: str = "varimax") -> pd.DataFrame:
        """Return the loadings of the `rotated` components, by default after varimax."""
        return self.rotated(method).loadings

    def summary(
        self,
        rotation: str | None = None,
        *,
        alpha: float = 0.05,
        max_rows: int | None = 30,
    ) -> Summary:
        """Show the components' tests and loadings, marking loadings of 0.32 or more.

        Parameters
        ----------
        rotation : {"promax", "oblimin", "varimax", "quartimax"}, optional
        alpha : float
            One less the level of the intervals.
        max_rows : int or None
            With more predictors than this, only those that load most are shown.
        """
        if rotation is not None:
            return self.rotated(rotation).summary(alpha, max_rows=max_rows)
        meaning = "A loading is the correlation of a predictor with a component."
        return self._summary(alpha, max_rows, [meaning])
