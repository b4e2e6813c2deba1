"""Run a method on every fold or resample, redoing centring, scaling and screening."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.equation import LinearFit, evaluate, recentred
from dimred.numerics.linear.leverage import CANNOT_BE_SPARED
from dimred.numerics.memory import BLOCK_SIZE, LARGE_ROOT, SCRATCH
from dimred.numerics.outcomes.outcome import Outcome, SquaredError
from dimred.numerics.progress import progress
from dimred.numerics.resample.folds import FOLDS_FOR_FAST_PRODUCTS, Folds, HeldRows
from dimred.numerics.resample.reweighting import Reweighting, counted
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.rules.rule import Rule
from dimred.numerics.sample import Sample
from dimred.numerics.sample.centring import weighted
from dimred.numerics.threads import in_parallel, serial_if_small


@dataclass(frozen=True)
class Method:
    """All that a refit repeats: the scaling, the rule and the outcome's fit."""

    rule: Rule
    outcome: Outcome
    standardize: bool

    def reduce(self, sample: Sample, count: int) -> Reduction:
        """Find a whole sample's components."""
        return Reduction.of(sample, self.standardize, self.rule, count)


@dataclass(frozen=True)
class FoldFits:
    """What one pass over G folds yields, for 0 to k components.

    Attributes
    ----------
    press : (G, k + 1, q)
        Each fold's held-out loss.
    gains : (G, k, q)
        The held-out errors before each component, times the change that it makes to
        the predictions, summed over the fold.
    supported : (G,)
        How many components each fold has.
    replicates : (q, G, P) or None
        Each fold's coefficients with k components.
    errors, losses, predictions : (rows, k + 1, q) or None
        As in `HeldOut`, for each of the partition's ``rows``, in their order.
    """

    press: Floats
    gains: Floats
    supported: Ints
    replicates: Floats | None
    errors: Floats | None
    losses: Floats | None
    predictions: Floats | None


def fit_folds(
    folds: Folds,
    methods: Sequence[Method],
    count: int,
    *,
    replicates: bool = False,
    by_row: bool = False,
) -> list[FoldFits]:
    """Fit methods that scale alike, with up to ``count`` components, in every fold."""
    sample, n_folds = folds.sample, len(folds.partition)
    q, size = sample.y_root.shape[1], sample.intercept + len(sample.centre)
    rows = len(folds.partition.rows), count + 1, q
    passes = [
        FoldFits(
            np.empty((n_folds, count + 1, q)),
            np.empty((n_folds, count, q)),
            np.empty(n_folds, dtype=int),
            np.empty((q, n_folds, size)) if replicates else None,
            np.empty(rows) if by_row else None,
            np.empty(rows) if by_row else None,
            np.empty(rows) if by_row and not method.outcome.is_linear else None,
        )
        for method in methods
    ]

    m, p = sample.x_root.shape
    rules = [method.rule for method in methods]
    dual = sample.root_is_rows and p >= m and q == 1 and all(r.dual for r in rules)

    def fit(held: HeldRows) -> int:
        for fold in folds.batches(held, methods[0].standardize, dual):
            numbers, size = fold.held.numbers, fold.held.rows.shape[1]
            places = folds.partition.starts[numbers, None] + np.arange(size * by_row)
            for method, fits in zip(methods, passes, strict=True):
                path = method.rule(fold.batch, count)
                found = method.outcome.held_out(fold, path, by_row)
                fits.press[numbers], fits.supported[numbers] = (
                    found.loss,
                    path.supported,
                )
                left, changes = found.errors[:, :, :-1], found.changes
                fits.gains[numbers] = np.einsum("bhkq,bhkq->bkq", left, changes)
                if fits.replicates is not None:
                    own = method.outcome.replicates(fold, path)
                    own = recentred(own, fold.sample, sample.centre)
                    fits.replicates[:, numbers] = own.transpose(2, 0, 1)
                for name in ("errors", "losses", "predictions"):
                    if (kept := getattr(fits, name)) is not None:
                        kept[places] = getattr(found, name)
        return len(held.numbers)

    # Each fold has its sums of squares and scale, its coefficients as they are built,
    # and the correlations and ranks that select its columns.
    long_vectors = 2 + (2 * q + 1) * replicates + 6 * rules[0].selects_columns
    large = sample.root_is_rows and p >= m and sample.root.size > LARGE_ROOT
    # The replicates of wide data take as much room as the data.
    scratch = SCRATCH + large * (not replicates) * sample.root.size
    pieces = folds.pieces(count, scratch, dual, long_vectors)
    with (
        serial_if_small(sample.root.size),
        progress(None, "Refitting folds", n_folds) as bar,
    ):
        if large:
            for held in pieces:
                bar.update(fit(held))
        else:
            in_parallel(fit, pieces, bar.update)
    return passes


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
    if not isinstance(outcome, SquaredError) or n * width > LARGE_ROOT:
        return np.stack([refit(rows).T for rows in resamples], axis=1)
    reweighting = Reweighting(sample, method.standardize)

    def fit(counts: Floats) -> Floats:
        found = np.empty((len(counts), len(fits[0].coefficients), len(fits)))
        safe, drawn = reweighting.problems(counts)
        if drawn is not None:
            path = method.rule(drawn.batch, count)
            slopes = outcome.slopes(drawn.batch, path, drawn.y_scale)
            found[safe] = drawn.coefficients(slopes)
        for member in np.flatnonzero(~safe):
            found[member] = refit(np.repeat(np.arange(n), counts[member].astype(int)))
        return found.transpose(2, 0, 1)

    size = (count + 6 + 3 * sample.n_fixed) * (n + width)
    most = min(max(FOLDS_FOR_FAST_PRODUCTS, BLOCK_SIZE // size), SCRATCH // size)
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
