"""Best subsets by branch and bound, dropping terms from the full model.

A node is a model some of whose terms are free to leave. With those sorted by
falling cost of leaving, child j drops the j-th and fixes the ones before it, so
every subset lies under one child. Two bounds prune: dropping several terms costs
at least as much as dropping any one, and at least the sum of their costs over
the largest eigenvalue of their coefficients' correlation matrix.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks, transposed
from dimred.numerics.candidates import Candidates, Subset
from dimred.numerics.leaderboard import Leaderboard, toggled
from dimred.numerics.sweep import Sweep

# Batches of about this many numbers stay in the cache.
BATCH = 2**18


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


@dataclass(frozen=True)
class _Nodes:
    """Models of one size. ``free`` (b, f) is over the terms free at the root."""

    sweep: Sweep
    ssr: Floats
    rank: Ints
    present: Bools
    free: Bools


def search_tree(root: Root, board: Leaderboard, count: Callable[[int], object]) -> None:
    """Offer the board every subset under ``root`` that could matter to it."""
    model = root.model
    board.offer_subset(model)
    terms = np.flatnonzero(root.free)
    if not len(terms):
        return
    nodes = _Nodes(
        model.inside(root.free),
        np.array([model.ssr]),
        np.array([model.rank]),
        model.mask[None],
        np.ones((1, len(terms)), dtype=bool),
    )
    _descend(nodes, terms, board, count)


def _descend(
    nodes: _Nodes, terms: Ints, board: Leaderboard, count: Callable[[int], object]
) -> None:
    sweep, size = nodes.sweep, int(nodes.present[0].sum())
    parents, leaving = np.nonzero(nodes.free)
    count(len(parents))
    board.offer(
        nodes.ssr[parents] + sweep.gains[parents, leaving],
        nodes.rank[parents] - sweep.widths[leaving],
        size - 1,
        lambda at: toggled(nodes.present[parents[at]], terms[leaving[at]]),
    )

    # Cheapest first: the child at place j leaves the j terms before it free.
    costs = np.where(nodes.free, sweep.gains, np.inf)
    order = np.argsort(costs, axis=1)
    place = np.argsort(order, axis=1)
    costs = np.take_along_axis(costs, order[:, : nodes.free.sum(axis=1).max()], axis=1)
    promising = _promising(nodes, costs, board.limits()[size - 1 :: -1])
    places, parents_ = np.nonzero(promising.T)
    for part in blocks(len(places), sweep.vectors[0].size, BATCH):
        at = parents_[part]
        leaving = order[at, places[part]]
        present = toggled(nodes.present[at], terms[leaving])
        free = place[at] < places[part, None]
        viable = _viable(board.candidates, present, free, terms)
        if viable.any():
            at, leaving = at[viable], leaving[viable]
            children = _Nodes(
                sweep.take(at, leaving),
                nodes.ssr[at] + sweep.gains[at, leaving],
                nodes.rank[at] - sweep.widths[leaving],
                present[viable],
                free[viable],
            )
            _descend(children, terms, board, count)


def _viable(candidates: Candidates, present: Bools, free: Bools, terms: Ints) -> Bools:
    fixed = present.copy()
    fixed[:, terms] &= ~free
    return candidates.allows(fixed, present)


def _promising(nodes: _Nodes, costs: Floats, limits: Floats) -> Bools:
    """Say which children may have a useful descendant, given sorted ``costs``.

    ``limits[d]`` is the ssr to be under with d terms fewer than a child has.
    """
    slack = limits[1 : costs.shape[1]] - nodes.ssr[:, None]
    promising = np.zeros(costs.shape, dtype=bool)
    promising[:, 1:] = costs[:, 1:] < np.maximum.accumulate(slack, axis=1)
    alive = np.flatnonzero(promising.any(axis=1))
    if len(alive):
        slack, costs = slack[alive], costs[alive]
        cheapest = np.cumsum(np.where(costs < np.inf, costs, 0.0), axis=1)[:, :-1]
        jointly = _largest_eigenvalue(nodes, alive)[:, None] * slack - cheapest
        affordable = np.maximum.accumulate(np.minimum(slack, jointly), axis=1)
        promising[alive, 1:] = costs[:, 1:] < affordable
    return promising


def _largest_eigenvalue(nodes: _Nodes, alive: Ints) -> Floats:
    """Bound it from above, by the 16th root of the trace of the 16th power."""
    sweep = nodes.sweep
    free = np.repeat(nodes.free[alive], sweep.widths, axis=1)
    chosen = np.argsort(~free, axis=1, kind="stable")[:, : free.sum(axis=1).max()]
    scale = np.take_along_axis(sweep.scale[alive] * free, chosen, axis=1)
    units = sweep.vectors[alive[:, None], chosen] * scale[..., None]
    power = units @ np.ascontiguousarray(transposed(units))
    for _ in range(3):
        power = power @ power
    return np.einsum("bij,bij->b", power, power) ** (1 / 16)
