"""Turn terms and a table into a design: the one path that every interface takes."""

from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np

from dimred.arrays import Floats, Ints
from dimred.design.design import Design
from dimred.design.formula.coding import Coded, code_terms, numbered
from dimred.design.formula.expressions import UndefinedRowsError
from dimred.design.formula.factors import Demand, Reading, Values, learn_factor
from dimred.design.formula.syntax import factors_of
from dimred.design.formula.terms import Layout
from dimred.design.input import accidents, columns, events, leaks
from dimred.design.input.row_variables import Origin
from dimred.design.input.rows import ListwiseDeletion, missing_cells
from dimred.design.names import listed, quoted, repeated
from dimred.design.recipe import Recipe, vet_columns


def assemble(recipe: Recipe, origin: Origin, missing: str) -> Design:
    """Check the columns, drop incomplete rows and build the three matrices."""
    design = _assembled(recipe, origin, missing)
    copies = _copies_of_outcome(design, recipe)
    keys = recipe.predictors if copies else []
    if not (rest := [key for key in keys if set(factors_of(key)).isdisjoint(copies)]):
        return design
    formula = " - ".join([str(recipe.formula), *map(quoted, copies)])
    notes = (*recipe.notes, leaks.copy_note(copies), leaks.LEFT_OUT)
    recipe = replace(recipe, predictors=rest, formula=formula, notes=notes)
    return _assembled(recipe, origin, missing)


def _assembled(recipe: Recipe, origin: Origin, missing: str) -> Design:
    given = recipe.table.nobs
    recipe, origin = _without_weightless(recipe, origin)
    table, deletion = recipe.table, ListwiseDeletion(recipe.table, missing)
    vet_columns(recipe)
    plain = np.concatenate([side.plain_positions for side in recipe.sides])
    if recipe.variables or recipe.factors:
        # Levels and transforms must be learnt from the rows that stay.
        deletion.drop_missing(_gaps(recipe, plain))
    with deletion.blamed():
        layouts, matrices, values = _build(recipe, deletion)
        gaps: dict[str, Ints] = {}
        for layout, x in zip(layouts, matrices, strict=True):
            names, rows = layout.names, deletion.rows
            gaps |= missing_cells(x, names, table.index, rows, check_range=True)
        if gaps:
            deletion.drop_missing(gaps)
            del matrices, x
            layouts, matrices, values = _build(recipe, deletion)
        (response, covariate_terms, terms), (y, covariates, x) = layouts, matrices
        if terms.coded or covariate_terms.coded or "Intercept" in table.names:
            names = ["Intercept"] * recipe.intercept + covariate_terms.names
            if clashes := repeated(names + terms.names):
                cause = f"Two coefficients would both be called {listed(clashes)}."
                raise ValueError(f"{cause} Rename that column, or leave it out.")
        scales = {name: f.scale for name, f in terms.factors.items() if f.scale}
        notes = (*deletion.notes(), *recipe.notes, *accidents.scoring_notes(scales))
        if weightless := given - table.nobs:
            dropped = f"Dropped {weightless:,} of {given:,} rows with zero weight."
            notes = (dropped, *notes)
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
            factor_values=values,
            written=frozenset(recipe.written),
            n_dropped=table.nobs - len(deletion.rows),
            origin=origin.narrowed(table, deletion.rows, plain),
            response=recipe.kind,
        )
        return _with_outcome(design, recipe, deletion)


def _without_weightless(recipe: Recipe, origin: Origin) -> tuple[Recipe, Origin]:
    """Leave out the rows of zero weight, as if they had not been given."""
    given = recipe.variables.get("weights")
    if not given or not recipe.table.nobs:
        return recipe, origin
    if not ((weights := given.sizes("weight")) > 0).any():
        cause = f"{given.name!r} is zero or missing in all"
        raise ValueError(f"No row has a positive weight: {cause}.")
    if len(rows := np.flatnonzero(weights != 0)) == len(weights):
        return recipe, origin
    variables = {option: v.take(rows) for option, v in recipe.variables.items()}
    recipe = replace(recipe, table=recipe.table.take(rows), variables=variables)
    return recipe, replace(origin, rows=origin.rows[rows])


