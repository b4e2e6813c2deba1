"""Find the outcome among the predictors: its copy, or the column it was made from."""

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, Ints, column_squares
from dimred.design.names import abridged

MAX_RESPONSES = 10
# These rows, with the outcome's extremes, rule out nearly every column.
PROBED_ROWS = 24
# A column with more values than this may be the label of the subjects.
FEW_VALUES = 7
# How rarely chance may do as well. Nature orders rows more often than chance does.
RECODED_BY_CHANCE, ORDERED_BY_CHANCE = 1e-3, 1e-12
LEFT_OUT = "That copy was left out of '.'. To keep it, write it as a term."


def copy_note(names: list[str]) -> str:
    return f"An exact copy of the response is among the predictors: {abridged(names)}."


def copies_of(outcome: Floats, x: Floats) -> Ints:
    suspects = _suspects(outcome, x)
    if len(found := suspects[_in_line(x[:, suspects], outcome)]):
        codes = np.unique(outcome, return_inverse=True)[1]
        # With few values and few rows, a column can agree by chance.
        if codes.max() > 3 or recodes(outcome, codes, x.shape[1]):
            return found
    return np.arange(0)


def sources_of(outcome: Floats, x: Floats) -> list[int]:
    """Return the columns from which the outcome was recoded, transformed or cut."""
    rows, found = _probed(outcome), []
    if len(suspects := _suspects(outcome, x)):
        counts = np.unique(outcome, return_counts=True)[1]
        orders = special.gammaln(len(outcome) + 1) - special.gammaln(counts + 1).sum()
        if np.exp(-orders) * x.shape[1] < ORDERED_BY_CHANCE:
            order = np.argsort(outcome)
            found = [*suspects[_in_order(x[np.ix_(order, suspects)], outcome[order])]]
    # Where many columns order the outcome, as spectra do, none of them made it.
    if found and len(found) > (3 if len(np.unique(outcome)) > FEW_VALUES else 1):
        found = []
    found = [at for at in found if _looks_made(outcome, x[:, at])]
    if len(np.unique(outcome[rows])) > FEW_VALUES:
        return found
    whole = np.flatnonzero(x[0] == np.rint(x[0]))
    probed = x[np.ix_(rows, whole)]
    order = np.argsort(probed, axis=0)
    same = np.diff(np.take_along_axis(probed, order, 0), axis=0) == 0
    clash = same & (np.diff(outcome[rows][order], axis=0) != 0)
    for at in whole[~clash.any(axis=0)]:
        if recodes(outcome, np.unique(x[:, at], return_inverse=True)[1], len(whole)):
            found.append(at)
    return found


def reordered(classes: Floats, x: Floats) -> list[Floats]:
    """Renumber classes in the order of a column that holds them apart, if one does."""
    codes = classes.astype(int)
    ranks = np.argsort(np.argsort(x[np.unique(codes, return_index=True)[1]], 0), 0)
    rows = _probed(classes)
    along = np.take_along_axis(ranks[codes[rows]], np.argsort(x[rows], axis=0), 0)
    apart = (np.diff(along, axis=0) >= 0).all(axis=0)
    return [rank[codes].astype(float) for rank in ranks.T[apart][:MAX_RESPONSES]]


def recodes(outcome: Floats, codes: Ints, n_tried: int) -> bool:
    """Tell whether each of a few levels has one outcome, beyond what chance gives."""
    of_level = np.full(codes.max() + 1, np.nan)
    of_level[codes] = outcome
    if (of_level[codes] != outcome).any():
        return False
    values, counts = np.unique(outcome, return_counts=True)
    levels = np.bincount(np.searchsorted(values, of_level[~np.isnan(of_level)]))
    if levels.sum() > FEW_VALUES and (len(values) > 2 or levels.min() > 1):
        return False
    log_chance = (counts - levels) @ np.log(counts / len(outcome))
    return bool(np.exp(log_chance) * n_tried < RECODED_BY_CHANCE)


def _probed(outcome: Floats) -> Ints:
    """Return a few rows, in the order of their outcomes."""
    spaced = np.linspace(0, len(outcome) - 1, PROBED_ROWS, dtype=int)
    rows = np.unique([outcome.argmin(), outcome.argmax(), *spaced])
    return rows[np.argsort(outcome[rows])]


def _suspects(outcome: Floats, x: Floats) -> Ints:
    """Return the columns that put a few rows in the outcome's order."""
    rows = _probed(outcome)
    fewer = np.append(rows[:-1:5], rows[-1])
    # Among many columns, comparing each pair of rows is quicker than `_in_order`.
    few, rises = np.ascontiguousarray(x[fewer]), outcome[fewer, None] < outcome[fewer]
    below = few[:, None] < few
    found = np.flatnonzero(below[rises].all(axis=0) | below[rises.T].all(axis=0))
    return found[_in_order(x[np.ix_(rows, found)], outcome[rows])]


def _in_order(x: Floats, rising: Floats) -> Bools:
    starts = np.flatnonzero(np.diff(rising, prepend=-np.inf))
    low, high = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
    return np.all(high[:-1] < low[1:], axis=0) | np.all(low[:-1] > high[1:], axis=0)


def _looks_made(outcome: Floats, column: Floats) -> bool:
    """Tell a function of the column from an outcome that only keeps its order."""
    if (steps := np.diff(column)).min() >= 0 or steps.max() <= 0:
        # Years, running totals and subjects' numbers all follow the rows.
        with np.errstate(all="ignore"):
            forms = np.column_stack([column, np.log(column)])
            scales = outcome, np.log(outcome)
            return any(_in_line(forms, y, 1e-7).any() for y in scales)
    # A cut falls between close values, and natural classes lie apart.
    values, first = np.unique(column, return_index=True)
    gaps, cuts = np.diff(values), np.diff(outcome[first]) != 0
    around = np.convolve(gaps, np.ones(11))[5:-5] - gaps
    return bool(np.mean(gaps[cuts] <= around[cuts]) >= 0.5)


def _in_line(x: Floats, y: Floats, slack: float = 1e-12) -> Bools:
    x, y = x - x.mean(axis=0), y - y.mean()
    lengths = np.sqrt(column_squares(x)) * np.linalg.norm(y)
    return np.abs(y @ x) > (1 - slack) * lengths
