"""Test each term's relation to the outcome, and adjust for their number.

Every family has the score test: the term's products with the residuals of the model
without it. Both are scaled to unit length, so the score is a correlation. That is
discounted to the correlation that would be as surprising in independent normal rows,
which then has the textbook's p-value. A term of several columns is first reduced to its
combination that fits best. Several responses add their squares, as in Pillai's trace.

The discount has two causes, which docs/term-tests.md explains: a variance larger than
the model's, and the long tails of skewed or rare values.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from dimred.arrays import Floats, Ints, column_squares, ratio
from dimred.inference.null_draws import N_PERMUTATIONS
from dimred.inference.resampling import Resampling
from dimred.numerics.memory import SMALL_BLOCK, blocks
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.outcomes.outcome import Outcome
from dimred.numerics.partition import Partition
from dimred.numerics.progress import progress
from dimred.numerics.terms.bases import TermBases
from dimred.numerics.terms.tails import discounted

# In normal data, a correlation r adds 2 r² to the mean of x² y². Unequal spreads breed
# chance correlations too, so a part of that is left in.
ADDED_BY_CORRELATION = 1.25
# With d events, Cox's information is trusted to within this over d.
DOUBT_IN_EVENTS = 8.0
NOTHING = 1e-9
# T terms' correlations with one response; the squares that would be as surprising in
# normal rows, and their df; and unit columns (m, T) that correlate as the tests do.
Discounted = tuple[Floats, Floats, Floats, Floats]


class NullModel:
    """The fit of the intercept and covariates, whose orthonormal basis is ``fixed``.

    ``variances`` (n,) are those that it gives the residuals, up to a factor. Several
    working responses are tested as least squares would, without a ``likelihood``.
    """

    def __init__(self, resampling: Resampling, outcome: Outcome) -> None:
        self.resampling, sample = resampling, resampling.sample
        self.weights, self.fixed = sample.row_weights, sample.fixed_basis(slice(None))
        self.likelihood: Any = None
        self.variances: Floats = np.ones(sample.nobs)
        # Whether the information is the terms' variance among equal rows at risk.
        self.has_risk_sets = False
        if isinstance(outcome, LikelihoodOutcome) and sample.y_root.shape[1] == 1:
            self.likelihood = own = outcome.likelihood
            self.eta = outcome.null_predictor(sample)
            self.variances = own.variances(self.eta[None], self.weights[None])[0]
            self.has_risk_sets = sample.weights is None and not own.has_intercept
        self.groups: Partition | None = None
        if resampling.n_units < sample.nobs:
            self.groups = Partition.of_labels(resampling.ranked_units)

    def totals(self, rows: Floats) -> Floats:
        """Sum rows (n, ...) within any groups."""
        return rows if self.groups is None else self.groups.sums(rows)

    def freed(self, x: Floats) -> Floats:
        """Free weighted columns of the covariates in the metric of the information."""
        if self.likelihood is None or self.fixed.shape[1] == 1:
            return x
        varying = self.fixed.T * self.variances
        return x - self.fixed @ (np.linalg.pinv(varying @ self.fixed) @ (varying @ x))

    def design_effects(self, x: Floats) -> Floats:
        """Return the scores' variances under the model, over those of alike rows."""
        rows = self.weights * self.variances
        return np.einsum("i,ij,ij->j", rows / rows.mean(), x, x)


@dataclass(frozen=True)
class MarginalTests:
    """The tests of T terms. ``lengths`` (p,) are those of the freed columns.

    With several columns or responses, the correlation is multiple and has no sign.
    """

    null: NullModel
    bases: TermBases
    lengths: Floats
    responses: Floats
    correlations: Floats
    pvalues: Floats
    df: Floats
    mimics: Floats

    @cached_property
    def familywise(self) -> Floats:
        """Westfall and Young's step-down adjustment, within Holm's bound."""
        order = np.argsort(-self.pvalues, kind="stable")
        pvalues = self.pvalues[order]
        holm = np.minimum(pvalues * np.arange(1, len(order) + 1), 1.0)
        # The sign of a column is arbitrary, and must not move the draws.
        mimics = (self.mimics * np.copysign(1.0, self.correlations))[:, order]
        adjusted = np.clip(_shares_reached(mimics, pvalues, self.null), pvalues, holm)
        found = np.empty_like(adjusted)
        found[order[::-1]] = np.maximum.accumulate(adjusted[::-1])
        return found


