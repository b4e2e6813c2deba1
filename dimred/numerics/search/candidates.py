"""The terms that a search chooses among, and the fit of any set of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import EPS, Bools, Floats, Ints, ratio
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import ROUNDINGS, Factorization, factorize
from dimred.numerics.search.sweep import Sweep

# Sums of squares that agree this closely are tied.
TIE = 1e-10


@dataclass(frozen=True)
class Candidates:
    """One response and t terms. A set of terms is a boolean mask of length t.

    Attributes
    ----------
    sample : Sample
    widths : (t,)
        How many consecutive predictors make up each term.
    forced : (t,)
    needs : (2, k)
        Pairs of terms: the first may be in a model only with the second.
    """

    sample: Sample
    widths: Ints
    forced: Bools
    needs: Ints

    @cached_property
    def owner(self) -> Ints:
        """The term that each predictor belongs to."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def x(self) -> Floats:
        """The predictors' root, each column of unit length."""
        return self.sample.x_root * ratio(1.0, self.sample.norm[:-1])

    @cached_property
    def y(self) -> Floats:
        """The response's root, of unit length: a model's ssr is then 1 - R²."""
        return self.sample.y_root[:, 0] * ratio(1.0, self.sample.norm[-1])

    @cached_property
    def raw_norm(self) -> Floats:
        """The lengths before centring of ``x`` and then ``y``, in their units."""
        return ratio(self.sample.raw_norm, self.sample.norm)

    @cached_property
    def perfect(self) -> float:
        """The ssr below which fits cannot be told apart."""
        return max(ROUNDINGS * EPS, float(ROUNDINGS * EPS * self.raw_norm[-1]) ** 2)

    @cached_property
    def full(self) -> Subset:
        """The model with every term."""
        return Subset(self, np.ones(len(self.widths), dtype=bool))

    def allows(self, present: Bools, available: Bools) -> Bools:
        """Say if all that the ``present`` terms need is ``available``, (..., t)."""
        higher, lower = self.needs
        return np.asarray(~(present[..., higher] & ~available[..., lower]).any(axis=-1))


@dataclass(frozen=True)
class Moves:
    """The models one term away from a given one: the term, ssr and rank of each."""

    terms: Ints
    ssr: Floats
    rank: Ints


@dataclass(frozen=True)
class Subset:
    """The least-squares fit of the terms in ``mask``."""

    candidates: Candidates
    mask: Bools

    @cached_property
    def columns(self) -> Ints:
        """The positions of its predictors."""
        return np.flatnonzero(self.mask[self.candidates.owner])

    @cached_property
    def factor(self) -> Factorization:
        """The factorization of its predictors."""
        of = self.candidates
        return factorize(of.x[:, self.columns], of.raw_norm[self.columns], of.sample.df)

    @property
    def rank(self) -> int:
        """The number of slopes that it estimates."""
        return len(self.factor.kept)

    @cached_property
    def residual(self) -> Floats:
        """What it leaves of the response's root."""
        basis, y = self.factor.basis, self.candidates.y
        return y - basis @ (y @ basis)

    @cached_property
    def ssr(self) -> float:
        """The share of the response's sum of squares that it leaves."""
        return max(float(self.residual @ self.residual), self.candidates.perfect)

    def toggled(self, term: int) -> Subset:
        """Return the model with ``term`` added or removed."""
        mask = self.mask.copy()
        mask[term] = ~mask[term]
        return Subset(self.candidates, mask)

    def outside(self) -> Sweep:
        """Return the other terms and the response, freed of this model."""
        of, factor = self.candidates, self.factor
        others = np.flatnonzero(~self.mask[of.owner])
        vectors = of.x.T[others]
        known = vectors @ factor.basis
        vectors -= known @ factor.basis.T
        inherited = np.abs(known @ factor.inverse.T)
        inherited = inherited @ of.raw_norm[self.columns[factor.kept]]
        noise = (ROUNDINGS * EPS * (of.raw_norm[others] + inherited)) ** 2
        widths = of.widths[~self.mask]
        return Sweep.of(vectors[None], self.residual[None], noise[None], widths)

    def inside(self, free: Bools) -> Sweep:
        """Return the sweep in which entering a ``free`` term drops it from the model.

        Setting a coefficient to zero projects Q'y off that row of R⁻¹, so the
        sweep's gains are the costs of dropping. No free term may be dependent.
        """
        of, factor = self.candidates, self.factor
        vectors = factor.inverse[free[of.owner[self.columns[factor.kept]]]]
        noise = np.zeros((1, len(vectors)))
        target = of.y @ factor.basis
        return Sweep.of(vectors[None], target[None], noise, of.widths[free])

    def additions(self) -> Moves:
        """Return the fits with one more term, of those whose needs are met."""
        higher, lower = self.candidates.needs
        ready = ~self.mask
        ready[higher[~self.mask[lower]]] = False
        sweep, chosen = self.outside(), ready[~self.mask]
        ssr = np.maximum(self.ssr - sweep.gains[0, chosen], self.candidates.perfect)
        return Moves(np.flatnonzero(ready), ssr, self.rank + sweep.ranks[0, chosen])

    def removals(self) -> Moves:
        """Return the fits with one term fewer, of those neither forced nor needed."""
        of = self.candidates
        higher, lower = of.needs
        free = self.mask & ~of.forced
        free[lower[self.mask[higher]]] = False
        plain = free.copy()
        if self.rank < len(self.columns):
            plain[of.owner[self.columns[self.factor.dependent]]] = False
        ssr, rank = np.full(len(free), self.ssr), self.rank - of.widths
        ssr[plain] += self.inside(plain).gains[0]
        for term in np.flatnonzero(free & ~plain):
            without = self.toggled(int(term))
            ssr[term], rank[term] = without.ssr, without.rank
        return Moves(np.flatnonzero(free), ssr[free], rank[free])
