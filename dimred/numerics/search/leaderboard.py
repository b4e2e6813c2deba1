"""The best subsets that a search has met so far."""

from collections.abc import Callable

import numpy as np

from dimred.arrays import Bools, Floats, Ints
from dimred.numerics.search.candidates import TIE, Candidates, Moves, Subset

# Builds the masks of some of the subsets on offer, as only a few will matter.
MasksOf = Callable[[Ints], Bools]


class Leaderboard:
    """Keeps the ``n_best`` fits of each size, and the winner by a criterion.

    The winner is tracked apart because factors make models of one size differ
    in rank, so that it need not be the best fit of its size. Sizes count terms.
    """

    def __init__(self, of: Candidates, criterion: str, n_best: int, max_size: int):
        self.candidates, self.criterion = of, criterion
        self.n_best, self.max_size = n_best, max_size
        self.winner = of.forced
        self._score = np.inf
        self._entries: list[dict[bytes, float]] = [{} for _ in range(max_size + 1)]
        self._cutoff = np.full(len(of.widths) + 1, -np.inf)
        if n_best:
            self._cutoff[: max_size + 1] = np.inf
        self.offer_subset(Subset(of, of.forced))

    def best(self, size: int) -> list[Bools]:
        entries = self._entries[size]
        ranked = sorted(entries, key=entries.__getitem__)
        return [np.frombuffer(key, dtype=bool) for key in ranked]

    def limits(self) -> Floats:
        """Return for each size an ssr that a subset must be under to matter."""
        of = self.candidates
        narrowest = np.append(of.widths[of.forced], np.sort(of.widths[~of.forced]))
        least_rank = np.cumsum([0, *narrowest]) - (of.widths.sum() - of.full.rank)
        to_win = of.ssr_to_beat(self.criterion, self._score, np.maximum(least_rank, 0))
        to_win[self.max_size + 1 :] = -np.inf
        limits = np.fmax(self._cutoff, to_win * (1 - TIE))
        return np.where(limits > of.perfect, limits, -np.inf)

    def offer(self, ssr: Floats, rank: Ints, size: int, masks_of: MasksOf) -> None:
        if size > self.max_size:
            return
        of, entries = self.candidates, self._entries[size]
        ssr = np.maximum(ssr, of.perfect)
        testable = rank < of.sample.df
        score = of.score(self.criterion, ssr, rank)
        wins = score < self._score - TIE
        hopeful = np.flatnonzero(testable & (wins | (ssr < self._cutoff[size])))
        if of.needs.size:
            masks = masks_of(hopeful)
            hopeful = hopeful[of.allows(masks, masks)]
        if len(winners := hopeful[wins[hopeful]]):
            first = winners[[first_lowest(score[winners])]]
            self.winner, self._score = masks_of(first)[0], score[first[0]]

        # Single precision lets ties fall in the written order.
        order = hopeful[np.argsort(ssr[hopeful].astype(np.float32), kind="stable")]
        while len(order := order[ssr[order] < self._cutoff[size]]):
            leaders, order = order[: self.n_best], order[self.n_best :]
            for mask, value in zip(masks_of(leaders), ssr[leaders], strict=True):
                entries.setdefault(mask.tobytes(), value)
            for key in sorted(entries, key=entries.__getitem__)[self.n_best :]:
                del entries[key]
            if len(entries) == self.n_best:
                self._cutoff[size] = max(entries.values()) * (1 - TIE)

    def offer_subset(self, subset: Subset) -> None:
        ssr, rank = np.array([subset.ssr]), np.array([subset.rank])
        self.offer(ssr, rank, int(subset.mask.sum()), lambda at: subset.mask[None][at])

    def offer_moves(self, subset: Subset, moves: Moves, step: int) -> None:
        """Consider the additions (``step`` 1) or removals (-1) of a subset."""
        masks_of = toggler(subset.mask[None], 0 * moves.terms, moves.terms)
        self.offer(moves.ssr, moves.rank, int(subset.mask.sum()) + step, masks_of)


def toggler(masks: Bools, parents: Ints, terms: Ints) -> MasksOf:
    """Let subset i be ``masks[parents[i]]`` with ``terms[i]`` added or removed."""
    every_term = np.arange(masks.shape[1])
    return lambda at: masks[parents[at]] ^ (every_term == terms[at, None])


def first_lowest(values: Floats) -> int:
    """Return the position of the lowest value, or of the first that ties with it."""
    lowest = values.min()
    return int(np.argmax(values <= lowest + TIE * abs(lowest)))
