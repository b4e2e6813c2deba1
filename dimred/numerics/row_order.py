"""An order of the rows that depends only on their values."""

import numpy as np

from dimred.arrays import Floats, Ints
from dimred.numerics.sample import Sample
from dimred.numerics.threads import in_parallel

# A fingerprint is a row's squared length plus this much of a mix of its values. That
# parts rows of equal length, while the others keep their order if columns are swapped.
MIX = 1e-7
SAME_RESIDUAL = 1e-12


def ranks(sample: Sample, units: Ints) -> Ints:
    """Order units, given as a label for each row, by their values; return their places.

    Random draws are dealt in this order, so that sorting a frame changes no result.
    """
    if units.max() + 1 < sample.nobs:
        order: Ints = np.argsort(np.bincount(units, fingerprints(sample)))
    else:
        y = sample.rows()[2][:, 0]
        order = np.argsort(y)
        # A response that is residuals on the covariates ties only up to rounding.
        slack = SAME_RESIDUAL * np.ptp(y) if len(sample.covariate_part) else 0.0
        if not (rises := np.diff(y[order]) > slack).all():
            levels = np.cumsum(np.append(0, rises))
            order = order[np.lexsort((fingerprints(sample)[order], levels))]
        order = units[order]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def fingerprints(sample: Sample) -> Floats:
    """Return a number for each row, which only equal rows share."""
    scale = sample.scale(True) / np.sqrt(len(sample.mean))
    mix = MIX * np.sin(np.arange(1.0, len(scale) + sample.n_fixed + 1) ** 2)

    def of_rows(at: slice) -> Floats:
        rows, basis = sample.residual_rows(at), sample.fixed_basis(at)
        mixed = rows @ (scale * mix[: len(scale)]) + basis @ mix[len(scale) :]
        return (rows * rows) @ scale**2 + mixed

    return np.concatenate(in_parallel(of_rows, sample.pieces(sample.nobs)))
