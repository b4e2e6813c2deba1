"""Refit a likelihood's folds of long data without touching their training rows.

About the whole sample's fit, the log-likelihood is nearly quadratic in the d columns:
the intercept, covariates and predictors. With H its curvature and b its linear term, a
fold takes its own rows out of both, and solves A H A' a = A b for its own map A from
those columns to its scores. That is one Newton step from the whole fit, so it is good
to second order in how far the fold moves. Each count has its own expansion.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Bools, Floats, Ints, ratio, transposed
from dimred.numerics.folds import FoldBatch
from dimred.numerics.outcomes.likelihood import (
    Likelihood,
    RowLikelihood,
    combined,
    invertible,
)
from dimred.numerics.rules.rule import ComponentPath
from dimred.numerics.sample import Sample

# A step that moves rows' linear predictors alike, as those of a rare level, is off by
# up to half that distance as a share of itself. So a fold is refitted in full if its
# held-out rows move further than FURTHEST, in root mean square. A jackknife needs more
# digits, and its limit holds for each held-out row and for the average row.
FURTHEST, FURTHEST_IN_JACKKNIFE = 0.12, 0.06
# An expansion costs about as much as so many full refits.
FOLDS_AN_EXPANSION = 10
# Newton's next step is about the square of this.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Quadratic:
    """The curvature H (d, d) and linear term b (d,) of a log-likelihood."""

    curvature: Floats
    linear: Floats

    @classmethod
    def about(
        cls,
        maps: Floats,
        point: Floats,
        curvature: Floats,
        score: Floats,
        ridge: Floats,
    ) -> Self:
        """Expand about an estimate (m,) of the columns that ``maps`` (m, d) make.

        What score is left there balances a penalty such as Firth's, which is kept as a
        constant pull.
        """
        own = invertible((maps @ curvature @ maps.T)[None])[0]
        pull = np.linalg.solve(own, maps @ score - ridge * point)
        return cls(curvature, score + (point - pull) @ maps @ curvature)

    def without(
        self, maps: Floats, rows: Floats, working: Floats
    ) -> tuple[Floats, Floats]:
        """Return the folds' equations (B, m, m) and (B, m), for their maps (B, m, d).

        The held-out ``rows`` (B, m, h) and their ``working`` responses (B, h) are those
        of the least-squares stand-in.
        """
        curvature = maps @ self.curvature @ transposed(maps) - rows @ transposed(rows)
        return curvature, maps @ self.linear - (rows @ working[..., None])[..., 0]


@dataclass(frozen=True)
class _Reference:
    """The whole fit of one count, with independent rows that stand in for its own."""

    stand_in: RowLikelihood
    quadratic: Quadratic
    eta: Floats
    roots: Floats
    working: Floats
    extra_losses: Floats


@dataclass(frozen=True)
class LikelihoodExpansion:
    """A likelihood, expanded about a whole sample's fits of 0 to k components.

    ``columns`` (d, n) are unweighted. The first is of ones, even if the likelihood has
    no intercept. ``maps`` (fixed + k, d) are the whole sample's.
    """

    likelihood: Likelihood
    sample: Sample
    columns: Floats
    maps: Floats
    references: tuple[_Reference, ...] = ()

    def after(self, known: tuple[_Reference, ...]) -> Self:
        """Return the expansion with every count fitted, of which some are ``known``."""
        fixed = self.sample.n_fixed
        for size in range(fixed + len(known), len(self.maps) + 1):
            near = known[-1].eta if known else np.zeros(self.sample.nobs)
            known += (self._reference(self.maps[:size], near),)
        return replace(self, references=known[: len(self.maps) - fixed + 1])

    def _fit(
        self, scores: Floats, near: Floats, tolerance: float, ridge: Floats | float = 0
    ) -> Floats:
        """Fit scores (m, n) to the whole sample, starting from a linear predictor."""
        weights = self.sample.row_weights[None]
        start = scores[None] @ (weights[0] * near) / weights.sum()
        found = self.likelihood.maximum(scores[None], weights, tolerance, start, ridge)
        return found.point[0]

    def _reference(self, maps: Floats, near: Floats) -> _Reference:
        weights, skip = self.sample.row_weights, self.likelihood.skip
        scores = maps[skip:] @ self.columns
        point = self._fit(scores, near, TOLERANCE)
        eta = point @ scores
        stand_in, extra = self.likelihood.as_rows(eta, weights)
        rows = stand_in.terms_at(eta)
        roots = np.sqrt(weights * rows.variance)
        scaled, score = self.columns * roots, self.columns @ (weights * rows.residual)
        point = np.append(np.zeros(skip), point)
        quadratic = Quadratic.about(maps, point, scaled @ scaled.T, score, 0 * point)
        working = roots * eta + ratio(weights * rows.residual, roots)
        return _Reference(stand_in, quadratic, eta, roots, working, extra)

    def held_out(
        self, fold: FoldBatch, path: ComponentPath, shrinkage: float, out: Floats
    ) -> Bools:
        """Fill in the rows' errors, predictions and losses (3, B, h, k + 1).

        Return which folds moved too far for those to hold.
        """
        held, fixed = fold.held.rows, self.sample.n_fixed
        maps = score_maps(fold.sample, path, fold.batch.scale)
        scores = maps @ fold.held_columns
        weights, far = self.sample.row_weights[held], np.zeros(len(held), dtype=bool)
        for k, whole in enumerate(self.references):
            own = scores[:, : fixed + k]
            rows = own * whole.roots[held][:, None]
            curvature, linear = whole.quadratic.without(
                maps[:, : fixed + k], rows, whole.working[held]
            )
            found = _solved(curvature, linear)
            if shrinkage < 1 and k:
                found[:, fixed:] *= shrinkage
                rest = linear - combined(found[:, fixed:], curvature[:, fixed:])
                curvature = curvature[:, :fixed, :fixed]
                found[:, :fixed] = _solved(curvature, rest[:, :fixed])
            eta = combined(found, own)
            far |= ~(np.mean((eta - whole.eta[held]) ** 2, axis=1) <= FURTHEST**2)
            terms = whole.stand_in.of_rows(held).terms_at(eta)
            out[0, ..., k] = terms.residual
            out[1, ..., k] = eta - self.likelihood.skip * found[:, :1]
            out[2, ..., k] = whole.extra_losses[held] - 2 * weights * terms.llf
        return far

    def replicates(
        self, fold: FoldBatch, path: ComponentPath, ridge: Floats
    ) -> tuple[Floats, Ints]:
        """Return the folds' coefficients of their own columns, and which moved too far.

        Folds that keep other predictors than the whole sample often keep the same ones,
        so the expansion is made again about one of them for as long as that pays.
        """
        skip = self.likelihood.skip
        maps = score_maps(fold.sample, path, fold.batch.scale)[:, skip:, skip:]
        found, left = np.empty(maps.shape[:2]), np.arange(len(maps))
        centre, misses = self.maps[skip:, skip:], 0
        while misses < 2:
            held = fold.held.rows[left], fold.held_columns[left, skip:]
            found[left], near = self._step(centre, maps[left], *held, ridge)
            left, misses = left[~near], misses + (near.sum() < FOLDS_AN_EXPANSION)
            if len(left) < FOLDS_AN_EXPANSION:
                break
            # Centre on the remaining fold whose slopes are nearest their median.
            slopes = combined(found[left], maps[left])
            gaps = np.abs(slopes - np.median(slopes, axis=0)) @ self._lengths
            centre = maps[left[np.argmin(gaps)]]
        return found, left

    @cached_property
    def _lengths(self) -> Floats:
        return np.linalg.norm(self.columns[self.likelihood.skip :], axis=1)

    def _step(
        self, centre: Floats, maps: Floats, held: Ints, own: Floats, ridge: Floats
    ) -> tuple[Floats, Bools]:
        """Step from the whole sample's fit of ``centre``; tell which steps are short.

        A jackknife needs each row's true pull, so here no independent rows stand in.
        """
        likelihood, sample = self.likelihood, self.sample
        columns, weights = self.columns[self.likelihood.skip :], sample.row_weights
        scores = centre @ columns
        point = self._fit(scores, self.references[-1].eta, 1e-9, ridge)
        eta, roots = point @ scores, np.sqrt(weights)
        x, residuals = likelihood.linearized(columns, eta, weights)
        curvature = likelihood.information(columns[None], eta[None], weights[None])[0]
        score = x @ (weights * residuals)
        quadratic = Quadratic.about(centre, point, curvature, score, ridge)
        working = roots * (residuals + point @ centre @ x)
        rows = maps @ transposed(x.T[held]) * roots[held][:, None]
        curvatures, linear = quadratic.without(maps, rows, working[held])
        found = _solved(curvatures + np.diag(ridge), linear)
        moves = combined(found, maps) - point @ centre
        overall = moves[:, -sample.n_predictors :] @ sample.x_root.T / sample.ones_norm
        furthest = np.abs(combined(moves, own)).max(axis=1)
        distance = np.maximum(furthest, np.linalg.norm(overall, axis=1))
        return found, distance <= FURTHEST_IN_JACKKNIFE


def score_maps(sample: Sample, path: ComponentPath, scale: Floats) -> Floats:
    """Return the maps (B, fixed + k, d) to the fixed columns and unit-size scores."""
    fixed, (members, count) = sample.n_fixed, path.lengths.shape
    maps = np.zeros((members, fixed + count, fixed + sample.n_predictors))
    maps[:, :fixed, :fixed] = np.eye(fixed) * sample.ones_norm
    lengths = path.lengths[..., None] / sample.ones_norm
    maps[:, fixed:, fixed:] = ratio(path.weights * scale[:, None], lengths)
    return maps


def _solved(curvatures: Floats, linear: Floats) -> Floats:
    return np.linalg.solve(invertible(curvatures), linear[..., None])[..., 0]
