"""A rule applied to a whole sample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.numerics.arrays import Floats, Ints, Scaling, column_squares, ratio
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.rule import ComponentPath, Rule
from dimred.numerics.sample import Sample
from dimred.numerics.sample.spectrum import Spectrum
from dimred.numerics.threads import serial_if_small


@dataclass(frozen=True)
class Reduction:
    """The k components that a rule finds in a sample."""

    sample: Sample
    standardize: Scaling
    rule: Rule
    batch: Batch
    path: ComponentPath

    @classmethod
    def of(cls, sample: Sample, standardize: Scaling, rule: Rule, count: int) -> Self:
        """Apply the rule, and fix each component's sign."""
        batch = Batch.of(sample, standardize)
        with serial_if_small(sample.root.size):
            path = rule(batch, count)
        # The largest weight is positive; among near ties, the first.
        sizes = np.abs(path.weights)
        is_largest = sizes >= (1 - 1e-6) * sizes.max(axis=2, keepdims=True)
        lead = is_largest.argmax(axis=2, keepdims=True)
        signs = np.where(np.take_along_axis(path.weights, lead, 2) < 0, -1, 1)
        signed = path.weights * signs, path.scores * signs
        path = ComponentPath(*signed, path.lengths, penalty=path.penalty)
        return cls(sample, standardize, rule, batch, path)

    @property
    def count(self) -> int:
        """The number of components asked for."""
        return self.path.lengths.shape[1]

    @property
    def supported(self) -> int:
        """How many of those the data have."""
        found = int(self.path.supported[0])
        sample = self.sample
        doubtful = sample.doubtful_share * self.batch.size[0]
        # The rank costs a decomposition, which long scores make needless.
        if found and self.lengths[:found].min() < doubtful:
            found = min(found, sample.rank)
        return min(found, sample.df)

    @property
    def weights(self) -> Floats:
        """The weights of the scaled predictors, (p, k)."""
        return self.path.weights[0].T

    @property
    def lengths(self) -> Floats:
        """The lengths of the scores, (k,)."""
        return self.path.lengths[0]

    @cached_property
    def y_scale(self) -> Floats:
        """What each response was multiplied by, (q,)."""
        return self.sample.scale(self.standardize)[self.sample.n_predictors :]

    @cached_property
    def effects(self) -> Floats:
        """The scaled responses' coordinates along the unit scores, (k, q)."""
        return self.path.effects(self.batch.y)[0]

    @cached_property
    def projections(self) -> Floats:
        """The scaled predictors' coordinates along the unit scores, (p, k)."""
        return self.batch.cross(self.path.scores)[0].T

    @property
    def y_share(self) -> Floats:
        """The share of each response's variance that each one explains, (k, q)."""
        return ratio(self.effects**2, column_squares(self.batch.y[0].T))

    @cached_property
    def directions(self) -> Floats:
        """The weights (p, k) that turn unscaled predictors into the unit scores."""
        return (self.path.weights[0] * self.batch.scale).T * ratio(1.0, self.lengths)

    @cached_property
    def kept(self) -> Ints:
        """The predictors that the components use."""
        return self.rule.kept(self.batch, self.count)

    @cached_property
    def df(self) -> Floats:
        """The degrees of freedom that the rule spends on each response, (q,)."""
        return self.rule.df(self.batch, self.count)

    @property
    def spectrum(self) -> Spectrum:
        """The spectrum of all the predictors."""
        return self.sample.spectrum(self.standardize)
