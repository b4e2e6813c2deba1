"""Turn terms and a table into a design: the one path that every interface takes."""

from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np

from dimred.arrays import Ints
from dimred.design.design import Design
from dimred.design.formula.coding import Coded, code_terms, numbered
from dimred.design.formula.expressions import UndefinedRowsError
from dimred.design.formula.factors import Demand, Reading, learnt
from dimred.design.formula.syntax import factors_of
from dimred.design.formula.terms import Layout
from dimred.design.input import accidents, columns, events, leaks
from dimred.design.input.rows import ListwiseDeletion, missing_cells
from dimred.design.names import listed, quoted, repeated
from dimred.design.recipe import Recipe, vet_columns


def assemble(recipe: Recipe) -> Design:
    """Check the columns, drop incomplete rows and build the three matrices."""
    design = _assembled(recipe)
    copies = _copies_of_outcome(design, recipe)
    keys = design.terms.keys if copies else []
    if not (rest := [key for key in keys if set(factors_of(key)).isdisjoint(copies)]):
        return design
    formula = " - ".join([str(recipe.formula), *map(quoted, copies)])
    notes = (*recipe.notes, leaks.copy_note(copies), leaks.LEFT_OUT)
    terms = (*recipe.terms[:2], rest)
    return _assembled(replace(recipe, terms=terms, formula=formula, notes=notes))


def _assembled(whole: Recipe) -> Design:
    recipe, nobs = _without_weightless(whole), whole.table.nobs
    deletion = ListwiseDeletion(recipe.table, recipe.missing)
    vet_columns(recipe)
    if recipe.variables or recipe.factors:
        # Levels and transforms must be learnt from the rows that stay.
        deletion.drop(_gaps(recipe))
    with deletion.blamed():
        design = _with_outcome(_built(recipe, deletion), recipe, deletion)
    if weightless := nobs - recipe.table.nobs:
        note = f"Dropped {weightless:,} of {nobs:,} rows with zero weight."
        return replace(design, remarks=(note, *design.remarks))
    return design


def _built(recipe: Recipe, deletion: ListwiseDeletion) -> Design:
    """Build the matrices, and again if they show gaps."""
    readings = _learn(recipe, deletion)
    products = _products(recipe, readings) if readings else {}
    factors = {name: reading.factor for name, reading in readings.items()}
    values = {name: reading.values for name, reading in readings.items()}
    table, rows = recipe.table, deletion.rows
    index = table.index if len(rows) == table.nobs else table.index[rows]
    layouts, matrices, gaps = [], [], dict[str, Ints]()
    for side in recipe.sides:
        coded = {at: products[key] for at, key in side.special.items()}
        layouts.append(layout := Layout(side.keys, coded, factors))
        matrices.append(layout.matrix(table, side.positions, rows, values))
        gaps |= missing_cells(matrices[-1], layout.names, index, check_range=True)
    if gaps:
        deletion.drop(gaps)
        del matrices
        return _built(recipe, deletion)

    (y, z, x), (response, covariates, terms) = matrices, layouts
    if terms.coded or covariates.coded or "Intercept" in table.names:
        names = ["Intercept"] * recipe.intercept + covariates.names + terms.names
        if clashes := repeated(names):
            cause = f"Two coefficients would both be called {listed(clashes)}."
            raise ValueError(f"{cause} Rename that column, or leave it out.")
    notes = (*deletion.notes(), *recipe.notes)
    if scales := {name: f.scale for name, f in terms.factors.items() if f.scale}:
        notes += (accidents.scoring_note(scales),)
    return Design(
        *(y, z, x, response, covariates, terms),
        origin=recipe.origin.narrowed(table, rows, recipe.plain),
        formula=recipe.formula,
        intercept=recipe.intercept,
        remarks=notes,
        n_dropped=table.nobs - len(rows),
        written=frozenset(recipe.written),
        factor_values=values,
        response=recipe.response,
    )


def _without_weightless(recipe: Recipe) -> Recipe:
    """Leave out the rows of zero weight, as if they had not been given."""
    given = recipe.variables.get("weights")
    if not given or not recipe.table.nobs:
        return recipe
    if not ((weights := given.sizes("weight")) > 0).any():
        cause = f"{given.name!r} is zero or missing in all"
        raise ValueError(f"No row has a positive weight: {cause}.")
    if len(rows := np.flatnonzero(weights != 0)) == len(weights):
        return recipe
    table = recipe.table.take(rows)
    origin = replace(recipe.origin, rows=recipe.origin.rows[rows])
    variables = {option: v.take(rows) for option, v in recipe.variables.items()}
    return replace(recipe, table=table, origin=origin, variables=variables)


