"""Resample a data set's rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dimred.numerics.progress import progress
from dimred.numerics.sample import Sample
from dimred.options import check_count

MAX_DRAWS = 100_000


def check_draws(n_draws: int, seed: int) -> None:
    """Require a usable number of draws, and a seed."""
    check_count("n_draws", n_draws, 2, MAX_DRAWS)
    check_count("seed", seed, 0)


def resamples(sample: Sample, n_draws: int, seed: int) -> Iterator[Sample]:
    """Yield samples of as many rows as the data has, drawn with replacement."""
    generator = np.random.default_rng(seed)
    for _ in progress(range(n_draws), "bootstrap"):
        yield sample.refitted(generator.integers(sample.nobs, size=sample.nobs))
