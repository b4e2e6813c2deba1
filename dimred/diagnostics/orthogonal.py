"""Replace columns of a frame by their residuals on other columns."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, column_squares, ratio
from dimred.design import Design, formula_design, frame_design
from dimred.design.input.table import InputTable, as_frame
from dimred.design.names import as_names
from dimred.numerics.sample import Sample
from dimred.report.apa import listing


def orthogonalize(
    frame: Any, columns: Any = None, *, standardize: bool = False, missing: str = "drop"
) -> pd.DataFrame:
    """Centre each column and remove from it what the columns before it explain.

    This is Gram-Schmidt orthogonalization. It adds no information: a regression
    on the new columns fits exactly as before, and each coefficient now ignores
    the later columns instead of holding them fixed.

    Parameters
    ----------
    frame : DataFrame
    columns : list of labels, optional
        Numeric columns, in order of priority. By default, all of them.
    standardize : bool
        Give each new column a standard deviation of one.
    missing : {"drop", "raise"}
        With ``"drop"``, a row that lacks any column used gets NaN in the new ones.

    Returns
    -------
    DataFrame
        A copy with those columns replaced. One with nothing left is all zeros.

    Examples
    --------
    >>> import pandas as pd
    >>> import dimred
    >>> frame = pd.DataFrame({"a": [1, 2, 3], "b": [1, 5, 3]})
    >>> dimred.orthogonalize(frame, ["a", "b"]).round(6) + 0.0
         a    b
    0 -1.0 -1.0
    1  0.0  2.0
    2  1.0 -1.0
    """
    frame = as_frame(frame, "frame")
    positions, design = _targets(frame, columns, missing)
    sample = Sample.of(design.x)
    factor = sample.predictor_factors
    weights = factor.inverse * np.diag(factor.upper)
    values = np.zeros(design.x.shape)
    values[:, factor.kept] = sample.residual_rows(slice(None))[:, factor.kept] @ weights
    return _replaced(frame, positions, design.rows, values, standardize)


def residualize(
    frame: Any,
    columns: Any,
    on: Any,
    *,
    standardize: bool = False,
    missing: str = "drop",
) -> pd.DataFrame:
    """Replace columns by their residuals from a regression on other columns.

    This adds no information. In a regression on both, a residualized column keeps
    its coefficient and test, and the others take the credit for what was shared.

    Parameters
    ----------
    frame : DataFrame
    columns : label or list of labels
        The numeric columns to replace.
    on : str or list of labels
        What to remove, beside the mean: columns, or terms such as ``"age + C(sex)"``.
    standardize, missing
        As in `orthogonalize`, which returns the same kind of copy.

    Examples
    --------
    >>> import pandas as pd
    >>> import dimred
    >>> frame = pd.DataFrame({"score": [1, 3, 6, 10], "school": list("aabb")})
    >>> dimred.residualize(frame, "score", on="school")["score"].round(6).tolist()
    [-1.0, 1.0, -2.0, 2.0]
    """
    frame = as_frame(frame, "frame")
    positions, targets = _targets(frame, columns, missing)
    if not (on := on if isinstance(on, str) else as_names(on)):
        raise ValueError("on is empty. Name the columns whose effect is to be removed.")
    if shared := set(targets.names).intersection(as_names(on)):
        raise ValueError(f"{listing(sorted(shared))} is in both columns and on.")
    left = " + ".join(term.code for term in targets.terms)
    design = formula_design(f"{left} ~ 1", frame, covariates=on, missing=missing)
    sample = Sample.of(design.y, covariates=design.covariates)
    values = sample.residual_rows(slice(None)) * (sample.squares > 0)
    return _replaced(frame, positions, design.rows, values, standardize)


def _targets(frame: pd.DataFrame, columns: Any, missing: str) -> tuple[Ints, Design]:
    table = InputTable([frame], where="the frame")
    names = table.names if columns is None else as_names(columns)
    if not names:
        raise ValueError("columns is empty. Name at least one column.")
    if (positions := table.positions(names)).min() < 0:
        raise table.absent(names[positions.argmin()])
    if len(set(names)) < len(names):
        raise ValueError("columns names a column twice. List each once.")
    design = frame_design(frame.iloc[:, positions], missing=missing)
    if design.names != names:
        coded = listing(pd.Index(names).difference(design.names, sort=False))
        raise ValueError(
            f"Only numeric columns can be replaced, which rules out {coded}. Leave "
            "them out, or code them first with pandas.get_dummies(..., dtype=float)."
        )
    return positions, design


def _replaced(
    frame: Any, positions: Ints, rows: Ints, values: Floats, standardize: bool
) -> pd.DataFrame:
    squares, names = column_squares(values), frame.columns[positions]
    if not squares.all():
        empty = listing(names[squares == 0])
        warnings.warn(
            f"Nothing is left of {empty}: constant, or an exact combination of the "
            "columns removed. The result holds zeros there.",
            stacklevel=3,
        )
    filled = np.full((len(frame), len(positions)), np.nan)
    scale = np.sqrt(ratio(len(rows) - 1, squares)) if standardize else 1.0
    filled[rows] = values * scale
    new = pd.DataFrame(filled, frame.index, names)
    return pd.concat([frame.drop(columns=names), new], axis=1)[frame.columns]
