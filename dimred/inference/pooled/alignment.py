"""Line up what each imputation found, whose order, signs and axes are arbitrary."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dimred.numerics.arrays import Floats, Ints, nearest_orthogonal, ratio


def turning(columns: Floats, reference: Floats) -> Floats:
    """Return the rotation that brings ``columns`` nearest to ``reference``."""
    return nearest_orthogonal(columns.T @ reference)


def matches(loadings: Sequence[Floats], in_order: bool) -> list[tuple[Ints, Floats]]:
    """Return, for each set (p, k), the columns and signs most like the first set's.

    With ``in_order``, as when each component builds on the last, only signs change.
    """
    from scipy.optimize import linear_sum_assignment

    known = [np.nan_to_num(own) for own in loadings]
    units = [own * ratio(1.0, np.linalg.norm(own, axis=0)) for own in known]
    found, places = [], np.arange(units[0].shape[1])
    for own in units:
        congruence = units[0].T @ own
        order = places if in_order else linear_sum_assignment(-np.abs(congruence))[1]
        found.append((order, np.where(congruence[places, order] < 0, -1.0, 1.0)))
    return found
