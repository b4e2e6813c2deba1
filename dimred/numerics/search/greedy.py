"""Greedy selection, one term in or out at a time."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dimred.arrays import Floats, f_tail, ratio
from dimred.numerics.search.candidates import TIE, Candidates, FitFigures, Moves, Subset
from dimred.numerics.search.leaderboard import first_lowest

Fitted = Moves | FitFigures


class StepRule(NamedTuple):
    """When to move: ``criterion`` is "p", with its two levels, "aic" or "bic"."""

    criterion: str
    enter: float
    remove: float
    max_size: int


def f_change(small: Fitted, large: Fitted) -> Floats:
    """Return the F statistic between nested models; zero if their ranks agree."""
    gain = np.maximum(small.ssr - large.ssr, 0)
    return ratio(ratio(gain, large.rank - small.rank), large.scale, np.inf)


def walk(candidates: Candidates, direction: str, rule: StepRule) -> Iterator[Subset]:
    backward = direction == "backward"
    model = candidates.full if backward else candidates.subset(candidates.forced)
    visited = set()
    # With factors, entering and removing by p can go round in a circle.
    while model.mask.tobytes() not in visited:
        visited.add(model.mask.tobytes())
        yield model
        term = _next_term(model, direction, rule)
        if term is None:
            return
        model = model.toggled(term)


def _next_term(model: Subset, direction: str, rule: StepRule) -> int | None:
    none = Moves(np.empty(0, int), np.empty(0), np.empty(0, int), np.empty(0))
    of, size = model.candidates, model.mask.sum()
    leaving = none if direction == "forward" else model.removals()
    if len(redundant := leaving.terms[leaving.rank == model.rank]):
        return int(redundant[-1])
    entering = none
    if direction != "backward" and size < rule.max_size:
        moves = model.additions()
        testable = (moves.rank > model.rank) & (moves.rank < of.sample.df)
        entering = Moves._make(values[testable] for values in moves)
    # A model that is too large must shrink, whatever that costs.
    compelled = size > rule.max_size
    if rule.criterion != "p":
        score = partial(of.score, rule.criterion)
        scores = np.concatenate([score(m.ssr, m.rank) for m in (leaving, entering)])
        changes = scores - score(model.ssr, model.rank)
        if not len(changes) or (changes.min() > -TIE and not compelled):
            return None
        return int(np.append(leaving.terms, entering.terms)[first_lowest(changes)])
    pvalues = _pvalues(of, leaving, model.figures)
    if np.any(pvalues > (-1 if compelled else rule.remove)):
        return _lowest(leaving, -pvalues)
    pvalues = _pvalues(of, model.figures, entering)
    return _lowest(entering, pvalues) if np.any(pvalues < rule.enter) else None


def _pvalues(of: Candidates, small: Fitted, large: Fitted) -> Floats:
    df = large.rank - small.rank, of.error_df(large.rank)
    return f_tail(f_change(small, large), *df)


def _lowest(moves: Moves, keys: Floats) -> int:
    # In large samples several p-values underflow to zero, and the fit decides.
    if keys.min() == 0:
        keys = np.where(keys == 0, moves.ssr, np.inf)
    return int(moves.terms[first_lowest(keys)])
