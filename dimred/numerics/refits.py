"""Run a method on every fold or resample, redoing centring, scaling and screening."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from dimred.arrays import EPS, Floats, Ints, Scaling, transposed
from dimred.numerics import memory
from dimred.numerics.equation import LinearFit, coefficients, evaluate, recentred
from dimred.numerics.folds import MIN_SHARE_KEPT, Folds, HeldRows
from dimred.numerics.leverage import CANNOT_BE_SPARED
from dimred.numerics.outcomes.outcome import Outcome, SquaredError
from dimred.numerics.progress import progress
from dimred.numerics.reweighting import Reweighting
from dimred.numerics.rules.rule import Reduction, Rule
from dimred.numerics.sample.compression import weighted
from dimred.numerics.sample.sample import Sample
from dimred.numerics.threads import in_parallel, serial_if_small


@dataclass(frozen=True)
class Method:
    """All that a refit repeats: the scaling, the rule and the outcome's fit."""

    rule: Rule
    outcome: Outcome
    standardize: Scaling

    def reduce(self, sample: Sample, count: int) -> Reduction:
        return Reduction.of(sample, self.standardize, self.rule, count)


class FoldFits:
    """What one pass over G folds yields, for 0 to k components.

    ``loss_sums`` (G, k + 1, q) is each fold's held-out loss. ``gains`` (G, k, q) sum
    the held-out errors before each component, times the change that it makes to the
    predictions. ``supported`` (G,) counts each fold's components. The rest may be None:
    ``replicates`` (q, G, P) are the coefficients with k components, and the last three
    (rows, k + 1, q) are as in `HeldOut`, in the order of the partition's ``rows``.
    """

    def __init__(
        self, folds: Folds, outcome: Outcome, count: int, replicates: bool, by_row: bool
    ) -> None:
        sample, n_folds = folds.sample, len(folds.partition)
        q, size = sample.y_root.shape[1], sample.intercept + len(sample.centre)
        rows = len(folds.partition.rows), count + 1, q
        self.loss_sums = np.empty((n_folds, count + 1, q))
        self.gains = np.empty((n_folds, count, q))
        self.supported = np.empty(n_folds, dtype=int)
        self.replicates: Any = np.empty((q, n_folds, size)) if replicates else None
        self.errors: Any = np.empty(rows) if by_row else None
        self.losses: Any = np.empty(rows) if by_row else None
        has_predictions = by_row and not outcome.is_linear
        self.predictions: Any = np.empty(rows) if has_predictions else None


def fit_folds(
    folds: Folds,
    methods: Sequence[Method],
    count: int,
    *,
    replicates: bool = False,
    by_row: bool = False,
) -> list[FoldFits]:
    """Fit methods that scale alike, with up to ``count`` components, in every fold."""
    sample, log_chances = folds.sample, methods[0].outcome.log_chances
    by_row |= log_chances is not None
    (m, p), q = sample.x_root.shape, sample.y_root.shape[1]
    rules = [method.rule for method in methods]
    wide = sample.root_is_rows and p >= m
    dual = wide and q == 1 and all(r.dual for r in rules)

    with serial_if_small(sample.root.size):
        outcomes = [one.outcome.for_folds(sample, one.reduce, count) for one in methods]

    passes = [FoldFits(folds, one, count, replicates, by_row) for one in outcomes]

    def fit(held: HeldRows) -> int:
        for fold in folds.batches(held, methods[0].standardize, dual):
            numbers, size = fold.held.numbers, fold.held.rows.shape[1]
            places = folds.partition.starts[numbers, None] + np.arange(size * by_row)
            for rule, outcome, fits in zip(rules, outcomes, passes, strict=True):
                path = rule(fold.batch, count)
                found = outcome.held_out(fold, path, by_row)
                fits.loss_sums[numbers] = found.loss
                fits.supported[numbers] = path.supported
                left, changes = found.errors[:, :, :-1], found.changes
                fits.gains[numbers] = np.einsum("bhkq,bhkq->bkq", left, changes)
                if fits.replicates is not None:
                    own = outcome.replicates(fold, path)
                    own = recentred(own, fold.sample, sample.centre)
                    fits.replicates[:, numbers] = own.transpose(2, 0, 1)
                for name in ("errors", "losses", "predictions"):
                    if (kept := getattr(fits, name)) is not None:
                        kept[places] = getattr(found, name)
        return len(held.numbers)

    # Each fold has its sums of squares and scale, its coefficients as they are built,
    # and the correlations and ranks that select its columns.
    long_vectors = 2 + (2 * q + 1) * replicates + 6 * rules[0].selects_columns
    large = wide and sample.root.size > memory.LARGE_ROOT
    # The replicates of wide data take as much room as the data.
    scratch = memory.SCRATCH + large * (not replicates) * sample.root.size
    pieces = folds.pieces(count, scratch, dual, long_vectors)
    bar = progress(None, "Refitting folds", len(folds.partition))
    with serial_if_small(sample.root.size), bar:
        if large:
            for held in pieces:
                bar.update(fit(held))
        else:
            in_parallel(fit, pieces, bar.update)
    if log_chances is not None:
        # Classes' deviance needs every fold first. Each indicator is charged all of it.
        at = folds.partition.rows
        counts = (sample.rows()[2] * sample.row_weights[:, None])[at, :, None]
        for fits in passes:
            fits.losses[:] = -2 * log_chances(fits.predictions, at) @ counts
            fits.loss_sums[:] = np.add.reduceat(fits.losses, folds.partition.starts)
    return passes


