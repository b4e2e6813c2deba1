"""Test clusters of terms in the least-squares fit of them all."""

from __future__ import annotations

import numpy as np

from dimred.inference.terms.gain_test import Gains, Projector
from dimred.inference.terms.term_rows import TermRows
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.sample.factorization import NEGLIGIBLE_PART, Factorization


class FullModelTest:
    """Each term has an equal share of the level."""

    def __init__(self, rows: TermRows, factors: Factorization) -> None:
        self.rows, self.factors = rows, factors
        basis = np.hstack([rows.fixed, factors.basis])
        self.projector = Projector(rows.units, basis, int(rows.nobs.sum()), rows.levels)
        self.resid = rows.y - factors.basis @ (rows.y @ factors.basis)
        # With many terms, a fit hides more of a group's or a heavy row's error than
        # the sandwich allows for. The jackknife errs only on the safe side.
        self.held_out = rows.units.held_out(basis, self.resid) if rows.uneven else None

    def uses_up_groups(self, fewest: int) -> bool:
        """Tell whether the terms leave under ``fewest`` df between the groups' means.

        With replicates they do, however many rows there are.
        """
        used = self.projector.between(self.factors.basis).sum()
        return bool(self.projector.df_between < fewest < used)

    def pvalue(self, terms: Ints, sharing: Ints) -> float:
        """Return the p-value over its share; 1 if the other terms determine these."""
        bases = self.rows.bases
        unshared = self._unshared(bases.positions(terms))
        if not unshared.shape[1]:
            return 1.0
        tested = self.factors.basis @ unshared
        gains = Gains.within(self.projector, tested, self.rows.y, self.resid)
        pvalue = gains.pvalues[0]
        if self.held_out is not None:
            pvalue = max(pvalue, gains.jackknife(self.held_out).pvalues[0])
        return float(pvalue) * len(bases) / len(sharing)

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
