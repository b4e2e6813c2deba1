"""Test each term's relation to the response, and adjust for their number.

A relation has no direction, and neither has the trouble: the response's variance may
depend on the term, or the term's on the response, as when cases vary more than
controls. So each is regressed on the other, and the larger p-value is kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from dimred.inference.permutation.draws import N_PERMUTATIONS, signs
from dimred.inference.terms.gain_test import (
    LEAST_VARIANCE,
    Gains,
    Projector,
    Ratios,
    Sandwich,
)
from dimred.inference.terms.term_rows import TermRows
from dimred.numerics.arrays import Floats, Ints, blocks, ratio
from dimred.numerics.memory import CACHE_BLOCK, SMALL_BLOCK
from dimred.numerics.progress import progress
from dimred.numerics.resample.units import row_squares

# Where fewer units than this hold the response, as with two cases, flips of its
# products miss the far tail.
FEWEST_DF_TO_FLIP = 2.5
MOSTLY_WITHIN = 0.5


@dataclass(frozen=True)
class MarginalTests:
    """Each term's partial correlation and p-values, (T,).

    A term of several columns has its multiple correlation, which has no sign.
    """

    correlations: Floats
    pvalues: Floats
    familywise: Floats


def marginal_tests(rows: TermRows, rng: np.random.Generator) -> MarginalTests:
    """Test every term."""
    bases = rows.bases
    fixed = Projector(rows.units, rows.fixed, int(rows.nobs.sum()), rows.levels)
    y = rows.y[:, None, None]
    reverse = Gains.added(fixed, y, rows.y).sandwich

    def regressions(terms: Ints) -> Iterator[tuple[Ints, _BothWays]]:
        for places, tested in bases.stacks(terms):
            yield places, _BothWays(Gains.added(fixed, tested, rows.y), reverse, y)

    correlations, pvalues = np.empty((2, len(bases)))
    for piece in blocks(len(bases), len(y) * bases.widths.max(), CACHE_BLOCK):
        for places, both in regressions(np.arange(piece.start, piece.stop)):
            correlations[piece][places] = both.correlations
            pvalues[piece][places] = both.pvalues

    # Holm's bound always holds, and no count of draws limits it.
    order = np.argsort(pvalues, kind="stable")
    familywise = np.minimum(pvalues[order] * np.arange(len(order), 0, -1), 1.0)
    if reverse.df.item() > FEWEST_DF_TO_FLIP:
        flips = signs(rows.ranks.astype(float), N_PERMUTATIONS, rng)[1:].T
        cost = max(N_PERMUTATIONS, len(y)) * bases.widths.max()

        def draws(terms: Ints) -> Floats:
            found = np.empty((len(terms), N_PERMUTATIONS))
            for places, both in regressions(terms):
                found[places] = both.flipped(flips, rows.uneven)
            return found

        shares = _shares_reached(pvalues, order[::-1], draws, cost)
        familywise = np.clip(shares[order], pvalues[order], familywise)
    familywise[order] = np.maximum.accumulate(familywise)
    return MarginalTests(correlations, pvalues, familywise)


def _shares_reached(
    pvalues: Floats, weakest_first: Ints, draws: Callable[[Ints], Floats], cost: int
) -> Floats:
    """Return the share of draws in which each term or a weaker one reaches its data.

    This is Westfall and Young's step-down maximum.
    """
    observed = special.ndtri(pvalues / 2) ** 2
    largest, reached = np.zeros(N_PERMUTATIONS), np.empty(len(pvalues))
    for piece in progress(blocks(len(pvalues), cost, SMALL_BLOCK), "Flipping signs"):
        terms = weakest_first[piece]
        for term, row in zip(terms, draws(terms), strict=True):
            np.maximum(largest, row, out=largest)
            reached[term] = np.count_nonzero(largest >= observed[term])
    return (reached + 1) / (N_PERMUTATIONS + 1)


@dataclass(frozen=True)
class _BothWays:
    """The regressions of ``y`` (m, 1, 1) on J terms, and of the terms on it."""

    forward: Gains
    reverse: Sandwich
    y: Floats

    @property
    def correlations(self) -> Floats:
        effects = self.forward.effects
        sizes = effects[:, 0] if effects.shape[1] == 1 else np.sqrt(self.forward.gains)
        return np.clip(sizes, -1, 1)

    @property
    def pvalues(self) -> Floats:
        forward = self.forward
        either = np.maximum(forward.pvalues, self._backward.pvalues)
        if forward.projector.levels is None:
            return either
        # Regressed on the response, a term that varies mostly within groups would
        # take on the noise between them.
        between = forward.projector.between(forward.tested) / forward.tested.shape[2]
        return np.where(between < MOSTLY_WITHIN, forward.pvalues, either)

    def flipped(self, flips: Floats, uneven: bool) -> Floats:
        """Return the statistics (J, B) with the units' products flipped by (G, B).

        Flipping, unlike permuting, keeps each unit's variance with its own predictors.
        All are on the scale of chi-square with one degree of freedom.
        """
        forward = self.forward
        sandwich, products = forward.sandwich, self._products
        # Removing the covariates shrank the products; the draws restore their size.
        kept = ratio(sandwich.left + sandwich.squares, sandwich.sizes)
        restored = products * ratio(1.0, np.sqrt(kept))[..., None]
        effects = np.tensordot(restored, flips, (0, 0))
        gains = np.einsum("jqb,jqb->jb", effects, effects)

        def statistics(side: Sandwich, test: Ratios) -> Floats:
            # The sum of squared scores, expanded about that of the products.
            weights = side.weights * kept
            pull = restored * (weights * ratio(side.squares, side.sizes))[..., None]
            pulled = np.tensordot(-2 * pull, flips, (0, 0))
            variance = np.einsum("jqb,jqb->jb", effects, pulled)
            bend = np.sum(weights * side.squares, axis=0) / side.sizes.sum(axis=0)
            variance += gains * bend[:, None]
            variance += side.variance(products)[:, None]
            np.maximum(variance, LEAST_VARIANCE, out=variance)
            return _chi_square(np.divide(gains, variance, out=variance), test)

        lesser = statistics(sandwich, forward.robust)
        # Flips understate the tail of uneven units, which are left the larger draws.
        if not uneven:
            np.minimum(lesser, statistics(self.reverse, self._backward), out=lesser)
        if products.shape[2] == 1:
            return lesser
        return _on_one_df(lesser, forward.robust.df_num[:, None])

    @cached_property
    def _products(self) -> Floats:
        return self.forward.projector.units.totals(self.forward.tested * self.y)

    @cached_property
    def _backward(self) -> Ratios:
        forward, reverse = self.forward, self.reverse
        scores = self._products - reverse.sizes[..., None] * forward.effects
        df_num = forward.robust.df_num
        values = row_squares(forward.effects) / reverse.variance(scores)
        return Ratios(values, df_num, df_num * reverse.df)


def _chi_square(values: Floats, test: Ratios) -> Floats:
    """Turn F (J, B), in place, into chi-square of a like tail (Wallace 1959)."""
    above, below = test.df_num[:, None], test.df_denom[:, None]
    values *= ratio(above, below)
    np.log1p(values, out=values)
    values *= below * ((8 * below + 1) / (8 * below + 3)) ** 2 + (above - 1) / 2
    return values


def _on_one_df(values: Floats, df: Floats) -> Floats:
    """Match the tails of chi-squares through Wilson and Hilferty's cube root."""
    excess = np.cbrt(values / df) - 1 + 2 / (9 * df)
    return (7 / 9 + excess * np.sqrt(df)) ** 3
