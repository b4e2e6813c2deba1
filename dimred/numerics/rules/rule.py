"""What every method supplies: its components, and a declaration of what it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.path import ComponentPath


class Rule(ABC):
    """Turns centred cross-products into weights, for each member of a batch.

    Attributes
    ----------
    supervised : bool
        Whether the response shapes the components.
    sequential : bool
        Whether a component can matter only if the one before it does.
    selects_columns : bool
        Whether some predictors get no weight. Any other rule must give the same fit
        when the scaled predictors are rotated.
    dual : bool
        Whether it can return a `DualPath` for one response, as wide folds prefer.
    usual_max_count : int
        How many components cross-validation tries at first.
    """

    supervised: ClassVar[bool] = True
    sequential: ClassVar[bool] = False
    selects_columns: ClassVar[bool] = False
    dual: ClassVar[bool] = False
    usual_max_count: ClassVar[int] = 15

    @abstractmethod
    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        """Return ``count`` components, whose first j are the answer for j."""

    def candidates(self, fewest: int, most: int) -> Sequence[Rule]:
        """Return the rules to tune among, keeping from few columns to many, if any."""
        return ()

    def tuned_to(self, candidate: Rule) -> Rule:
        """Return a candidate, with whatever this rule was given after its tuning."""
        return candidate

    def kept(self, batch: Batch, count: int) -> Ints:
        """Return the columns that the first member's components use, in order."""
        if self.selects_columns:
            return np.flatnonzero(self(batch, count).weights[0].any(axis=0))
        return np.flatnonzero(batch.scale[0])

    def split_counts(self, batch: Batch) -> Ints:
        """Return the counts that would end among components with no order."""
        return np.arange(0)

    def for_noise(self, batch: Batch) -> Rule:
        """Return the rule that searches noise as hard as this searched ``batch``."""
        return self

    def df(self, batch: Batch, count: int) -> Floats:
        """Return the degrees of freedom that the first member spends, (q,)."""
        return np.full(batch.y.shape[1], count)
