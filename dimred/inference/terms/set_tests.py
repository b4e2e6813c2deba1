"""Test whether sets of terms add anything to the others, down a tree of clusters."""

from collections.abc import Callable
from typing import cast

import numpy as np
from scipy import special

from dimred.arrays import EPS, Floats, Ints, column_squares, dots, ratio, smaller_gram
from dimred.inference.resampling import Resampling
from dimred.inference.terms.term_rows import TermRows
from dimred.numerics.leverage import held_out_errors
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.outcomes.outcome import Outcome
from dimred.numerics.partition import Partition, centred_within
from dimred.numerics.progress import progress
from dimred.numerics.sample.factorization import NEGLIGIBLE_PART, factorize
from dimred.numerics.terms.bases import ClusterTree

# A unit that the fit leaves a smaller share of says nothing of its variance.
NOTHING_LEFT = 1e-8
# The response has unit length, so a smaller variance is rounding error.
LEAST_VARIANCE = 1e-24
FEWEST_SPARE = 3


class GainTest:
    """Tests the gain in fit from some columns, whatever the errors' variances.

    The gain is divided by an estimate of its mean under the null, and referred to an F
    whose degrees of freedom match the spread of both (Box's approximation). No
    covariance is inverted, so there may be as many columns as the rows allow. For one
    column of independent rows it is the HC2 t test with Satterthwaite's df.

    The orthonormal ``basis`` (m, k) is fitted to the response ``y`` (m,).
    ``uneven`` is as in ``TermRows``. Each test takes orthonormal columns (m, q) that
    lie in the basis.
    """

    def __init__(self, sets: Partition, basis: Floats, y: Floats, uneven: bool) -> None:
        self.units, self.basis, self.y = sets, basis, y
        self.resid = y - basis @ (y @ basis)
        self.held_out = held_out_errors(basis, self.resid, sets) if uneven else None

    def gain(self, tested: Floats) -> float:
        return float(np.sum((self.y @ tested) ** 2))

    def robust(self, tested: Floats) -> float:
        """Return the p-value with each unit's variance taken from its residuals."""
        units = self.units
        sizes = units.sums(dots(tested, tested))
        # Fitting the basis shrinks a unit's residuals, so its score is scaled back up.
        left = sizes - units.cross_squares(self.basis, tested)
        left[left <= NOTHING_LEFT * sizes] = 0.0
        df = sizes.sum() * left.sum() / units.cross_squares(tested, tested).sum()
        if df <= NOTHING_LEFT:
            return 1.0
        weights = ratio(sizes, left) * sizes.sum() / sizes[left > 0].sum()
        scores = units.sums(tested * self.resid[:, None]) * np.sqrt(weights)[:, None]
        pvalue = _box(self.gain(tested), scores, df)
        if self.held_out is None:
            return pvalue
        # With many terms, a fit hides more of a group's or a heavy row's error than
        # the sandwich allows for. The jackknife errs only on the safe side.
        scores = units.sums(tested * self.held_out[:, None])
        return max(pvalue, _box(self.gain(tested), scores, df))


def _box(gain: float, scores: Floats, df: float) -> float:
    """Refer a gain to the variance in the units' scores (G, q), and to its spread."""
    sizes = dots(scores, scores)
    # A unit's product with itself would measure its own tails.
    own = sizes @ sizes
    spread = ratio(sizes.sum() ** 2 - own, np.sum(smaller_gram(scores) ** 2) - own, 1.0)
    dimensions = np.clip(spread, 1, scores.shape[1])
    return float(special.fdtrc(dimensions, df, gain / (sizes.sum() + LEAST_VARIANCE)))


def descend(
    tree: ClusterTree, test: Callable[[Ints], float], alpha: float
) -> tuple[dict[int, float], dict[int, int | None]]:
    """Test the halves of each significant cluster, depth first (Meinshausen 2008).

    Each term has an equal share of the level. Returns each tested node's adjusted
    p-value, and the node that it is half of.
    """
    pvalues, parents, count = {}, {}, tree.sizes[tree.root]
    waiting: list[tuple[int, int | None, int, float]] = [(tree.root, None, count, 0)]
    with progress(None, "Testing sets") as bar:
        while waiting:
            node, parent, shares, least = waiting.pop()
            pvalue = float(np.clip(test(tree.members(node)) * count / shares, least, 1))
            pvalues[node], parents[node] = pvalue, parent
            bar.update()
            halves = tree.children(node) if pvalue <= alpha else []
            for half, other in zip(halves[::-1], halves, strict=True):
                # Shaffer: if this half is null, a lone term beside it cannot be, and
                # has no use for its share.
                shares = tree.sizes[half] + (tree.sizes[other] == 1)
                waiting.append((half, node, shares, pvalue))
    return pvalues, parents