def marginal_tests(asked: Resampling, starts: Ints, outcome: Outcome) -> MarginalTests:
    """Test every term that varies; term t has the columns from ``starts[t]``."""
    sample, null = asked.sample, NullModel(asked, outcome)
    rows, p = sample.residual_rows(slice(None)), sample.n_predictors
    x = null.freed(rows[:, :p])
    if not sample.squares[:p].all():
        x = x * (sample.squares[:p] > 0)
    bases = TermBases.of(x, sample.raw_norm[:p], starts)

    # These columns are the responses made orthonormal, with each class treated alike.
    left, sizes, right = np.linalg.svd(rows[:, p:], full_matrices=False)
    rank = int(np.sum(sizes > NOTHING * sizes[0]))
    frame = left[:, :rank] @ right[:rank]
    shares = column_squares(frame)
    discount = _of_rows if null.groups is None else _of_groups
    each = [
        discount(null, _best_combinations(bases, y), y, bases.widths)
        for y in (frame / np.sqrt(shares)).T
    ]

    r, squares, dfs, mimics = zip(*each, strict=True)
    widths, df = bases.widths, np.mean(dfs, axis=0)
    pairs, most = np.minimum(widths, rank), np.maximum(widths, rank)
    trace = shares @ np.array(squares) / pairs
    spare = pairs * (df + 1 - most)
    tails = special.betainc(spare / 2, widths * rank / 2, np.clip(1 - trace, 0.0, 1.0))
    pvalues = np.where(spare > NOTHING, tails, 1.0)
    correlations = r[0] if rank == 1 else np.sqrt(shares @ np.square(r) / pairs)
    lengths, y = np.sqrt(column_squares(x)), rows[:, p:]
    return MarginalTests(null, bases, lengths, y, correlations, pvalues, df, mimics[0])


def _best_combinations(bases: TermBases, y: Floats) -> Floats:
    """Return for each term the unit column (n, T) in its span that is nearest to y."""
    if bases.are_columns:
        return bases.columns
    effects = y @ bases.columns
    effects[effects == 0] = NOTHING
    effects[np.repeat(bases.widths == 1, bases.widths)] = 1.0
    fitted = np.add.reduceat(bases.columns * effects, bases.starts[:-1], axis=1)
    return fitted / np.sqrt(column_squares(fitted))


def _of_rows(null: NullModel, x: Floats, y: Floats, widths: Ints) -> Discounted:
    """Discount the correlations of independent rows.

    Variances are in units of the textbook's. The model's is raised to that which the
    term's own products show, or to that which all the terms show together.
    """
    n, df = len(y), null.resampling.sample.df - 1.0
    r = np.clip(y @ x, -1, 1)
    if null.has_risk_sets:
        variance = _risk_set_variances(null, x)
    else:
        left = 1 - column_squares(null.fixed.T) - y**2
        pooled = _pooled_excess(x, y, r, left, null.weights)
        squares = x**2
        own = n * (y**2 @ squares) - ADDED_BY_CORRELATION * r**2
        own -= r * _spread_from_mean(x, squares) * _spread_from_mean(y, y**2)
        variance = np.maximum(null.design_effects(x) * pooled, own)
    sizes = np.sqrt(ratio(r**2, r**2 + variance * (1 - r**2)))
    squares = discounted(x, y, sizes) ** 2
    # Weights leave t as it is, on the degrees of freedom of Kish's effective size.
    efficiency = null.resampling.sample.efficiency
    squares /= squares + efficiency * (1 - squares)
    return r, squares, np.full(len(r), df * efficiency), x


def _spread_from_mean(x: Floats, squares: Floats) -> Floats:
    """Return the skewness of unit columns, times the share of x² that x explains.

    A two-valued column's spread follows from its mean. So, for skewed columns, a
    correlation raises the mean of x² y² by itself, and the tail already allows for it.
    """
    skewness = len(x) ** 0.5 * np.einsum("i...,i...->...", squares, x)
    spread = len(x) * np.einsum("i...,i...->...", squares, squares) - 1
    return skewness * np.minimum(ratio(skewness**2, spread), 1.0)


def _pooled_excess(
    x: Floats, y: Floats, r: Floats, left: Floats, weights: Floats
) -> Floats:
    """Return how far each score's variance grows because some of m units spread more.

    As for limma's array weights (Ritchie et al. 2006), the squared error of a term on
    the response is the term's scale times the unit's. A unit's is measured on all the
    terms, so it does not collapse when a few cases happen to agree on one. ``left``
    (m,) is one less the leverage.
    """
    squares = np.outer(-y, r)
    squares += x
    squares *= squares
    seen = left > NOTHING
    unbiased = ratio(seen, left * weights)
    plain = scales = unbiased @ squares
    # A relation may bring its own unequal spread, so the unrelated terms count most.
    votes = 1 / (1 + len(y) * r**2)
    for _ in range(3):
        spreads = unbiased * (squares @ ratio(votes, scales)) + NOTHING
        spreads /= spreads[seen].mean()
        # Few terms measure the units' scales poorly, so shrink those towards 1.
        noise = 2 * np.mean(spreads[seen] ** 2) / votes.sum()
        if noise >= spreads[seen].var():
            return np.ones(len(r))
        spreads = 1 + (spreads - 1) * (1 - noise / spreads[seen].var())
        scales = (unbiased / spreads) @ squares
    along = np.average(spreads, weights=y**2 * weights * seen)
    return np.maximum(along * ratio(scales, plain), 1.0)


