"""Whether some predictors have enough in common to be summarized."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dimred.arrays import Floats, column_squares, ratio
from dimred.numerics import dependence
from dimred.numerics.sample import Sample

# What rounds to under 0.5, which two predictors always have exactly.
POOR_KMO = 0.495


class SphericityTest(NamedTuple):
    """Bartlett's chi-squared test that no two predictors are correlated."""

    statistic: float
    df: int
    pvalue: float


def bartlett_test(sample: Sample) -> SphericityTest:
    """Test the varying predictors; NaN with too few rows to estimate their matrix."""
    p = np.count_nonzero(sample.norm[: sample.n_predictors])
    df = int(p * (p - 1) // 2)
    if not 1 < p <= sample.df:
        return SphericityTest(np.nan, df, np.nan)
    size = (sample.df - (2 * p + 5) / 6) * sample.efficiency
    statistic = max(0.0, -dependence.log_determinant(sample) * size)
    return SphericityTest(float(statistic), df, float(special.chdtrc(df, statistic)))


def sampling_adequacy(sample: Sample) -> tuple[float, Floats]:
    """Return the Kaiser-Meyer-Olkin measure, overall and for each predictor.

    It is the squared correlations' share of those plus the squared partial
    correlations, which an exact dependency leaves undefined.
    """
    p = sample.n_predictors
    if len(sample.predictor_factors.kept) < np.count_nonzero(sample.norm[:p]):
        return np.nan, np.full(p, np.nan)
    plain = _squared_cosines(dependence.unit_root(sample))
    both = plain + _squared_cosines(dependence.inverse_root(sample).T)
    return float(ratio(plain.sum(), both.sum(), np.nan)), ratio(plain, both, np.nan)


def cronbach_alpha(sample: Sample, signs: Floats) -> float:
    """Return the reliability of the sum of the predictors times signs (p,) of 0 or ±1.

    It is of the items as they stand, with any covariates' part left in.
    """
    p, items = sample.n_predictors, np.count_nonzero(signs)
    if items < 2:
        return np.nan
    total = np.vstack([sample.x_root, sample.covariate_part[:, :p]]) @ signs
    apart = np.sum((sample.norm[:p] * signs) ** 2)
    return float(items / (items - 1) * (1 - ratio(apart, total @ total, np.nan)))


def _squared_cosines(columns: Floats) -> Floats:
    unit = columns * ratio(1.0, np.sqrt(column_squares(columns)))
    cosines = dependence.cosines_in_blocks(unit)
    return np.concatenate([column_squares(block.T) for block in cosines])
