"""What a design is to be built of, whichever interface asked for it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from dimred.design.formula.expressions import Expression
from dimred.design.formula.syntax import Key, factors_of
from dimred.design.input.accidents import frame_mend
from dimred.design.input.row_variables import RowVariable
from dimred.design.input.table import InputTable


@dataclass(frozen=True)
class Recipe:
    """What to build. ``written`` holds the predictors that were asked for by name."""

    response: list[Key]
    predictors: list[Key]
    covariates: list[Key]
    intercept: bool = True
    formula: str | None = None
    expressions: Mapping[str, Expression] = field(default_factory=dict)
    written: Collection[str] = ()
    mend: Callable[[list[str]], str] = frame_mend
    weights: RowVariable | None = None
    status: RowVariable | None = None
    binary: bool = False
    score_ordered: bool = False
    notes: tuple[str, ...] = ()


class Side:
    """The terms of one matrix, sorted into plain columns and the rest."""

    def __init__(self, keys: list[Key], table: InputTable, coded: bool = False) -> None:
        self.keys = keys
        self.positions = table.positions(keys)
        plain = table.plain[self.positions] & (not coded)
        self.plain_positions = self.positions[plain]
        self.special = {int(at): keys[at] for at in np.flatnonzero(~plain)}
        self.factors = list(
            dict.fromkeys(chain(*map(factors_of, self.special.values())))
        )
        # The columns among them that are not stored as numbers.
        self.irregular = [
            name
            for name in self.factors
            if name in table.position and not table.plain[table.position[name]]
        ]
        self.scored: set[str] = set()
