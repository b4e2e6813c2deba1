"""Turn terms and a table into a design: the one path that every interface takes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from dimred.design.design import Design
from dimred.design.formula.coding import Product, code_terms
from dimred.design.formula.expressions import Expression, UndefinedRowsError
from dimred.design.formula.factors import Reading, learn_factor
from dimred.design.formula.syntax import Key, factors_of
from dimred.design.formula.terms import Layout
from dimred.design.input import columns
from dimred.design.input.accidents import (
    frame_mend,
    refuse_accidental,
    suspicious_names,
)
from dimred.design.input.cells import missing_cells
from dimred.design.input.origin import Origin
from dimred.design.input.rows import ListwiseDeletion
from dimred.design.input.table import InputTable
from dimred.design.names import listed, repeated
from dimred.numerics.arrays import Floats, Ints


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


class _Side:
    """The terms of one matrix, sorted into plain columns and the rest."""

    def __init__(self, keys: list[Key], table: InputTable) -> None:
        self.keys = keys
        self.positions = table.positions(keys)
        plain = table.plain[self.positions]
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


def assemble(recipe: Recipe, table: InputTable, origin: Origin, missing: str) -> Design:
    """Check the columns, drop incomplete rows and build the three matrices."""
    deletion = ListwiseDeletion(table, missing)
    sides = [
        _Side(keys, table)
        for keys in (recipe.response, recipe.covariates, recipe.predictors)
    ]
    _screen(recipe, table, *sides)
    plain = np.concatenate([side.plain_positions for side in sides])
    if any(side.special for side in sides):
        # Levels and transforms must be learnt from the rows that stay.
        deletion.drop_missing(_gaps(recipe, table, sides, plain))
    layouts, matrices = _build(recipe, table, sides, deletion)
    gaps: dict[str, Ints] = {}
    for layout, matrix in zip(layouts, matrices, strict=True):
        gaps |= missing_cells(
            matrix, layout.names, table.index, deletion.rows, check_range=True
        )
    if gaps:
        deletion.drop_missing(gaps)
        del matrices, matrix
        layouts, matrices = _build(recipe, table, sides, deletion)

    (response, covariate_terms, terms), (y, covariates, x) = layouts, matrices
    _refuse_constant_response(y, response.names)
    _refuse_name_clashes(terms, covariate_terms, recipe.intercept, table)
    return Design(
        y=y,
        x=x,
        covariates=covariates,
        response_terms=response,
        terms=terms,
        covariate_terms=covariate_terms,
        intercept=recipe.intercept,
        formula=recipe.formula,
        notes=deletion.notes(),
        n_dropped=table.nobs - len(deletion.rows),
        origin=origin.narrowed(table, deletion.rows, plain),
    )


def _screen(
    recipe: Recipe,
    table: InputTable,
    response: _Side,
    covariates: _Side,
    predictors: _Side,
) -> None:
    """Refuse columns that cannot be what the user meant."""
    for name in response.factors:
        if name not in recipe.expressions:
            columns.as_numbers(table.column(name), name)
    suspects = dict.fromkeys(suspicious_names(table))
    if suspects:
        swept = {*predictors.keys, *predictors.factors}
        suspects = {name: None for name in suspects if name in swept}
    suspects |= dict.fromkeys(predictors.irregular)
    unasked = [name for name in suspects if name not in recipe.written]
    refuse_accidental(table, unasked, recipe.mend)
    for name in covariates.irregular + predictors.irregular:
        if columns.is_text(column := table.column(name)):
            columns.refuse_numbers_as_text(column, name)
            columns.refuse_lookalike_levels(column, name)
        elif columns.is_declared(column):
            columns.refuse_partly_labelled(column, name)


def _gaps(
    recipe: Recipe, table: InputTable, sides: list[_Side], plain: Ints
) -> dict[str, Ints]:
    """Find the missing values of every column in use, a block at a time."""
    every_row = np.arange(table.nobs)
    gaps: dict[str, Ints] = {}
    for rows, positions, tile in table.tiles(plain):
        names = [table.names[position] for position in positions]
        for name, found in missing_cells(
            tile, names, table.index, every_row[rows]
        ).items():
            gaps[name] = np.concatenate([gaps.get(name, found[:0]), found])
    read = [
        recipe.expressions[name].columns if name in recipe.expressions else (name,)
        for side in sides
        for name in side.factors
    ]
    for name in dict.fromkeys(chain(*read)):
        gaps[name] = np.flatnonzero(columns.missing_in(table.column(name), name))
    return gaps


def _learn(
    recipe: Recipe, table: InputTable, sides: list[_Side], deletion: ListwiseDeletion
) -> dict[str, Reading]:
    """Learn every factor, starting over whenever a transform rules out more rows."""
    names = dict.fromkeys(chain(*(side.factors for side in sides)))
    while True:
        readings = {}
        for name in names:
            expression, numeric = recipe.expressions.get(name), name in sides[0].factors
            try:
                readings[name] = learn_factor(
                    name, expression, table, deletion.rows, numeric=numeric
                )
            except UndefinedRowsError as undefined:
                deletion.drop_undefined(name, undefined.mask)
                break
        else:
            return readings


def _products(
    recipe: Recipe, table: InputTable, sides: list[_Side], readings: dict[str, Reading]
) -> dict[Key, tuple[Product, ...]]:
    """Code the covariates and predictors together, so that none repeats another."""
    special = [key for side in sides for key in side.special.values()]
    used = np.concatenate([side.plain_positions for side in sides[1:]])
    plain = list(compress(readings, np.isin(table.positions([*readings]), used)))
    return code_terms(special, readings, plain, recipe.intercept)


def _build(
    recipe: Recipe, table: InputTable, sides: list[_Side], deletion: ListwiseDeletion
) -> tuple[list[Layout], list[Floats]]:
    readings = _learn(recipe, table, sides, deletion)
    products = _products(recipe, table, sides, readings) if readings else {}
    factors = {name: reading.factor for name, reading in readings.items()}
    values = {name: reading.values for name, reading in readings.items()}
    layouts, matrices = [], []
    for side in sides:
        coded = {at: products[key] for at, key in side.special.items()}
        layout = Layout.of(side.keys, coded, factors)
        layouts.append(layout)
        matrices.append(layout.matrix(table, side.positions, deletion.rows, values))
    return layouts, matrices


def _refuse_constant_response(y: Floats, names: list[str]) -> None:
    for name, values in zip(names, y.T, strict=True):
        if values[0] == values[-1] and (values == values[0]).all():
            raise ValueError(
                f"The response {name!r} is constant ({values[0]:g} in all "
                f"{len(values):,} rows used), so there is nothing to explain. Check "
                "the column and any subset."
            )


def _refuse_name_clashes(
    terms: Layout, covariates: Layout, intercept: bool, table: InputTable
) -> None:
    if not (terms.coded or covariates.coded or "Intercept" in table.names):
        return
    if clashes := repeated(["Intercept"] * intercept + covariates.names + terms.names):
        raise ValueError(
            f"Two coefficients would both be called {listed(clashes)}. Rename the "
            "column that has this name, or leave it out."
        )


def is_ones(table: InputTable, name: str) -> bool:
    """Tell whether a column is the kind that ``add_constant`` adds."""
    column = table.column(name)
    return columns.is_plain(column.dtype) and bool(
        (columns.as_numbers(column, name) == 1).all()
    )
