"""Scores that trade a model's fit against its size. Lower is better."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.linear.equation import information_criterion, normal_llf
from dimred.numerics.search.candidates import Candidates


@dataclass(frozen=True)
class Criterion:
    """AIC, BIC, Mallows' Cp or one less the adjusted R², by its column's name.

    AIC and BIC count parameters as statsmodels does. ``ssr`` is a share of the
    total sum of squares, and ``rank`` counts the slopes. Weighted rows count as their
    effective number.
    """

    name: str
    candidates: Candidates

    def score(self, ssr: Any, rank: Any) -> Floats:
        """Score models; NaN where the criterion is undefined."""
        slope, offset = self._line(rank)
        return slope * (np.log(ssr) if self._logarithmic else ssr) + offset

    def ssr_to_beat(self, score: float, rank: Any) -> Floats:
        """Return the ssr at which a model of this rank would get this score."""
        slope, offset = self._line(rank)
        level = (score - offset) / slope
        return np.exp(level) if self._logarithmic else level

    @property
    def _logarithmic(self) -> bool:
        return self.name in ("aic", "bic")

    def _line(self, rank: Any) -> tuple[Any, Any]:
        sample = self.candidates.sample
        n, parameters = sample.effective_nobs, rank + sample.n_fixed
        share = sample.efficiency
        if self._logarithmic:
            llf = normal_llf(sample.norm[-1] ** 2 * share, n)
            return n, information_criterion(self.name, llf, parameters, n)
        if self.name == "cp":
            full = self.candidates.full
            df = (sample.df - full.rank) * share
            return (df or np.nan) / full.ssr, 2 * parameters - n
        return ratio(sample.df, sample.df - rank, np.nan) ** (1 / share), 0.0
