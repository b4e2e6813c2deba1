"""A likelihood's model of the scores and covariates, in a sample and its folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, ratio, transposed
from dimred.numerics.equation import LinearFit, coefficients, evaluate, least_squares
from dimred.numerics.folds import FoldBatch
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.outcomes.expansion import LikelihoodExpansion
from dimred.numerics.outcomes.likelihood import PRIOR_SD, Likelihood, combined
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit, without_unseen
from dimred.numerics.outcomes.outcome import HeldOut, Outcome, Reducer, SquaredError
from dimred.numerics.partition import MAX_LEFT_OUT_SINGLY
from dimred.numerics.rules.rule import ComponentPath, Reduction
from dimred.numerics.sample import Sample

# A held-out loss needs fewer digits than a jackknife's small differences do.
ROUGH, EXACT = 1e-4, 1e-9
# With fewer rows or more predictors, refitting each fold is quicker than expanding.
FEWEST_ROWS_TO_EXPAND = MOST_PREDICTORS_TO_EXPAND = 500
# An expansion squares the scores' lengths, so it needs each to be this share of all.
SHORTEST_SCORE = 1e-5


@dataclass(frozen=True)
class LikelihoodOutcome(Outcome):
    """The outcome's own model. The sample's response is its null model's residuals.

    ``shrinkage`` multiplies the scores' slopes, after which the rest is fitted again.
    ``penalty`` is the ridge that shrinks them as much. The jackknife uses it, because
    the size of unshrunk slopes is erratic where the scores nearly separate the rows.
    """

    likelihood: Likelihood
    shrinkage: float = 1.0
    penalty: float = 0.0
    expansion: LikelihoodExpansion | None = field(default=None, compare=False)
    # A deviance already charges for overconfidence, so a whole error stops too early.
    margin = 0.5
    # A likelihood supports fewer components than least squares, and each costs a fit.
    fewer_counts = 3

    def of_rows(self, rows: Ints) -> Self:
        return replace(self, likelihood=self.likelihood.of_rows(rows))

    def likelihood_ratio(self, loss: Floats, null: Floats, nobs: Ints | int) -> Floats:
        return null - loss

    def row_spread(self, mean_loss: float) -> float:
        """Return the error of log odds or a log hazard that one row hardly informs."""
        return PRIOR_SD

    def null_predictor(self, sample: Sample) -> Floats:
        """Return the linear predictor (n,) of a sample's intercept and covariates."""
        weights = sample.row_weights[None]
        fixed = self._with_fixed(sample, np.empty((1, 0, weights.size)))
        return self.likelihood.maximum(fixed, weights, EXACT).point[0] @ fixed[0]

    def working_response(
        self, y: Floats, covariates: Floats, weights: Floats | None
    ) -> Floats:
        """Return the residuals (n, 1) of the intercept and covariates alone."""
        sample = Sample.of(y, covariates=covariates, weights=weights)
        eta = self.null_predictor(sample)[None]
        return self.likelihood.residuals(eta, sample.row_weights[None]).T

    def calibration_slope(
        self, sample: Sample, changes: Floats, weights: Floats
    ) -> Floats:
        """Regress the outcome on held-out predictions (B, n), beside the covariates."""
        spread = np.sqrt(np.average(changes**2, axis=1, weights=weights))
        columns = self._with_fixed(sample, ratio(changes, spread[:, None])[:, None])
        if (covariates := columns[:, 1 - self.likelihood.skip : -1]).size:
            covariates[:] = without_unseen(covariates, weights) @ covariates
        found = self.likelihood.maximum(columns, weights, ROUGH).point
        return ratio(found[:, -1], spread)

    def fit(self, reduction: Reduction, response: int) -> LikelihoodFit:
        return self.in_space_of(SquaredError().fit(reduction, response))

    def fit_columns(self, sample: Sample) -> LikelihoodFit:
        plain = LikelihoodOutcome(self.likelihood.plain())
        return plain.in_space_of(least_squares(sample))

    def in_space_of(self, plain: LinearFit, ridge: Floats | float = 0) -> LikelihoodFit:
        """Fit the orthonormal basis that least squares has found."""
        sample, count, skip = plain.sample, len(plain.effects), self.likelihood.skip
        unit = sample.ones_norm
        columns = evaluate(sample, plain.basis_map[:, skip:]).T[None] * unit
        weights = sample.row_weights[None]
        own = slice(sample.n_fixed - skip, None)
        free, penalized = self.likelihood.maximum(columns, weights, EXACT, ridge=ridge)
        found = self._shrunk(free, columns, weights, count, EXACT)
        # Shrinking leaves a score along the slopes. A ridge penalty has its maximum
        # there if it pulls back as hard: penalty * slopes = score.
        eta = combined(np.vstack([found, free]), columns)
        left = self.likelihood.residuals(eta, np.vstack([weights, weights]))
        slopes = found[0, own]
        pull = slopes @ columns[0, own] @ (weights[0] * (left[0] - left[1]))
        penalty = max(0.0, float(ratio(pull, slopes @ slopes)))
        basis_map = plain.basis_map[skip:, skip:]
        return LikelihoodFit(
            sample=replace(sample, intercept=False) if skip else sample,
            response=plain.response,
            coefficients=basis_map @ found[0] * unit,
            basis_map=basis_map,
            estimated=plain.estimated[skip:],
            ssr=np.nan,
            effects=slopes * unit,
            likelihood=self.likelihood,
            shrinkage=self.shrinkage,
            ridge=ridge + penalty * (np.arange(found.size) >= own.start),
            point=found[0],
            columns=columns[0],
            is_penalized=bool(penalized[0]),
        )

    def for_folds(self, sample: Sample, reduce: Reducer, count: int) -> Self:
        """Return the outcome with a `LikelihoodExpansion`, if the data are long."""
        if self.expansion is not None:
            return self
        is_long = not sample.root_is_rows and sample.nobs > FEWEST_ROWS_TO_EXPAND
        is_narrow = sample.n_predictors <= MOST_PREDICTORS_TO_EXPAND
        if not (is_long and is_narrow and self.likelihood.strata is None):
            return self
        whole = reduce(sample, count)
        lengths = whole.lengths[whole.lengths > 0]
        if (lengths < SHORTEST_SCORE * whole.batch.size).any():
            return self
        return replace(self, expansion=LikelihoodExpansion(self.likelihood, whole))

    def _expands(self, fold: FoldBatch) -> LikelihoodExpansion | None:
        """Return any expansion, unless a fold has its own centring or lone levels."""
        whitened = fold.whitened
        return None if whitened is None or whitened.lone.any() else self.expansion

    def held_out(self, fold: FoldBatch, path: ComponentPath, by_row: bool) -> HeldOut:
        """Fit each fold at every count. The loss is Verweij and van Houwelingen's."""
        (members, count), held = path.lengths.shape, fold.held.rows
        every_row, loss = fold.sample.row_weights, np.empty((members, count + 1, 1))
        figures = np.empty((3, *held.shape, count + 1))
        left: Ints = np.arange(members)
        if expansion := self._expands(fold):
            left = left[expansion.held_out(fold, path, self.shrinkage, figures)]
        errors, predictions, losses = figures[..., None]
        for part, k, eta, weights in self._refits(fold, path, left, by_row):
            scored = self.likelihood.held_out(eta, every_row, weights, held[part])
            loss[part, k, 0], errors[part, :, k, 0], losses[part, :, k, 0] = scored
            predictions[part, :, k, 0] = np.take_along_axis(eta, held[part], axis=1)
        # Expanded folds sum their rows' losses, so refitted ones must too.
        loss = losses.sum(axis=1) if self.expansion else loss
        roots = np.sqrt(every_row)[held, None, None]
        changes = np.diff(predictions, axis=2) * roots
        return HeldOut(loss, errors * roots, changes, losses, predictions)

    def _refits(
        self, fold: FoldBatch, path: ComponentPath, members: Ints, by_row: bool
    ) -> Iterator[tuple[Ints, int, Floats, Floats]]:
        """Yield some members and a count, with every row's predictor and weight."""
        neighbour: dict[int, Floats] = {}
        for part, columns, weights, _ in self._problems(fold, path, members):
            point: Floats = np.zeros(columns.shape[:2])
            fixed = fold.sample.n_fixed - self.likelihood.skip
            for k in range(path.lengths.shape[1] + 1):
                used, start = columns[:, : fixed + k], point[:, : fixed + k]
                if k in neighbour:
                    start = self.likelihood.start_near(neighbour[k], used, weights)
                free = self.likelihood.maximum(used, weights, ROUGH, start).point
                point[:, : fixed + k] = free
                # A rough fit depends a little on its start. With single rows as
                # folds, a neighbour's start would let the rows' order matter.
                if weights.shape[1] > MAX_LEFT_OUT_SINGLY:
                    neighbour[k] = free[-1] @ used[-1]
                eta = combined(self._shrunk(free, used, weights, k, ROUGH), used)
                yield part, k, eta, weights

    def replicates(self, fold: FoldBatch, path: ComponentPath) -> Floats:
        """Return each fold's coefficients, (B, P, 1), with room for an intercept."""
        sample, (members, count) = fold.sample, path.lengths.shape
        found = np.zeros((members, sample.n_fixed + count))
        skip = self.likelihood.skip
        neighbour: Floats = np.zeros(len(sample.row_weights))
        left: Ints = np.arange(members)
        ridge = self.penalty * (np.arange(skip, found.shape[1]) >= sample.n_fixed)
        if expansion := self._expands(fold):
            found[:, skip:], left = expansion.replicates(fold, path, ridge)
        for part, columns, weights, turn in self._problems(fold, path, left):
            start = self.likelihood.start_near(neighbour, columns, weights)
            own = self.likelihood.maximum(columns, weights, EXACT, start, ridge).point
            found[part, skip:], neighbour = own, own[-1] @ columns[-1]
            if turn is not None:
                found[part, 1:-count] = combined(found[part, 1:-count], turn)
        found *= sample.ones_norm
        slopes = path.slopes(ratio(found[:, -count:], path.lengths)[..., None])
        slopes *= fold.batch.scale[..., None]
        # These take the place of the working response's fit on the fixed basis.
        level = sample.mean[-1] * sample.ones_norm
        working = np.append(level, sample.covariate_part[:, -1])
        return coefficients(sample, slopes, (working - found[:, :-count])[..., None])

    def _problems(
        self, fold: FoldBatch, path: ComponentPath, members: Ints
    ) -> Iterator[tuple[Ints, Floats, Floats, Floats | None]]:
        """Yield some members, with every row's columns (b, d, n) and weight (b, n).

        Last comes the map (b, c, c) that was applied to the covariates, if any.
        """
        sample, held, count = fold.sample, fold.held.rows, path.lengths.shape[1]
        held_scores = cache(lambda: transposed(fold.held_out(path, True)[0]))
        size = len(sample.row_weights) * (count + sample.n_fixed)
        for block in blocks(len(members), size, CACHE_BLOCK):
            part = members[block]
            weights = sample.weights_without(held[part])
            scores = _scores(fold, path, part, held_scores)
            columns, turn = self._with_fixed(sample, scores), None
            if fold.whitened is not None and fold.whitened.lone[part].any():
                covariates = columns[:, 1 - self.likelihood.skip : -count]
                turn = without_unseen(covariates, weights)
                covariates[:] = turn @ covariates
            yield part, columns, weights, turn

    def _with_fixed(self, sample: Sample, columns: Floats) -> Floats:
        """Put the intercept and covariates first, unweighted and of unit size."""
        basis = sample.fixed_basis(slice(None))[:, self.likelihood.skip :].T
        fixed = basis * (sample.ones_norm / np.sqrt(sample.row_weights))
        every = np.broadcast_to(fixed, (len(columns), *fixed.shape))
        return np.concatenate([every, columns], axis=1)

    def _shrunk(
        self, free: Floats, x: Floats, weights: Floats, k: int, tolerance: float
    ) -> Floats:
        """Shrink the slopes of the last k columns, and fit the others again."""
        if self.shrinkage == 1 or not k:
            return free
        found = free * self.shrinkage
        rest, offset = found[:, :-k], combined(found[:, -k:], x[:, -k:])
        refit = self.likelihood.maximum(x[:, :-k], weights, tolerance, rest, 0, offset)
        rest[:] = refit.point
        return found