class LeastSquaresTest:
    """Tests sets in the one least-squares fit of all the terms.

    Several classes are each tested against the rest, and share the level.
    """

    def __init__(self, rows: TermRows) -> None:
        self.rows = rows
        self.factors = factorize(rows.bases.columns, rows.bases.raw_norm, rows.df)
        basis = np.hstack([rows.fixed, self.factors.basis])
        self.fits = [GainTest(rows.units, basis, y, rows.uneven) for y in rows.y.T]
        self.df = rows.df - len(self.factors.kept)
        # Of those, the degrees of freedom that lie between groups.
        n_groups = 0 if rows.levels is None else len(rows.units)
        self.df_between = n_groups - rows.between(basis)

    @property
    def lacks(self) -> str | None:
        """What it leaves too few of to measure the errors: "rows", "groups" or None.

        With replicates the terms fit the groups' means, however many rows there are.
        """
        if self.df < FEWEST_SPARE:
            return "rows"
        used = self.rows.between(self.factors.basis)
        return "groups" if self.df_between < FEWEST_SPARE < used else None

    def pvalue(self, terms: Ints) -> float:
        """Test these terms beside all the others; 1 if those determine them."""
        unshared = self._unshared(self.rows.bases.positions(terms))
        if not unshared.shape[1]:
            return 1.0
        tested = self.factors.basis @ unshared
        # A sandwich collapses when the few rows that hold a column happen to agree, as
        # in an empty cell of a table, and there the classical test is sound.
        each = [max(f.robust(tested), self._classical(f, tested)) for f in self.fits]
        return min(min(each) * len(each), 1.0)

    def _classical(self, fit: GainTest, tested: Floats) -> float:
        """Return the F test's p-value, with variances between and within groups."""
        width, shared = tested.shape[1], self.rows.between(tested)
        # Groups that the model fits exactly leave no measure of how they differ.
        if shared > NOTHING_LEFT > self.df_between:
            return 1.0
        between = self.rows.between(fit.resid)
        within, df_within = fit.resid @ fit.resid - between, self.df - self.df_between
        variance = shared * ratio(between, self.df_between - NOTHING_LEFT)
        variance += (width - shared) * ratio(within, df_within - NOTHING_LEFT)
        statistic = fit.gain(tested) / (abs(variance) + LEAST_VARIANCE)
        return float(special.fdtrc(width, self.df, statistic))

    def _unshared(self, columns: Ints) -> Floats:
        """Return the coordinates (r, q) of what only these columns bring to the fit."""
        factors = self.factors
        own = np.isin(factors.kept, columns)
        # A row of R⁻¹ is orthogonal to every other kept column.
        directions = factors.inverse[own].T
        outside = ~np.isin(factors.aliased, columns)
        recipes = factors.dependencies[own][:, outside]
        if recipes.any():
            _, values, vectors = np.linalg.svd(np.linalg.qr(recipes.T, "r"))
            directions = directions @ vectors[np.sum(values > NEGLIGIBLE_PART) :].T
        return np.linalg.qr(directions)[0]


class ScoreTest:
    """Tests sets in a likelihood, at its maximum without them.

    Rao's statistic is the gain in a regression of the Pearson residuals on the columns,
    each row times the root of its variance. So it has the sandwich of least squares,
    and it stays finite where the terms tested separate the classes.
    """

    def __init__(
        self, rows: TermRows, asked: Resampling, starts: Ints, outcome: Outcome
    ) -> None:
        self.sample, self.outcome, self.uneven = asked.sample, outcome, rows.uneven
        self.owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        self.given, self.units = rows.bases.given, asked.folds.partition
        self.strata = asked.strata

    def pvalue(self, terms: Ints, others: Ints | None = None) -> float:
        beside = np.delete(self.given, terms) if others is None else self.given[others]
        own = np.flatnonzero(np.isin(self.owners, self.given[terms]))
        kept = np.flatnonzero(np.isin(self.owners, beside))
        sample, weights = self.sample, self.sample.row_weights
        fit = cast(LikelihoodFit, self.outcome.fit_columns(sample.restricted(kept)))
        variances = fit.likelihood.variances(fit.linear_predictor[None], weights[None])
        variances = np.maximum(variances[0], EPS)
        y = fit.raw_resid() * np.sqrt(weights / variances)

        covariates, x, _ = sample.rows()
        level = np.ones((len(x), int(sample.intercept)))
        columns = np.hstack([level, covariates, x[:, kept], x[:, own]])
        if self.strata is not None:
            columns = centred_within(columns, weights * variances, self.strata)
        columns *= np.sqrt(weights * variances)[:, None]
        factors = factorize(columns, np.sqrt(column_squares(columns)))
        tested = factors.basis[:, factors.kept >= columns.shape[1] - len(own)]
        if not tested.shape[1]:
            return 1.0
        working = GainTest(self.units, factors.basis, y, self.uneven)
        # The likelihood's own variance guards against a sandwich that collapses.
        plain = special.chdtrc(tested.shape[1], working.gain(tested))
        return max(working.robust(tested), float(plain))
