"""Build a design from a formula and a frame."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Ints
from dimred.design.assembly import assemble
from dimred.design.design import Design
from dimred.design.formula import syntax
from dimred.design.formula.r_syntax import exposure_text, without_specials, without_surv
from dimred.design.formula.resolver import Resolver
from dimred.design.formula.syntax import Key, Parser, Sides, name_of
from dimred.design.input.columns import is_ones
from dimred.design.input.row_variables import Origin, Source
from dimred.design.input.rows import subset_rows
from dimred.design.input.table import InputTable, as_frame
from dimred.design.names import listed
from dimred.design.recipe import Recipe


def formula_design(
    formula: str,
    data: Any,
    *,
    covariates: Any = None,
    subset: Any = None,
    rows: Ints | None = None,
    **options: Any,
) -> Design:
    """Build a design from patsy's formula language, with ``.`` for the other columns.

    ``rows`` holds positions, in place of ``subset``. `Recipe` has the other options.
    Only a caller that passes ``groups``, if only as None, accepts ``cluster(x)``.
    """
    left, right = syntax.sides_of(formula)
    frame = as_frame(data, "data")
    rows = rows if subset is None else subset_rows(subset, frame)
    table = InputTable([frame if rows is None else frame.take(rows)])
    origin = Origin(frame.index, np.arange(len(frame)) if rows is None else rows)
    written: dict[str, list[str]] = {}
    sides = without_surv(left, written), without_specials(right, written)
    surv, kept = left[0] if "status" in written else "", {"+", *sides[1]}
    specials = tuple(t for t in right if t not in kept)
    if isinstance(covariates, str) and covariates not in table.position:
        tokens = syntax.tokens_of(covariates.strip().removeprefix("~"))
        if (rest := without_specials(tokens, written)) != tokens:
            covariates = syntax.written_out(rest)
    resolver = Resolver(table)
    for option, texts in written.items():
        if options.get(option) is not None:
            raise ValueError(f"{option} is given twice: in the formula and by name.")
        if option == "groups" and option not in options:
            mend = f"Pass groups={texts[0]!r} to a model, or a function that takes it."
            raise ValueError(f"cluster() is not read here. {mend}")
        names = map(resolver, [exposure_text(texts)] if option == "exposure" else texts)
        options[option] = Source(map(resolver.expression, dict.fromkeys(names)))
    recipe = with_formula(Recipe.of(table, origin, options), formula, sides, covariates)
    return replace(assemble(recipe), surv=surv, specials=specials)


def with_formula(recipe: Recipe, formula: str, sides: Sides, covariates: Any) -> Recipe:
    """Expand the tokens of a formula's two sides, and the covariates, into terms."""
    table, resolver = recipe.table, recipe.resolver
    syntax.refuse_spelled_names(formula, table.names)
    left = syntax.response_tokens(sides[0], table.position)
    if not (response := list(Parser(left, resolver, None).parse().terms)):
        raise ValueError("The left of the formula names no response.")
    fixed = covariate_keys(covariates, resolver)
    syntax.refuse_numerals(sides[1], table.position)
    parser = Parser(sides[1], resolver, recipe.others(response + fixed))
    right = parser.parse()
    intercept = right.intercept is not False
    if intercept and "Intercept" in right.terms and is_ones(table.column("Intercept")):
        del right.terms["Intercept"]
    roles = {"the response": response, "a covariate": fixed, "a predictor": right.terms}
    for first, second in combinations(roles, 2):
        if shared := listed(name_of(k) for k in roles[first] if k in roles[second]):
            raise ValueError(f"{shared} cannot be both {first} and {second}. Keep one.")
    # Between two numbers, a ratio may have been expected.
    notes = tuple(
        f"{text} nests one term in another, as in patsy. For a ratio, write I({text})."
        for text, factors in parser.quotients.items()
        if table.plain[table.positions(factors)].all()
    )
    recipe = replace(recipe, terms=(response, fixed, list(right.terms)), notes=notes)
    return replace(recipe, formula=formula, intercept=intercept, written=parser.written)


def covariate_keys(covariates: Any, resolver: Resolver) -> list[Key]:
    if covariates is None:
        return []
    if isinstance(covariates, str):
        if covariates in resolver.table.position:
            return [covariates]
        tokens = syntax.tokens_of(covariates.strip().removeprefix("~"))
        syntax.refuse_spelled_names(covariates, resolver.table.names)
        syntax.refuse_numerals(tokens, resolver.table.position)
        parsed = Parser(tokens or ["1"], resolver, None).parse()
        if parsed.intercept is False:
            raise ValueError("Remove the intercept in the formula, not in covariates.")
        return list(parsed.terms)
    if not isinstance(covariates, list | tuple | pd.Index):
        given = type(covariates).__name__
        wanted = "text such as 'age + sex' or a list of column names"
        raise TypeError(f"With a formula, covariates must be {wanted}, not {given}.")
    if lacking := [n for n in map(str, covariates) if n not in resolver.table.position]:
        raise resolver.table.absent(lacking[0])
    return list(dict.fromkeys(map(str, covariates)))
