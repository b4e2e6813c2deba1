"""What a design is to be built of, and the checks of those columns."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from dimred.design.formula.expressions import Expression
from dimred.design.formula.syntax import Key, factors_of
from dimred.design.formula.terms import Layout
from dimred.design.input import accidents, columns
from dimred.design.input.row_variables import RowVariable
from dimred.design.input.table import InputTable
from dimred.design.names import listed, repeated
from dimred.numerics.arrays import Floats

# The response that an option needs, its family, and the option in R's formulas.
_FAMILY_OPTIONS = {
    "status": ("times", "cox", "Surv()"),
    "entry": ("times", "cox", "Surv()"),
    "strata": ("times", "cox", "strata()"),
    "exposure": ("counts", "poisson", "offset()"),
}


@dataclass(frozen=True)
class Recipe:
    """What to build. ``written`` holds the predictors that were asked for by name.

    ``variables`` holds the row variables by option, and ``kind`` the response's.
    """

    response: list[Key]
    predictors: list[Key]
    covariates: list[Key]
    intercept: bool = True
    formula: str | None = None
    expressions: Mapping[str, Expression] = field(default_factory=dict)
    written: Collection[str] = ()
    variables: Mapping[str, RowVariable] = field(default_factory=dict)
    kind: str = "numbers"
    event: Any = None
    score_ordered: bool = False
    notes: tuple[str, ...] = ()

    @property
    def has_classes(self) -> bool:
        """Whether the response holds labels."""
        return self.kind in ("binary", "classes")


def refuse_stray_options(kind: str, event: Any, options: Collection[str]) -> None:
    """Refuse the options that do not go with this kind of response."""
    if event is not None and kind not in ("binary", "times"):
        raise ValueError("event= goes with family='binomial' or family='cox'.")
    for option in options:
        needed, family, in_r = _FAMILY_OPTIONS.get(option, (kind, "", ""))
        if needed != kind:
            mend = " In least squares, write I(y - x) ~ ..." * (option == "exposure")
            raise ValueError(
                f"{option}= goes with family={family!r}, as does {in_r} in a formula."
                + mend * (kind == "numbers")
            )
    if kind == "times" and "status" not in options:
        raise ValueError(
            "family='cox' needs status=, the column that is 1 where the event happened "
            "and 0 where the time is censored, or Surv(time, status) in the formula."
        )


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


def vet_columns(
    recipe: Recipe,
    table: InputTable,
    response: Side,
    covariates: Side,
    predictors: Side,
) -> None:
    """Refuse columns that cannot be what the user meant."""
    accidents.refuse_correlations(table)
    if response.special or covariates.special or predictors.special:
        accidents.refuse_header_rows(table)
    _vet_outcome(recipe, response, covariates, predictors)
    for name in () if recipe.has_classes else response.irregular:
        columns.as_numbers(table.column(name), name, response=True)
    suspects = dict.fromkeys(accidents.suspicious_names(table))
    if suspects:
        swept = {*predictors.keys, *predictors.factors}
        suspects = {name: None for name in suspects if name in swept}
    suspects |= dict.fromkeys(predictors.irregular)
    unasked = [name for name in suspects if name not in recipe.written]
    accidents.refuse_accidental(table, unasked, recipe.formula is not None)
    for name in covariates.irregular + predictors.irregular:
        if columns.is_text(column := table.column(name)):
            columns.refuse_misread_text(column, name)
        elif columns.is_declared(column):
            columns.refuse_partly_labelled(column, name)


def _vet_outcome(recipe: Recipe, response: Side, *others: Side) -> None:
    if recipe.kind != "numbers" and max(len(response.keys), len(response.factors)) > 1:
        names = listed(":".join(factors_of(key)) for key in response.keys)
        raise ValueError(f"This family takes one response, in one column, not {names}.")
    for option in ("status", "strata"):
        column = option in recipe.variables and recipe.variables[option].column
        sides = (response, *others) if option == "status" else others
        # A factor may interact with the strata, though it has no effect of its own.
        if any(
            column in side.keys or (option == "status" and column in side.factors)
            for side in sides
        ):
            raise ValueError(
                f"{column!r} cannot be both the {option} and a term. Keep one."
            )


def columns_to_score(table: InputTable, predictors: Side, covariates: Side) -> set[str]:
    """Return the predictors to score: dummies would form components of their own."""
    names = [name for name in predictors.irregular if name not in covariates.factors]
    names = [name for name in names if columns.kind_of(table.column(name)) == "labels"]
    ordered = {name for name in names if columns.is_ordered(table.column(name))}
    accidents.refuse_unordered_items(table, [n for n in names if n not in ordered])
    return ordered


def refuse_constant_response(y: Floats, names: list[str]) -> None:
    """Refuse a response that has one value in all the rows kept."""
    for name, values in zip(names, y.T, strict=True):
        if values[0] == values[-1] and (values == values[0]).all():
            raise ValueError(
                f"The response {name!r} is constant ({values[0]:g} in all "
                f"{len(values):,} rows used), so there is nothing to explain. Check "
                "the column and any subset."
            )


def refuse_name_clashes(
    terms: Layout, covariates: Layout, intercept: bool, table: InputTable
) -> None:
    """Refuse two coefficients of one name."""
    if not (terms.coded or covariates.coded or "Intercept" in table.names):
        return
    if clashes := repeated(["Intercept"] * intercept + covariates.names + terms.names):
        raise ValueError(
            f"Two coefficients would both be called {listed(clashes)}. Rename the "
            "column that has this name, or leave it out."
        )
