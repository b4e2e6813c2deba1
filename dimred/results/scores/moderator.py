"""Read and code the variable that may moderate the components' slopes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.design import Design
from dimred.design.names import listed, quoted
from dimred.numerics.arrays import Floats

if TYPE_CHECKING:
    pass

MAX_LEVELS = 20


@dataclass(frozen=True)
class Moderator:
    """A variable coded in m ``columns`` (n, m), and the levels to give slopes at.

    ``codes`` (levels, m) are the columns' values at those levels, and ``changes``
    names what each column's product measures.
    """

    name: str
    columns: Floats
    levels: pd.Index
    codes: Floats
    changes: pd.Index

    @property
    def labels(self) -> list[str]:
        """The levels as text."""
        return _labels(self.levels)

    @classmethod
    def of(
        cls,
        design: Design,
        weights: Floats | None,
        given: Any,
        categorical: bool | None,
        at: Any,
    ) -> Moderator:
        """Read a column's name, or a value for each row."""
        if isinstance(given, str) and given in design.names + design.response_names:
            raise ValueError(
                f"{given!r} is the response or one of the predictors that form the "
                "components, so it cannot moderate them. Refit with it in covariates=."
            )
        own = given if isinstance(given, str) else getattr(given, "name", None)
        name = "moderator" if own is None else str(own)
        values = pd.Series(design.row_values(given, "moderator")).infer_objects()
        if (gaps := values.isna() | values.isin([np.inf, -np.inf])).any():
            raise ValueError(
                f"{name} is missing or infinite at index "
                f"{listed(design.index[gaps.to_numpy()])}. Leave those rows out of the "
                "model; naming it in covariates= drops the missing ones."
            )
        if values.nunique() < 2:
            raise ValueError(
                f"{name} has one value for all rows, so moderates nothing."
            )
        order = _declared_levels(design, given)
        numeric = pd.api.types.is_any_real_numeric_dtype(values)
        if categorical is None:
            categorical = order is not None or not numeric
            categorical |= at is None and values.nunique() == 2
        if not categorical and not numeric:
            raise TypeError(f"{name} does not hold numbers, so it is categorical.")
        if not categorical:
            return cls._of_numbers(name, values.to_numpy(float), weights, at)
        if at is not None:
            raise ValueError(f"at= is for a numeric moderator, and {name} has levels.")
        return cls._of_labels(name, values, order)

    @classmethod
    def _of_numbers(
        cls, name: str, values: Floats, weights: Floats | None, at: Any
    ) -> Moderator:
        mean = np.average(values, weights=weights)
        if at is None:
            at = mean + np.sqrt(np.cov(values, aweights=weights)) * np.arange(-1, 2)
        levels = np.unique(np.asarray(at, float))
        if not len(levels) or not np.isfinite(levels).all():
            raise ValueError(f"at= needs one or more values of {name}, not {at!r}.")
        columns, codes = values[:, None] - mean, levels[:, None] - mean
        return cls(name, columns, pd.Index(levels), codes, pd.Index(["per unit"]))

    @classmethod
    def _of_labels(
        cls, name: str, values: pd.Series, order: Sequence[Any] | None
    ) -> Moderator:
        present = pd.Index(values.unique())
        ranked = present.sort_values() if order is None else pd.Index(order)
        levels = ranked[ranked.isin(present)]
        numbers = levels.get_indexer(pd.Index(values))
        if len(levels) > MAX_LEVELS:
            raise ValueError(
                f"{name} has {len(levels):,} levels, and the limit is {MAX_LEVELS}. "
                "Merge some, or pass numbers."
            )
        codes = np.eye(len(levels))[:, 1:]
        labels = _labels(levels)
        changes = pd.Index([f"{label} vs {labels[0]}" for label in labels[1:]])
        return cls(name, codes[numbers], levels, codes, changes)


def _declared_levels(design: Design, given: Any) -> Sequence[Any] | None:
    """Return the levels that a categorical dtype or the covariates declare."""
    if isinstance(given, str):
        for factor in design.covariate_terms.factors.values():
            if (
                factor.name.startswith((f"C({quoted(given)})", f"C({quoted(given)},"))
                and factor.levels is not None
            ):
                return factor.levels
    dtype = (
        design.row_series(given, "moderator").dtype
        if isinstance(given, str)
        else getattr(given, "dtype", None)
    )
    return list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else None


def _labels(levels: pd.Index) -> list[str]:
    """Write levels with few digits, but enough to tell them apart."""
    if levels.dtype.kind == "f":
        short = [f"{level:.4g}" for level in levels]
        if len(set(short)) == len(short):
            return short
    return list(map(str, levels))
