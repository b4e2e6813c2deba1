"""Many regressions of one target, advanced a term at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, column_squares, product, transposed


@dataclass(frozen=True)
class Sweep:
    """What is left of c vectors and a target, in each of b regressions.

    This is modified Gram-Schmidt, so no cross-product squares the condition.

    Term j is the next ``widths[j]`` of the ``vectors`` (b, c, m), which are orthogonal
    within it. ``target`` is (b, m). A vector is aliased if its squared length is within
    its ``noise`` (b, c), which is its squared rounding error.
    """

    vectors: Floats
    target: Floats
    noise: Floats
    widths: Ints

    @classmethod
    def of(cls, vectors: Floats, target: Floats, noise: Floats, widths: Ints) -> Self:
        """Orthogonalize each term's vectors, overwriting ``vectors`` and ``noise``."""
        stops = np.cumsum(widths)
        for stop, width in zip(stops[widths > 1], widths[widths > 1], strict=True):
            for pivot in range(stop - width, stop - 1):
                own, later = slice(pivot, pivot + 1), slice(pivot + 1, stop)
                scale = _inverse_lengths(vectors[:, own], noise[:, own])
                units = vectors[:, own] * scale[..., None]
                unit_noise = noise[:, own] * scale**2
                _project(vectors[:, later], noise[:, later], units, unit_noise)
        return cls(vectors, target, noise, widths)

    @classmethod
    def joined(cls, sweeps: "Sequence[Sweep]") -> Self:
        parts = zip(*((s.vectors, s.target, s.noise) for s in sweeps), strict=True)
        vectors, target, noise = map(np.concatenate, parts)
        return cls(vectors, target, noise, sweeps[0].widths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def scale(self) -> Floats:
        """One over each vector's length, or zero if it is aliased, (b, c)."""
        return _inverse_lengths(self.vectors, self.noise)

    @cached_property
    def ssr(self) -> Floats:
        return column_squares(self.target.T)

    @cached_property
    def gains(self) -> Floats:
        """How much of ``ssr`` each term would explain, (b, t)."""
        along = (self.vectors @ self.target[..., None])[..., 0] * self.scale
        return np.add.reduceat(along**2, self.starts, axis=1)

    @cached_property
    def ranks(self) -> Ints:
        """How many new dimensions each term would bring, (b, t)."""
        return np.add.reduceat(self.scale > 0, self.starts, axis=1, dtype=int)

    def take(self, parents: Ints, terms: Ints, first: int = 0) -> "Sweep":
        """Enter ``terms[i]`` in fit ``parents[i]``; keep the terms from ``first``."""
        offsets = np.arange(self.widths[terms].max())
        inside = offsets < self.widths[terms, None]
        pivots = parents[:, None], self.starts[terms, None] + offsets * inside
        scale = self.scale[pivots] * inside
        units = self.vectors[pivots] * scale[..., None]

        start = self.widths[:first].sum()
        vectors, noise = self.vectors[parents, start:], self.noise[parents, start:]
        _project(vectors, noise, units, self.noise[pivots] * scale**2)
        target = self.target[parents, None]
        target -= (target @ transposed(units)) @ units
        return Sweep.of(vectors, target[:, 0], noise, self.widths[first:])


def _inverse_lengths(vectors: Floats, noise: Floats) -> Floats:
    squares = column_squares(transposed(vectors))
    return 1 / np.sqrt(np.where(squares > noise, squares, np.inf))


def _project(vectors: Floats, noise: Floats, units: Floats, unit_noise: Floats) -> None:
    along = vectors @ transposed(units)
    vectors -= product(along, units)
    noise += (along**2 @ unit_noise[..., None])[..., 0]
