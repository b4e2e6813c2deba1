"""Factors with a column for every level, as in factor analysis of mixed data.

An indicator is divided by the root of its level's share of the rows (Pagès 2004). A
factor of K levels then weighs as K - 1 uncorrelated variables, and no level is special.
Coefficients are still reported against a reference: its column is a combination of the
others, so its slope can be moved onto them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dimred.arrays import Floats, Ints
from dimred.numerics.memory import blocks


class LevelColumns(NamedTuple):
    """One term's columns, those of them that hold a reference, and what spans these."""

    columns: Ints
    references: Ints
    spanning: Ints
    are_indicators: bool


@dataclass(frozen=True)
class Levels:
    """Such terms among p predictors, and the sparse map L from slopes to contrasts."""

    terms: Sequence[LevelColumns]
    indicators: Ints
    references: Ints
    # L is the identity plus these values, in these rows and columns.
    entries: tuple[Ints, Ints, Floats]

    @classmethod
    def of(cls, terms: Sequence[LevelColumns], root: Floats) -> Self:
        none = np.arange(0)
        entries: list[tuple[Ints, Ints, Floats]] = [(none, none, np.empty(0))]
        for _, own, spanning, _ in terms:
            recipes = np.linalg.lstsq(root[:, spanning], root[:, own], rcond=None)[0]
            whole = np.rint(recipes)
            recipes = np.where(np.abs(recipes - whole) < 1e-6, whole, recipes)
            pairs = np.repeat(spanning, len(own)), np.tile(own, len(spanning))
            entries += [(*pairs, recipes.ravel()), (own, own, -np.ones(len(own)))]
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        indicators = [term.columns for term in terms if term.are_indicators]
        references = np.concatenate([none, *(term.references for term in terms)])
        found = rows, columns, values
        return cls(terms, np.concatenate([none, *indicators]), references, found)

    def contrasted(self, slopes: Floats) -> Floats:
        """Return L times slopes (..., p, q): the same fit, with references at zero."""
        if not self.terms:
            return slopes
        (rows, columns, values), moved = self.entries, slopes.copy()
        changes = values[:, None] * slopes[..., columns, :]
        np.add.at(np.moveaxis(moved, -2, 0), rows, np.moveaxis(changes, -2, 0))
        return moved

    def of_slopes(self, matrix: Floats) -> Floats:
        """Turn combinations (r, p) of the contrasts into those of the slopes."""
        (rows, columns, values), spread = self.entries, matrix.astype(float)
        np.add.at(spread.T, columns, (values * matrix[:, rows]).T)
        return spread

    def reached(self, columns: Ints) -> Ints:
        """Return the coefficients to which these columns' slopes contribute."""
        rows, sources, values = self.entries
        moved = rows[np.isin(sources, columns) & (values != 0)]
        return np.setdiff1d(np.append(columns, moved), self.references)

    def contrasts(self, p: int) -> Iterator[tuple[Ints, Floats]]:
        """Yield the coefficients that L changes, with their rows of it."""
        changed = np.setdiff1d(self.entries[0], self.references)
        for block in blocks(len(changed), p):
            own = changed[block]
            yield own, self.of_slopes(own[:, None] == np.arange(p))


NO_LEVELS = Levels.of((), np.empty((0, 0)))
