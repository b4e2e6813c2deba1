"""A likelihood's held-out predictions, and the shrinkage that calibrates them.

Scores that the outcome shaped nearly separate the rows that shaped them, so a
likelihood fitted to them is far too confident of new rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from dimred.arrays import Floats, column_squares, dots, ratio
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.choice import Choice
from dimred.inference.tuning.outer_loop import BLOCKS_OF_UNITS, PairFits
from dimred.numerics.folds import Folds
from dimred.numerics.outcomes.likelihood import Likelihood
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.outcomes.measures import Measure, Pairs
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.partition import MAX_LEFT_OUT_SINGLY, Partition
from dimred.numerics.refits import Method, fit_folds, fit_rows
from dimred.numerics.row_order import fingerprints
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.sample import Sample
from dimred.numerics.threads import serial_if_small

# Slopes of exactly zero would leave the rows unranked and the predictors untested.
LEAST_SLOPE = 0.01
# With more units to a stratum, the pairs within blocks give the AUC to about 0.005.
# Where the rows are many and refits dear, fewer must do.
UNITS_WITH_PAIRS, MOST_CHEAP_ROWS = (500, 50), 10_000
# Unshrunken fits of few rows move most with the seed, and can afford more blocks.
CHEAP_REFITS, MOST_BLOCKS = 12_000, 30


def needs_calibration(method: Method, count: int, sample: Sample) -> bool:
    """Tell whether the outcome shaped the scores; all the components have no shape."""
    varying = int(np.count_nonzero(sample.squares[: sample.n_predictors]))
    return not method.outcome.is_linear and method.rule.supervised and count < varying


def shrunk(method: Method, changes: Floats, weights: Floats, sample: Sample) -> Method:
    """Shrink by the slope on what the scores add (n,) to held-out predictions."""
    outcome = cast(LikelihoodOutcome, method.outcome)
    slope = outcome.calibration_slope(sample, changes[None], weights[None])[0]
    shrinkage = float(np.clip(slope, LEAST_SLOPE, 1.0))
    return replace(method, outcome=replace(outcome, shrinkage=shrinkage))


def calibrated(method: Method, reduction: Reduction, resampling: Resampling) -> Method:
    if method.outcome.log_chances:
        # The classes' indicators are fitted and tested as any numbers are.
        return replace(method, outcome=SquaredError())
    count, sample = reduction.count, resampling.sample
    if not needs_calibration(method, count, sample):
        return method
    held_out = fit_rows(resampling.cv_folds, method, count).predictions
    changes = held_out[:, -1, 0] - held_out[:, 0, 0]
    outcome: Any = shrunk(method, changes, sample.row_weights, sample).outcome
    penalty = float(outcome.fit(reduction, 0).ridge[-1])
    return replace(method, outcome=replace(outcome, penalty=penalty))


@dataclass(frozen=True)
class HeldOutRisks:
    """Linear predictors ``eta`` (n,), each from the fit without its block of rows.

    Each fit leans away from the rows that it lacks, so comparing the predictions of two
    fits would understate a measure of pairs. Both rows are scored by a fit that saw
    neither, as in Airola et al.'s (2011) leave-pair-out, but by blocks.

    ``paired`` (n, B) has each row's linear predictor without its own block and each
    block. Long data have pairs enough within the blocks, and there it is ``eta``.
    """

    eta: Floats
    paired: Floats
    blocks: Partition
    weights: Floats
    covariates_only: "HeldOutRisks | None" = None

    def measure(self, pairs: Pairs) -> Measure:
        """Return the share of the pairs in which the event has the higher risk."""
        compared = replace(pairs, blocks=self.blocks.labels)
        # Equal rows must tie, whatever the rounding.
        return compared.measure(self.paired.round(9), self.weights)


def column_risks(fit: LikelihoodFit, resampling: Resampling) -> HeldOutRisks:
    """Refit given columns without each block, and each pair of blocks."""
    most = min(CHEAP_REFITS // max(fit.columns.size, 1), MOST_BLOCKS)
    blocks = event_blocks(resampling, max(most, BLOCKS_OF_UNITS))
    sample = resampling.sample
    own, columns = blocks.labels, fit.columns.T / sample.ones_norm
    paired = eta = dots(fit.deleted(blocks)[own], columns)
    if _needs_pairs(resampling, blocks, fit.likelihood):
        a, b = np.triu_indices(len(blocks))
        points = np.empty((len(blocks), len(blocks), columns.shape[1]))
        points[a, b] = points[b, a] = fit.deleted(blocks, np.c_[a, b])
        paired = np.column_stack([dots(each[own], columns) for each in points])
    return HeldOutRisks(eta, paired, blocks, sample.row_weights)


def held_out_risks(choice: Choice, resampling: Resampling) -> HeldOutRisks:
    """Repeat the whole fit without each block, and each pair of blocks."""
    retuning, sample = Retuning(choice, resampling), resampling.sample
    blocks, eta = retuning.blocks, np.empty((2, sample.nobs))
    expansions = {}  # Blocks that choose the same rule and count share one.
    for block in range(len(blocks)):
        held, (method, count) = blocks[block], retuning.method(block)
        own, key = cast(LikelihoodOutcome, method.outcome), (method.rule, count)
        if key not in expansions:
            with serial_if_small(sample.root.size):
                expansions[key] = own.for_folds(sample, method.reduce, count).expansion
        method = replace(method, outcome=replace(own, expansion=expansions[key]))
        if needs_calibration(method, count, sample) and retuning.inner:
            changes = retuning.inner.changes(block, *retuning.choice_without(block))
            method = shrunk(method, changes, retuning.weights(block), sample)
        alone = Folds(sample, Partition.of_sets([held]))
        found = fit_folds(alone, [method], count, by_row=True)[0].predictions
        eta[:, held] = found[:, [0, -1], 0].T
    paired: Floats = eta
    if _needs_pairs(resampling, blocks, retuning.outcome.likelihood):
        paired = retuning.paired()
        paired[:, np.arange(sample.nobs), blocks.labels] = eta
    null = HeldOutRisks(eta[0], paired[0], blocks, sample.row_weights)
    return replace(null, eta=eta[1], paired=paired[1], covariates_only=null)


class Retuning:
    """A fit's rule, count and calibration, settled anew without one block or two."""

    def __init__(self, choice: Choice, resampling: Resampling) -> None:
        self.choice, self.sample = choice, resampling.sample
        self.blocks = event_blocks(resampling)
        self.outcome = cast(LikelihoodOutcome, choice.method.outcome)
        self._fold_of = resampling.cv_folds.partition.labels
        rivals, tuned = choice.rivals(choice.method), choice.method.rule.tuned_to
        self.methods = [replace(rival, rule=tuned(rival.rule)) for rival in rivals]

    @cached_property
    def inner(self) -> PairFits | None:
        """The fits by which to choose, if there are blocks enough."""
        sample, tuning = self.sample, self.choice.tuning
        most = self.choice.count if tuning is None else tuning.losses.shape[2] - 1
        if len(self.blocks) < 3:
            return None
        # As in `optimism`, a block of long data hardly moves the fits without another.
        is_long = sample.nobs > MAX_LEFT_OUT_SINGLY and not sample.root_is_rows
        return PairFits(self.methods, most, Folds(sample, self.blocks), is_long)

    def method(self, block: int) -> tuple[Method, int]:
        """Return the method and count chosen without a block, before calibration."""
        rule, count = self.choice_without(block)
        if self.choice.tuning and self.inner:
            return self.methods[rule], count
        return self.choice.without(self.blocks[block]), count

    def weights(self, *out: int) -> Floats:
        return self.sample.row_weights * ~np.isin(self.blocks.labels, out)

    @cached_property
    def _singly(self) -> tuple[Floats, Floats]:
        """The folds' losses and sizes (B, G, ...) without each single block."""
        assert self.inner
        each = range(len(self.blocks))
        losses = np.array([self.inner.losses(block, self._fold_of) for block in each])
        sizes = [np.bincount(self._fold_of, self.weights(block)) for block in each]
        return losses, np.array(sizes)

    def _without(self, each: Floats, sizes: Floats, out: Sequence[int]) -> Floats:
        """Return a mean for each fold or row, had its fit lacked the blocks ``out``.

        ``each`` (B, G, ...) has totals, of these ``sizes``, without single blocks. To
        first order the blocks' effects add up, which spares the fits without three.
        """
        shape = (*sizes.shape, *[1] * (each.ndim - 2))
        sizes, at = sizes.reshape(shape), list(out)
        usual = ratio(each.sum(axis=0), sizes.sum(axis=0))
        return usual + (ratio(each[at], sizes[at]) - usual).sum(axis=0)

    def choice_without(self, *out: int) -> tuple[int, int]:
        if not (self.choice.tuning and self.inner):
            return 0, self.choice.count
        sizes = np.bincount(self._fold_of, self.weights(*out)).astype(float)
        losses = (self._without(*self._singly, out).T * sizes).T
        df = self.sample.df - self.blocks.sizes[list(out)].sum()
        return self.choice.tuning.pick(losses[sizes > 0], sizes[sizes > 0], df)

    def paired(self) -> Floats:
        """Return the predictions (2, n, B) of the covariates and the fit, by pairs."""
        choice, sample, own = self.choice, self.sample, self.blocks.labels
        size, is_shaped = len(self.blocks), needs_calibration(choice.method, 1, sample)
        fits = self.inner if choice.tuning or is_shaped else None
        a, b = np.array(np.triu_indices(size, 1)).tolist()
        picks = np.zeros((size, size, 2), dtype=int)
        if fits is None or fits.singly:
            fits = PairFits([choice.method], choice.count, Folds(sample, self.blocks))
            picks[..., 1] = choice.count
        else:
            picks[a, b] = picks[b, a] = list(map(self.choice_without, a, b))
        null, full = found = fits.predictions(picks[..., 0], picks[..., 1])
        # Shrinking reorders the rows only against the covariates' part.
        if len(sample.covariate_part) and is_shaped:
            each, slopes = np.arange(size), np.ones((size, size))
            changes, seen = cache(fits.changes), own != each[:, None]
            added = []
            for out in zip(a, b, strict=True):
                singly = np.array([changes(k, *picks[out]) for k in each])
                added.append(self._without(singly, seen, out))
            kept = np.array(list(map(self.weights, a, b)))
            fitted = self.outcome.calibration_slope(sample, np.array(added), kept)
            slopes[a, b] = slopes[b, a] = fitted.clip(LEAST_SLOPE, 1.0)
            shaped = np.vectorize(lambda k: needs_calibration(choice.method, k, sample))
            slopes[~shaped(picks[..., 1])] = 1.0
            found[1] = null + slopes[own] * (full - null)
        return found


