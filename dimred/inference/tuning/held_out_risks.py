"""A likelihood's held-out predictions, and the shrinkage that calibrates them.

Scores that the outcome shaped nearly separate the rows that shaped them, so a
likelihood fitted to them is far too confident of new rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.inference.tuning import outer_loop
from dimred.inference.tuning.choice import Choice
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.resample.folds import Folds
from dimred.numerics.resample.partition import Partition
from dimred.numerics.resample.refits import Method, fit_folds
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample

# Slopes of exactly zero would leave the rows unranked and the predictors untested.
LEAST_SLOPE = 0.01


def needs_calibration(method: Method, count: int, sample: Sample) -> bool:
    """Tell whether the outcome shaped the scores; all the components have no shape."""
    varying = int(np.count_nonzero(sample.squares[: sample.n_predictors]))
    return not method.outcome.is_linear and method.rule.supervised and count < varying


def with_slope(
    method: Method, changes: Floats, weights: Floats, sample: Sample
) -> Method:
    """Shrink by the slope on what the scores add (n,) to held-out predictions."""
    assert isinstance(method.outcome, LikelihoodOutcome)
    slope = method.outcome.calibration_slope(sample, changes[None], weights[None])[0]
    shrinkage = float(np.clip(slope, LEAST_SLOPE, 1.0))
    return replace(method, outcome=replace(method.outcome, shrinkage=shrinkage))


def calibrated(method: Method, reduction: Reduction, resampling: Resampling) -> Method:
    """Return the method with its outcome shrunk, if that is needed."""
    if method.outcome.log_chances:
        # The classes' indicators are fitted and tested as any numbers are.
        return replace(method, outcome=SquaredError())
    count = reduction.count
    if not needs_calibration(method, count, resampling.sample):
        return method
    sample, folds = resampling.sample, resampling.cv_folds
    held_out = fit_folds(folds, [method], count, by_row=True)[0].predictions
    assert held_out is not None
    changes = (held_out[:, -1, 0] - held_out[:, 0, 0])[folds.partition.places]
    outcome = with_slope(method, changes, sample.row_weights, sample).outcome
    assert isinstance(outcome, LikelihoodOutcome)
    penalty = float(outcome.fit(reduction, 0).penalty)
    return replace(method, outcome=replace(outcome, penalty=penalty))


@dataclass(frozen=True)
class HeldOutRisks:
    """Linear predictors (n,), each from the fit without its block of rows."""

    eta: Floats
    blocks: Partition
    weights: Floats

    def within_blocks(self, measure: Callable[..., float], *outcomes: Floats) -> float:
        """Average a measure of pairs of rows over the blocks, by their events.

        It takes the ``outcomes``, whose last is the events, and then eta and weights.
        Rows of different blocks were scored by different fits, each of which leans
        away from the rows that it lacks. Comparing them would understate the measure.
        """
        blocks = [self.blocks[block] for block in range(len(self.blocks))]
        parts, events = (*outcomes, self.eta, self.weights), outcomes[-1] * self.weights
        values = np.array([measure(*(part[rows] for part in parts)) for rows in blocks])
        sizes = np.array([events[rows].sum() for rows in blocks]) * np.isfinite(values)
        return float(ratio(np.nan_to_num(values) @ sizes, sizes.sum(), np.nan))


def held_out_risks(choice: Choice, resampling: Resampling) -> HeldOutRisks:
    """Repeat the whole fit without each of up to ten stratified blocks."""
    sample, weights = resampling.sample, resampling.sample.row_weights
    blocks = event_blocks(resampling)
    tuning, rivals = choice.tuning, choice.rivals(choice.method)
    methods = [replace(m, rule=choice.method.rule.tuned_to(m.rule)) for m in rivals]
    most = choice.count if tuning is None else tuning.losses.shape[2] - 1
    inner = None
    if len(blocks) > 2 and (tuning or needs_calibration(choice.method, most, sample)):
        inner = outer_loop.PairFits(methods, most, blocks.labels, sample)

    eta, fold_of = np.empty(sample.nobs), resampling.cv_folds.partition.labels
    for block in range(len(blocks)):
        held, rest = blocks[block], blocks.labels != block
        method, count, rule = choice.without(held), choice.count, 0
        if inner and tuning:
            seen = np.unique(fold_of[rest])
            losses = inner.losses(block, fold_of)[seen]
            rule, count = tuning.pick(losses, tuning.sizes[seen], sample.df - len(held))
            method = methods[rule]
        if inner and needs_calibration(method, count, sample):
            method = with_slope(
                method, inner.changes(block, rule, count), weights * rest, sample
            )
        alone = Folds(sample, Partition.of_sets([held]))
        found = fit_folds(alone, [method], count, by_row=True)[0].predictions
        assert found is not None
        eta[held] = found[:, -1, 0]
    return HeldOutRisks(eta, blocks, weights)


def event_blocks(resampling: Resampling) -> Partition:
    """Deal the folds of cross-validation into blocks that each hold an event."""
    folds, event = resampling.cv_folds.partition, resampling.events
    assert event is not None
    events = np.bincount(folds.labels, event)
    most = min(outer_loop.BLOCKS_OF_UNITS, int(np.sum(events > 0)))
    if (others := int(np.sum(events < folds.sizes))) >= 3:
        most = min(most, others)
    return Partition.random(
        resampling.ranked_folds, max(2, most), resampling.seed, event
    )
