"""Sums of squares by term, of types I, II and III."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from dimred.numerics.least_squares import Triangle, triangle
from dimred.numerics.sample import Sample


def sums_of_squares(
    sample: Sample,
    columns: Sequence[list[int]],
    factors: Sequence[frozenset[str]],
    typ: int,
) -> Iterator[tuple[float, int]]:
    """Yield each term's sum of squares and degrees of freedom."""
    whole, y = sample.predictor_triangle, sample.y_root[:, 0]
    effects = y @ whole.basis
    for own, name in zip(columns, factors, strict=True):
        kept = np.isin(whole.kept, own)
        if typ == 1:
            yield float(np.sum(effects[kept] ** 2)), int(kept.sum())
            continue
        given = [
            others
            for others, other in zip(columns, factors, strict=True)
            if other != name and (typ == 3 or not name < other)
        ]
        if len(given) == len(columns) - 1 and not len(whole.aliased):
            # These rows of the inverse span what the term adds to all the rest.
            added = np.linalg.qr(whole.inverse[kept].T)[0]
            yield float(np.sum((effects @ added) ** 2)), len(own)
            continue
        before = [column for others in given for column in others]
        factor = _factorized(sample, before + own)
        last = factor.kept >= len(before)
        yield float(np.sum((y @ factor.basis[:, last]) ** 2)), int(last.sum())


def _factorized(sample: Sample, columns: list[int]) -> Triangle:
    return triangle(sample.x_root[:, columns], sample.raw_norm[columns], sample.df)
