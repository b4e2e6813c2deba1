"""Components, rotated or not, matched across imputations and pooled."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, ratio
from dimred.inference import pooled
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.hypotheses import Estimates
from dimred.report import Summary
from dimred.report.model_column import ModelColumn
from dimred.results.family_measures import only_if
from dimred.results.scores.loadings import Names
from dimred.results.scores.moderation import Moderation
from dimred.results.scores.score_effects import ScoreEffects


def mean_of(name: str) -> Any:
    mean = cached_property(lambda self: self._mean(name))
    mean.__doc__ = f"The mean of the fits' ``{name}``."
    return mean


class PooledComponents(ScoreEffects):
    """The components of pooled fits, in the order and with the signs of the first's.

    Each fit's components are matched to the first's by their loadings. Coefficients
    are then pooled by Rubin's rules; loadings, scores and shares are averaged.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df.loc[df.index[:15], "Def1"] = None
    >>> frames = dimred.impute(df, m=5)
    >>> res = dimred.pool(dimred.PCR.from_formula("kbit ~ .", d).fit(3) for d in frames)
    >>> res.components.rotated().loadings.shape
    (13, 3)
    """

    loadings, weights, structure = map(mean_of, ["loadings", "weights", "structure"])

    def __init__(self, each: Sequence[Any], inference: pooled.Pooled) -> None:
        first = each[0]
        super().__init__(first.model, first.inferences, first.names)
        self._each, self._pooled, self._step = each, inference, first._step
        self.title, self._rotation = first.title, first._rotation
        in_order = self._reduction.rule.sequential and not self._rotation
        self._matches = _matches([one.loadings.to_numpy() for one in each], in_order)
        self._later_steps = [
            *first._later_steps,
            f"The components of {len(each)} imputed data sets were matched by their "
            "loadings, and their coefficients were pooled (Rubin, 1987).",
        ]

    def _matched(self, get: Callable[[Any], Any], signed: bool = True) -> Floats:
        """Stack something of every fit, whose last axis runs over the components."""
        matches = zip(map(get, self._each), self._matches, strict=True)
        return np.array([np.asarray(x)[..., at] * s**signed for x, (at, s) in matches])

    def _mean(self, name: str) -> pd.DataFrame:
        return self._by_predictor(self._matched(attrgetter(name)).mean(axis=0))

    @property
    def correlation(self) -> pd.DataFrame:
        """The components' mean correlations with one another."""
        columns = self._matched(lambda one: one.correlation)
        pairs = zip(columns, self._matches, strict=True)
        mean = np.mean([own[at] * s[:, None] for own, (at, s) in pairs], axis=0)
        return pd.DataFrame(mean, self.names, self.names)

    @property
    def communalities(self) -> pd.Series:
        """The mean share of each predictor's variance that the components explain."""
        return sum(one.communalities for one in self._each) / len(self._each)

    @only_if(lambda self: self._rotation, "Only rotated components have it.")
    @property
    def reliability(self) -> pd.Series:
        """The mean Cronbach's alpha of each rotated component's items."""
        alphas = self._matched(lambda one: one.reliability, signed=False)
        return pd.Series(alphas.mean(axis=0), self.names, name="reliability")

    @property
    def variance(self) -> pd.DataFrame:
        """The mean shares of variance explained."""
        shares = self._matched(lambda one: one.variance.T[:2], signed=False)
        return self._variance(shares.mean(axis=0).T)

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the mean scores of new rows, or of the rows used."""
        mean = self._matched(lambda one: one.transform(exog)).mean(axis=0)
        return pd.DataFrame(mean, self.model.encode(exog)[1], self.names)

    def _values(self, inference: GivenScores) -> Floats:
        return self._matched(lambda one: one.params).mean(axis=0)

    @cached_property
    def _rubin(self) -> tuple[Estimates, pooled.Rubin]:
        values = self._matched(lambda one: one.params)
        errors = self._matched(lambda one: one.bse, signed=False)
        df = [one.df_inference for one in self._each]
        return pooled.pooled_estimates(list(map(Estimates, values, errors, df)))

    def _estimate(self, inference: GivenScores) -> Estimates:
        if inference.has_t_tests:
            return self._rubin[0]
        own = np.median(self._matched(lambda one: one.pvalues, signed=False), axis=0)
        given = np.maximum(own, self._pooled.model_test.pvalue)
        return replace(self._rubin[0], given=given)

    @property
    def missing_information(self) -> pd.Series:
        """The share of each coefficient's precision that the missing values cost."""
        return pd.Series(self._rubin[1].missing_information, self.names)

    def rotated(
        self, method: str = "promax", *, names: Names = None, normalize: bool = True
    ) -> "PooledComponents":
        """Rotate each fit's components as `Components.rotated` does, and pool them."""
        if self._rotation:
            raise ValueError("These components are already rotated.")
        each = [
            one.rotated(method, names=None if i else names, normalize=normalize)
            for i, one in enumerate(self._each)
        ]
        return PooledComponents(each, self._pooled)

    def moderation(self, moderator: Any, **options: Any) -> Moderation:
        """Pool each fit's `Components.moderation`, with the components matched."""
        each = [one.moderation(moderator, **options) for one in self._each]
        values, covariances, first = [], [], each[0]
        for one, (order, signs) in zip(each, self._matches, strict=True):
            turn = np.eye(len(order))[order] * signs[:, None]
            by_row = np.kron(np.eye(len(one._fit.values)), turn)
            values.append(by_row @ one._fit.values.ravel())
            covariances.append(one._fit.covariance.mapped(by_row))
        mean = np.mean(values, axis=0).reshape(first._fit.values.shape)
        covariance = pooled.pooled_covariance(values, covariances)
        fit = pooled.PooledModeration(mean, covariance, len(each))
        facts = first._facts | {"No. Imputations": len(each)}
        return Moderation(fit, first._moderator, self.names, facts, first._alpha)

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column of the components' pooled coefficients."""
        facts = {"N": self._pooled.sample.nobs}
        return [ModelColumn(self._responses[0], self.summary_frame, facts)]

    def summary(self, alpha: float = 0.05, *, max_rows: int | None = 100) -> Summary:
        """Show the components' pooled tests and their mean loadings."""
        matched = (
            f"The components of {len(self._each)} imputations were matched by their "
            "loadings, which are averaged. Coefficients are pooled by Rubin's rules."
        )
        found = self._summary(alpha, max_rows, [matched, self._direction_note()])
        return replace(found, title=f"Pooled {found.title}")


def _matches(loadings: Sequence[Floats], in_order: bool) -> list[tuple[Ints, Floats]]:
    """Return, for each set (p, k), the columns and signs most like the first set's.

    With ``in_order``, as when each component builds on the last, only signs change.
    """
    from scipy.optimize import linear_sum_assignment

    known = [np.nan_to_num(own) for own in loadings]
    units = [own * ratio(1.0, np.linalg.norm(own, axis=0)) for own in known]
    found, places = [], np.arange(units[0].shape[1])
    for own in units:
        congruence = units[0].T @ own
        order = places if in_order else linear_sum_assignment(-np.abs(congruence))[1]
        found.append((order, np.where(congruence[places, order] < 0, -1.0, 1.0)))
    return found