def _scores(
    fold: FoldBatch, path: ComponentPath, part: Ints, held: Callable[[], Floats]
) -> Floats:
    """Return some members' scores (b, k, n), unweighted and of unit size.

    They are freed of the whole sample's intercept and covariates.
    """
    sample, lengths = fold.sample, path.lengths[part, :, None]
    basis, roots = sample.fixed_basis(slice(None)), np.sqrt(sample.row_weights)
    if sample.root_is_rows:
        # The path has the training rows' scores, so only the ``held`` ones are needed.
        scores, rows = path.scores[part], fold.held.rows[part, None]
        np.put_along_axis(scores, rows, ratio(held()[part], lengths), axis=2)
        scores -= scores @ basis @ basis.T
        return scores * (sample.ones_norm / roots)
    weights = ratio(path.directions[part] * fold.batch.scale[part, None], lengths)
    flat = weights.reshape(-1, sample.n_predictors).T
    fixed = np.zeros((1 + len(sample.covariate_mean), flat.shape[1]))
    scores = evaluate(sample, np.vstack([fixed, flat]))
    between = sample.covariate_part[:, : sample.n_predictors] @ flat
    scores -= basis[:, 1:] / roots[:, None] @ between
    return scores.T.reshape(*weights.shape[:2], -1) * sample.ones_norm
