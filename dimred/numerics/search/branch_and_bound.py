"""Best subsets by branch and bound, dropping terms from the full model.

A node is a model some of whose terms are free to leave. With those sorted by
falling cost of leaving, child j drops the j-th and fixes the ones before it, so
every subset lies under one child. A child is expanded only if, for some size, the
bounds leave room for a subset under it to beat the best known.

Whiten each term's coefficients, giving u with correlation matrix C, and let λ be
at least C's largest eigenvalue. For any vector a, put s = u + (λI - C) a. Then
dropping the terms D raises the ssr by at least

    (sum of s² over D) / λ - a'(λI - C) a.

This is weak duality, after splitting C⁻¹ into I / λ and a positive semidefinite
rest. It is linear in the choice of D, so sorting s² bounds every D of one size at
once, and a few steps of ascent in a bring the bound close to the truth.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dimred.arrays import Bools, Floats, Ints, transposed
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.search.candidates import Candidates, Subset
from dimred.numerics.search.leaderboard import Leaderboard, toggler
from dimred.numerics.search.sweep import Sweep

# A term this wide slows every node, and one this needed weakens every bound.
WIDE = 12
MUCH_NEEDED = 3
# Any steps give valid bounds; these prune the most for their cost.
ASCENT_STEPS = (1.4, 0.6, 0.5)
# A model and the terms that may leave it, none of which is dependent.
Root = tuple[Subset, Bools]


def independent_roots(candidates: Candidates) -> Iterator[Root]:
    """Split the subsets among trees that are free of exact dependencies.

    A subset either lacks a first term of a dependency, or holds them all.
    """
    pending = [(candidates.full, ~candidates.forced)]
    while pending:
        model, free = pending.pop()
        if not len(tangled := _first_dependency(model, free)):
            yield model, free
            continue
        for term in tangled:
            free[term] = False
            pending.append((model.toggled(term), free.copy()))
        pending.insert(0, (model, free))


def _first_dependency(model: Subset, free: Bools) -> Ints:
    factor, owner = model.factor, model.candidates.owner[model.columns]
    for column, weights in zip(factor.aliased, factor.dependencies.T, strict=True):
        terms = np.unique(owner[[column, *factor.kept[weights != 0]]])
        if free[terms].any():
            return terms[free[terms]]
    return np.empty(0, dtype=int)


def split_further(roots: list[Root], most: int) -> list[Root]:
    """Settle the awkward terms both ways at the outset, in up to ``most`` trees."""
    of = roots[0][0].candidates
    needed_by = np.bincount(of.needs[1], minlength=len(of.widths))
    awkwardness = np.maximum(of.widths / WIDE, needed_by / MUCH_NEEDED)
    for term in np.argsort(-awkwardness, kind="stable"):
        if awkwardness[term] < 1 or 2 * len(roots) > most:
            break
        own = np.arange(len(of.widths)) == term
        leaving = own.copy()
        leaving[of.needs[0, of.needs[1] == term]] = True
        whole, roots = roots, []
        for model, free in whole:
            roots.append((model, free & ~own))
            if free[term] and not np.any(leaving & model.mask & ~free):
                roots.append((Subset(of, model.mask & ~leaving), free & ~leaving))
    return roots


class _Nodes(NamedTuple):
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


def search_tree(model: Subset, free: Bools, board: Leaderboard) -> Iterator[int]:
    """Offer the board every subset under a root that could matter to it.

    Yields the number of subsets in each batch.
    """
    board.offer_subset(model)
    terms = np.flatnonzero(free)
    if not len(terms):
        return
    every = np.ones((1, len(terms)), dtype=bool)
    ssr, rank = np.array([model.ssr]), np.array([model.rank])
    first = _Nodes(model.inside(free), ssr, rank, model.mask[None], every, every)
    batch = max(1, CACHE_BLOCK // first.sweep.vectors.size)
    # Nodes wait by depth. Filling batches saves time; going deep bounds the memory.
    waiting: list[list[_Nodes]] = [[first]] + [[] for _ in terms]
    while any(waiting):
        counts = np.array([sum(len(n.ssr) for n in level) for level in waiting])
        full = np.flatnonzero(counts >= batch)
        depth = full[-1] if len(full) else np.flatnonzero(counts)[0]
        nodes = _pop(waiting[depth], batch)
        yield int(nodes.free.sum())
        waiting[depth + 1] += _children(nodes, terms, board)


def _pop(level: list[_Nodes], batch: int) -> _Nodes:
    """Join nodes from the end of a list until they fill a batch."""
    parts = [level.pop()]
    while level and sum(len(part.ssr) for part in parts) < batch:
        parts.append(level.pop())
    sweeps, *arrays = zip(*parts, strict=True)
    return _Nodes(Sweep.joined(sweeps), *map(np.concatenate, arrays))


def _children(nodes: _Nodes, terms: Ints, board: Leaderboard) -> Iterator[_Nodes]:
    """Offer every child to the board, and yield those worth expanding."""
    sweep, size = nodes.sweep, int(nodes.present[0].sum())
    parents, leaving = np.nonzero(nodes.free)
    ssr: Floats = nodes.ssr[parents] + sweep.gains[parents, leaving]
    rank = nodes.rank[parents] - sweep.widths[leaving]
    board.offer(ssr, rank, size - 1, toggler(nodes.present, parents, terms[leaving]))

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
    present = nodes.present[of]
    present[np.arange(len(of)), terms[dropped]] = False
    free = np.zeros((len(of), len(terms)), dtype=bool)
    np.put_along_axis(free, order[of], np.arange(len(terms)) < places[:, None], axis=1)
    fixed = present.copy()
    fixed[:, terms] &= ~free
    viable = np.flatnonzero(board.candidates.allows(fixed, present))
    for part in blocks(len(viable), sweep.vectors[0].size, CACHE_BLOCK):
        at = viable[part]
        parent, place, term = of[at], places[at], dropped[at]
        ssr = nodes.ssr[parent] + costs[parent, place]
        rank = nodes.rank[parent] - sweep.widths[term]
        masks = present[at], free[at], hopeful[place, parent]
        yield _Nodes(sweep.take(parent, term), ssr, rank, *masks)


def affordable(
    sweep: Sweep, order: Ints, costs: Floats, slack: Floats
) -> tuple[Ints, Ints, Bools]:
    """Find the ways of dropping terms that may cost less than ``slack``.

    The sweep's gains are the costs of dropping each term from b models. ``order``
    (b, t) has each model's m free terms first, cheapest first, and ``costs`` (b, m)
    their costs, padded with infinity. Dropping d + 1 terms may cost ``slack[:, d]``.

    Returns ``models`` and ``extra`` (k,), and whether (k, m) that model might afford to
    drop the term at place j and ``extra`` cheaper ones, keeping all that cost more.
    """
    # Dropping several terms costs at least as much as dropping any one of them.
    models, extra = np.nonzero(costs < slack)
    slack, m = slack[models, extra, None], costs.shape[1]
    possible = (costs[models] < slack) & (np.arange(m) >= extra[:, None])
    if not len(models):
        return models, extra, possible

    places, u, shifted, eigenvalue = _whitened(sweep, order, costs)
    padding = np.where(costs < np.inf, 0.0, np.inf)
    a: Floats = np.zeros((len(models), u.shape[1]))
    pull = a  # (λI - C) a
    for step in (*ASCENT_STEPS, None):
        s, place = u[models] + pull, places[models]
        squares = _sum_by_place(s * s, place, m) + padding[models]
        least, cheap = _least_sums(squares, extra)
        offset = np.einsum("ki,ki->k", a, pull)[:, None]
        possible &= least < (slack + offset) * eigenvalue[models]
        alive = possible.any(axis=1)
        if step is not None:
            goal = s * np.take_along_axis(cheap, place, axis=1) / eigenvalue[models]
            a = (a + step * (goal - a))[alive]
        models, extra = models[alive], extra[alive]
        slack, possible = slack[alive], possible[alive]
        if step is None or not len(models):
            break
        pull = _times_own_matrix(a, shifted, models)
    return models, extra, possible


def _whitened(
    sweep: Sweep, order: Ints, costs: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Return the free columns' places (b, c), u (b, c), λI - C and λ (b, 1)."""
    models = np.arange(len(order))[:, None]
    places = np.repeat(np.argsort(order, axis=1), sweep.widths, axis=1)
    free = places < np.sum(costs < np.inf, axis=1, keepdims=True)
    columns = np.argsort(places, axis=1)[:, : free.sum(axis=1).max()]
    units = sweep.vectors[models, columns]
    units *= (sweep.scale * free)[models, columns, None]
    u = (units @ sweep.target[..., None])[..., 0]
    matrix = units @ np.ascontiguousarray(transposed(units))
    eigenvalue = _largest_eigenvalue(matrix)[:, None]
    matrix *= -1
    np.einsum("bii->bi", matrix)[...] += eigenvalue
    places = np.minimum(places[models, columns], costs.shape[1] - 1)
    return places, u, matrix, eigenvalue


