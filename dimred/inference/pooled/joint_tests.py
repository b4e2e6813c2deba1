"""Pool tests of several directions that are not the same columns in every fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import FTest
from dimred.inference.permutation import draws, model_test
from dimred.inference.pooled.alignment import turning
from dimred.inference.pooled.rubin import (
    deflated,
    pooled_covariance,
    pooled_test,
    relative_increase,
)
from dimred.numerics.arrays import Floats

# Orthonormal columns (n, j), the effects along them, and their covariance.
Directions = tuple[Floats, Floats, Covariance]


def along_directions(tests: Sequence[FTest], each: Sequence[Directions]) -> FTest:
    """Pool each fit's test of some directions, once those are turned to agree."""
    effects, covariances, reference = [], [], each[0][0]
    for basis, own, covariance in each:
        turn = turning(basis, reference)
        effects.append(own @ turn)
        covariances.append(covariance.mapped(turn.T))
    pooled = pooled_covariance(np.array(effects), covariances)
    return pooled_test(tests, reference.shape[1], relative_increase(pooled, len(each)))


def pooled_association(each: Sequence[GivenScores]) -> model_test.Association:
    """Pool permutation tests, by deflating their statistics.

    Imputed values repeat the chance relations of the observed ones and add their own,
    so each fit's statistics run higher than its permutations. They are sums of squared
    cross-products, and so are deflated as D1 deflates Wald's.
    """
    first, count = each[0], len(each)
    statistics = first.association.statistics.copy()
    observed = np.array([one.association.statistics[:, 0] for one in each]).T
    for j, (increase, centre) in enumerate(_kernel_increases(each)):
        if first.association.names[j] == model_test.LARGEST:
            # A maximum picks another column in each fit, and so feels all the spread.
            inflation = 1 + 2 * increase * count / (count + 1)
            statistics[j, 0] = np.sqrt(np.mean(observed[j] ** 2) / inflation)
        elif draws.permutes_rows(first.resampling):
            relative = 1 + observed[j].mean() / centre
            statistics[j, 0] = (deflated(relative, increase, count) - 1) * centre
        else:
            mean = float(np.mean(observed[j] ** 2))
            statistics[j, 0] = np.sqrt(max(deflated(mean, increase, count), 0.0))
    return model_test.calibrated(
        first.association.names, statistics, first.association.df
    )


def _kernel_increases(each: Sequence[GivenScores]) -> list[tuple[float, float]]:
    """Return r for each kernel of the test, and its null mean over its spread."""
    references: list[Floats] = []
    coordinates = []
    for one in each:
        sample, spectrum = one.resampling.sample, one.reduction.spectrum
        axes = draws.all_axis_rows(sample, spectrum)
        y = sample.residual_rows(slice(None))[:, sample.n_predictors + one.fit.response]
        kernels = model_test.kernel_weights(spectrum, sample.df)
        roots = [axes * np.sqrt(weights / weights.sum()) for weights in kernels]
        references = references or roots
        unit = y * np.sqrt(sample.df * sample.efficiency) / np.linalg.norm(y)
        pairs = zip(roots, references, strict=True)
        coordinates.append([unit @ root @ turning(root, to) for root, to in pairs])
    between = (1 + 1 / len(each)) * np.var(coordinates, axis=0, ddof=1).sum(axis=1)
    return [
        (float(increase), float(w.sum() / np.sqrt(2 * w @ w)))
        for increase, w in zip(between, kernels, strict=True)
    ]
