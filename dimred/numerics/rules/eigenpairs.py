"""The few leading eigenpairs of each of a stack of cross-product matrices."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, transposed

# Smaller matrices are decomposed whole in less time than iterating takes.
MIN_SIDE = 256
N_SPARE = 4
N_STEPS = 12
TOLERANCE = 1e-13


def leading_eigenpairs(stack: Floats, count: int) -> tuple[Floats, Floats]:
    """Return values (B, k), descending, and unit vectors (B, k, side)."""
    if stack.shape[1] < max(MIN_SIDE, 2 * N_STEPS * (count + N_SPARE)):
        return _decomposed(stack, count)
    values, vectors, converged = _block_lanczos(stack, count)
    values[~converged], vectors[~converged] = _decomposed(stack[~converged], count)
    return values, vectors


def _decomposed(stack: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(stack)
    leading = slice(-1, -count - 1, -1)
    return values[:, leading], np.ascontiguousarray(transposed(vectors)[:, leading])


def _block_lanczos(stack: Floats, count: int) -> tuple[Floats, Floats, Bools]:
    """Take a few steps, which suffice where the leading values stand out.

    The block is wider than ``count``, so it finds every copy of a repeated value.
    """
    members, side, width = *stack.shape[:2], count + N_SPARE
    basis, images = np.empty((2, members, N_STEPS * width, side))
    block: Floats = np.random.default_rng(0).standard_normal((1, width, side))
    for start in range(0, N_STEPS * width, width):
        known, new = basis[:, :start], slice(start, start + width)
        # The second pass restores what cancellation costs the first.
        for _ in range(2):
            block = block - (block @ transposed(known)) @ known
            block = transposed(np.linalg.qr(transposed(block))[0])
        basis[:, new] = block
        images[:, new] = block = block @ stack
    values, mix = _decomposed(images @ transposed(basis), count)
    vectors = mix @ basis
    errors = np.linalg.norm(mix @ images - values[..., None] * vectors, axis=2)
    overlaps = np.abs(vectors @ transposed(vectors) - np.eye(count)).max(axis=2)
    sound = (errors <= TOLERANCE * values) & (overlaps <= TOLERANCE)
    return values, vectors, sound.all(axis=1)
