"""The choices that say how a fit's uncertainty is to be measured."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints
from dimred.numerics import row_order
from dimred.numerics.folds import Folds
from dimred.numerics.partition import MAX_LEFT_OUT_SINGLY, Partition, centred_within
from dimred.numerics.sample import Sample
from dimred.numerics.sample.compression import weighted
from dimred.options import check_count

MAX_FOLDS = 100_000
N_RESAMPLES = 999
# With G folds, the seed moves a standard error by 1 / sqrt(2 G): here 2% and 7%.
MANY_FOLDS, COARSE_FOLDS = 1000, 100
MAX_ROWS_FOR_MANY_FOLDS = 100_000
MAX_DRAWS = 100_000


@dataclass(frozen=True)
class Resampling:
    """A sample, with the user's resampling options already checked.

    ``groups`` (n,) are codes of clusters, which are held out, resampled and flipped
    whole. ``cv`` is a number of folds, or each row's fold. Drawn folds get like shares
    of the ``events`` (n,). ``strata`` (n,) are codes of the sets of rows that have
    their own baseline, and are permuted apart.
    """

    sample: Sample
    cov_type: str
    groups: Ints | None = None
    cv: int | Ints | None = None
    seed: int = 0
    maxlags: int | None = None
    events: Floats | None = None
    strata: Ints | None = None

    @cached_property
    def units(self) -> Ints:
        """Each row's independent unit: its group, or the row itself."""
        self.sample.rows()
        return np.arange(self.sample.nobs) if self.groups is None else self.groups

    @cached_property
    def unit_rows(self) -> Partition:
        return Partition.of_labels(self.units)

    @property
    def n_units(self) -> int:
        return self.sample.nobs if self.groups is None else int(self.groups.max()) + 1

    @property
    def has_sampling_weights(self) -> bool:
        """Whether there are weights that are not taken as the rows' precisions."""
        return self.sample.weights is not None and self.cov_type != "nonrobust"

    @property
    def is_uneven(self) -> bool:
        """Whether groups or weights let a few units carry most of an estimate."""
        return self.groups is not None or self.sample.weights is not None

    @cached_property
    def row_ranks(self) -> Ints:
        """Each row's place in an order that sorting the data does not change."""
        return row_order.ranks(self.sample, np.arange(self.sample.nobs))

    @cached_property
    def ranked_units(self) -> Ints:
        """The `units`, numbered in such an order."""
        if self.groups is None:
            return self.row_ranks
        return row_order.ranks(self.sample, self.groups)[self.groups]

    @cached_property
    def weights_in_response(self) -> Self:
        """The same rows unweighted, with each response's residuals times the weights.

        Their products with the predictors are the weighted ones. But a weight now
        moves with its response, on which it may depend, and the predictors' means and
        axes owe nothing to either.
        """
        sample = self.sample
        covariates, x, _ = sample.rows()
        y = sample.residual_rows(slice(None))[:, sample.n_predictors :].copy()
        y = weighted(y, sample.weights, slice(None))
        plain = replace(Sample.of(x, y, covariates), levels=sample.levels)
        return replace(self, sample=plain)

    @property
    def within_strata(self) -> Self:
        """The same rows, with the columns centred within any strata."""
        if self.strata is None:
            return self
        sample, strata = self.sample, self.strata
        c, x, y = (centred_within(a, sample.row_weights, strata) for a in sample.rows())
        within = Sample.of(x, y, c, weights=sample.weights)
        return replace(self, sample=replace(within, levels=sample.levels))

    @cached_property
    def folds(self) -> Folds:
        if self.n_units <= MAX_LEFT_OUT_SINGLY:
            return Folds(self.sample, self.unit_rows)
        many = self.sample.nobs < MAX_ROWS_FOR_MANY_FOLDS
        return self._random_folds(MANY_FOLDS) if many else self.coarse_folds

    @cached_property
    def coarse_folds(self) -> Folds:
        """The folds of the sign-flip tests and, by default, of cross-validation."""
        if self.n_units <= MAX_LEFT_OUT_SINGLY:
            return self.folds
        return self._random_folds(COARSE_FOLDS)

    def _random_folds(self, count: int) -> Folds:
        dealt = Partition.random(self.ranked_units, count, self.seed, self.events)
        return Folds(self.sample, dealt)

    @cached_property
    def cv_folds(self) -> Folds:
        if self.cv is None:
            return self.coarse_folds
        if isinstance(self.cv, int):
            folds = self._random_folds(self.cv)
        else:
            folds = Folds(self.sample, Partition.of_labels(self.cv))
        if len(folds.partition) > MAX_FOLDS:
            raise ValueError(
                f"cv asks for {len(folds.partition):,} folds, and the limit is "
                f"{MAX_FOLDS:,}. Pass a number of folds, such as cv=10."
            )
        return folds

    def resamples(self) -> Iterator[Ints]:
        units = Partition.of_labels(self.ranked_units)
        return units.resamples(N_RESAMPLES, self.rng("bootstrap"))

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a generator that does not depend on what was computed before."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def describe(self, folds: Folds) -> str:
        if folds.partition.is_single_rows:
            return "leave-one-out"
        if self.groups is not None and len(folds.partition) == self.n_units:
            return f"leave-one-group-out ({self.n_units} groups)"
        return f"{len(folds.partition)}-fold"

    def describe_refits(self) -> str:
        if self.cov_type == "bootstrap":
            return f"{N_RESAMPLES} bootstrap resamples"
        return f"the {self.describe(self.folds)} jackknife"


def resamples(
    sample: Sample, n_draws: int, seed: int, clusters: Ints | None = None
) -> Iterator[Ints]:
    """Yield the rows of as many rows or clusters as there are, with replacement."""
    check_count("n_draws", n_draws, 2, MAX_DRAWS)
    check_count("seed", seed, 0)
    units = np.arange(sample.nobs) if clusters is None else clusters
    return Partition.of_labels(units).resamples(n_draws, np.random.default_rng(seed))