class Retuned:
    """Cross-validate each block's rows at the rule and count chosen without them.

    ``fits`` lists each block's rows, and every row's held-out predictions (n, 2, q) of
    any classes' log odds, with no components and with the count of that block. ``q2``
    (q,) is the share of each working response that least squares predicts.
    """

    def __init__(self, choice: Choice, resampling: Resampling) -> None:
        sample, folds = resampling.sample, resampling.cv_folds
        retuning, places = Retuning(choice, resampling), folds.partition.places
        chosen = [retuning.method(block) for block in range(len(retuning.blocks))]
        distinct = list({method.rule: method for method, _ in chosen}.values())
        if not choice.method.outcome.log_chances:
            distinct = [replace(m, outcome=SquaredError()) for m in distinct]
        most = max(count for _, count in chosen)
        passes = fit_folds(folds, distinct, most, by_row=True)
        by_rule = {m.rule: fits for m, fits in zip(distinct, passes, strict=True)}
        self.fits, press = [], np.zeros(sample.y_root.shape[1])
        for block, (method, count) in enumerate(chosen):
            fits, held = by_rule[method.rule], retuning.blocks[block]
            press += column_squares(fits.errors[places[held], count])
            if fits.predictions is not None:
                self.fits.append((held, fits.predictions[:, [0, count]][places]))
        self.q2 = 1 - press / sample.squares[sample.n_predictors :]


