"""Turn terms and a table into a design: the one path that every interface takes."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain, compress

import numpy as np

from dimred.design.design import Design
from dimred.design.formula.coding import Product, code_terms, indicator
from dimred.design.formula.expressions import UndefinedRowsError
from dimred.design.formula.factors import Demand, Reading, Values, learn_factor
from dimred.design.formula.syntax import Key
from dimred.design.formula.terms import Layout
from dimred.design.input import accidents, columns, events
from dimred.design.input.row_variables import Origin, checked_weights
from dimred.design.input.rows import ListwiseDeletion, missing_cells
from dimred.design.input.table import InputTable
from dimred.design.recipe import (
    Recipe,
    Side,
    columns_to_score,
    refuse_constant_response,
    refuse_name_clashes,
    vet_columns,
)
from dimred.numerics.arrays import Floats, Ints


def assemble(recipe: Recipe, table: InputTable, origin: Origin, missing: str) -> Design:
    """Check the columns, drop incomplete rows and build the three matrices."""
    given = table.nobs
    recipe, table, origin = _without_weightless(recipe, table, origin)
    deletion = ListwiseDeletion(table, missing)
    sides = [
        Side(recipe.response, table, coded=recipe.binary),
        Side(recipe.covariates, table),
        Side(recipe.predictors, table),
    ]
    vet_columns(recipe, table, *sides)
    if recipe.score_ordered:
        sides[2].scored = columns_to_score(table, sides[2], sides[1])
    plain = np.concatenate([side.plain_positions for side in sides])
    if recipe.weights or recipe.status or any(side.special for side in sides):
        # Levels and transforms must be learnt from the rows that stay.
        deletion.drop_missing(_gaps(recipe, table, sides, plain))
    layouts, matrices, values = _build(recipe, table, sides, deletion)
    gaps: dict[str, Ints] = {}
    for layout, matrix in zip(layouts, matrices, strict=True):
        gaps |= missing_cells(
            matrix, layout.names, table.index, deletion.rows, check_range=True
        )
    if gaps:
        deletion.drop_missing(gaps)
        del matrices, matrix
        layouts, matrices, values = _build(recipe, table, sides, deletion)

    (response, covariate_terms, terms), (y, covariates, x) = layouts, matrices
    refuse_constant_response(y, response.names)
    refuse_name_clashes(terms, covariate_terms, recipe.intercept, table)
    scales = {name: f.scale for name, f in terms.factors.items() if f.scale}
    notes = (*deletion.notes(), *recipe.notes, *accidents.scoring_notes(scales))
    if weightless := given - table.nobs:
        notes = (f"Dropped {weightless:,} of {given:,} rows with zero weight.", *notes)
    design = Design(
        y=y,
        x=x,
        covariates=covariates,
        response_terms=response,
        terms=terms,
        covariate_terms=covariate_terms,
        intercept=recipe.intercept,
        formula=recipe.formula,
        remarks=notes,
        factor_values=values if terms.crossed or covariate_terms.crossed else {},
        written=frozenset(recipe.written),
        n_dropped=table.nobs - len(deletion.rows),
        origin=origin.narrowed(table, deletion.rows, plain),
    )
    return _with_row_variables(design, recipe, deletion.rows)


def _without_weightless(
    recipe: Recipe, table: InputTable, origin: Origin
) -> tuple[Recipe, InputTable, Origin]:
    """Leave out the rows of zero weight, as if they had not been given."""
    if recipe.weights is None or not table.nobs:
        return recipe, table, origin
    rows = np.flatnonzero(checked_weights(recipe.weights, table.index) != 0)
    if len(rows) == table.nobs:
        return recipe, table, origin
    status = recipe.status and recipe.status.take(rows)
    return (
        replace(recipe, weights=recipe.weights.take(rows), status=status),
        table.take(rows),
        replace(origin, rows=origin.rows[rows]),
    )


def _with_row_variables(design: Design, recipe: Recipe, rows: Ints) -> Design:
    """Add the weights and the status of the rows kept, and the labels of events."""
    if recipe.binary:
        (factor,) = design.response_terms.factors.values()
        design = replace(design, classes=factor.levels)
    if weights := recipe.weights:
        values = columns.as_numbers(weights.values, weights.name)
        design = replace(design, weights=values[rows])
    if status := recipe.status:
        events.refuse_bad_times(design.y, design.response_names, design.index)
        classes = events.status_classes(status, rows)
        design = replace(
            design,
            status=events.coded_status(status.values.iloc[rows], classes, status.name),
            status_column=status.source if status.is_column else None,
            classes=classes,
        )
    return design


def _gaps(
    recipe: Recipe, table: InputTable, sides: list[Side], plain: Ints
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
        recipe.expressions[name].required if name in recipe.expressions else (name,)
        for side in sides
        for name in side.factors
    ]
    for name in dict.fromkeys(chain(*read)):
        gaps[name] = np.flatnonzero(columns.missing_in(table.column(name), name))
    for variable in filter(None, (recipe.weights, recipe.status)):
        gaps[variable.name] = variable.gaps()
    return gaps


def _learn(
    recipe: Recipe, table: InputTable, sides: list[Side], deletion: ListwiseDeletion
) -> dict[str, Reading]:
    """Learn every factor, starting over whenever a transform rules out more rows."""
    names = dict.fromkeys(chain(*(side.factors for side in sides)))
    demands: dict[str, Demand] = dict.fromkeys(sides[2].scored, "scores")
    demands |= dict.fromkeys(
        sides[0].factors, "classes" if recipe.binary else "numbers"
    )
    while True:
        readings = {}
        for name in names:
            expression = recipe.expressions.get(name)
            try:
                readings[name] = learn_factor(
                    name, expression, table, deletion.rows, demand=demands.get(name)
                )
            except UndefinedRowsError as undefined:
                deletion.drop_undefined(name, undefined.mask)
                break
        else:
            return readings


def _products(
    recipe: Recipe, table: InputTable, sides: list[Side], readings: dict[str, Reading]
) -> dict[Key, tuple[Product, ...]]:
    """Code the covariates and predictors together, so that none repeats another."""
    coded = sides[1:] if recipe.binary else sides
    special = [key for side in coded for key in side.special.values()]
    used = np.concatenate([side.plain_positions for side in sides[1:]])
    plain = list(compress(readings, np.isin(table.positions([*readings]), used)))
    products = code_terms(special, readings, plain, recipe.intercept)
    if recipe.binary:
        products[sides[0].keys[0]] = indicator(sides[0].factors[0])
    return products


def _build(
    recipe: Recipe, table: InputTable, sides: list[Side], deletion: ListwiseDeletion
) -> tuple[list[Layout], list[Floats], dict[str, Values]]:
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
    return layouts, matrices, values


def is_ones(table: InputTable, name: str) -> bool:
    """Tell whether a column is the kind that ``add_constant`` adds."""
    column = table.column(name)
    return columns.is_plain(column.dtype) and bool(
        (columns.as_numbers(column, name) == 1).all()
    )
