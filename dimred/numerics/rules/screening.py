"""The supervised principal components rule: screen, then take principal axes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dimred.arrays import Bools, Floats, Ints
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.pca import PrincipalAxes, principal_components
from dimred.numerics.rules.rule import ComponentPath, Rule

N_CANDIDATES = 20
# Correlations this close are tied, so that rounding never decides between them.
SAME_CORRELATION = 1e-10


@dataclass(frozen=True)
class Screen(PrincipalAxes):
    """Keep the predictors most correlated with the response.

    With neither a threshold nor a number, the number is left to tuning. A predictor
    passes if its absolute correlation exceeds ``threshold``, or is among (or ties with)
    the ``n_features`` largest. Of those, the ``n_important`` that matter most to the
    components are kept.
    """

    threshold: float | None = None
    n_features: int | None = None
    n_important: int | None = None
    supervised = selects_columns = True
    usual_max_count = Rule.usual_max_count

    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        return principal_components(batch, count, self.choose(batch, count))

    def candidates(self, fewest: int, most: int) -> "list[Screen]":
        """Offer numbers of predictors, as any grid of thresholds would use all rows."""
        if self.threshold is not None or self.n_features is not None:
            return []
        return [Screen(n_features=size) for size in candidate_sizes(fewest, most)]

    def tuned_to(self, candidate: Rule) -> "Screen":
        assert isinstance(candidate, Screen)
        return replace(candidate, n_important=self.n_important)

    def for_noise(self, batch: Batch) -> Self:
        """Return the screen that always passes as many as this one passes here."""
        passing = int(np.sum(self._passes(batch)[0]))
        return replace(self, threshold=None, n_features=self.n_features or passing)

    def kept(self, batch: Batch, count: int) -> Ints:
        chosen, passed = self.choose(batch, count)
        return np.sort(chosen[0, passed[0]])

    def choose(self, batch: Batch, count: int) -> tuple[Ints, Bools]:
        """Return each member's candidate columns (B, s), and which of them pass."""
        passes = self._passes(batch)
        if self.n_features is not None:
            passes &= _among_largest(batch.relevance, batch.ranking, self.n_features)
        chosen = batch.ranking[:, : max(1, passes.sum(axis=1).max())]
        passed = np.take_along_axis(passes, chosen, axis=1)
        if self.n_important is None:
            return chosen, passed
        scores = principal_components(batch, count, (chosen, passed)).scores
        importance = np.abs(batch.correlations(scores)).max(axis=1)
        importance = np.take_along_axis(importance, chosen, axis=1) * passed
        order = np.argsort(-importance, axis=1)
        passed &= _among_largest(importance, order, self.n_important)
        best = order[:, : max(1, passed.sum(axis=1).max())]
        return np.take_along_axis(chosen, best, 1), np.take_along_axis(passed, best, 1)

    def _passes(self, batch: Batch) -> Bools:
        if not self.threshold:
            return batch.scale > 0
        return batch.relevance > self.threshold + SAME_CORRELATION


def _among_largest(correlations: Floats, order: Ints, count: int) -> Bools:
    """Mark each row's ``count`` largest, and any that tie with the last of them."""
    last = np.take_along_axis(correlations, order[:, :count][:, -1:], axis=1)
    return correlations >= last - SAME_CORRELATION


def candidate_sizes(fewest: int, most: int) -> list[int]:
    return sorted({round(size) for size in np.geomspace(fewest, most, N_CANDIDATES)})
