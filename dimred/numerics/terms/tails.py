"""The tail of a correlation between independent columns of any distribution.

With two skewed columns, chance alone pairs their outliers once in n samples, and the t
distribution knows nothing of it. So the sum of x times y is referred to its saddlepoint
approximation when each row's y is drawn from all of them. Its cumulant generating
function is K(t) = Σ K_y(t x). With x counted into bins, one matrix product gives it for
every column and every t of a grid.
"""

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, ratio
from dimred.numerics.memory import TINY_BLOCK, blocks

# The bins are this many standard deviations wide at zero, and widen like sinh.
BIN_WIDTH = 0.12
# Under normal data, each tilt moves the sum's mean by that many standard deviations.
TILTS = np.geomspace(0.2, 100, 40)
# The normal tail holds if the tilt changes the log chance of no row's y by more.
SLIGHT_TILT = 0.3


def discounted(x: Floats, y: Floats, correlations: Floats) -> Floats:
    """Return the correlations (T,) that would be as surprising in normal data.

    The columns of ``x`` (n, T) and ``y`` (n,) have unit length. No correlation, of
    which only the size matters, is raised.
    """
    root, found = len(y) ** 0.5, correlations.copy()
    x_most, y_most = np.maximum(x.max(axis=0), -x.min(axis=0)), np.abs(y).max()
    doubtful = np.flatnonzero(len(y) * correlations * x_most * y_most > SLIGHT_TILT)
    half = int(np.arcsinh(max(x_most.max(), y_most) * root) / BIN_WIDTH) + 1
    bins = np.sinh(BIN_WIDTH * np.arange(-half, half + 1))
    chances = _counts(y[None] * root, bins)[0] / len(y)
    values, chances = bins[chances > 0], chances[chances > 0]
    values -= chances @ values
    sides = [_cumulants(sign * bins / root, values, chances) for sign in (1, -1)]

    for piece in blocks(len(doubtful), len(y) + len(bins), TINY_BLOCK):
        part = doubtful[piece]
        counts = _counts(x.T[part] * root, bins)
        sums = correlations[part] * np.sqrt(counts @ bins**2 * (chances @ values**2))
        tails = [special.log_ndtr(-_deviates(sums, counts @ side)) for side in sides]
        found[part] = -special.ndtri_exp(np.logaddexp(*tails) - np.log(2)) / root
    if _has_two_values(y):
        tables = doubtful[_has_two_values(x[:, doubtful])]
        found[tables] = np.minimum(found[tables], _of_tables(x[:, tables] > 0, y > 0))
    return np.clip(found, 0.0, correlations)


def _has_two_values(x: Floats) -> Bools:
    return np.all((x - x.min(axis=0)) * (x.max(axis=0) - x) < 1e-12 / len(x), axis=0)


def _of_tables(x: Bools, y: Bools) -> Floats:
    """Return the correlations whose p-values are the chances of these 2 by 2 tables.

    A small table can fit exactly by chance, and no p-value may be below that chance.
    """
    from scipy.stats import hypergeom

    n, both = len(y), x[y].sum(axis=0)
    chances = np.exp(hypergeom.logpmf(both, n, y.sum(), x.sum(axis=0)))
    return np.sqrt(1 - special.betaincinv(n / 2 - 1, 0.5, chances))


def _counts(columns: Floats, bins: Floats) -> Floats:
    """Share each value (T, n) between the two nearest bins, keeping its mean."""
    below = (np.arcsinh(columns) / BIN_WIDTH + len(bins) // 2).astype(np.intp)
    upper = (columns - bins[below]) / np.diff(bins)[below]
    size = len(columns) * len(bins)
    below += np.arange(0, size, len(bins))[:, None]
    moved = np.bincount(below.ravel(), upper.ravel(), size)
    counts = np.bincount(below.ravel(), minlength=size).astype(float) - moved
    counts[1:] += moved[:-1]
    return counts.reshape(-1, len(bins))


def _cumulants(x: Floats, values: Floats, chances: Floats) -> Floats:
    """Return K, K' and K'' of each x times a draw of the values, (3, x, tilts)."""
    exponents = np.multiply.outer(np.outer(x, TILTS), values)
    largest = exponents.max(axis=2)
    tilted = np.exp(exponents - largest[..., None]) * chances
    total = tilted.sum(axis=2)
    mean = tilted @ values / total
    variance = np.abs(tilted @ values**2 / total - mean**2)
    x = x[:, None]
    return np.stack([np.log(total) + largest, x * mean, x**2 * variance])


def _deviates(sums: Floats, cumulants: Floats) -> Floats:
    """Return Barndorff-Nielsen's (1986) normal deviates, interpolated between tilts."""
    generating, means, variances = cumulants
    roots = np.sqrt(2 * np.maximum(TILTS * means - generating, 1e-12))
    deviates = roots + np.log(TILTS * np.sqrt(variances + 1e-300) / roots) / roots
    # The approximation turns back where the sum is nearly the largest possible.
    deviates = np.maximum.accumulate(deviates, axis=1)
    passed = np.count_nonzero(means < sums[:, None], axis=1)
    terms, at = np.arange(len(sums)), np.clip(passed, 1, len(TILTS) - 1)
    below, above = (terms, at - 1), (terms, at)
    slopes = ratio(deviates[above] - deviates[below], means[above] - means[below])
    found = deviates[below] + slopes * (sums - means[below])
    return np.where(passed < len(TILTS), found, np.inf)
