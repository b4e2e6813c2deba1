"""The exact best subsets: pick the way to search, or refuse."""

from collections.abc import Callable
from itertools import accumulate, islice, takewhile
from math import comb

import numpy as np

from dimred.arrays import Bools, Ints
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.search import branch_and_bound as trees
from dimred.numerics.search.candidates import Candidates, Subset
from dimred.numerics.search.leaderboard import Leaderboard, first_lowest, toggler
from dimred.numerics.search.sweep import Sweep

# Branch and bound takes this many free terms and columns, split into this many
# trees by exact dependencies.
MAX_TERMS = 50
MAX_COLUMNS = 300
MAX_TREES = 512
# Otherwise every subset is tried. Neither way fits more than this many.
MAX_SUBSETS = 100_000_000
# Trying this many is quicker than bounding them.
FEW_SUBSETS = 2_000
# A search that has fitted this many is long enough to repay better starting points.
SWAPS_AFTER = 250_000
Tally = Callable[[int], object]


class TooLarge(ValueError):
    """The search could not finish."""


def search(board: Leaderboard, count: Tally) -> None:
    """Fill the board exactly, telling ``count`` of the subsets as they are fitted."""
    of = board.candidates
    n_free = int(np.sum(~of.forced))
    depth = board.max_size - int(of.forced.sum())
    totals = accumulate(comb(n_free, size) for size in range(depth + 1))
    within_limit = list(takewhile(lambda total: total <= MAX_SUBSETS, totals))
    n_subsets = within_limit[depth] if depth < len(within_limit) else np.inf
    # Bounds come from large models, and say little about very small ones.
    shallow = 6 * depth <= n_free and n_subsets <= MAX_SUBSETS // 100
    # Splitting at dependencies has a cost of its own.
    few = FEW_SUBSETS * (1 if of.full.rank == of.widths.sum() else 10)
    roots = None if n_subsets <= few or shallow else _roots(of)
    if roots is not None:
        _offer_greedy_paths(board)
        _search_trees(roots, board, count)
    elif n_subsets > MAX_SUBSETS:
        largest = max(len(within_limit) - 1, 1) + of.forced.sum()
        raise TooLarge(
            f"The search over {n_free:,} terms and {of.sample.nobs:,} rows is too "
            f"large. Branch and bound takes at most {MAX_TERMS} terms of {MAX_COLUMNS} "
            "columns, with few exact dependencies and so with more rows than columns; "
            f"otherwise the limit is {MAX_SUBSETS:,} subsets. Pass max_size={largest} "
            "or less, list fewer terms, or use stepwise."
        )
    elif depth:
        _try_all(board, count)


def _roots(of: Candidates) -> list[trees.Root] | None:
    if np.sum(~of.forced) > MAX_TERMS or of.widths[~of.forced].sum() > MAX_COLUMNS:
        return None
    roots = list(islice(trees.independent_roots(of), MAX_TREES + 1))
    return trees.split_further(roots, MAX_TREES) if len(roots) <= MAX_TREES else None


def _search_trees(roots: list[trees.Root], board: Leaderboard, count: Tally) -> None:
    fitted, next_swaps = 0, SWAPS_AFTER
    swapped: set[bytes] = set()
    for model, free in roots:
        for batch in trees.search_tree(model, free, board):
            count(batch)
            fitted += batch
            if fitted > MAX_SUBSETS:
                raise TooLarge(
                    f"The search stopped at its limit of {MAX_SUBSETS:,} subsets: too "
                    "many fit almost equally well. Pass a small max_size, list fewer "
                    "terms, or use stepwise."
                )
            if fitted > next_swaps:
                _offer_swaps(board, swapped)
                next_swaps *= 2


def _offer_swaps(board: Leaderboard, done: set[bytes]) -> None:
    """Improve the best of each size by exchanging terms, to tighten the bounds."""
    for size in range(1, board.max_size + 1):
        while (best := board.best(size)) and best[0].tobytes() not in done:
            done.add(best[0].tobytes())
            subset = Subset(board.candidates, best[0])
            board.offer_moves(subset, subset.additions(), 1)
            for term in subset.removals().terms:
                smaller = subset.toggled(term)
                board.offer_moves(smaller, smaller.additions(), 1)


def _offer_greedy_paths(board: Leaderboard) -> None:
    """Start from good subsets of every size, so that the bounds bite at once."""
    of = board.candidates
    paths = [(Subset(of, of.forced), Subset.additions, 1)]
    if of.full.rank == of.widths.sum():
        paths.append((of.full, Subset.removals, -1))
    for subset, neighbours, step in paths:
        while len((moves := neighbours(subset)).terms):
            board.offer_moves(subset, moves, step)
            subset = subset.toggled(moves.terms[first_lowest(moves.ssr)])


def _try_all(board: Leaderboard, count: Tally) -> None:
    base = Subset(board.candidates, board.candidates.forced)
    free = np.flatnonzero(~base.mask)

    def extend(sweep: Sweep, present: Bools, rank: Ints, first: Ints) -> None:
        """Add to each model each of the sweep's terms, from its ``first`` on."""
        terms, size = free[-len(sweep.widths) :], int(present[0].sum()) + 1
        entering, parents = np.nonzero(np.arange(len(terms))[:, None] >= first)
        ranks = rank[parents] + sweep.ranks[parents, entering]
        ssr = sweep.ssr[parents] - sweep.gains[parents, entering]
        masks_of = toggler(present, parents, terms[entering])
        count(len(parents))
        board.offer(ssr, ranks, size, masks_of)
        if size == board.max_size:
            return
        growing = np.flatnonzero(entering + 1 < len(terms))
        for part in blocks(len(growing), sweep.vectors[0].size, CACHE_BLOCK):
            at = growing[part]
            passed = int(entering[at[0]]) + 1
            children = sweep.take(parents[at], entering[at], passed)
            extend(children, masks_of(at), ranks[at], entering[at] + 1 - passed)

    extend(base.outside(), base.mask[None], np.array([base.rank]), np.zeros(1, int))
