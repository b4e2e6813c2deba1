"""What the components of one fit offer, rotated or not."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.components.rotated_effects import ModerationFit
from dimred.numerics.arrays import Floats
from dimred.numerics.linear.equation import evaluate
from dimred.options import check_level
from dimred.results.scores.moderation import Moderation, Moderator
from dimred.results.scores.score_effects import ScoreEffects


class FittedScores(ScoreEffects):
    """Components that are weighted sums of one sample's predictors."""

    _score_weights: Any  # what turns the centred predictors into the scores, (p, k)
    _effects: Any = None  # a rotation's refits

    @property
    def structure(self) -> pd.DataFrame:
        """The correlation of each predictor with each component."""
        return self.loadings

    @property
    def correlation(self) -> pd.DataFrame:
        """The components' correlations with one another, given any covariates."""
        return pd.DataFrame(np.eye(len(self.names)), self.names, self.names)

    @abstractmethod
    def _shares(self, coordinates: Floats) -> Floats:
        """Divide squares among the components, given coordinates (j, k) along them."""

    @property
    def communalities(self) -> pd.Series:
        """The share of each predictor's variance that the components explain."""
        reduction = self._reduction
        lengths = reduction.batch.lengths[0]
        explained = np.sum(reduction.projections**2, axis=1)
        shares = explained / np.where(lengths > 0, lengths**2, np.nan)
        return pd.Series(shares, self.model.design.names, name="communality")

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the scores of new rows, read by column name."""
        rows, index = self.model.encode(exog)
        sample = self._reduction.sample
        fixed = np.zeros((1 + len(sample.covariate_mean), len(self.names)))
        scores = evaluate(sample, np.vstack([fixed, self._score_weights]), rows)
        return pd.DataFrame(scores, index, self.names)

    @property
    def variance(self) -> pd.DataFrame:
        """The shares of variance explained, of what any covariates leave.

        With several responses, ``y_share`` is their mean.
        """
        reduction = self._reduction
        responses = [one.fit.response for one in self.inferences]
        x = self._shares(reduction.projections) / reduction.batch.size[0] ** 2
        signed = np.sign(reduction.effects) * np.sqrt(reduction.y_share)
        y = self._shares(signed.T[responses]) / len(responses)
        columns = ["x_share", "y_share", "x_cumulative", "y_cumulative"]
        shares = np.column_stack([x, y, x.cumsum(), y.cumsum()])
        return pd.DataFrame(shares, self.names, columns)

    def moderation(
        self,
        moderator: Any,
        *,
        categorical: bool | None = None,
        at: Sequence[float] | None = None,
        alpha: float = 0.05,
    ) -> Moderation:
        """Test whether the components' slopes depend on another variable.

        See `Moderation` for what is returned, and an example.

        Parameters
        ----------
        moderator : str or array_like
            A column's name, or a value for each row. It need not be a covariate.
        categorical : bool, optional
            Whether its values are levels. By default they are unless they are numbers
            that take more than two values and were not declared categorical.
        at : list of float, optional
            The values of a numeric moderator at which to give the slopes. The default
            is its mean, and one standard deviation to either side or, if that is
            beyond its values, their end.
        alpha : float
            One less the level of the intervals.
        """
        check_level("alpha", alpha)
        if len(self.inferences) > 1:
            raise ValueError(
                "moderation takes one response. Choose it first, as in "
                f"results[{self._responses[0]!r}].components."
            )
        if self._reduction.rule.supervised:
            raise ValueError(
                "The response shaped these components, so their slopes are fitted to "
                "its noise and cannot be compared between levels. Use PCR."
            )
        sample, scores = self._reduction.sample, self.transform().to_numpy()
        coded = Moderator.of(self.model.design, moderator, categorical, at)
        conversions = self._effects and self._effects.folds.conversions
        fit = ModerationFit.of(self.inferences[0], scores, coded.columns, conversions)
        facts = {"Dep. Variable": self._responses[0], "No. Observations": sample.nobs}
        return Moderation(fit, coded, self.names, facts, alpha)
