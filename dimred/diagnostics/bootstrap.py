"""Resample a data set's rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from dimred.numerics.arrays import Ints
from dimred.numerics.resample.partition import Partition
from dimred.numerics.sample import Sample
from dimred.options import check_count

MAX_DRAWS = 100_000


def check_draws(n_draws: int, seed: int) -> None:
    """Require a usable number of draws, and a seed."""
    check_count("n_draws", n_draws, 2, MAX_DRAWS)
    check_count("seed", seed, 0)


def resamples(
    sample: Sample, n_draws: int, seed: int, clusters: Ints | None = None
) -> Iterator[Ints]:
    """Yield the rows of as many rows or clusters as there are, with replacement."""
    generator = np.random.default_rng(seed)
    units = Partition.of_labels(
        np.arange(sample.nobs) if clusters is None else clusters
    )
    return units.resamples(n_draws, generator)


def percentile_tail(alpha: float, clusters: Ints | None) -> float:
    """Return the share of draws to cut from each end.

    Percentiles act like normal limits with a variance that is too small. Clusters are
    often few, so theirs are widened to act like t limits (Hesterberg 2015).
    """
    if clusters is None:
        return alpha / 2
    df = clusters.max()
    return float(special.ndtr(np.sqrt(1 + 1 / df) * special.stdtrit(df, alpha / 2)))