def _with_outcome(design: Design, recipe: Recipe, deletion: ListwiseDeletion) -> Design:
    """Read the response as its kind asks, and add the row variables."""
    rows = deletion.rows
    given = {option: v.take(rows) for option, v in recipe.variables.items()}
    index, left, found = design.index, design.response_terms, dict[str, Any]()
    if recipe.response != "numbers" and max(len(left.names), len(left.factors)) > 1:
        names = listed(left.term_names)
        raise ValueError(f"This family takes one response, in one column, not {names}.")
    if recipe.has_classes:
        (factor,) = left.factors.values()
        labels = events.class_labels(factor.levels or (), factor.name, design.nobs)
        found["classes"] = labels
        if recipe.response == "binary":
            in_order = factor.name.startswith("C(") and "levels" in factor.name
            classes = events.binary_classes(labels, factor.name, recipe.event, in_order)
            marks = [label == classes[1] for label in labels]
            coded = {0: numbered(factor.name, marks)}
            found["classes"] = classes
            found["y"] = np.array(marks, float)[design.y.astype(int)]
            found["response_terms"] = replace(left, coded=coded)
    if status := recipe.variables.get("status"):
        cells = status.values, rows, status.name, status.title
        labels, found["classes"] = events.status_classes(*cells, recipe.event)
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
        y, name = design.y[:, 0], design.response_names[0]
        times, found["entry"] = events.checked_times(y, entry, name, index)
        found["y"] = times[:, None]
    if recipe.event is not None and len(labels) > 2:
        others = listed(label for label in labels if label != recipe.event)
        note = f"The event is {recipe.event!r}. Rows with {others} count as without it."
        found["remarks"] = (*design.remarks, note)
    if recipe.response == "counts":
        counts = events.checked_counts(design.y[:, 0], design.response_names[0], index)
        found["y"] = counts[:, None]
    if weights := given.get("weights"):
        found["weights"] = weights.numbers().copy()
    if exposure := given.get("exposure"):
        found["offset"] = exposure.logarithms()
    if strata := given.get("strata"):
        levels = columns.levels_of(strata.values, strata.name, len(rows), meant=False)
        found["strata_levels"] = levels
        found["strata"] = columns.level_codes(strata.values, levels, strata.name)
    if groups := given.get("groups"):
        column = groups.source and groups.source.column
        found["groups"] = column or groups.values.rename(groups.name).copy()
    # Matched sets are fitted as strata with one time, in which only the status varies.
    for name, y in zip(design.response_names, found.get("y", design.y).T, strict=True):
        if "strata" not in found and y[0] == y[-1] and (y == y[0]).all():
            raise events.constant_error(name, f"{y[0]:g}", len(y))
    return replace(design, row_sources={o: v.source for o, v in given.items()}, **found)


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


def _gaps(recipe: Recipe) -> dict[str, Ints]:
    """Find the missing values of every column in use, a block at a time."""
    table, gaps = recipe.table, dict[str, Ints]()
    for rows, places, tile in table.tiles(recipe.plain):
        names = [table.names[position] for position in recipe.plain[places].tolist()]
        for name, found in missing_cells(tile, names, table.index[rows]).items():
            gaps[name] = np.append(gaps.get(name, found[:0]), rows.start + found)
    read = (recipe.resolver.expression(name).required for name in recipe.factors)
    others = {name: table.column(name) for name in chain(*read)}
    others |= {variable.name: variable.values for variable in recipe.variables.values()}
    for name, column in others.items():
        gaps[name] = np.flatnonzero(columns.missing_in(column, name))
    return gaps


def _learn(recipe: Recipe, deletion: ListwiseDeletion) -> dict[str, Reading]:
    """Learn every factor, starting over whenever a transform rules out more rows."""
    demands: dict[str, Demand] = dict.fromkeys(recipe.scored, "scores")
    for name in recipe.sides[0].factors:
        demands[name] = "classes" if recipe.has_classes else "numbers"
    done: dict[str, Reading] = {}
    while len(done) < len(recipe.factors):
        name = recipe.factors[len(done)]
        how = recipe.resolver.expression(name)
        try:
            done[name] = learnt(how, recipe.table, deletion.rows, demands.get(name))
        except UndefinedRowsError as undefined:
            deletion.drop({name: np.flatnonzero(undefined.mask)}, "undefined")
            done.clear()
    return done


def _products(recipe: Recipe, readings: dict[str, Reading]) -> Coded:
    """Code the covariates and predictors together, so that none repeats another."""
    sides = recipe.sides[1:] if recipe.has_classes else recipe.sides
    special = [key for side in sides for key in side.special.values()]
    # A plain main effect decides how its interactions are coded.
    plain = set(chain(*recipe.terms[1:])).difference(special)
    keys = [name for name in readings if name in plain] + special
    products = code_terms(keys, readings, recipe.intercept)
    if recipe.has_classes:
        for key in recipe.terms[0]:
            factor = readings[factors_of(key)[0]].factor
            products[key] = numbered(factor.name, range(factor.width))
    return products
