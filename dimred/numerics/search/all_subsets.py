"""R² of every subset of k groups of predictors, and the ways to share it out.

Subset number s holds group j if bit j of s is set.
"""

from collections.abc import Iterator, Sequence
from math import comb

import numpy as np

from dimred.numerics.arrays import EPS, Floats, Ints, blocks, ratio, transposed
from dimred.numerics.memory import CACHE_BLOCK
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
    if roots.shape[2] > roots.shape[1]:
        upper = np.array(np.linalg.qr(transposed(roots), mode="r"))
        roots = transposed(upper).copy()
    raw_norm = np.stack([ratio(s.raw_norm, s.norm)[:-1] for s in samples])
    noise = (ROUNDINGS * EPS * raw_norm) ** 2
    sweep = Sweep.of(roots[:, :-1], roots[:, -1], noise, widths)

    ssr = np.empty((len(samples), 2 ** len(widths)))
    pieces = _leaves(sweep, np.arange(len(samples)) * ssr.shape[1], 1)
    with progress(None, "subsets", ssr.size) as bar:
        for numbers, values in pieces:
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
    """Return how many groups each of the 2**k subsets holds."""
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
    for group in range(_n_groups(rsquared)):
        without, with_it = _halves(parts, group)
        with_it -= without
    return parts


def shapley_shares(rsquared: Floats) -> Floats:
    """Return each group's gain in R², averaged over all orders of entry, (b, k)."""
    k = _n_groups(rsquared)
    by_size = np.array([1 / (k * comb(k - 1, size)) for size in range(k)])
    weights = by_size[subset_sizes(k - 1)]
    shares = np.empty((len(rsquared), k))
    for group in range(k):
        without, with_it = _halves(rsquared, group)
        shares[:, group] = (with_it - without).reshape(len(rsquared), -1) @ weights
    return np.maximum(shares, 0.0)


def _n_groups(rsquared: Floats) -> int:
    return int(rsquared.shape[1]).bit_length() - 1


def _halves(values: Floats, group: int) -> tuple[Floats, Floats]:
    """Return views of the subsets that lack a group, and of those that have it."""
    paired = values.reshape(len(values), -1, 2, 2**group)
    return paired[:, :, 0], paired[:, :, 1]
