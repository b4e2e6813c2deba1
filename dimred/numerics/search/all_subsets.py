"""The R² of every subset of some groups of terms, and how the groups share it.

Subset number s holds group j if bit j of s is set.
"""

from collections.abc import Iterator, Sequence
from math import comb

import numpy as np

from dimred.arrays import EPS, Floats, Ints, ratio, transposed
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.progress import progress
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import ROUNDINGS
from dimred.numerics.search.sweep import Sweep


def all_rsquared(samples: Sequence[Sample], widths: Ints) -> Floats:
    """Return what each subset adds to the covariates' R², (samples, 2**k).

    Group j is the next ``widths[j]`` predictors.
    """
    # Resampled clusters vary in their rows, and rows of zeros change nothing.
    depth = max(len(s.root) for s in samples)
    roots: Floats = np.zeros((len(samples), len(samples[0].norm), depth))
    for root, s in zip(roots, samples, strict=True):
        root[:, : len(s.root)] = (s.root * ratio(1.0, s.norm)).T
    roots = transposed(np.array(np.linalg.qr(transposed(roots), mode="r"))).copy()
    raw_norm = np.stack([ratio(s.raw_norm, s.norm)[:-1] for s in samples])
    noise = (ROUNDINGS * EPS * raw_norm) ** 2
    sweep = Sweep.of(roots[:, :-1], roots[:, -1], noise, widths)

    ssr = np.empty((len(samples), 2 ** len(widths)))
    with progress(None, "subsets", ssr.size) as bar:
        for numbers, values in _leaves(sweep, np.arange(len(ssr)) * ssr.shape[1], 1):
            ssr.flat[numbers] = values
            bar.update(len(values))
    return np.subtract(ssr[:, :1].copy(), ssr, out=ssr)


def _leaves(sweep: Sweep, numbers: Ints, bit: int) -> Iterator[tuple[Ints, Floats]]:
    """Decide the next group both ways in every regression, and carry on."""
    if len(sweep.widths) == 1:
        yield numbers, sweep.ssr
        yield numbers + bit, sweep.ssr - sweep.gains[:, 0]
        return
    width = sweep.widths[0]
    for part in blocks(len(numbers), 2 * sweep.vectors[0].size, CACHE_BLOCK):
        parents = np.arange(part.start, part.stop)
        entered = sweep.take(parents, np.zeros_like(parents), 1)
        vectors, noise = sweep.vectors[part, width:], sweep.noise[part, width:]
        skipped = Sweep(vectors, sweep.target[part], noise, entered.widths)
        both = Sweep.joined([skipped, entered])
        yield from _leaves(both, np.append(numbers[part], numbers[part] + bit), 2 * bit)


def subset_sizes(k: int) -> Ints:
    sizes = np.zeros(1, dtype=np.int8)
    for _ in range(k):
        sizes = np.append(sizes, sizes + 1)
    return sizes


def commonalities(rsquared: Floats) -> Floats:
    """Return the part of R² common to just the groups of each subset, (b, 2**k).

    What is lost by dropping a subset is the sum of the parts within it; this
    inverts that sum one group at a time.
    """
    parts = rsquared[:, -1:] - rsquared[:, ::-1]
    for without, with_it in _halves(parts):
        with_it -= without
    return parts


def shapley_shares(rsquared: Floats) -> Floats:
    """Return each group's gain in R², averaged over all orders of entry, (b, k)."""
    k = len(halves := _halves(rsquared))
    by_size = np.array([1 / (k * comb(k - 1, size)) for size in range(k)])
    weights = by_size[subset_sizes(k - 1)]
    gains = ((has - lacks).reshape(len(rsquared), -1) for lacks, has in halves)
    return np.maximum(np.column_stack([gain @ weights for gain in gains]), 0.0)


def _halves(values: Floats) -> list[Floats]:
    """For each group, return a view of the subsets that lack it and that have it."""
    groups = range(int(values.shape[1]).bit_length() - 1)
    return [np.moveaxis(values.reshape(len(values), -1, 2, 2**j), 2, 0) for j in groups]
