"""Resample a data set's rows."""

from collections.abc import Iterator

import numpy as np

from dimred.numerics.arrays import Ints
from dimred.numerics.resample.partition import Partition
from dimred.numerics.sample import Sample
from dimred.options import check_count

MAX_DRAWS = 100_000


def resamples(
    sample: Sample, n_draws: int, seed: int, clusters: Ints | None = None
) -> Iterator[Ints]:
    """Yield the rows of as many rows or clusters as there are, with replacement."""
    check_count("n_draws", n_draws, 2, MAX_DRAWS)
    check_count("seed", seed, 0)
    units = np.arange(sample.nobs) if clusters is None else clusters
    return Partition.of_labels(units).resamples(n_draws, np.random.default_rng(seed))
