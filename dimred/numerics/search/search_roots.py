"""Divide a subset search into trees that branch and bound handles well."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Bools, Ints
from dimred.numerics.search.candidates import Candidates, Subset

# A term this wide slows every node, and one this needed weakens every bound.
WIDE = 12
MUCH_NEEDED = 3


@dataclass(frozen=True)
class Root:
    """A model and the terms that may leave it, none of which is dependent."""

    model: Subset
    free: Bools


def independent_roots(candidates: Candidates) -> Iterator[Root]:
    """Split the subsets among trees that are free of exact dependencies.

    A subset either lacks a first term of a dependency, or holds them all.
    """
    pending = [Root(candidates.full, ~candidates.forced)]
    while pending:
        root = pending.pop()
        tangled = _first_dependency(root)
        if not len(tangled):
            yield root
            continue
        free = root.free.copy()
        for term in tangled:
            free[term] = False
            pending.append(Root(root.model.toggled(term), free.copy()))
        pending.insert(0, Root(root.model, free))


def _first_dependency(root: Root) -> Ints:
    factor = root.model.factor
    owner = root.model.candidates.owner[root.model.columns]
    for column, weights in zip(factor.aliased, factor.dependencies.T, strict=True):
        terms = np.unique(owner[[column, *factor.kept[weights != 0]]])
        if root.free[terms].any():
            return terms[root.free[terms]]
    return np.empty(0, dtype=int)


def split_further(roots: list[Root], most: int) -> list[Root]:
    """Settle the awkward terms both ways at the outset, in up to ``most`` trees."""
    of = roots[0].model.candidates
    needed_by = np.bincount(of.needs[1], minlength=len(of.widths))
    awkwardness = np.maximum(of.widths / WIDE, needed_by / MUCH_NEEDED)
    for term in np.argsort(-awkwardness, kind="stable"):
        if awkwardness[term] < 1 or 2 * len(roots) > most:
            break
        roots = [half for root in roots for half in _with_and_without(root, term)]
    return roots


def _with_and_without(root: Root, term: int) -> Iterator[Root]:
    if not root.free[term]:
        yield root
        return
    of = root.model.candidates
    leaving = np.arange(len(of.widths)) == term
    yield Root(root.model, root.free & ~leaving)
    leaving[of.needs[0, of.needs[1] == term]] = True
    if not np.any(leaving & root.model.mask & ~root.free):
        yield Root(Subset(of, root.model.mask & ~leaving), root.free & ~leaving)
