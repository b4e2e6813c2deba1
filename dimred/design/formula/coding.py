"""Ask patsy how to code each term so that the columns are not redundant."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from dimred.arrays import Floats
from dimred.design.formula.factors import Reading, Values
from dimred.design.formula.syntax import NUMBER, Key, factors_of, name_of
from dimred.design.formula.transforms import MAX_CELLS
from dimred.design.names import listed
from dimred.numerics.memory import blocks

MAX_COLUMNS = 250_000
# patsy's work doubles with each categorical factor in a term.
MAX_CROSSED = 8
ByFactor = Mapping[str, Values]
Readings = Mapping[str, Reading]


class FactorCoding(NamedTuple):
    """One factor's columns: ``matrix`` has a row per level, or is None for numbers."""

    factor: str
    suffixes: tuple[str, ...]
    matrix: Floats | None = None
    # The column that usual contrasts leave out, if it has been added.
    reference: int | None = None

    def completed(self, levels: Sequence[Any]) -> "FactorCoding":
        """Replace contrasts by an indicator for every level."""
        if self.matrix is None or len(self.matrix) == len(self.suffixes):
            return self
        reference = int(np.argmin(self.matrix.any(axis=1)))
        suffixes = tuple(f"[T.{level}]" for level in levels)
        return FactorCoding(self.factor, suffixes, np.eye(len(levels)), reference)

    def centred(self) -> Self:
        """Make contrasts sum to zero over the levels, and leave other codings."""
        if self.matrix is None or len(self.matrix) == len(self.suffixes):
            return self
        return self._replace(matrix=self.matrix - self.matrix.mean(axis=0))

    def columns(self, values: Any) -> Any:
        if self.matrix is None:
            return values
        coded = self.matrix[values]
        coded[values < 0] = np.nan
        return coded


class Product(tuple[FactorCoding, ...]):
    """All products of some factors' columns, the first factor varying fastest."""

    @property
    def width(self) -> int:
        return math.prod(len(coding.suffixes) for coding in self)

    def names(self) -> list[str]:
        labels = [[c.factor + suffix for suffix in c.suffixes] for c in self]
        return [":".join(parts[::-1]) for parts in itertools.product(*labels[::-1])]

    def references(self) -> list[bool]:
        marks = [[at == c.reference for at in range(len(c.suffixes))] for c in self]
        return list(map(any, itertools.product(*marks[::-1])))

    def write(self, values: ByFactor, out: Floats) -> None:
        for rows in blocks(*out.shape):
            result, *others = (c.columns(values[c.factor][rows]) for c in self)
            for other in others:
                result = (other[:, :, None] * result[:, None]).reshape(len(result), -1)
            out[rows] = result


Coded = dict[Key, list[Product]]


def code_terms(keys: Sequence[Key], readings: Readings, intercept: bool) -> Coded:
    _refuse_too_large(keys, readings)
    numeric = {n: _coding(r) for n, r in readings.items() if r.factor.levels is None}
    coded: Coded = {}
    # Only terms with the same numeric factors can be redundant with each other.
    families: dict[frozenset[str], list[Key]] = {}
    for key in keys:
        family = frozenset(name for name in factors_of(key) if name in numeric)
        families.setdefault(family, []).append(key)
        if len(family) == len(factors_of(key)):
            coded[key] = [Product(numeric[name] for name in factors_of(key))]
    for family, members in families.items():
        if any(key not in coded for key in members):
            coded |= _ask_patsy(members, readings, intercept and not family)
    return coded


def numbered(name: str, numbers: Sequence[float]) -> list[Product]:
    """Code a factor as one column under its own name, with a number for each level."""
    return [Product([FactorCoding(name, ("",), np.array(numbers, float)[:, None])])]


