"""The terms that a search chooses among, and the fit of any set of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from dimred.arrays import EPS, Bools, Floats, Ints, ratio, transposed
from dimred.numerics.equation import information_criterion, normal_llf
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.outcomes.likelihood import Likelihood, combined
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import ROUNDINGS, factorize
from dimred.numerics.search.sweep import Sweep

# Sums of squares that agree this closely are tied.
TIE = 1e-10
LOGARITHMIC = ("aic", "bic")
TOLERANCE = 1e-7


@dataclass
class Candidates:
    """One response and t terms. A set of terms is a boolean mask of length t.

    Term j is the next ``widths[j]`` predictors. ``needs`` (2, k) lists pairs of terms,
    of which the first may be in a model only with the second.
    """

    sample: Sample
    widths: Ints
    forced: Bools
    needs: Ints

    def __post_init__(self) -> None:
        # The term that each predictor belongs to.
        self.owner = np.repeat(np.arange(len(self.widths)), self.widths)
        # The root's columns get unit length, so a model's ssr is 1 - R².
        sample, scale = self.sample, ratio(1.0, self.sample.norm)
        self.x, self.y = sample.x_root * scale[:-1], sample.y_root[:, 0] * scale[-1]
        # The lengths before centring of x and then y, in their units.
        self.raw_norm = ratio(sample.raw_norm, sample.norm)
        # The ssr below which fits cannot be told apart.
        rounding = ROUNDINGS * EPS
        self.perfect = max(rounding, float(rounding * self.raw_norm[-1]) ** 2)

    @cached_property
    def full(self) -> "Subset":
        return self.subset(np.ones(len(self.widths), dtype=bool))

    def subset(self, mask: Bools) -> "Subset":
        return Subset(self, mask)

    def of_rows(self, rows: Ints) -> Self:
        return replace(self, sample=self.sample.refitted(rows))

    def score(self, name: str, ssr: Any, rank: Any) -> Floats:
        """Score models by "aic", "bic", "cp" or one less "rsquared_adj"; low is good.

        AIC and BIC count parameters as statsmodels does. ``ssr`` is a share of the
        total sum of squares, and ``rank`` counts the slopes. Weighted rows count as
        their effective number. Where the criterion is undefined, the score is NaN.
        """
        slope, offset = self._line(name, rank)
        return slope * (np.log(ssr) if name in LOGARITHMIC else ssr) + offset

    def ssr_to_beat(self, name: str, score: float, rank: Any) -> Floats:
        """Return the ssr at which a model of this rank would get this score."""
        slope, offset = self._line(name, rank)
        level = (score - offset) / slope
        return np.exp(level) if name in LOGARITHMIC else level

    def _line(self, name: str, rank: Any) -> tuple[Any, Any]:
        sample, share = self.sample, self.sample.efficiency
        n, parameters = sample.effective_nobs, rank + sample.n_fixed
        if name in LOGARITHMIC:
            llf = normal_llf(sample.norm[-1] ** 2 * share, n)
            return n, information_criterion(name, llf, parameters, n)
        if name == "cp":
            df = (sample.df - self.full.rank) * share
            return (df or np.nan) / self.full.ssr, 2 * parameters - n
        return ratio(sample.df, sample.df - rank, np.nan) ** (1 / share), 0.0

    def measures(self, ssr: Floats, rank: Floats) -> dict[str, Floats]:
        adjusted = 1 - self.score("rsquared_adj", ssr, rank)
        return {
            "rsquared": np.where(rank > 0, 1 - ssr, 0.0),
            "rsquared_adj": np.where(rank > 0, adjusted, 0.0),
            **{name: self.score(name, ssr, rank) for name in ("cp", "aic", "bic")},
        }

    def error_df(self, rank: Any) -> Any:
        """Return what a model leaves for error; weighted rows count for less."""
        return (self.sample.df - rank) * self.sample.efficiency

    def allows(self, present: Bools, available: Bools) -> Bools:
        """Say if all that the ``present`` terms need is ``available``, (..., t)."""
        higher, lower = self.needs
        return np.asarray(~(present[..., higher] & ~available[..., lower]).any(axis=-1))


class FitFigures(NamedTuple):
    """What is worth keeping of a model, without its large factors.

    ``ssr`` is the share of the response's sum of squares that it leaves, or -2 llf.
    ``scale`` is what an idle column would take from that, on average.
    """

    ssr: float
    rank: int
    scale: float


class Moves(NamedTuple):
    """The models one term away from a given one, each with the term that moved."""

    terms: Ints
    ssr: Floats
    rank: Ints
    scale: Floats


class Subset:
    """The least-squares fit of the terms in ``mask``."""

    def __init__(self, of: Candidates, mask: Bools) -> None:
        self.candidates, self.mask = of, mask
        self.columns = at = np.flatnonzero(mask[of.owner])
        self.factor = factor = factorize(of.x[:, at], of.raw_norm[at], of.sample.df)
        self.rank = len(factor.kept)
        self.residual = of.y - factor.basis @ (of.y @ factor.basis)

    @property
    def ssr(self) -> float:
        return self.figures.ssr

    @cached_property
    def figures(self) -> FitFigures:
        ssr = max(float(self.residual @ self.residual), self.candidates.perfect)
        return FitFigures(ssr, self.rank, float(self._scale(ssr, self.rank)))

    def _scale(self, ssr: Any, rank: Any) -> Floats:
        return ratio(ssr, self.candidates.error_df(rank), np.nan)

    def toggled(self, term: int) -> "Subset":
        mask = self.mask.copy()
        mask[term] = ~mask[term]
        return self.candidates.subset(mask)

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

    def _movable(self, present: bool) -> Bools:
        """Mark the terms that may leave, if ``present``, or else that may enter."""
        higher, lower = self.candidates.needs
        movable = (self.mask == present) & ~self.candidates.forced
        needed, unready = lower[self.mask[higher]], higher[~self.mask[lower]]
        movable[needed if present else unready] = False
        return movable

    def additions(self) -> Moves:
        ready = self._movable(present=False)
        sweep, chosen = self.outside(), ready[~self.mask]
        ssr = np.maximum(self.ssr - sweep.gains[0, chosen], self.candidates.perfect)
        rank = self.rank + sweep.ranks[0, chosen]
        return Moves(np.flatnonzero(ready), ssr, rank, self._scale(ssr, rank))

    def removals(self) -> Moves:
        """Return the fits with one term fewer, of those neither forced nor needed."""
        of, free = self.candidates, self._movable(present=True)
        plain = free.copy()
        if self.rank < len(self.columns):
            plain[of.owner[self.columns[self.factor.dependent]]] = False
        ssr, rank = np.full(len(free), self.ssr), self.rank - of.widths
        ssr[plain] += self.inside(plain).gains[0]
        for term in np.flatnonzero(free & ~plain):
            without = self.toggled(int(term))
            ssr[term], rank[term] = without.ssr, without.rank
        ssr, rank = ssr[free], rank[free]
        return Moves(np.flatnonzero(free), ssr, rank, self._scale(ssr, rank))


@dataclass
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
        return super().error_df(rank) if estimated else np.inf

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


class LikelihoodSubset(Subset):
    """The maximum likelihood fit of the terms in ``mask``."""

    candidates: LikelihoodCandidates

    @cached_property
    def _basis(self) -> Floats:
        kept = self.candidates.rows[self.columns[self.factor.kept]]
        return self.factor.inverse.T @ kept

    @cached_property
    def figures(self) -> FitFigures:
        ssr, scale = self.candidates.fitted(self._basis[None], self.rank)
        return FitFigures(ssr.item(), self.rank, scale.item())

    def additions(self) -> Moves:
        of, basis = self.candidates, self._basis
        ready = self._movable(present=False)
        terms, added = np.flatnonzero(ready), self.outside().ranks[0, ready[~self.mask]]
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
        terms = np.flatnonzero(self._movable(present=True))
        fits = [self.toggled(term).figures for term in terms.tolist()]
        ssr, rank, scale = np.reshape(fits, (-1, 3)).T
        return Moves(terms, ssr, rank.astype(int), scale)
