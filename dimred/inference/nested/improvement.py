"""The test that a larger model predicts, in held-out rows, what a smaller one leaves.

Comparing their errors would charge the larger for estimating more, and miss much.
This is the test of Clark and West (2007), which does not.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from dimred.numerics.arrays import Floats, column_squares, ratio


def improvement_pvalues(gains: Floats) -> Floats:
    """Test whether each column of the folds' gains (G, j) is positive on the whole.

    A gain is the smaller model's held-out error times the change in the prediction.
    Each pair of folds meets twice, once in the fit of each, which doubles the variance.
    """
    return special.ndtr(-ratio(gains.sum(axis=0), np.sqrt(2 * column_squares(gains))))
