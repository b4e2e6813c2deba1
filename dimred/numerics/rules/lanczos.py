"""Find principal scores that stand out, without forming any cross-product matrix.

All members advance in the same matrix products. One sequence of vectors finds only one
copy of a repeated eigenvalue. So either the whole sample's spectrum proves that none
was missed, or two sequences run side by side, and a value found twice is not trusted.
"""

import numpy as np

from dimred.arrays import Bools, Floats, orthogonalize, ratio, transposed
from dimred.numerics.rules.batch import Batch

MAX_VECTORS = 48
TOLERANCE = 1e-11
# How much of an eigenvalue a fold is expected to keep.
SHARE_KEPT = 0.7
# Unit scores (B, k, m), their kernel products, eigenvalues (B, k), and which to trust.
Solution = tuple[Floats, Floats, Floats, Bools]


def fewest_vectors(count: int, sequences: int = 2) -> int:
    """Return how many vectors even well-separated components take."""
    return count + 4 * sequences


def iterated_scores(batch: Batch, count: int, size: int) -> Solution:
    """Iterate until every member is solved, or there are ``size`` vectors."""
    members, m = len(batch), len(batch.root)
    start, ceiling = _start(batch, count)
    width = len(start)
    basis, images = np.empty((2, members, size, m))
    projected = np.zeros((members, size, size))
    block = batch.deleted(np.tile(start, (members, 1, 1)))
    for end in range(width, size + 1, width):
        new = slice(end - width, end)
        for j in range(new.start, end):
            vector = block[:, j - new.start, None]
            length = orthogonalize(vector, basis[:, :j])[1]
            basis[:, j] = vector[:, 0] * ratio(1.0, length)[:, None]
        images[:, new] = batch.kernel_times(batch.deleted(basis[:, new], back=True))[0]
        block = batch.deleted(images[:, new])
        projected[:, new, :end] = block @ transposed(basis[:, :end])
        # With one pass alone, lost orthogonality would compound from step to step.
        block = block - projected[:, new, :end] @ basis[:, :end]
        parts = basis[:, :end], images[:, :end], projected[:, :end, :end]
        # One member tells when it is worth looking at them all.
        may_be_done = end >= fewest_vectors(count, width)
        if end + width > size or (may_be_done and _solved(batch[:1], parts, count)[3]):
            scores, products, values, converged = _solved(batch, parts, count)
            if converged.all():
                break
    return scores, products, values, converged & (values[:, -1] > ceiling)


def _start(batch: Batch, count: int) -> tuple[Floats, Floats | float]:
    """Return the first vectors, and what each member's last eigenvalue must exceed."""
    if batch.deletion is not None and batch.whole is not None:
        whole = batch.whole()
        last, following = np.append(whole.values, np.zeros(count))[count - 1 :][:2] ** 2
        # Deleting rows lifts no eigenvalue, and rescaling none by more than this.
        stretch = ratio(batch.scale, whole.scale).max(axis=1) ** 2
        if following * stretch.max() < SHARE_KEPT * last:
            return whole.vectors[:, :count].sum(axis=1)[None], following * stretch
    return np.random.default_rng(0).standard_normal((2, len(batch.root))), 0.0


def _solved(batch: Batch, parts: tuple[Floats, ...], count: int) -> Solution:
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
