"""Best subsets by branch and bound, dropping terms from the full model.

A node is a model some of whose terms are free to leave. With those sorted by
falling cost of leaving, child j drops the j-th and fixes the ones before it, so
every subset lies under one child. A child is expanded only if, for some size, the
bounds leave room for a subset under it to beat the best known.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks
from dimred.numerics.memory import CACHE_BLOCK
from dimred.numerics.search.candidates import Candidates, Subset
from dimred.numerics.search.drop_bounds import affordable
from dimred.numerics.search.leaderboard import Leaderboard, toggled
from dimred.numerics.search.sweep import Sweep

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


@dataclass(frozen=True)
class _Nodes:
    """Models of one size, under a root with f free terms.

    ``free`` (b, f) marks those still free, and ``hopeful[:, d]`` (b, f) says that
    no bound has yet ruled out dropping d + 1 of them.
    """

    sweep: Sweep
    ssr: Floats
    rank: Ints
    present: Bools
    free: Bools
    hopeful: Bools


def search_tree(root: Root, board: Leaderboard) -> Iterator[int]:
    """Offer the board every subset under ``root`` that could matter to it.

    Yields the number of subsets in each batch.
    """
    model = root.model
    board.offer_subset(model)
    terms = np.flatnonzero(root.free)
    if not len(terms):
        return
    first = _Nodes(
        model.inside(root.free),
        np.array([model.ssr]),
        np.array([model.rank]),
        model.mask[None],
        free=np.ones((1, len(terms)), dtype=bool),
        hopeful=np.ones((1, len(terms)), dtype=bool),
    )
    batch = max(1, CACHE_BLOCK // first.sweep.vectors.size)
    # Nodes wait by depth. Filling batches saves time; going deep bounds the memory.
    waiting: list[list[_Nodes]] = [[first]] + [[] for _ in terms]
    while any(waiting):
        counts = np.array([sum(len(n.ssr) for n in level) for level in waiting])
        full = np.flatnonzero(counts >= batch)
        depth = full[-1] if len(full) else np.flatnonzero(counts)[0]
        nodes = _pop(waiting[depth], batch)
        yield int(nodes.free.sum())
        waiting[depth + 1] += _children(nodes, terms, board, batch)


def _pop(level: list[_Nodes], batch: int) -> _Nodes:
    """Join nodes from the end of a list until they fill a batch."""
    parts = [level.pop()]
    while level and sum(len(part.ssr) for part in parts) < batch:
        parts.append(level.pop())
    if len(parts) == 1:
        return parts[0]
    rows = ((n.ssr, n.rank, n.present, n.free, n.hopeful) for n in parts)
    arrays = zip(*rows, strict=True)
    return _Nodes(Sweep.joined([n.sweep for n in parts]), *map(np.concatenate, arrays))


def _children(
    nodes: _Nodes, terms: Ints, board: Leaderboard, batch: int
) -> Iterator[_Nodes]:
    """Offer every child to the board, and yield those worth expanding."""
    sweep, size = nodes.sweep, int(nodes.present[0].sum())
    parents, leaving = np.nonzero(nodes.free)
    board.offer(
        nodes.ssr[parents] + sweep.gains[parents, leaving],
        nodes.rank[parents] - sweep.widths[leaving],
        size - 1,
        lambda at: toggled(nodes.present[parents[at]], terms[leaving[at]]),
    )

    # Cheapest first: the child at place j leaves the j terms before it free.
    costs = np.where(nodes.free, sweep.gains, np.inf)
    order = np.argsort(costs, axis=1)
    m = nodes.free.sum(axis=1).max()
    costs = np.sort(costs, axis=1)[:, :m]
    slack = board.limits()[size - 1 :: -1][:m] - nodes.ssr[:, None]
    slack[:, 0] = -np.inf  # The children themselves have just been offered.
    slack[~nodes.hopeful[:, :m]] = -np.inf
    models, extra, possible = affordable(sweep, order, costs, slack)
    hopeful = np.zeros((m, len(costs), len(terms)), dtype=bool)
    hopeful[:, models, extra - 1] = possible.T

    places, of = np.nonzero(hopeful.any(axis=2))
    dropped = order[of, places]
    present = toggled(nodes.present[of], terms[dropped])
    free = np.zeros((len(of), len(terms)), dtype=bool)
    np.put_along_axis(free, order[of], np.arange(len(terms)) < places[:, None], axis=1)
    viable = np.flatnonzero(_viable(board.candidates, present, free, terms))
    for part in blocks(len(viable), 1, batch):
        at = viable[part]
        yield _Nodes(
            sweep.take(of[at], dropped[at]),
            nodes.ssr[of[at]] + costs[of[at], places[at]],
            nodes.rank[of[at]] - sweep.widths[dropped[at]],
            present[at],
            free[at],
            hopeful[places[at], of[at]],
        )


def _viable(candidates: Candidates, present: Bools, free: Bools, terms: Ints) -> Bools:
    fixed = present.copy()
    fixed[:, terms] &= ~free
    return candidates.allows(fixed, present)
