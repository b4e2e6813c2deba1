"""What each term adds to a model, in the senses of types I, II and III."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from dimred.numerics.arrays import Floats
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import Factorization, factorize


def added_directions(
    sample: Sample,
    columns: Sequence[list[int]],
    factors: Sequence[frozenset[str]],
    typ: int,
) -> Iterator[Floats]:
    """Yield each term's orthonormal directions (df, r), in the whole fit's basis."""
    whole = sample.predictor_factors
    for own, name in zip(columns, factors, strict=True):
        kept = np.isin(whole.kept, own)
        if typ == 1:
            yield 1.0 * (np.flatnonzero(kept)[:, None] == np.arange(len(kept)))
            continue
        given = [
            others
            for others, other in zip(columns, factors, strict=True)
            if other != name and (typ == 3 or not name < other)
        ]
        if len(given) == len(columns) - 1 and not len(whole.aliased):
            # These rows of the inverse span what the term adds to all the rest.
            yield np.linalg.qr(whole.inverse[kept].T)[0].T
            continue
        before = [column for others in given for column in others]
        factor = _factorized(sample, before + own)
        last = factor.kept >= len(before)
        yield factor.basis[:, last].T @ whole.basis


def _factorized(sample: Sample, columns: list[int]) -> Factorization:
    return factorize(sample.x_root[:, columns], sample.raw_norm[columns], sample.df)
