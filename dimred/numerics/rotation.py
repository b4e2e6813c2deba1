"""Orthogonal rotation of loadings."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Floats, column_squares, ratio

# Each criterion's place in the orthomax family.
ROTATIONS = {"varimax": 1.0, "quartimax": 0.0}


def rotation_of(loadings: Floats, method: str) -> Floats:
    """Return the rotation (k, k), with Kaiser's normalization, ordered and signed."""
    from statsmodels.multivariate.factor_rotation import rotate_factors

    known = loadings[np.isfinite(loadings).all(axis=1)]
    unit = known * ratio(1.0, np.linalg.norm(known, axis=1, keepdims=True))
    # The criterion's size grows with the rows, and the tolerance is absolute.
    unit /= len(unit) ** 0.25
    # Symmetric loadings start at a stationary point, which a slight turn leaves.
    count = loadings.shape[1]
    start = np.linalg.qr(np.eye(count) + 1e-3 * np.tri(count, k=-1))[0]
    with np.errstate(divide="ignore"):
        found = rotate_factors(
            unit @ start, "orthomax", ROTATIONS[method], tol=1e-8, max_tries=2000
        )
    rotation = start @ found[1]
    turned = known @ rotation
    signs = np.sign(turned[np.argmax(np.abs(turned), axis=0), np.arange(len(rotation))])
    return (rotation * signs)[:, np.argsort(-column_squares(turned))]