def _with_outcome(design: Design, recipe: Recipe, deletion: ListwiseDeletion) -> Design:
    """Read the response as its kind asks, and add the row variables."""
    rows = deletion.rows
    given = {option: v.take(rows) for option, v in recipe.variables.items()}
    index, found = design.index, dict[str, Any]()
    if recipe.has_classes:
        (factor,) = design.response_terms.factors.values()
        labels = events.class_labels(factor.levels or (), factor.name, design.nobs)
        found["classes"] = labels
        if recipe.kind == "binary":
            in_order = factor.name.startswith("C(") and "levels" in factor.name
            classes = events.binary_classes(labels, factor.name, recipe.event, in_order)
            marks = [label == classes[1] for label in labels]
            coded = {0: numbered(factor.name, marks)}
            found["classes"] = classes
            found["y"] = np.array(marks, float)[design.y.astype(int)]
            found["response_terms"] = replace(design.response_terms, coded=coded)
    elif recipe.kind != "numbers" and design.y.shape[1] > 1:
        raise ValueError("This family takes one response, in one column.")
    if status := recipe.variables.get("status"):
        labels, found["classes"] = events.status_classes(
            status.values, rows, status.name, status.title, recipe.event
        )
        found["status_labels"] = labels
        found["status"] = events.coded_status(
            given["status"].values, labels, found["classes"][1], status.name
        )
        uncensored = found["status"].all()
        if uncensored and design.n_dropped > 2 and status.values.nunique() > 1:
            raise ValueError(
                f"Every censored row was lost. {deletion.notes()[0]} Leave out any "
                "column that is filled in only for rows with the event."
            )
        entry = given["entry"].numbers() if "entry" in given else None
        times, found["entry"] = events.checked_times(
            design.y[:, 0], entry, design.response_names[0], index
        )
        found["y"] = times[:, None]
    if recipe.event is not None and len(labels) > 2:
        others = listed(label for label in labels if label != recipe.event)
        note = f"The event is {recipe.event!r}. Rows with {others} count as without it."
        found["remarks"] = (*design.remarks, note)
    if recipe.kind == "counts":
        counts = events.checked_counts(design.y[:, 0], design.response_names[0], index)
        found["y"] = counts[:, None]
    if weights := given.get("weights"):
        found["weights"] = weights.numbers().copy()
    if exposure := given.get("exposure"):
        found["offset"] = exposure.logarithms()
    if strata := given.get("strata"):
        columns.refuse_lookalikes(strata.values, strata.name)
        levels = columns.levels_of(strata.values, strata.name, len(rows))
        found["strata_levels"] = levels
        found["strata"] = columns.level_codes(strata.values, levels, strata.name)
    if groups := given.get("groups"):
        column = groups.source and groups.source.column
        found["groups"] = column or groups.values.rename(groups.name).copy()
    # Matched sets are fitted as strata with one time, in which only the status varies.
    for name, y in zip(design.response_names, found.get("y", design.y).T, strict=True):
        if "strata" not in found and y[0] == y[-1] and (y == y[0]).all():
            raise events.constant_error(name, f"{y[0]:g}", len(y))
    readers = {option: v.source for option, v in given.items()}
    return replace(design, row_sources=readers, **found)


