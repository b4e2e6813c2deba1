"""Test clusters of terms where least squares lacks the rows.

The lasso screens the terms on half of the units, and least squares tests them on the
other half; many such splits are combined (Mandozzi and Bühlmann 2016). The first half
also sets the direction to test, and each term's share of the level.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dimred.inference.terms.gain_test import Gains, Projector
from dimred.inference.terms.term_rows import TermRows
from dimred.numerics.arrays import Bools, Floats, Ints
from dimred.numerics.progress import progress
from dimred.numerics.resample.units import Units
from dimred.numerics.sample.factorization import factorize
from dimred.numerics.terms.lasso import NO_LENGTH, lasso_choice

N_SPLITS = 50
# A cluster's p-value is the tenth smallest of the splits', times five. A lower
# quantile would rest on the few splits that missed a term that matters.
DECIDING_SPLIT = 10
UNITS_A_TERM = 6
FEWEST_UNITS = 3 * UNITS_A_TERM
MOST_SCREENED = 100
# The lasso often keeps a close neighbour in place of the term that matters, so a
# cluster is also adjusted for its closest neighbours outside it.
N_STAND_INS = 2
STAND_IN_CORRELATION = 0.85


def free_units(rows: TermRows) -> int:
    """Count the groups, or the rows beyond those that the covariates use up."""
    return min(len(rows.units), rows.df + 1)


class SplitTest:
    """Each term has the share of the level that it has of the lasso's coefficients."""

    def __init__(self, rows: TermRows, rng: np.random.Generator) -> None:
        self.rows = rows
        ranks = rows.ranks
        halves = [
            rng.permutation(len(ranks))[ranks] % 2 == 0 for _ in range(N_SPLITS // 2)
        ]
        self.splits = [
            _Split(rows, screening)
            for screening in progress([*halves, *np.invert(halves)], "Screening")
        ]
        self._neighbours: dict[int, tuple[Floats, Ints]] = {}

    def pvalue(self, terms: Ints, sharing: Ints) -> float:
        """Combine the splits' p-values, each over its share, by a quantile."""
        inside, shares = np.zeros((2, len(self.rows.bases)), dtype=bool)
        inside[terms] = shares[sharing] = True
        splits = [split for split in self.splits if inside[split.choice.terms].any()]
        if len(splits) < DECIDING_SPLIT:
            return 1.0
        pvalues = []
        for split in splits:
            screened = split.choice.terms
            stand_ins = self._stand_ins(screened[inside[screened]], inside)
            share = split.choice.shares[shares[screened]].sum()
            pvalues.append(split.pvalue(inside[screened], stand_ins) / share)
        return sorted(pvalues)[DECIDING_SPLIT - 1] * N_SPLITS / DECIDING_SPLIT

    def _stand_ins(self, screened: Ints, inside: Bools) -> frozenset[int]:
        """Return the terms outside a cluster that are closest to those screened."""
        outside = [
            (distance, neighbour)
            for term in screened.tolist()
            for distance, neighbour in self._close_to(term, inside)
        ]
        closest_first = dict.fromkeys(neighbour for _, neighbour in sorted(outside))
        return frozenset(list(closest_first)[:N_STAND_INS])

    def _close_to(self, term: int, inside: Bools) -> list[tuple[float, int]]:
        if term not in self._neighbours:
            bases = self.rows.bases
            likeness = bases.between(term, term + 1).likeness(bases)[0]
            close: Ints = np.flatnonzero(likeness > STAND_IN_CORRELATION**2)
            close = close[np.argsort(-likeness[close], kind="stable")]
            self._neighbours[term] = 1 - likeness[close], close
        distances, close = self._neighbours[term]
        outside = np.flatnonzero(~inside[close])[:N_STAND_INS]
        return list(
            zip(distances[outside].tolist(), close[outside].tolist(), strict=True)
        )


class _Split:
    """The lasso's choice on the ``screening`` units, and its tests on the others."""

    def __init__(self, rows: TermRows, screening: Bools) -> None:
        self.bases, self.uneven = rows.bases, rows.uneven
        first = np.repeat(screening, rows.units.sizes)
        self.choice = lasso_choice(
            rows.bases,
            rows.y,
            np.flatnonzero(first),
            _basis(rows.fixed[first]),
            min(free_units(rows) // UNITS_A_TERM, MOST_SCREENED),
        )
        self.at = np.flatnonzero(~first)
        self.units = Units(rows.units.sizes[~screening])
        self.nobs = int(rows.nobs[~screening].sum())
        self.levels = None if rows.levels is None else rows.levels[self.at]
        self.fixed, self.y = _basis(rows.fixed[self.at]), rows.y[self.at]
        self._known: dict[tuple[bytes, frozenset[int]], float] = {}

    def pvalue(self, tested: Bools, stand_ins: frozenset[int]) -> float:
        """Test some of the terms screened, given the others and their stand-ins."""
        key = tested.tobytes(), stand_ins
        if key not in self._known:
            self._known[key] = self._one_sided(tested, stand_ins)
        return self._known[key]

    def _one_sided(self, tested: Bools, stand_ins: frozenset[int]) -> float:
        bases, choice = self.bases, self.choice
        others = sorted(stand_ins.union(choice.terms[~tested].tolist()))
        given = bases.positions(np.array(others, dtype=int))
        own = bases.positions(choice.terms[tested])
        slopes = np.concatenate([choice.slopes[at] for at in np.flatnonzero(tested)])
        rows = self.at[:, None]
        score = bases.columns[rows, own] @ slopes
        factors = factorize(
            np.column_stack([self.fixed, bases.columns[rows, given], score]),
            np.concatenate(
                [
                    np.ones(self.fixed.shape[1]),
                    bases.raw_norm[given],
                    [bases.raw_norm[own] @ np.abs(slopes)],
                ]
            ),
        )
        if factors.columns.shape[1] - 1 not in factors.kept:
            return 1.0
        basis = factors.basis
        projector = Projector(self.units, basis, self.nobs, self.levels)
        resid = self.y - basis @ (self.y @ basis)
        gains = Gains.within(projector, basis[:, -1:], self.y, resid)
        if gains.effects[0, 0] <= 0:
            return 1.0
        robust, classical = gains.robust, gains.classical
        if self.uneven:
            # A fit hides much of a group's or a heavy row's error.
            robust = gains.jackknife(self.units.held_out(basis, resid))
        else:
            # Satterthwaite's df would pay twice for the noise in a half's sandwich,
            # which the quantile over the splits evens out.
            robust = replace(robust, df_denom=classical.df_denom)
        return max(robust.pvalues.item(), classical.pvalues.item()) / 2


def _basis(fixed: Floats) -> Floats:
    """Make some rows of an orthonormal basis orthonormal again."""
    vectors, values, _ = np.linalg.svd(fixed, full_matrices=False)
    return vectors[:, values > NO_LENGTH]
