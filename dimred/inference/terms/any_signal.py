"""Test whether any term is related to the response, by flipping the units' signs.

Flipping, unlike permuting, keeps each unit's variance with its own predictors. The
statistic is the mean of the columns' likelihood ratios, so one strong term suffices.
"""

import numpy as np
from numpy.random import Generator
from scipy import special

from dimred.arrays import EPS, Floats, column_squares, ratio
from dimred.inference.null_draws import signs
from dimred.inference.terms.term_rows import TermRows
from dimred.numerics.memory import SMALL_BLOCK, blocks

# Few columns make a flip cheap, so they get more; few units get every one.
FEWEST_FLIPS, MOST_FLIPS, FLIPS_BY_COLUMNS = 1000, 2**13, 2**17
# The ridge that separates the columns, as a share of each one's variance.
RIDGE = 1e-3


def any_signal(rows: TermRows, rng: Generator) -> float:
    units, x = rows.units, rows.bases.columns
    count = min(max(FLIPS_BY_COLUMNS // x.shape[1], FEWEST_FLIPS), MOST_FLIPS)
    flips: Floats
    if (distinct := 2 ** (len(units) - 1)) <= count:
        flips = 1.0 - 2 * (np.arange(distinct)[:, None] >> np.arange(len(units)) & 1)
    else:
        flips = signs(rows.ranks.astype(float), count - 1, rng)
    sums = []
    for y in rows.y.T:
        # The covariates take a part of each flipped response, as they did of the real.
        taken = flips @ units.sums(rows.fixed * y[:, None])
        lengths = np.sqrt(np.maximum(1 - column_squares(taken.T), EPS))
        scaled = flips / lengths[:, None]
        for columns in (x, _separated(x)):
            for piece in blocks(x.shape[1], max(len(x), count), SMALL_BLOCK):
                sums.append(_log_ratios(rows, columns[:, piece], y, scaled))
    statistics = special.logsumexp(sums, axis=0)
    return float(np.mean(statistics >= statistics[0] - 1e-9))


def _separated(x: Floats) -> Floats:
    """Free each column of the others, to show terms that matter only in a contrast."""
    if len(x) > x.shape[1]:
        own = x @ np.linalg.inv(x.T @ x + RIDGE * np.eye(x.shape[1]))
    else:
        own = np.linalg.inv(x @ x.T + RIDGE * np.eye(len(x))) @ x
    return own * ratio(1.0, np.sqrt(column_squares(own)))


def _log_ratios(rows: TermRows, x: Floats, y: Floats, flips: Floats) -> Floats:
    """Return the log of the sum of the columns' likelihood ratios, for each flip.

    Each slope has the larger of its classical variance and its sandwich.
    """
    products, sizes = rows.units.sums(x * y[:, None]), rows.units.sums(x * x)
    slopes = flips @ products
    squares = slopes * slopes
    sandwich = column_squares(products) + squares * column_squares(sizes)
    sandwich += slopes * (flips @ (-2 * products * sizes))
    variances = np.maximum(sandwich * rows.df, np.maximum(1 - squares, EPS))
    logs = rows.df / 2 * np.log1p(squares / variances)
    largest = logs.max(axis=1)
    return largest + np.log(np.exp(logs - largest[:, None]).sum(axis=1))
