"""How nearly some predictors determine others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dimred.arrays import EPS, Bools, Floats, Ints, ratio
from dimred.numerics.memory import blocks
from dimred.numerics.progress import progress
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import NEGLIGIBLE_PART, ROUNDINGS
from dimred.numerics.search.sweep import Sweep

# A term's partners are named until they account for this much of its log VIF.
ACCOUNTED_FOR = 0.85


def unit_root(sample: Sample) -> Floats:
    return sample.x_root * ratio(1.0, sample.norm[: sample.n_predictors])


def inverse_root(sample: Sample) -> Floats:
    """Return G with GG' the inverse correlation matrix; aliased rows are zero."""
    factor = sample.predictor_factors
    root = np.zeros((sample.n_predictors, len(factor.kept)))
    root[factor.kept] = factor.inverse * sample.norm[factor.kept, None]
    return root


def log_determinant(sample: Sample) -> float:
    """Return that of the varying predictors' correlations; the plain one underflows."""
    factor = sample.predictor_factors
    if len(factor.kept) < np.count_nonzero(sample.norm[: sample.n_predictors]):
        return -np.inf
    return 2 * float(np.log(np.diag(factor.upper) / sample.norm[factor.kept]).sum())


def generalized_vif(sample: Sample, columns: Ints) -> float:
    """Return Fox and Monette's GVIF of predictors that are in no exact dependency."""
    factor = sample.predictor_factors
    at = np.searchsorted(factor.kept, columns)
    own, inverse = factor.upper[:, at], factor.inverse[at].T
    volumes = [np.diag(np.linalg.qr(part, mode="r")) for part in (own, inverse)]
    with np.errstate(over="ignore"):
        return float(np.prod((volumes[0] * volumes[1]) ** 2))


def dependency_constants(sample: Sample) -> Floats:
    factor = sample.predictor_factors
    own, others = sample.mean[factor.aliased], sample.mean[factor.kept]
    constants = own - others @ factor.dependencies
    spread = sample.norm[factor.aliased] / np.sqrt(sample.nobs)
    # The weights are only as exact as the data, whose rounding grows with the mean.
    level = np.abs(own) + np.abs(others) @ np.abs(factor.dependencies)
    rounding = ROUNDINGS * EPS * level * np.maximum(1, ratio(level, spread))
    negligible = np.abs(constants) <= np.maximum(NEGLIGIBLE_PART * spread, rounding)
    return np.where(negligible, 0.0, constants)


class Belsley(NamedTuple):
    """The decomposition of c unit-length columns of rank r.

    ``eigenvalues`` (c,) are those of their cross-products, and ``vectors`` is (r, c).
    Each column that is not kept makes an exact dependency, whose eigenvalue is zero and
    whose row of ``involved`` (c - r, r) marks the kept columns in it.
    """

    eigenvalues: Floats
    vectors: Floats
    involved: Bools
    is_kept: Bools

    @classmethod
    def of(cls, sample: Sample, with_intercept: bool) -> "Belsley":
        """Decompose the varying predictors, centred or else after an intercept."""
        factor, p = sample.predictor_factors, sample.n_predictors
        varying = sample.norm[:p] > 0
        real = varying[factor.aliased]
        involved = factor.dependencies.T[real] != 0
        is_kept = np.isin(np.flatnonzero(varying), factor.kept)
        columns = sample.x_root[:, varying]
        if with_intercept:
            level = np.sqrt(sample.nobs) * np.append(1.0, sample.mean[:p][varying])
            columns = np.vstack([level, np.pad(columns, ((0, 0), (1, 0)))])
            constant = dependency_constants(sample)[real] != 0
            involved = np.column_stack([constant, involved])
            is_kept = np.append(True, is_kept)
        unit = columns / np.linalg.norm(columns, axis=0)
        _, values, vectors = np.linalg.svd(unit, full_matrices=False)
        rank = int(is_kept.sum())
        squares = np.pad(np.maximum(values[:rank], EPS**2) ** 2, (0, len(involved)))
        return cls(squares, vectors[:rank], involved, is_kept)

    @property
    def proportions(self) -> Floats:
        """Each dimension's share of each coefficient's variance, (c, c).

        An infinite variance is shared equally by the dependencies that cause it.
        """
        exact = np.zeros((len(self.involved), len(self.is_kept)))
        exact[:, self.is_kept] = self.involved
        exact[np.arange(len(exact)), ~self.is_kept] = 1.0
        finite = self.vectors**2 / self.eigenvalues[: len(self.vectors), None]
        parts = np.vstack([finite * ~exact.any(axis=0), exact])
        return parts / parts.sum(axis=0)


def closest_partners(sample: Sample) -> tuple[Ints, Floats]:
    """Return each predictor's most correlated other, and that correlation."""
    partners, correlations = [], []
    for block in cosines_in_blocks(unit_root(sample)):
        partners.append(np.abs(block).argmax(axis=1))
        correlations.append(block[np.arange(len(block)), partners[-1]])
    return np.concatenate(partners), np.concatenate(correlations).clip(-1, 1)


def explaining_terms(
    sample: Sample, owner: Ints, term: int, most: int
) -> tuple[list[int], float]:
    """Return a few terms that nearly determine ``term``, and the R² that they reach.

    For a factor, that is the R² of its most predictable contrast. Aliased
    predictors are left out. ``owner`` gives each predictor's term.
    """
    factor = sample.predictor_factors
    unit, owner = factor.upper / sample.norm[factor.kept], owner[factor.kept]
    own = owner == term
    basis = np.linalg.qr(unit[:, own])[0]
    # What the other terms leave of this one lies in the span of its rows of R⁻¹.
    unshared = np.linalg.qr(factor.inverse[own].T)[0]
    _, cosines, contrasts = np.linalg.svd(unshared.T @ basis)
    target, tolerance = basis @ contrasts[-1], cosines[-1] ** 2

    others, widths = np.unique(owner[~own], return_counts=True)
    vectors = unit.T[None, ~own]
    sweep = Sweep.of(vectors, target[None], np.zeros(vectors.shape[:2]), widths)
    chosen: list[int] = []
    while len(chosen) < min(most, len(others)):
        gains = sweep.gains[0].copy()
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        sweep = sweep.take(np.zeros(1, dtype=int), np.array(chosen[-1:]))
        if sweep.ssr[0] <= tolerance**ACCOUNTED_FOR:
            break
    return others[chosen].tolist(), float(1 - sweep.ssr[0])


def cosines_in_blocks(columns: Floats) -> Iterator[Floats]:
    """Yield some columns' products with all of them, (j, p); their own are zero."""
    p = columns.shape[1]
    for part in progress(blocks(p, p), "correlations"):
        block = columns[:, part].T @ columns
        np.fill_diagonal(block[:, part], 0.0)
        yield block
