"""What every method supplies: a path of components, and a declaration of itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from dimred.arrays import Floats, Ints, Scaling, column_squares, ratio, transposed
from dimred.numerics.rules.batch import Batch
from dimred.numerics.sample import Sample
from dimred.numerics.sample.spectrum import Spectrum
from dimred.numerics.threads import serial_if_small

# Weights made from the scores are off by the square of this, in rounding errors.
MAX_DUAL_CONDITION = 100


@dataclass(frozen=True)
class ComponentPath:
    """The first k components of each member. Those it cannot support are zero.

    The ``scores`` (B, k, m) are orthogonal, and were divided by their ``lengths``
    (B, k). The ``directions`` (B, k, p) are the weights that turn the scaled predictors
    into them, before that division. ``penalty`` is what a fit pays for each squared
    coefficient of a score, as ridge does.
    """

    directions: Floats
    scores: Floats
    lengths: Floats
    penalty: float = 0.0

    def slopes(self, alpha: Floats) -> Floats:
        """Return β = Wα, (B, p, q), for α of shape (B, k, q)."""
        return transposed(transposed(alpha) @ self.directions)

    def effects(self, y: Floats) -> Floats:
        """Return the fitted values' coordinates along the unit scores, (B, k, q)."""
        effects = self.scores @ transposed(y)
        if self.penalty:
            effects *= (self.lengths**2 / (self.lengths**2 + self.penalty))[..., None]
        return effects

    @property
    def supported(self) -> Ints:
        """How many components each member has, (B,)."""
        return np.count_nonzero(self.lengths, axis=1)


@dataclass(frozen=True, kw_only=True)
class DualPath(ComponentPath):
    """A path that holds nothing as long as p: each direction is a mix of the rows.

    ``batch.cross`` turns the ``directions`` (B, k, m) into weights of the predictors.
    ``images`` (B, k, m) are those weights' scores of the root's rows, none deleted.
    """

    batch: Batch
    images: Floats

    def slopes(self, alpha: Floats) -> Floats:
        slopes = self.batch.cross(transposed(alpha) @ self.directions)
        lengths = self.lengths[..., None]
        short = MAX_DUAL_CONDITION * lengths < lengths.max(axis=1, keepdims=True)
        if np.any(short & (lengths > 0)):
            # Rounding leaks the short components into the long ones; take that out.
            reached = ratio(self.effects(self.batch.times(slopes)), lengths)
            slopes += self.batch.cross(transposed(alpha - reached) @ self.directions)
        return transposed(slopes)


class Rule(ABC):
    """Turns centred cross-products into weights, for each member of a batch."""

    # Whether the response shapes the components.
    supervised: ClassVar[bool] = True
    # Whether a component can matter only if the one before it does.
    sequential: ClassVar[bool] = False
    # Whether some predictors get no weight. Any other rule must give the same fit
    # when the scaled predictors are rotated.
    selects_columns: ClassVar[bool] = False
    # Whether it can return a `DualPath` for one response, as wide folds prefer.
    dual: ClassVar[bool] = False
    # How many components cross-validation tries at first.
    usual_max_count: ClassVar[int] = 15

    @abstractmethod
    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        """Return ``count`` components, whose first j are the answer for j."""

    def candidates(self, fewest: int, most: int) -> "Sequence[Rule]":
        """Return the rules to tune among, keeping from few columns to many, if any."""
        return ()

    def tuned_to(self, candidate: "Rule") -> "Rule":
        """Return a candidate, with whatever this rule was given after its tuning."""
        return candidate

    def kept(self, batch: Batch, count: int) -> Ints:
        """Return the columns that the first member's components use, in order."""
        if self.selects_columns:
            return np.flatnonzero(self(batch, count).directions[0].any(axis=0))
        return np.flatnonzero(batch.scale[0])

    def split_counts(self, batch: Batch) -> Ints:
        """Return the counts that would end among components with no order."""
        return np.arange(0)

    def for_noise(self, batch: Batch) -> Self:
        """Return the rule that searches noise as hard as this searched ``batch``."""
        return self

    def df(self, batch: Batch, count: int) -> Floats:
        """Return the degrees of freedom that the first member spends, (q,)."""
        return np.full(batch.y.shape[1], count)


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
        sizes = np.abs(path.directions)
        is_largest = sizes >= (1 - 1e-6) * sizes.max(axis=2, keepdims=True)
        lead = is_largest.argmax(axis=2, keepdims=True)
        signs = np.where(np.take_along_axis(path.directions, lead, 2) < 0, -1, 1)
        signed = path.directions * signs, path.scores * signs
        path = ComponentPath(*signed, path.lengths, penalty=path.penalty)
        return cls(sample, standardize, rule, batch, path)

    @property
    def count(self) -> int:
        return self.path.lengths.shape[1]

    @property
    def supported(self) -> int:
        """How many of those the data have."""
        sample, found = self.sample, int(self.path.supported[0])
        doubtful = sample.doubtful_share * self.batch.size[0]
        # The rank costs a decomposition, which long scores make needless.
        if found and self.lengths[:found].min() < doubtful:
            found = min(found, sample.rank)
        return min(found, sample.df)

    @property
    def weights(self) -> Floats:
        """The weights of the scaled predictors, (p, k)."""
        return self.path.directions[0].T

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
        return (self.path.directions[0] * self.batch.scale).T * ratio(1.0, self.lengths)

    @cached_property
    def kept(self) -> Ints:
        return self.rule.kept(self.batch, self.count)

    @cached_property
    def df(self) -> Floats:
        """The degrees of freedom that the rule spends on each response, (q,)."""
        return self.rule.df(self.batch, self.count)

    @property
    def spectrum(self) -> Spectrum:
        return self.sample.spectrum(self.standardize)