def fit_rows(folds: Folds, method: Method, count: int) -> FoldFits:
    """Fit one method, and put the held-out rows' figures in the sample's order."""
    fits, at = fit_folds(folds, [method], count, by_row=True)[0], folds.partition.places
    fits.errors, fits.losses = fits.errors[at], fits.losses[at]
    fits.predictions = None if fits.predictions is None else fits.predictions[at]
    return fits


def fit_resamples(
    sample: Sample, method: Method, count: int, resamples: Iterable[Ints]
) -> Floats:
    """Return the coefficients (q, B, P) of each resample of the rows."""
    n, width, outcome = sample.nobs, len(sample.mean), method.outcome
    responses, whole = range(sample.y_root.shape[1]), method.reduce(sample, count)
    fits = [outcome.fit(whole, j) for j in responses]

    def refit(rows: Ints) -> Floats:
        drawn = method.reduce(sample.refitted(rows), count)
        refits = [outcome.of_rows(rows).fit(drawn, j) for j in responses]
        own = np.stack([each.coefficients for each in refits], 1)
        own = recentred(own, refits[0].sample, sample.centre)
        if drawn.sample.n_fixed < sample.n_fixed:
            own += _undrawn_levels(fits, own, rows)
        return own

    # Only least squares can do without the rows, and large data gain nothing by it.
    if not isinstance(outcome, SquaredError) or n * width > memory.LARGE_ROOT:
        return np.stack([refit(rows).T for rows in resamples], axis=1)
    reweighting = Reweighting(sample, method.standardize)

    def fit(counts: Floats) -> Floats:
        found = np.empty((len(counts), len(fits[0].coefficients), len(fits)))
        safe, drawn = reweighting.problems(counts)
        if drawn is not None:
            (batch, y_scale, shift), p = drawn, sample.n_predictors
            slopes = outcome.slopes(batch, method.rule(batch, count), y_scale)
            shift = shift[..., p:] - shift[..., :p] @ slopes
            found[safe] = coefficients(sample, slopes, shift)
        for member in np.flatnonzero(~safe):
            found[member] = refit(np.repeat(np.arange(n), counts[member].astype(int)))
        return found.transpose(2, 0, 1)

    size = (count + 6 + 3 * sample.n_fixed) * (n + width)
    quick = max(memory.MIN_VECTORS, memory.BLOCK_SIZE // size)
    most = min(quick, memory.SCRATCH // size)
    return np.concatenate(in_parallel(fit, counted(resamples, n, most)), axis=1)


def _undrawn_levels(fits: list[LinearFit], own: Floats, rows: Ints) -> Floats:
    """Return the change (P, q) that fits levels without a drawn row as the whole does.

    Otherwise the choice of reference level would decide their coefficients.
    """
    sample = fits[0].sample
    basis = sample.fixed_basis(slice(None))
    values, vectors = np.linalg.eigh(basis[rows].T @ basis[rows])
    unseen = vectors[:, values < CANNOT_BE_SPARED]
    gaps = evaluate(sample, np.stack([fit.coefficients for fit in fits], 1) - own)
    along = unseen.T @ basis.T @ weighted(gaps, sample.weights, slice(None))
    return fits[0].basis_map[:, : sample.n_fixed] @ unseen @ along


def counted(resamples: Iterable[Ints], nobs: int, most: int) -> Iterator[Floats]:
    """Yield how often each row is drawn, (B, n), for ``most`` resamples at a time."""
    rest = iter(resamples)
    while some := list(islice(rest, max(1, most))):
        yield np.array([np.bincount(rows, minlength=nobs) for rows in some], float)


def resampled_changes(basis: Floats, resid: Floats, draws: Iterable[Ints]) -> Floats:
    """Return how far each resample moves a fit on an orthonormal basis (n, k): (B, k).

    Where a resample cannot estimate the model, the change is the smallest that fits.
    """
    (n, k), columns = basis.shape, np.ascontiguousarray(basis.T)

    def changes(counts: Floats) -> Floats:
        drawn = columns * np.sqrt(counts)[:, None]
        grams = drawn @ transposed(drawn)
        totals = ((counts * resid) @ basis)[..., None]
        # The ridge only lets the factorization finish where there is no inverse.
        ridge = 8 * k * EPS * counts.max() * np.eye(k)
        pivots = np.diagonal(np.linalg.cholesky(grams + ridge), axis1=1, axis2=2)
        weak = pivots.min(axis=1) ** 2 < MIN_SHARE_KEPT
        found = np.empty(totals.shape)
        found[~weak] = np.linalg.solve(grams[~weak], totals[~weak])
        inverses = np.linalg.pinv(grams[weak], CANNOT_BE_SPARED, hermitian=True)
        found[weak] = inverses @ totals[weak]
        return found[..., 0]

    pieces = counted(draws, n, 2 * memory.CACHE_BLOCK // basis.size)
    return np.concatenate(in_parallel(changes, pieces))
