"""Signs that rows are not independent, in data that came without ``groups``."""

import numpy as np
from scipy import special

from dimred.arrays import Floats, Ints, column_squares, ratio
from dimred.numerics.sample import Sample

MAX_ROWS, MAX_COLUMNS = 2000, 100
# Folds dealt at random are taken for groups this rarely.
LEVEL = 0.001
N_PROBES, MOST_REPLICATES = 40, 12
# Replicates are most of the rows, and at most half as far apart as other rows.
MOST, SQUARED_GAP = 0.75, 4.0
# With fewer columns, near twins come by chance.
MIN_COLUMNS_FOR_GAPS = 10


def _scaled(sample: Sample, rows: Ints) -> Floats:
    varying = np.flatnonzero(sample.norm[: sample.n_predictors])
    columns = varying[:: max(1, -(-len(varying) // MAX_COLUMNS))]
    x = sample.rows()[1][np.ix_(rows, columns)]
    return (x - sample.mean[columns]) / sample.norm[columns]


def alike_within(sample: Sample, labels: Ints) -> bool:
    """Tell whether rows with one label are alike in both predictors and response.

    The predictors' one-way F is pooled, with Satterthwaite's count of dimensions.
    """
    rows = np.argsort(labels, kind="stable")
    if len(rows) > MAX_ROWS:
        # Runs of ten rows keep both small groups and many of the large ones.
        runs = np.arange(len(rows)) // 10
        rows = rows[runs % -(-len(rows) // MAX_ROWS) == 0]
    codes = np.unique(labels[rows], return_inverse=True)[1]
    sizes = np.bincount(codes)
    between, within = len(sizes) - 1, len(rows) - len(sizes)
    if not (between and within and sample.norm[: sample.n_predictors].any()):
        return False

    def fvalue(centred: Floats) -> float:
        sums = np.add.reduceat(centred, np.cumsum(sizes) - sizes)
        explained = np.sum(column_squares(sums.T) / sizes)
        left = np.sum(centred**2) - explained
        return float(ratio(explained * within, left * between, np.inf))

    x, y = _scaled(sample, rows), sample.rows()[2][rows]
    x, y = x - x.mean(axis=0), (y - y.mean(axis=0)) * ratio(1.0, y.std(axis=0))
    dimensions = ratio(np.sum(x**2) ** 2, np.sum((x.T @ x) ** 2), 1.0)
    pvalue = special.fdtrc(dimensions * between, dimensions * within, fvalue(x))
    return bool(pvalue < LEVEL and fvalue(y) > 1)


def has_replicates(sample: Sample) -> bool:
    """Tell whether most rows share their response with their nearest neighbour.

    A common response, as of two classes, is shared by chance. There the neighbours
    must also stand apart from all the other rows.
    """
    y = sample.rows()[2][:MAX_ROWS]
    values, codes, counts = np.unique(y[:, 0], return_inverse=True, return_counts=True)
    n, repeats = len(y), counts[codes]
    rare = repeats <= min(MOST_REPLICATES, n / 5)
    wide = sample.n_predictors >= MIN_COLUMNS_FOR_GAPS
    if len(values) < 2 or np.mean((repeats > 1) & (rare | wide)) < MOST:
        return False
    x = _scaled(sample, np.arange(n))
    probes = np.unique(np.linspace(0, n - 1, N_PROBES, dtype=int))
    lengths = column_squares(x.T)
    distances = lengths[probes, None] + lengths - 2 * x[probes] @ x.T
    distances[np.arange(len(probes)), probes] = np.inf
    reach = min(MOST_REPLICATES, n - 1)
    near = np.argpartition(distances, np.arange(reach), axis=1)[:, :reach]
    apart = np.take_along_axis(distances, near, axis=1).clip(1e-9 * lengths.mean())
    same = np.logical_and.accumulate(codes[near] == codes[probes, None], axis=1)
    gaps = same[:, :-1] & (apart[:, 1:] > SQUARED_GAP * apart[:, :-1])
    twins = (same[:, 0] & rare[probes]) | (gaps.any(axis=1) & wide)
    return bool(twins.mean() >= MOST)
