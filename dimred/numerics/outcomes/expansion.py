"""Refit a likelihood's folds of long data without touching their training rows.

About the whole sample's fit, the log-likelihood is nearly quadratic in the d columns:
the intercept, covariates and predictors. With H its curvature and b its linear term, a
fold takes its own rows out of both, and solves A H A' a = A b for its own map A from
those columns to its scores. That is one Newton step from the whole fit, so it is good
to second order in how far the fold moves. Each count has its own expansion.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from dimred.arrays import Bools, Floats, Ints, Pair, ratio, transposed
from dimred.numerics.folds import FoldBatch
from dimred.numerics.outcomes.likelihood import Likelihood, combined, invertible
from dimred.numerics.rules.rule import ComponentPath, Reduction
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
# Each sample's `plain_columns`, by its id, for as long as any expansion holds them.
_COLUMNS: WeakValueDictionary[int, Floats] = WeakValueDictionary()


@dataclass(frozen=True)
class Quadratic:
    """A log-likelihood's ``curvature`` H (d, d) and ``score`` (d,) at an estimate.

    That ``point`` (m,) is of the columns that ``maps`` (m, d) make. What score is left
    there balances a penalty such as Firth's, which is kept as a constant pull.
    """

    maps: Floats
    point: Floats
    curvature: Floats
    score: Floats
    ridge: Floats | float = 0.0

    @cached_property
    def linear(self) -> Floats:
        own = invertible((self.maps @ self.curvature @ self.maps.T)[None])[0]
        pull = np.linalg.solve(own, self.maps @ self.score - self.ridge * self.point)
        return self.score + (self.point - pull) @ self.maps @ self.curvature

    def without(self, maps: Floats, rows: Floats, working: Floats) -> Pair:
        """Return the folds' equations (B, m, m) and (B, m), for their maps (B, m, d).

        The held-out ``rows`` (B, m, h) and their ``working`` responses (B, h) are those
        of the least-squares stand-in.
        """
        curvature = maps @ self.curvature @ transposed(maps) - rows @ transposed(rows)
        return curvature, maps @ self.linear - (rows @ working[..., None])[..., 0]


class _Reference:
    """The whole fit of one count, with independent rows that stand in for its own."""

    def __init__(self, of: "LikelihoodExpansion", count: int, near: Floats) -> None:
        sample, skip = of.sample, of.likelihood.skip
        columns, weights = of.columns, sample.row_weights
        # Tuning, its repetition and the jackknife all ask for the same fits.
        key = (of.method, count) if count else None
        if (known := sample.expansions.get(key)) is None:
            maps = of.maps[: sample.n_fixed + count]
            point = of.fit(maps[skip:] @ columns, near, TOLERANCE)
            point = np.append(np.zeros(skip), point)
        else:
            maps, point = known.maps, known.point
        self.eta = eta = point @ maps @ columns
        self.stand_in, self.extra_losses = of.likelihood.as_rows(eta, weights)
        rows = self.stand_in.terms_at(eta)
        self.roots = roots = np.sqrt(weights * rows.variance)
        self.working = roots * eta + ratio(weights * rows.residual, roots)
        if known is None:
            scaled, score = columns * roots, columns @ (weights * rows.residual)
            known = Quadratic(maps, point, scaled @ scaled.T, score)
            if known.curvature.size <= len(eta):  # so that they never dwarf the data
                sample.expansions[key] = known
        self.quadratic: Quadratic = known


class LikelihoodExpansion:
    """A likelihood, expanded about a whole sample's fits of 0 to k components."""

    def __init__(self, likelihood: Likelihood, whole: Reduction) -> None:
        self.likelihood, self.sample = likelihood, whole.sample
        if (columns := _COLUMNS.get(id(self.sample))) is None:
            columns = self.sample.plain_columns(slice(None)).copy()
        self.columns = _COLUMNS[id(self.sample)] = columns
        self.method = whole.rule, whole.standardize
        self.maps = _score_maps(whole.sample, whole.path, whole.batch.scale)[0]
        self.references = [_Reference(self, 0, np.zeros(self.sample.nobs))]
        for count in range(1, whole.count + 1):
            self.references.append(_Reference(self, count, self.references[-1].eta))

    def fit(
        self, scores: Floats, near: Floats, tolerance: float, ridge: Floats | float = 0
    ) -> Floats:
        """Fit scores (m, n) to the whole sample, starting from a linear predictor."""
        x, weights = scores[None], self.sample.row_weights[None]
        start = self.likelihood.start_near(near, x, weights)
        return self.likelihood.maximum(x, weights, tolerance, start, ridge).point[0]

    def held_out(
        self, fold: FoldBatch, path: ComponentPath, shrinkage: float, out: Floats
    ) -> Bools:
        """Fill in the rows' errors, predictions and losses (3, B, h, k + 1).

        Return which folds moved too far for those to hold.
        """
        held, fixed = fold.held.rows, self.sample.n_fixed
        maps = _score_maps(fold.sample, path, fold.batch.scale)
        scores = maps @ fold.held_columns
        weights, far = self.sample.row_weights[held], np.zeros(len(held), dtype=bool)
        for k, whole in enumerate(self.references):
            own, own_maps = scores[:, : fixed + k], maps[:, : fixed + k]
            rows, working = own * whole.roots[held][:, None], whole.working[held]
            curvature, linear = whole.quadratic.without(own_maps, rows, working)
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
        maps = _score_maps(fold.sample, path, fold.batch.scale)[:, skip:, skip:]
        found, left = np.empty(maps.shape[:2]), np.arange(len(maps))
        centre, held, misses = self.maps[skip:, skip:], fold.held.rows, 0
        while misses < 2:
            found[left], near = self._step(centre, maps[left], held[left], ridge)
            left, misses = left[~near], misses + (near.sum() < FOLDS_AN_EXPANSION)
            if len(left) < FOLDS_AN_EXPANSION:
                break
            # Centre on the remaining fold whose slopes are nearest their median.
            slopes = combined(found[left], maps[left])
            lengths = np.linalg.norm(self.columns[skip:], axis=1)
            gaps = np.abs(slopes - np.median(slopes, axis=0)) @ lengths
            centre = maps[left[np.argmin(gaps)]]
        return found, left

    def _step(
        self, centre: Floats, maps: Floats, held: Ints, ridge: Floats
    ) -> tuple[Floats, Bools]:
        """Step from the whole sample's fit of ``centre``; tell which steps are short.

        A jackknife needs each row's true pull, so here no independent rows stand in.
        """
        likelihood, sample = self.likelihood, self.sample
        columns, weights = self.columns[likelihood.skip :], sample.row_weights
        scores = centre @ columns
        point = self.fit(scores, self.references[-1].eta, 1e-9, ridge)
        eta, roots = point @ scores, np.sqrt(weights)
        x, residuals = likelihood.linearized(columns, eta, weights)
        curvature = likelihood.information(columns[None], eta[None], weights[None])[0]
        score = x @ (weights * residuals)
        quadratic = Quadratic(centre, point, curvature, score, ridge)
        working = roots * (residuals + point @ centre @ x)
        rows = maps @ transposed(x.T[held]) * roots[held][:, None]
        curvatures, linear = quadratic.without(maps, rows, working[held])
        found = _solved(curvatures + np.diag(ridge), linear)
        moves = combined(found, maps) - point @ centre
        overall = moves[:, -sample.n_predictors :] @ sample.x_root.T / sample.ones_norm
        furthest = np.abs(combined(moves, transposed(columns.T[held]))).max(axis=1)
        distance = np.maximum(furthest, np.linalg.norm(overall, axis=1))
        return found, distance <= FURTHEST_IN_JACKKNIFE


def _score_maps(sample: Sample, path: ComponentPath, scale: Floats) -> Floats:
    """Return the maps (B, fixed + k, d) to the fixed columns and unit-size scores."""
    fixed, (members, count) = sample.n_fixed, path.lengths.shape
    maps = np.zeros((members, fixed + count, fixed + sample.n_predictors))
    maps[:, :fixed, :fixed] = np.eye(fixed) * sample.ones_norm
    lengths = path.lengths[..., None] / sample.ones_norm
    maps[:, fixed:, fixed:] = ratio(path.directions * scale[:, None], lengths)
    return maps


def _solved(curvatures: Floats, linear: Floats) -> Floats:
    return np.linalg.solve(invertible(curvatures), linear[..., None])[..., 0]
