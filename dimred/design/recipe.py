"""What a design is to be built of, and the checks of those columns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from dimred.design.formula.expressions import Expression
from dimred.design.formula.syntax import Key, factors_of
from dimred.design.formula.terms import Layout
from dimred.design.input import accidents, columns
from dimred.design.input.row_variables import RowVariable
from dimred.design.input.table import InputTable
from dimred.design.names import listed, repeated
from dimred.numerics.arrays import Floats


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
    mend: Callable[[list[str]], str] = accidents.frame_mend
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
    for name in () if recipe.binary else response.irregular:
        columns.as_numbers(table.column(name), name, response=True)
    suspects = dict.fromkeys(accidents.suspicious_names(table))
    if suspects:
        swept = {*predictors.keys, *predictors.factors}
        suspects = {name: None for name in suspects if name in swept}
    suspects |= dict.fromkeys(predictors.irregular)
    unasked = [name for name in suspects if name not in recipe.written]
    accidents.refuse_accidental(table, unasked, recipe.mend)
    for name in covariates.irregular + predictors.irregular:
        if columns.is_text(column := table.column(name)):
            columns.refuse_misread_text(column, name)
        elif columns.is_declared(column):
            columns.refuse_partly_labelled(column, name)


def _vet_outcome(recipe: Recipe, response: Side, *others: Side) -> None:
    if recipe.binary and recipe.status:
        raise ValueError("status= belongs with a time, not with a binary response.")
    if recipe.binary and (len(response.keys), len(response.factors)) != (1, 1):
        raise ValueError(
            f"A binary response is one column, but got {listed(response.factors)}."
        )
    if (status := recipe.status) and status.is_column:
        sides = response, *others
        if any(status.name in (*side.keys, *side.factors) for side in sides):
            raise ValueError(
                f"{status.name!r} cannot be both the status and a term. Keep one."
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