def _needs_pairs(asked: Resampling, blocks: Partition, likelihood: Likelihood) -> bool:
    """Tell whether pairs within blocks are too few, and two blocks can be spared."""
    strata = 1 if likelihood.strata is None else likelihood.strata.max() + 1
    enough = UNITS_WITH_PAIRS[asked.sample.nobs > MOST_CHEAP_ROWS]
    has_rows = np.sort(blocks.sizes)[-2:].sum() < asked.sample.df
    is_few = asked.n_units <= enough * strata
    return likelihood.ranks_rows and len(blocks) > 3 and has_rows and is_few


def event_blocks(resampling: Resampling, most: int = BLOCKS_OF_UNITS) -> Partition:
    """Deal the units, or the user's own folds, into blocks with like shares of events.

    The order of dealing depends neither on that of the rows nor on the classes' labels.
    """
    own = isinstance(resampling.cv, np.ndarray)
    units = resampling.cv_folds.partition.labels if own else resampling.units
    keys, events = fingerprints(resampling.sample), np.asarray(resampling.events)
    if events.max() > 1:  # Several classes are numbered by their rows' values.
        _, events = np.unique(events, return_inverse=True)
        events = np.argsort(np.argsort(np.bincount(events, keys)))[events]
    order = np.argsort(np.bincount(units, keys))
    units = np.argsort(order)[units]
    shares = np.bincount(units, events) / np.bincount(units)
    sign = -1 if shares[np.argmax(shares != shares[0])] < shares[0] else 1
    count = min(most, len(order))
    return Partition.random(units, count, resampling.seed, sign * events)