def _ask_patsy(keys: Sequence[Key], readings: Readings, intercept: bool) -> Coded:
    import patsy

    # patsy needs only the levels, so one stand-in row takes the place of the data.
    stand_ins: dict[str, Any] = {}
    for name in {name for key in keys for name in factors_of(key)}:
        levels, contrast = readings[name].factor.levels, readings[name].contrast
        stand_ins[name] = np.zeros(1)
        if levels is not None:
            _refuse_unknown_reference(name, contrast, levels)
            stand_ins[name] = patsy.builtins.C([0], contrast, levels)
    terms = {k: patsy.Term(map(patsy.LookupFactor, factors_of(k))) for k in keys}
    try:
        (info,) = patsy.design_matrix_builders(
            [[patsy.INTERCEPT] * intercept + list(terms.values())],
            lambda: iter([stand_ins]),
            patsy.EvalEnvironment([]),
        )
    except (patsy.PatsyError, ValueError, TypeError, AttributeError) as error:
        chosen = [name for name in stand_ins if readings[name].contrast is not None]
        raise ValueError(
            f"Cannot code {', '.join(chosen)}: {getattr(error, 'message', error)}. "
            "The contrast must fit the levels in the rows used."
        ) from None

    def product_of(part: Any) -> Product:
        contrast = part.contrast_matrices.get
        return Product(_coding(readings[f.name()], contrast(f)) for f in part.factors)

    return {k: list(map(product_of, info.term_codings[t])) for k, t in terms.items()}


def _refuse_unknown_reference(name: str, contrast: Any, levels: Sequence[Any]) -> None:
    """Check a named level: patsy reads a number that it cannot find as a position."""
    chosen = getattr(contrast, "reference", getattr(contrast, "omit", None))
    if chosen is None or chosen in levels:
        return
    numbered = any(re.fullmatch(NUMBER, str(level).strip(" -")) for level in levels)
    if numbered or not isinstance(chosen, int):
        cause = f"Cannot code {name}: the rows used have no level {chosen!r}."
        raise ValueError(f"{cause} Choose the reference among {listed(levels)}.")


def _coding(reading: Reading, contrast: Any = None) -> FactorCoding:
    """Code a factor by one of patsy's contrast matrices, or else as numbers."""
    name, levels = reading.factor.name, reading.factor.levels or ("",)
    if contrast is None:
        suffixes = tuple(f"[{k}]" for k in range(reading.factor.width))
        return FactorCoding(name, suffixes if suffixes[1:] else ("",))
    if not contrast.column_suffixes:
        # A factor with one level is a constant predictor, and is reported as one.
        return FactorCoding(name, (f"[{levels[0]}]",), np.ones((1, 1)))
    matrix = np.asarray(contrast.matrix, dtype=float)
    present = np.bincount(reading.values, minlength=len(matrix)) > 0
    if present.sum() > 1 and (empty := ~present & ~matrix.any(axis=1)).any():
        lacking = listed(itertools.compress(levels, empty))
        cause = f"Cannot code {name}: the rows used have no level {lacking}"
        raise ValueError(f"{cause}, which is the reference. Choose another.")
    return FactorCoding(name, tuple(contrast.column_suffixes), matrix)


def _refuse_too_large(keys: Sequence[Key], readings: Readings) -> None:
    width = 0
    for key in keys:
        factors = [readings[name].factor for name in factors_of(key)]
        if sum(factor.levels is not None for factor in factors) > MAX_CROSSED:
            limit = f"{MAX_CROSSED} categorical factors in one term"
            raise ValueError(f"{name_of(key)} is past the limit of {limit}.")
        width += math.prod(factor.width for factor in factors)
    nobs = max((len(reading.values) for reading in readings.values()), default=0)
    if width > MAX_COLUMNS or width * nobs > MAX_CELLS:
        raise ValueError(
            f"The factors and interactions expand to about {width:,} columns of "
            f"{nobs:,} rows, past the limit of {MAX_COLUMNS:,} columns or "
            f"{MAX_CELLS:,} numbers. Use fewer interactions or merge levels."
        )
