"""Greedy selection, one term in or out at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from dimred.arrays import Floats, ratio
from dimred.numerics.search.candidates import TIE, Candidates, FitFigures, Moves, Subset
from dimred.numerics.search.leaderboard import first_lowest

Fitted = Subset | Moves | FitFigures


@dataclass(frozen=True)
class StepRule:
    """When to move: ``criterion`` is "p", with its two levels, "aic" or "bic"."""

    criterion: str
    enter: float
    remove: float
    max_size: int


def f_change(small: Fitted, large: Fitted) -> Floats:
    """Return the F statistic between nested models; zero if their ranks agree."""
    gain = np.maximum(small.ssr - large.ssr, 0)
    return ratio(ratio(gain, large.rank - small.rank), large.scale, np.inf)


def _pvalues(of: Candidates, small: Fitted, large: Fitted) -> Floats:
    df = large.rank - small.rank, of.error_df(large.rank)
    return special.fdtrc(*df, f_change(small, large))


def walk(candidates: Candidates, direction: str, rule: StepRule) -> Iterator[Subset]:
    """Yield the starting model, and the model after each step."""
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
    size = model.mask.sum()
    leaving = none if direction == "forward" else model.removals()
    redundant = leaving.terms[leaving.rank == model.rank]
    if len(redundant):
        return int(redundant[-1])
    entering = none
    if direction != "backward" and size < rule.max_size:
        entering = _testable(model, model.additions())
    # A model that is too large must shrink, whatever that costs.
    compelled = size > rule.max_size
    if rule.criterion != "p":
        return _best_move(model, leaving, entering, rule.criterion, compelled)
    term = _weakest(model, leaving, -1 if compelled else rule.remove)
    return _strongest(model, entering, rule.enter) if term is None else term


def _testable(model: Subset, moves: Moves) -> Moves:
    keep = (moves.rank > model.rank) & (moves.rank < model.candidates.sample.df)
    return Moves._make(values[keep] for values in moves)


def _best_move(
    model: Subset, leaving: Moves, entering: Moves, name: str, compelled: bool
) -> int | None:
    score = partial(model.candidates.score, name)
    scores = np.concatenate([score(m.ssr, m.rank) for m in (leaving, entering)])
    changes = scores - score(model.ssr, model.rank)
    if not len(changes) or (changes.min() > -TIE and not compelled):
        return None
    return int(np.append(leaving.terms, entering.terms)[first_lowest(changes)])


def _weakest(model: Subset, moves: Moves, level: float) -> int | None:
    pvalues = _pvalues(model.candidates, moves, model)
    if not np.any(pvalues > level):
        return None
    return int(moves.terms[_first_extreme(-pvalues, moves.ssr)])


def _strongest(model: Subset, moves: Moves, level: float) -> int | None:
    pvalues = _pvalues(model.candidates, model, moves)
    if not np.any(pvalues < level):
        return None
    return int(moves.terms[_first_extreme(pvalues, moves.ssr)])


def _first_extreme(pvalues: Floats, ssr: Floats) -> int:
    # In large samples several p-values underflow to zero, and the fit decides.
    if pvalues.min() == 0:
        return first_lowest(np.where(pvalues == 0, ssr, np.inf))
    return first_lowest(pvalues)
