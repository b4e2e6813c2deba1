"""Build a design from arrays or frames, without a formula."""

from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.assembly import assemble
from dimred.design.design import Design
from dimred.design.formula.syntax import Key
from dimred.design.from_formula import covariate_keys
from dimred.design.input import table as tables
from dimred.design.input.columns import is_ones
from dimred.design.input.new_data import bare_frame, has_named_columns
from dimred.design.input.row_variables import Origin, are_names
from dimred.design.names import listed
from dimred.design.recipe import Recipe

# Both are keyed by the argument's name, such as "exog".
Arguments = dict[str, Any]
Names = dict[str, list[str]]


def array_design(endog: Any, exog: Any, covariates: Any = None, **how: Any) -> Design:
    """Build a design from responses and predictors, with an intercept.

    ``covariates`` holds values, or names columns of ``exog``. `Recipe` has the rest.
    """
    return assemble(_read(*_given(endog, exog, covariates), how))


def joined_arrays(endog: Any, exog: Any, covariates: Any) -> tuple[Any, pd.DataFrame]:
    """Return the arguments' values as one frame, after a reader of such frames."""
    given = _given(endog, exog, covariates)[0]
    table = _read(given, None, {}).table
    frame = pd.concat([part.set_axis(table.index) for part in table.frames], axis=1)
    ends = pairwise(np.cumsum([0, *(part.shape[1] for part in table.frames)]))
    parts = {what: slice(*own) for what, own in zip(given, ends, strict=True)}
    return partial(_of_parts, parts), frame.set_axis(table.names, axis=1)


def _of_parts(parts: dict[str, slice], frame: pd.DataFrame, **reading: Any) -> Design:
    given = {what: frame.iloc[:, at] for what, at in parts.items()}
    return array_design(**reading | given)


def _given(endog: Any, exog: Any, covariates: Any) -> tuple[Arguments, Any]:
    """Return the arguments that hold values, and any covariates given by name."""
    if isinstance(endog, str):
        raise TypeError("endog is text. For a formula, use from_formula.")
    given = {"endog": endog, "exog": exog}
    named = covariates is None or isinstance(covariates, str | pd.Index)
    if not (named or are_names(covariates, len(_frame(endog, "endog")))):
        given["covariates"], covariates = covariates, None
    return given, covariates


def frame_design(frame: Any, **options: Any) -> Design:
    """Build a design in which every column is a predictor and there is no response."""
    return assemble(_read({"exog": frame}, None, options))


def _read(given: Arguments, covariates: Any, options: Arguments) -> Recipe:
    """Read the arguments that hold values, covariates by name, and the options."""
    frames = {what: _frame(values, what) for what, values in given.items()}
    for what, frame in frames.items():
        if len(frame) != (nobs := len(frames["exog"])):
            sizes = f"{what} has {len(frame):,} rows and exog has {nobs:,}"
            raise ValueError(f"{sizes}. Each needs one row for each observation.")
        if what == "endog" and not frame.shape[1]:
            raise ValueError("endog has no columns. Pass at least one response.")
    index = tables.common_index(given)
    names, ones = _name_columns(given, frames)
    labels = list(chain(*map(names.__getitem__, frames)))
    bare = all(type(v) is np.ndarray and v.dtype.kind in "fiub" for v in given.values())
    table = tables.InputTable([*frames.values()], labels, bare=bare)
    table.index = table.index if index is None else index
    origin = Origin(table.index, np.arange(table.nobs), index is not None, (), [])
    recipe = Recipe.of(table, origin, options)
    reserved = recipe.reserved

    response: list[Key] = [name for name in names["endog"] if name not in reserved]
    response = response or [*names["endog"]]
    fixed = covariate_keys(covariates, recipe.resolver)
    fixed += [name for name in names["covariates"] if name not in ones]
    if any(key in response for key in fixed):
        raise ValueError("The response cannot also be a covariate.")
    predictors: list[Key] = [*names["exog"]]
    if fixed or ones or reserved:
        predictors = list(recipe.others([*response, *fixed, *ones]))

    columns = names["exog"] + names["covariates"]
    for name in set(reserved).intersection(names["exog"]).difference(fixed, ones):
        columns.remove(name)
    ones_at = columns.index(ones[0]) if ones else None
    for name in ones:
        columns.remove(name)
    before = frozenset(columns[:ones_at] if ones and ones[0] in names["exog"] else ())
    origin = replace(origin, array_columns=columns, ones_at=ones_at, before_ones=before)
    return replace(recipe, origin=origin, terms=(response, fixed, predictors))


def _name_columns(given: Arguments, frames: Arguments) -> tuple[Names, list[str]]:
    """Return the names of each argument's columns, and of those that are intercepts."""
    names: Names = {"exog": [], "covariates": [], "endog": []}
    ones = []
    for what in filter(given.__contains__, list(names)):
        labels = names[what] = _names(given[what], frames[what], what, names["exog"])
        at = None if what == "endog" else _ones_column(frames[what])
        if at is not None and ("endog" in given or labels[at] == "Intercept"):
            if _is_bare(given[what]):
                # The numbering skips the intercept, as in statsmodels.
                labels[at:] = [f"const of {what}", *labels[at:-1]]
            ones.append(labels[at])
    for what in ("endog", "covariates"):
        if names[what] and (shared := set(names[what]).intersection(names["exog"])):
            raise ValueError(
                f"{listed(sorted(shared))} is in both {what} and exog. Drop it from "
                "exog, or rename it if they are different variables."
            )
    return names, ones


def _is_bare(values: Any) -> bool:
    return getattr(values, "name", None) is None and not has_named_columns(values)


def _frame(values: Any, what: str) -> pd.DataFrame:
    if isinstance(values := tables.as_pandas(values), pd.Series):
        return values.to_frame()
    return (bare_frame if _is_bare(values) else tables.as_frame)(values, what)


@lru_cache(maxsize=8)
def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    names = tuple(f"{prefix}{number}" for number in range(1, count + 1))
    return ("y",) if names == ("y1",) else names


def _names(values: Any, frame: pd.DataFrame, what: str, taken: list[str]) -> list[str]:
    # The default labels 0, 1, ... of two frames would clash.
    unnamed = what != "exog" and isinstance(frame.columns, pd.RangeIndex)
    if not (_is_bare(values) or unnamed):
        return tables.names_of(frame)
    prefix = {"endog": "y", "exog": "x", "covariates": "z"}[what]
    names = list(_numbered(prefix, frame.shape[1]))
    while taken and not set(names).isdisjoint(taken):
        names = [f"{name}_" for name in names]
    return names


def _ones_column(frame: pd.DataFrame) -> int | None:
    # A few rows rule out nearly every column, without a pass over the data.
    sample = frame.iloc[:: max(1, len(frame) // 4)].to_numpy()
    if sample.dtype.kind not in "fiu":
        sample = np.where(pd.isna(sample), 0, sample.astype(object))
    suspects = np.flatnonzero((sample == 1).all(axis=0)).tolist()
    return next((at for at in suspects if is_ones(frame.iloc[:, at])), None)
