"""Find principal scores that stand out, without forming any cross-product matrix.

All members advance in the same matrix products. Two sequences run side by side, so a
repeated eigenvalue is found twice, and is then not trusted.
"""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, orthogonalize, ratio, transposed
from dimred.numerics.rules.batch import Batch

WIDTH, MAX_STEPS = 2, 24
TOLERANCE = 1e-11


def fewest_steps(count: int) -> int:
    """Return the steps that even well-separated components take."""
    return count // WIDTH + 5


def iterated_scores(
    batch: Batch, count: int, max_steps: int
) -> tuple[Floats, Floats, Floats, Bools]:
    """Return unit scores (B, k, m), their kernel products, and the eigenvalues (B, k).

    Last comes which members can be trusted.
    """
    members, m = len(batch), len(batch.root)
    size = WIDTH * max_steps
    basis, images = np.empty((2, members, size, m))
    projected = np.zeros((members, size, size))
    start = np.random.default_rng(0).standard_normal((WIDTH, m))
    block = batch.deleted(np.tile(start, (members, 1, 1)))
    for step in range(max_steps):
        done, end = WIDTH * step, WIDTH * (step + 1)
        for j in range(WIDTH):
            vector = block[:, j, None]
            length = orthogonalize(vector, basis[:, : done + j])[1]
            basis[:, done + j] = vector[:, 0] * ratio(1.0, length)[:, None]
        images[:, done:end] = batch.kernel_times(batch.deleted(basis[:, done:end]))[0]
        block = batch.deleted(images[:, done:end]).copy()
        projected[:, done:end, :end] = block @ transposed(basis[:, :end])
        # With one pass alone, lost orthogonality would compound from step to step.
        block -= projected[:, done:end, :end] @ basis[:, :end]
        parts = basis[:, :end], images[:, :end], projected[:, :end, :end]
        # One member tells when it is worth looking at them all.
        if step + 1 >= fewest_steps(count) and _solved(batch[:1], parts, count)[3]:
            found = _solved(batch, parts, count)
            if found[3].all():
                return found
    return _solved(batch, parts, count)


def _solved(
    batch: Batch, parts: tuple[Floats, ...], count: int
) -> tuple[Floats, Floats, Floats, Bools]:
    """Solve the problem within the basis, and check the answer outside it."""
    basis, images, projected = (part[: len(batch)] for part in parts)
    values, vectors = np.linalg.eigh(projected)
    values, mix = values[:, ::-1], transposed(vectors)[:, : -count - 1 : -1].copy()
    below = -np.diff(values[:, : count + 1], axis=1)
    gaps = np.minimum(below, np.column_stack([values[:, 0], below[:, :-1]]))
    scores, images, values = mix @ basis, mix @ images, values[:, :count]
    errors = np.linalg.norm(batch.deleted(images) - values[..., None] * scores, axis=2)
    overlaps = np.abs(scores @ transposed(scores) - np.eye(count)).max(axis=2)
    trusted = (errors < TOLERANCE * gaps) & (overlaps < TOLERANCE)
    return scores, images, values, trusted.all(axis=1)
