"""Complete a frame several times: its columns to numbers, and the draws back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dimred.design.input import columns
from dimred.design.input.columns import refuse_lookalikes
from dimred.design.input.rows import missing_cells
from dimred.design.input.table import InputTable, as_frame
from dimred.design.names import listed
from dimred.numerics.arrays import Bools, Floats
from dimred.numerics.gaps.gap_draws import drawn_gaps
from dimred.options import check_count

MAX_IMPUTATIONS = 1000


@dataclass(frozen=True)
class _Coded:
    """One column as numbers, with the way back.

    Attributes
    ----------
    seen : (observed rows, width)
        The values, their ranks, or an indicator of each level but the first. A
        constant has no width.
    levels : (K,) or None
        The values that may be imputed, if there are only a few.
    shares : (K,) or None
        How often each was observed.
    """

    column: pd.Series
    gaps: Bools
    seen: Floats
    levels: Any = None
    shares: Any = None

    @property
    def is_indicated(self) -> bool:
        return self.levels is not None and self.seen.shape[1] == len(self.levels) - 1

    def standardized(self) -> Floats:
        z = np.full((len(self.gaps), self.seen.shape[1]), np.nan)
        z[~self.gaps] = (self.seen - self.seen.mean(axis=0)) / self.seen.std(axis=0)
        return z

    def completed(self, draws: Floats, rng: np.random.Generator) -> Any:
        """Return the column's array with standardized draws (gaps, width) put in."""
        filled = self.column.array.copy()
        numbers = self.seen.mean(axis=0) + self.seen.std(axis=0) * draws
        if self.is_indicated:
            chances = np.column_stack([1 - numbers.sum(axis=1), numbers]).clip(0)
            limits = chances.cumsum(axis=1)
            lots = rng.random((len(limits), 1)) * limits[:, -1:]
            filled[self.gaps] = self.levels.take(np.sum(limits < lots, axis=1))
        elif self.levels is not None:
            # These cuts give each level its observed share of a standard normal.
            cuts = special.ndtri(np.cumsum(self.shares)[:-1])
            filled[self.gaps] = self.levels.take(np.searchsorted(cuts, draws[:, 0]))
        else:
            values = pd.array(self._like_those_seen(numbers[:, 0]))
            filled[self.gaps] = values.astype(self.column.dtype)
        return filled

    def _like_those_seen(self, values: Floats) -> Floats:
        if (self.seen == np.round(self.seen)).all():
            values = np.round(values)
        if self.column.dtype.kind in "iu":
            limits = np.iinfo(self.column.dtype.numpy_dtype)
            values = values.clip(limits.min, limits.max)
        # Logarithms, roots and survival times must stay defined.
        least = self.seen.min()
        return np.where((values <= 0) & (least >= 0), least, values)


def _coded(column: pd.Series, name: str) -> _Coded | None:
    """Code a column; None for names, dates and free text, which are left alone."""
    kind, gaps = columns.kind_of(column), columns.missing_in(column, name)
    if gaps.all():
        raise ValueError(
            f"No values at all in {listed([name])}, so it cannot be imputed. Drop "
            "empty columns with data.dropna(axis=1, how='all')."
        )
    if kind in ("dates", "complex"):
        return None
    present, is_ordered = column.array[~gaps], True
    if kind == "numbers":
        numbers = columns.as_numbers(column, name)
        rows = np.arange(len(numbers))
        missing_cells(numbers[:, None], [name], column.index, rows, check_range=True)
        keys = numbers[~gaps]
    elif columns.is_declared(column) and column.cat.ordered:
        keys = present.codes
    else:
        keys, is_ordered = columns.distinct(column[~gaps], name)[0], False
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    few, repeated = (
        len(first) <= columns.FEW_LEVELS,
        len(first) <= max(2, len(keys) / 2),
    )
    if kind == "numbers" and not (few and repeated):
        return _Coded(column, gaps, keys[:, None])
    if columns.is_text(column):
        columns.refuse_numbers_as_text(column, name)
    if not (few or repeated):
        return None
    if columns.is_text(column):
        refuse_lookalikes(column, name)
    by_rank = is_ordered and len(first) > 2
    seen = keys[:, None] if by_rank else keys[:, None] == keys[first[1:]]
    return _Coded(column, gaps, seen * 1.0, present.take(first), counts / len(keys))


def impute(df: Any, m: int = 20, *, seed: int = 0) -> list[pd.DataFrame]:
    """Fill in the missing values ``m`` times, each time with new plausible draws.

    Fit the same model to every frame, and combine the fits with `pool`. Each value is
    drawn given the rest of its row, so include the response, any weights, and
    whatever explains why values are missing. The draws come from statsmodels'
    ``BayesGaussMI``, which takes the columns as jointly normal.

    Parameters
    ----------
    df : DataFrame or 2-D array
        Numbers, booleans and factors are imputed. Names, dates and free text are
        neither used nor filled in.
    m : int
        The number of completed frames, from 2 to 1,000.
    seed : int
        The same seed gives the same frames.

    Returns
    -------
    list of DataFrame
        Each has the index, the dtypes and the observed values of ``df``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df.loc[df.index[:10], "Def1"] = None
    >>> frames = dimred.impute(df, m=5)
    >>> len(frames), int(frames[0].isna().sum().sum())
    (5, 0)
    """
    check_count("m", m, 2, MAX_IMPUTATIONS)
    check_count("seed", seed, 0)
    is_matrix = isinstance(df, np.ndarray) and df.ndim == 2
    frame = pd.DataFrame(df) if is_matrix else as_frame(df, "df")
    if len(frame) < 3 or not frame.shape[1]:
        raise ValueError(f"impute needs at least 3 rows of data, not {frame.shape}.")
    table = InputTable([frame])
    found = [_coded(table.column(name), name) for name in table.names]
    used = {at: coded for at, coded in enumerate(found) if coded is not None}
    if not used:
        raise ValueError("There are no numbers or factors to impute from.")
    z = np.hstack([coded.standardized() for coded in used.values()])
    factors = np.repeat(
        [at if coded.is_indicated else -1 for at, coded in used.items()],
        [coded.seen.shape[1] for coded in used.values()],
    )
    rng = np.random.default_rng(seed)
    draws = drawn_gaps(z, factors, m, rng)
    frames = [frame.copy() for _ in range(m)]
    for at, coded in used.items():
        if count := coded.gaps.sum():
            own, draws = np.split(draws, [coded.seen.shape[1] * count], axis=1)
            for done, drawn in zip(frames, own, strict=True):
                done.isetitem(at, coded.completed(drawn.reshape(-1, count).T, rng))
    return frames
