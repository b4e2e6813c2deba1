"""What each method would estimate from a whole population."""

from __future__ import annotations

import numpy as np

TIED = 1e-9


def pls_coefficients(correlation, covariance, count):
    """Return the least-squares coefficients within PLS's first ``count`` directions."""
    basis, direction = np.empty((len(covariance), 0)), covariance
    for _ in range(count):
        length = np.linalg.norm(direction)
        for _ in range(2):
            direction = direction - basis @ (direction @ basis)
        if np.linalg.norm(direction) <= TIED * length:
            break
        basis = np.column_stack([basis, direction / np.linalg.norm(direction)])
        direction = correlation @ basis[:, -1]
    return basis @ np.linalg.solve(basis.T @ correlation @ basis, covariance @ basis)


def pcr_coefficients(correlation, covariance, count):
    """Return the coefficients on the leading axes; None if a tie leaves them open."""
    values, axes = np.linalg.eigh(correlation)
    along = covariance @ axes
    tied = np.abs(values - values[-count]) < TIED
    if tied[:-count].any() and np.abs(along[tied]).max() > TIED:
        return None
    return axes[:, -count:] @ (along / values)[-count:]