def _copies_of_outcome(design: Design, recipe: Recipe) -> list[str]:
    """Return its copies under ``.``, and refuse columns that it was made from."""
    x, names, in_formula = design.x, design.terms.plain_names, bool(recipe.formula)
    varies = design.status is not None and np.ptp(design.status) > 0
    status: list[Any] = [design.status] if varies else []
    outcomes = [*status, *design.y.T[: leaks.MAX_RESPONSES]]
    if design.response == "classes" and in_formula:
        outcomes += leaks.reordered(outcomes[0], x)
    # In arrays, numbers were chosen one by one; a copy among them only gets a note.
    searched = outcomes if in_formula else status
    copies = [names[at] for y in searched for at in leaks.copies_of(y, x)]
    sources = [names[at] for y in searched for at in leaks.sources_of(y, x)]
    factors = [name for name, f in design.terms.factors.items() if f.levels or f.scale]
    for outcome, name in product(outcomes, factors):
        codes = design.factor_values[name].ravel().astype(int)
        sources += [name] * leaks.recodes(outcome, codes, len(factors))
    asked = {"", *recipe.written}
    found = [name for name in dict.fromkeys(copies + sources) if name not in asked]
    if refused := [name for name in found if not (in_formula and name in copies)]:
        raise accidents.UnwantedColumnError(
            f"The outcome is a function of {listed(refused)}, as when it was made from "
            "that column, so the fit would only find that again. "
            + accidents.leaving_out(recipe.table, refused, in_formula)
            + accidents.MEANT * in_formula
            + " If it labels subjects, pass it beside the data as groups=."
        )
    return found


def _gaps(recipe: Recipe, plain: Ints) -> dict[str, Ints]:
    """Find the missing values of every column in use, a block at a time."""
    table, every_row = recipe.table, np.arange(recipe.table.nobs)
    gaps: dict[str, Ints] = {}
    for rows, positions, tile in table.tiles(plain):
        names = [table.names[position] for position in positions]
        in_tile = missing_cells(tile, names, table.index, every_row[rows])
        for name, found in in_tile.items():
            gaps[name] = np.concatenate([gaps.get(name, found[:0]), found])
    how = recipe.expressions
    read = (how[name].required if name in how else [name] for name in recipe.factors)
    for name in dict.fromkeys(chain(*read)):
        gaps[name] = np.flatnonzero(columns.missing_in(table.column(name), name))
    return gaps | {v.name: v.gaps() for v in recipe.variables.values()}


def _learn(recipe: Recipe, deletion: ListwiseDeletion) -> dict[str, Reading]:
    """Learn every factor, starting over whenever a transform rules out more rows."""
    demands: dict[str, Demand] = dict.fromkeys(recipe.scored, "scores")
    for name in recipe.sides[0].factors:
        demands[name] = "classes" if recipe.has_classes else "numbers"
    done: dict[str, Reading] = {}
    while len(done) < len(recipe.factors):
        name = recipe.factors[len(done)]
        how, demand = recipe.expressions.get(name), demands.get(name)
        try:
            done[name] = learn_factor(name, how, recipe.table, deletion.rows, demand)
        except UndefinedRowsError as undefined:
            deletion.drop_undefined(name, undefined.mask)
            done.clear()
    return done


def _products(recipe: Recipe, readings: dict[str, Reading]) -> Coded:
    """Code the covariates and predictors together, so that none repeats another."""
    sides = recipe.sides[1:] if recipe.has_classes else recipe.sides
    special = [key for side in sides for key in side.special.values()]
    # A plain main effect decides how its interactions are coded.
    plain = {*recipe.covariates, *recipe.predictors}.difference(special)
    keys = [name for name in readings if name in plain] + special
    products = code_terms(keys, readings, recipe.intercept)
    if recipe.has_classes:
        factor = readings[recipe.factors[0]].factor
        products[recipe.response[0]] = numbered(factor.name, range(factor.width))
    return products


def _build(
    recipe: Recipe, deletion: ListwiseDeletion
) -> tuple[list[Layout], list[Floats], dict[str, Values]]:
    readings = _learn(recipe, deletion)
    products = _products(recipe, readings) if readings else {}
    factors = {name: reading.factor for name, reading in readings.items()}
    values = {name: reading.values for name, reading in readings.items()}
    table, layouts, matrices = recipe.table, [], []
    for side in recipe.sides:
        coded = {at: products[key] for at, key in side.special.items()}
        layouts.append(layout := Layout(side.keys, coded, factors))
        matrices.append(layout.matrix(table, side.positions, deletion.rows, values))
    return layouts, matrices, values