def _largest_eigenvalue(matrices: Floats) -> Floats:
    """Bound it from above, by the 16th root of the trace of the 16th power."""
    # Single precision is twice as quick, and the margin covers its rounding.
    power = matrices.astype(np.float32)
    for _ in range(3):
        power = power @ power
    return 1.001 * np.einsum("bij,bij->b", power, power, dtype=float) ** (1 / 16)


def _sum_by_place(values: Floats, places: Ints, m: int) -> Floats:
    cells = places + m * np.arange(len(values))[:, None]
    sums = np.bincount(cells.ravel(), values.ravel(), m * len(values))
    return np.asarray(sums, dtype=float).reshape(-1, m)


def _least_sums(squares: Floats, extra: Ints) -> tuple[Floats, Bools]:
    """Bound each square plus any ``extra`` before it; mark the ``extra + 1`` least."""
    level = np.sort(squares, axis=1)[np.arange(len(extra)), extra, None]
    below = np.minimum(squares - level, 0.0)
    before = np.cumsum(below, axis=1) - below
    return squares + extra[:, None] * level + before, squares <= level


def _times_own_matrix(vectors: Floats, matrices: Floats, models: Ints) -> Floats:
    """Multiply each vector by its model's matrix; ``models`` is sorted."""
    slots = np.arange(len(models)) - np.searchsorted(models, models)
    stacked = np.zeros((len(matrices), slots.max() + 1, vectors.shape[1]))
    stacked[models, slots] = vectors
    return (stacked @ matrices)[models, slots]
