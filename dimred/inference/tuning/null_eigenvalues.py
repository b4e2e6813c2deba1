"""Parallel analysis: which eigenvalues exceed those of unrelated columns."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, Scaling
from dimred.inference.tuning.null_grams import NullGrams
from dimred.numerics.progress import progress
from dimred.numerics.sample import Sample
from dimred.numerics.threads import in_parallel

N_DRAWS = 1000
PERCENTILE = 95.0
DRAWS_A_ROUND = 40
# Where a draw is costly the first round is cut up, as a few draws often settle it.
COSTLY_SIDE, EARLY_STARTS = 400, (4, 8, 16, 24, 32)
# The chance that an eigenvalue is dropped for want of more draws.
SETTLED_RISK = 1e-5


@dataclass(frozen=True)
class NullEigenvalues:
    """The observed eigenvalues (r,), and those of shuffled data (draws, r)."""

    observed: Floats
    draws: Floats
    percentile: float

    @property
    def threshold(self) -> Floats:
        """What each eigenvalue must exceed."""
        return np.percentile(self.draws, self.percentile, axis=0)

    @property
    def count(self) -> int:
        """How many do so before the first failure."""
        return _leading_run(self.observed > self.threshold * (1 + 1e-9))

    @property
    def is_settled(self) -> bool:
        """Whether every verdict up to the first failure is safe from more draws."""
        count, mean, sd = len(self.draws), self.draws.mean(0), self.draws.std(0)
        # A few draws may understate the spread.
        margin = 4 * sd * max(1, DRAWS_A_ROUND / count)
        clear = _leading_run(self.observed > mean + margin)
        if clear == len(mean) or self.observed[clear] <= mean[clear]:
            return True
        reached = np.sum(self.draws[:, clear] >= self.observed[clear])
        chance = special.bdtrc(reached - 1, count, 1 - self.percentile / 100)
        return bool(chance < SETTLED_RISK)


def _leading_run(passed: Bools) -> int:
    return int(np.argmin(np.append(passed, False)))


def null_eigenvalues(
    sample: Sample,
    standardize: Scaling,
    seed: int,
    *,
    n_draws: int = N_DRAWS,
    percentile: float = PERCENTILE,
    stop_when_settled: bool = False,
) -> NullEigenvalues:
    """Compare the predictors' eigenvalues with those of shuffled columns."""
    n, p = sample.nobs, sample.n_predictors
    observed = sample.spectrum(standardize).values ** 2 / (n - 1)
    if terms := [t.columns for t in sample.levels.terms if t.are_indicators]:
        # A factor of K levels weighs as K - 1 unrelated variables.
        commonest = [own[np.argmax(sample.mean[own])] for own in terms]
        sample = sample.restricted(np.delete(np.arange(p), commonest))
    scale = sample.scale(standardize)[: sample.n_predictors] / np.sqrt(n - 1)
    source = NullGrams(sample, scale).draw

    def eigenvalues(bounds: tuple[int, int]) -> Floats:
        count, rng = bounds[1] - bounds[0], np.random.default_rng([seed, bounds[0]])
        found = [np.linalg.eigvalsh(grams) for grams in source(count, rng)]
        values = np.concatenate(found)[:, ::-1]
        # Removing covariates from shuffled columns removes some variance too.
        restored = observed.sum() / values.sum(axis=1, keepdims=True)
        return values[:, : len(observed)] * restored

    early = EARLY_STARTS if min(n, p) >= COSTLY_SIDE else ()
    starts = sorted({*range(0, n_draws, DRAWS_A_ROUND), *early})
    spans = list(pairwise([*(start for start in starts if start < n_draws), n_draws]))
    rounds: list[Floats] = []
    with progress(None, "Parallel analysis", n_draws) as bar:
        while len(rounds) < len(spans):
            done = len(rounds)
            stage = spans[done : 2 * done + 2] if stop_when_settled else spans
            rounds += in_parallel(eigenvalues, stage, lambda new: bar.update(len(new)))
            result = NullEigenvalues(observed, np.concatenate(rounds), percentile)
            if result.is_settled:
                break
    return result
