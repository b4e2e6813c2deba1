"""The functions that every formula can call."""

import inspect
import math
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from dimred.arrays import Floats

# Numbers in the columns that factors, transforms and interactions create (4 GB).
MAX_CELLS = 500_000_000
# The work of a spline or a polynomial grows with the square of its columns, or faster.
MAX_BASIS = 1_000
# SciPy's routine for B-splines has room for no more.
MAX_SPLINE_DEGREE = 19


@dataclass(frozen=True)
class Categories:
    """What ``C(data, contrast, levels)`` returns: values declared to be categories."""

    data: Any
    contrast: Any = None
    levels: Any = None


def undeclared(value: Any) -> Any:
    return value.data if isinstance(value, Categories) else value


def _declare(data: Any, contrast: Any = None, levels: Any = None) -> Categories:
    levels = None if levels is None else tuple(levels)
    if levels and len(set(levels)) < len(levels):
        raise ValueError("levels must not repeat")
    if np.ndim(data) > 1 and np.shape(data)[1] > 1:
        raise ValueError("C takes a single column")
    if isinstance(data, Categories):
        contrast = data.contrast if contrast is None else contrast
        levels = data.levels if levels is None else levels
    return Categories(undeclared(data), contrast, levels)


def learn_transform(transform: Any, /, *args: Any, **options: Any) -> None:
    """Train a stateful transform, unless its columns would be past the limits."""
    given = inspect.signature(transform.transform).bind(*args, **options).arguments
    sizes = [given.get("df"), given.get("degree"), np.size(given.get("knots", 0))]
    width = max(float(size) for size in sizes if isinstance(size, Real))
    if (kind := type(transform).__name__) == "TE":
        width = math.prod(np.shape(basis)[-1] for basis in args if np.ndim(basis) > 1)
    if width > MAX_BASIS or width * np.shape(args[0] if args else [0])[0] > MAX_CELLS:
        raise ValueError(
            f"its {width:,.0f} columns are past the limit of {MAX_BASIS:,} columns or "
            f"{MAX_CELLS:,} numbers for a spline or a polynomial."
        )
    if kind == "BS" and given.get("degree", 0) > MAX_SPLINE_DEGREE:
        raise ValueError(f"its degree is past the limit of {MAX_SPLINE_DEGREE}.")
    # Our own transforms learn from the first values that they are given.
    if not isinstance(transform, Standardize | OrthogonalPolynomials):
        transform.memorize_chunk(*args, **options)
        transform.memorize_finish()


class Standardize:
    """patsy's ``standardize``, without its Python loop over the rows."""

    def transform(
        self, x: Any, center: bool = True, rescale: bool = True, ddof: int = 0
    ) -> Floats:
        values = np.asarray(x, dtype=float)
        if not vars(self):
            self.shift = values.mean(axis=0) if center else 0.0
            varies = rescale & (np.ptp(values, axis=0) > 0)
            self.scale = np.where(varies, values.std(axis=0, ddof=ddof), 1.0)
        return (values - self.shift) / self.scale


class OrthogonalPolynomials:
    """R's ``poly``: orthonormal columns of degree 1 and up, orthogonal to a constant.

    Each column is x times the one before, less its projections on all the earlier
    ones. Replaying those steps evaluates the same polynomials at new points.
    """

    def transform(self, x: Any, degree: int = 1, raw: bool = False) -> Floats:
        values = np.asarray(x, dtype=float)
        if values.ndim != 1 or not isinstance(degree, Integral) or degree < 1:
            raise ValueError("poly takes one column and a whole degree of 1 or more")
        if raw:
            return values[:, None] ** np.arange(1, degree + 1)
        if learning := not vars(self):
            if degree >= (n := len(np.unique(values))):
                raise ValueError(f"the degree must be below the {n} distinct values")
            self.mean, self.level = values.mean(), len(values) ** -0.5
            self.steps: list[tuple[Floats, Any]] = []
        basis = np.full((len(values), degree + 1), self.level, order="F")
        for k in range(degree):
            column, earlier = (values - self.mean) * basis[:, k], basis[:, : k + 1]
            if learning:
                weights = column @ earlier
                # The second pass removes what rounding left of the first.
                weights += (column - earlier @ weights) @ earlier
                self.steps.append((weights, np.linalg.norm(column - earlier @ weights)))
            weights, length = self.steps[k]
            basis[:, k + 1] = (column - earlier @ weights) / length
        return basis[:, 1:]


@cache
def built_ins() -> dict[str, Any]:
    import patsy.builtins

    standardize = patsy.stateful_transform(Standardize)
    return {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__} | {
        "C": _declare,
        "np": np,
        "log": lambda x, base=math.e: np.log(x * 1.0) / math.log(base),
        "exp": lambda x: np.exp(x * 1.0),
        **{name: getattr(np, name) for name in ("sqrt", "log2", "log10", "log1p")},
        "poly": patsy.stateful_transform(OrthogonalPolynomials),
        "scale": standardize,
        "standardize": standardize,
    }
