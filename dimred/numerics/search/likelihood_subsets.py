"""Sets of terms fitted by a likelihood, where ``ssr`` is minus twice its logarithm."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks, ratio, transposed
from dimred.numerics.linear.equation import information_criterion
from dimred.numerics.memory import CACHE_BLOCK
from dimred.numerics.outcomes.likelihood import Likelihood, combined
from dimred.numerics.search.candidates import Candidates, Moves, Subset

# With so many degrees of freedom for error, F is chi-squared over its own.
KNOWN_SCALE_DF = 1e10
TOLERANCE = 1e-7


@dataclass(frozen=True)
class LikelihoodCandidates(Candidates):
    """Terms of a likelihood. Weighted rows count as their effective number.

    ``bic_size`` is the number of rows or events by which the BIC charges.
    """

    likelihood: Likelihood
    bic_size: int

    def subset(self, mask: Bools) -> "LikelihoodSubset":
        return LikelihoodSubset(self, mask)

    def of_rows(self, rows: Ints) -> Self:
        return replace(super().of_rows(rows), likelihood=self.likelihood.of_rows(rows))

    def score(self, name: str, ssr: Any, rank: Any) -> Floats:
        parameters = rank + self._has_intercept
        size = self.bic_size * self.sample.efficiency
        return information_criterion(name, -ssr / 2, parameters, size)

    def measures(self, ssr: Floats, rank: Floats) -> dict[str, Floats]:
        criteria = {name: self.score(name, ssr, rank) for name in ("aic", "bic")}
        return {"llf": -ssr / 2, **criteria}

    @property
    def _has_intercept(self) -> bool:
        return self.sample.intercept and self.likelihood.has_intercept

    def error_df(self, rank: Any) -> Any:
        estimated = self.likelihood.is_overdispersed
        return super().error_df(rank) if estimated else KNOWN_SCALE_DF

    @cached_property
    def rows(self) -> Floats:
        """The predictors (p, n), centred, weighted and of unit length."""
        sample = self.sample
        centred = (sample.rows()[1] - sample.mean[:-1]) * ratio(1.0, sample.norm[:-1])
        return centred.T * np.sqrt(sample.row_weights)

    def fitted(self, bases: Floats, rank: Any) -> tuple[Floats, Floats]:
        """Return the ssr and scale (B,) of orthonormal, weighted columns (B, d, n)."""
        sample, likelihood = self.sample, self.likelihood
        columns = bases * (sample.ones_norm / np.sqrt(sample.row_weights))
        if self._has_intercept:
            columns = np.insert(columns, 0, 1.0, axis=1)
        weights = np.tile(sample.row_weights, (len(bases), 1))
        eta = combined(likelihood.maximum(columns, weights, TOLERANCE).point, columns)
        ssr = -2 * likelihood.llf(eta, weights) * sample.efficiency
        if not likelihood.is_overdispersed:
            return ssr, np.ones(len(ssr))
        return ssr, ratio(likelihood.pearson(eta, weights), sample.df - rank, np.nan)


@dataclass(frozen=True)
class LikelihoodSubset(Subset):
    """The maximum likelihood fit of the terms in ``mask``."""

    candidates: LikelihoodCandidates

    @cached_property
    def _basis(self) -> Floats:
        kept = self.candidates.rows[self.columns[self.factor.kept]]
        return self.factor.inverse.T @ kept

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        return self.candidates.fitted(self._basis[None], self.rank)

    @cached_property
    def ssr(self) -> float:
        return float(self._fit[0][0])

    @property
    def scale(self) -> float:
        return float(self._fit[1][0])

    def additions(self) -> Moves:
        of, basis = self.candidates, self._basis
        terms = np.flatnonzero(self._may_enter())
        added = self.outside().ranks[0, self._may_enter()[~self.mask]]
        ssr, scale = np.empty((2, len(terms)))
        starts = np.cumsum(of.widths) - of.widths
        # Terms of one width are fitted together, each beside this model's basis.
        for width in np.unique(of.widths[terms]):
            alike = np.flatnonzero(of.widths[terms] == width)
            size = (len(basis) + width) * of.sample.nobs
            for part in blocks(len(alike), size, CACHE_BLOCK):
                at = alike[part]
                new = of.rows[starts[terms[at], None] + np.arange(width)]
                left = transposed(new - new @ basis.T @ basis)
                own = transposed(np.linalg.svd(left, full_matrices=False)[0])
                own *= np.arange(own.shape[1])[:, None] < added[at, None, None]
                shared = np.broadcast_to(basis, (len(at), *basis.shape))
                bases = np.concatenate([shared, own], axis=1)
                ssr[at], scale[at] = of.fitted(bases, self.rank + added[at])
        return Moves(terms, ssr, self.rank + added, scale)

    def removals(self) -> Moves:
        terms = np.flatnonzero(self._may_leave())
        fits = [self.toggled(term).figures for term in terms.tolist()]
        ssr, rank, scale = np.reshape(fits, (-1, 3)).T
        return Moves(terms, ssr, rank.astype(int), scale)
