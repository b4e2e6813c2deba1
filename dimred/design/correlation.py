"""Build a design from a published correlation matrix."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Floats
from dimred.design.design import Design
from dimred.design.formula.syntax import name_of, sides_of
from dimred.design.formula.terms import Layout
from dimred.design.from_formula import with_formula
from dimred.design.input.row_variables import Origin
from dimred.design.input.table import InputTable, as_frame
from dimred.design.names import listed
from dimred.design.recipe import Recipe
from dimred.numerics.sample import Sample

# Allows for single precision, but not for a misprint.
TOLERANCE = 1e-6


def correlation_design(
    formula: str, corr: Any, nobs: int, *, sd: Any = None, mean: Any = None
) -> tuple[Design, Sample]:
    """Build a design without rows, and the sample that stands in for them."""
    sides = sides_of(formula)
    if isinstance(corr, np.ndarray | list):
        code = "pandas.DataFrame(corr, index=names, columns=names)"
        raise TypeError(f"corr needs the variables' names: pass {code}.")
    table = InputTable([as_frame(corr, "corr")], where="the correlation matrix")
    matrix = _completed(_square(table), table.names)
    origin = Origin(pd.RangeIndex(0), np.arange(0))
    recipe = with_formula(Recipe.of(table, origin, {}), formula, sides, None)
    response, _, predictors = recipe.terms
    keys = predictors + response
    if derived := [name_of(k) for k in keys if k not in table.position]:
        mend = "Use variables of the matrix, or from_formula on the raw data."
        raise ValueError(f"{listed(derived)} cannot be computed from corr. {mend}")
    if len(response) > 1 or not recipe.intercept:
        raise ValueError("A model from correlations has one response and an intercept.")
    if "Intercept" in predictors:
        raise ValueError("A variable cannot be called 'Intercept'. Rename it.")
    used = [str(key) for key in keys]
    correlation = matrix[np.ix_(table.positions(used), table.positions(used))]
    spread = _by_variable(sd, "sd", table.names, used)
    if flat := [name for name, value in zip(used, spread, strict=True) if value <= 0]:
        raise ValueError(f"sd must be positive, but is not for {listed(flat)}.")
    centre = _by_variable(mean, "mean", table.names, used)
    y, covariates, x = (np.empty((0, len(own))) for own in recipe.terms)
    layouts = Layout(response), Layout([]), Layout(predictors)
    sample = Sample.of_moments(correlation, spread, centre, _count(nobs, correlation))
    return Design(y, covariates, x, *layouts, origin, formula), sample


def _square(table: InputTable) -> Floats:
    """Return the numbers, with the rows in the order of the columns."""
    size = len(table.names)
    if table.nobs != size or not size:
        raise ValueError(
            f"corr must be square, but has {table.nobs} rows and {size} columns. If "
            "its first column holds the names, read it with index_col=0."
        )
    matrix = table.matrix(np.arange(size), np.arange(size))
    labels = list(map(str, table.index))
    if set(labels) == set(table.names):
        return matrix[np.argsort(table.positions(labels))]
    if not table.index.equals(pd.RangeIndex(size)):
        raise ValueError(
            "The rows and columns of corr must have the same names, but these are on "
            f"one side only: {listed(sorted(set(labels) ^ set(table.names)))}."
        )
    return matrix


def _completed(given: Floats, names: list[str]) -> Floats:
    """Mirror a triangle, and check that the result is a correlation matrix."""

    def refuse(bad: Bools, problem: str) -> None:
        if bad.any():
            row, column = np.argwhere(bad)[0]
            entry = f"the entry for {names[row]!r} and {names[column]!r}"
            raise ValueError(f"corr {problem}: {entry} is {matrix[row, column]:g}.")

    diagonal = np.eye(len(given), dtype=bool)
    matrix = np.where(np.isnan(given), given.T, given)
    matrix[diagonal & np.isnan(matrix)] = 1.0
    refuse(np.isnan(matrix), "needs a value for every pair")
    mend = "divide covariances by both standard deviations, and pass those as sd="
    not_one = abs(matrix - 1) > TOLERANCE
    refuse(diagonal & not_one, f"must have ones on its diagonal ({mend})")
    refuse(abs(matrix) > 1 + TOLERANCE, "must lie between -1 and 1")
    lopsided = abs(matrix - matrix.T) > TOLERANCE
    refuse(lopsided, "must be symmetric, or have NaN in one triangle")
    matrix = np.where(diagonal, 1.0, np.clip((matrix + matrix.T) / 2, -1, 1))
    values, vectors = np.linalg.eigh(matrix)
    if values[0] < -TOLERANCE:
        involved = [names[at] for at in np.argsort(-abs(vectors[:, 0]))[:3]]
        raise ValueError(
            "corr is not positive semidefinite (its smallest eigenvalue is "
            f"{values[0]:.3g}), so no data have these correlations. Look for a "
            f"misprint, coarse rounding or pairwise deletion around {listed(involved)}."
        )
    return matrix


def _count(nobs: Any, correlation: Floats) -> int:
    if isinstance(nobs, bool) or not isinstance(nobs, Real):
        raise TypeError(f"nobs must be a whole number, not {type(nobs).__name__}.")
    if not float(nobs).is_integer() or float(nobs) < 2:
        raise ValueError(f"nobs must be a whole number of 2 or more, not {nobs}.")
    rank = np.linalg.matrix_rank(correlation, TOLERANCE, hermitian=True)
    if (count := int(float(nobs))) <= rank:
        need = f"rank {rank}, which takes at least {rank + 1} observations"
        raise ValueError(f"nobs={count} is too few: these correlations have {need}.")
    return count


def _by_variable(values: Any, what: str, names: list[str], used: list[str]) -> Floats:
    if values is None:
        return np.ones(len(used)) if what == "sd" else np.zeros(len(used))
    if isinstance(values, Mapping | pd.Series):
        by_name = {str(name): value for name, value in values.items()}
    elif np.shape(values) == (len(names),):
        by_name = dict(zip(names, values, strict=True))
    else:
        raise ValueError(
            f"{what} needs one value for each of the {len(names)} variables of corr, "
            "in their order, or a dict or Series by name."
        )
    chosen = pd.Series([by_name.get(name) for name in used], dtype=object)
    numbers = pd.to_numeric(chosen, errors="coerce").to_numpy(dtype=float, copy=True)
    if lacking := [used[at] for at in np.flatnonzero(~np.isfinite(numbers))]:
        raise ValueError(f"{what} has no finite number for {listed(lacking)}.")
    return numbers