def _risk_set_variances(null: NullModel, x: Floats) -> Floats:
    """Return the scores' variances by Cox's information, in units of the textbook's.

    With few events the information falls by chance just where the score is high, and
    the variance under permutation, which is 1, is the safer one.
    """
    sample = null.resampling.sample
    information = null.likelihood.information_diagonal(x.T, null.eta, null.weights)
    variance = information * sample.df / sample.squares[-1]
    doubted = variance * (1 + DOUBT_IN_EVENTS / null.likelihood.n_events)
    return np.maximum(variance, np.minimum(doubted, 1.0))


def _of_groups(null: NullModel, x: Floats, y: Floats, widths: Ints) -> Discounted:
    """Discount the correlations of rows that are alike within groups.

    The model has one variance between groups and one within. For pairs this is the
    paired t test, and for replicates the t test of their means.
    """
    assert null.groups is not None
    sample, r = null.resampling.sample, np.clip(y @ x, -1, 1)
    roots, masses = np.sqrt(null.weights)[:, None], null.totals(null.weights)

    def between(columns: Floats) -> Floats:
        return null.totals(columns * roots) / np.sqrt(masses)[:, None]

    x_means, y_means = between(x), between(y[:, None])[:, 0]
    x_part, y_part = column_squares(x_means), y_means @ y_means
    r_part = y_means @ x_means
    absorbed = np.sum(between(null.fixed) ** 2)
    units = len(masses)
    df_between = units - absorbed
    strata = [
        (x_part * y_part, r_part, df_between),
        ((1 - x_part) * (1 - y_part), r - r_part, sample.df - df_between),
    ]
    under_null = [ratio(both, df - NOTHING) for both, _, df in strata]
    share_between = ratio(under_null[0], sum(under_null), 1.0).clip(0, 1)
    df = units - share_between * absorbed - 1
    model = sum(ratio(both - own**2, left - NOTHING) for both, own, left in strata)

    if null.has_risk_sets:
        products = null.likelihood.score_rows(x.T, null.eta, null.weights).T
        scores = null.totals(products) / sample.squares[-1] ** 0.5
        model *= _risk_set_variances(null, x)
    else:
        scores = null.totals(x * y[:, None])
        model *= null.design_effects(x)
    lengths = np.sqrt(null.totals(y**2))
    along_y, mean_weights = ratio(scores, lengths[:, None]), masses / null.groups.sizes
    model *= _pooled_excess(along_y, lengths, r, 1 - lengths**2, mean_weights)

    # A true relation adds to each group's score in proportion to its share of x² or y².
    added = np.minimum(column_squares(null.totals(x**2)), np.sum(lengths**4))
    added = np.minimum(added, (1 + ADDED_BY_CORRELATION) / max(units, 5.0))
    own = column_squares(scores) - added * r**2
    variance = np.maximum(np.maximum(model * (df + 1), own * units), 0.0)
    # A factor's further columns cost groups only in so far as they lie between them.
    df = np.where(df > NOTHING, df + (1 - share_between) * (widths - 1), 0.0)
    scores *= ratio(1.0, np.sqrt(column_squares(scores)))
    # A group that is large in every term would make the tests seem more alike.
    scores *= ratio(1.0, np.sqrt(column_squares(scores.T)))[:, None]
    mimics = scores * ratio(1.0, np.sqrt(column_squares(scores)))
    return r, ratio(r**2, r**2 + variance), df, mimics


def _shares_reached(mimics: Floats, pvalues: Floats, null: NullModel) -> Floats:
    """Return the share of draws in which each term, or one before it, reaches its p.

    A draw is a response that points in a random direction (Langsrud 2005). Its
    correlations with the ``mimics`` have a known distribution, and so need no test.
    """
    rng, (size, count) = null.resampling.rng("associations"), mimics.shape
    df = size if null.groups is not None else null.resampling.sample.df
    draws: Floats
    squares: Floats
    if df > count:
        # Fewer rows with the same cross-products serve as well.
        mimics = np.linalg.cholesky(mimics.T @ mimics + NOTHING * np.eye(count)).T
        draws = rng.normal(size=(count, N_PERMUTATIONS))
        squares = column_squares(draws) + rng.chisquare(df - count, N_PERMUTATIONS)
    else:
        draws = rng.normal(size=(size, N_PERMUTATIONS))
        if null.groups is None:
            draws = draws[null.resampling.row_ranks]
            draws -= null.fixed @ (null.fixed.T @ draws)
        squares = column_squares(draws)
    draws = (draws / np.sqrt(squares)).astype(np.float32)
    mimics = mimics.T.astype(np.float32)
    observed = np.sqrt(1 - special.betaincinv((df - 1) / 2, 0.5, pvalues))

    largest = np.zeros(N_PERMUTATIONS, np.float32)
    reached = np.full(count, N_PERMUTATIONS)
    for part in progress(blocks(count, N_PERMUTATIONS, SMALL_BLOCK), "Adjusting"):
        found = mimics[part] @ draws
        np.abs(found, out=found)
        if observed[part][-1] <= largest.min():
            np.maximum(largest, found.max(axis=0), out=largest)
            continue
        for term, row in enumerate(found, part.start):
            np.maximum(largest, row, out=largest)
            reached[term] = np.count_nonzero(largest >= np.float32(observed[term]))
    return (reached + 1) / (N_PERMUTATIONS + 1)
