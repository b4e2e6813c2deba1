"""Complete a frame several times: its columns to numbers, and the draws back."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.design.input import columns
from dimred.design.input.row_variables import Origin, RowVariable
from dimred.design.input.rows import missing_cells
from dimred.design.input.table import InputTable, as_frame
from dimred.design.names import as_names, listed
from dimred.numerics.gaps import structure
from dimred.numerics.gaps.chain import Analysis, Chain
from dimred.numerics.gaps.donors import FEW_VALUES, Groups, Variable
from dimred.numerics.partition import Partition
from dimred.options import check_count

MAX_IMPUTATIONS = 1000
# Labels with more levels than this identify groups of rows, and are no factor.
MAX_LEVELS = 50
MISSING_CODES = [sign * (10**digits - 1) for digits in range(1, 10) for sign in (1, -1)]


@dataclass(frozen=True)
class Roles:
    """What a model or the user knows of the columns, by position, and the rows."""

    responses: Sequence[int] = ()
    categories: Collection[int] | None = None
    transformed: Mapping[int, Floats] = field(default_factory=dict)
    analysis: Analysis | None = None
    unbounded: Collection[int] = ()  # The terms are defined beyond the values seen.
    is_averaged: bool = False  # Such fills need not lie far apart in the chain.
    censored: Sequence[int] = ()
    groups: Ints | None = None


class CodedFrame:
    """A frame's usable columns as numbers (columns, rows), and the way back.

    Labels are numbered. Names, dates and free text are left out, unless ``keep_all``.
    """

    def __init__(self, frame: pd.DataFrame, keep_all: bool = False) -> None:
        self.table = table = InputTable([frame])
        self.labels: dict[int, Any] = {}
        self.unordered: set[int] = set()
        self.place: dict[str, int] = {}
        floats = iter(frame.iloc[:, table.float64].to_numpy().T)
        rows: list[Floats] = []
        for name, is_float in zip(table.names, table.float64, strict=True):
            own = next(floats) if is_float else self._numbered(name, keep_all)
            if own is not None:
                self.place[name] = len(rows)
                rows.append(own)
        if not rows:
            raise ValueError("There are no numbers or factors to impute from.")
        self.names, self.values = list(self.place), np.array(rows)
        self.gaps = np.isnan(self.values)
        missing_cells(self.values.T, self.names, frame.index, check_range=True)
        if empty := [self.names[at] for at in np.flatnonzero(self.gaps.all(axis=1))]:
            raise ValueError(
                f"No values at all in {listed(empty)}, so it cannot be imputed. Drop "
                "empty columns with data.dropna(axis=1, how='all')."
            )

    def _numbered(self, name: str, keep_all: bool) -> Floats | None:
        column = self.table.column(name)
        kind, gaps = columns.kind_of(column), columns.missing_in(column, name)
        if kind == "numbers" or gaps.all():
            return columns.as_numbers(column.mask(gaps), name)
        present, at = column[~gaps], len(self.place)
        is_ordered = columns.is_ordered(column)
        keys = present.cat.codes if is_ordered else columns.distinct(present, name)[0]
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        if not keep_all:
            if is_text := columns.is_text(column):
                columns.refuse_numbers_as_text(column, name)
            is_crowded = len(first) > max(FEW_VALUES, len(keys) / 2)
            if is_crowded or kind in ("dates", "complex"):
                return None
            if is_text:
                columns.refuse_lookalikes(column, name)
        self.labels[at] = present.array.take(first)
        if not is_ordered and len(first) > 2:
            self.unordered.add(at)
        numbers = np.full(len(column), np.nan)
        numbers[~gaps] = codes
        return numbers

    def decoded(self, at: int, numbers: Floats) -> Any:
        labels = self.labels.get(at)
        return numbers if labels is None else labels.take(numbers.astype(int))

    def completed(self, values: Floats, copy: pd.DataFrame, rows: Ints) -> pd.DataFrame:
        """Fill the gaps in a copy of the data, of which our frame is these rows."""
        table = InputTable([copy])
        places = table.positions(self.names)
        is_filled = (self.gaps & ~np.isnan(values)).any(axis=1)
        if (plain := is_filled & table.float64[places]).any():
            block = copy.iloc[:, places[plain]].to_numpy(copy=True)
            block[rows] = values[plain].T
            copy.isetitem(places[plain].tolist(), block)
        for at in np.flatnonzero(is_filled & ~plain).tolist():
            array, gaps = copy.iloc[:, places[at]].array.copy(), self.gaps[at]
            fills = self.decoded(at, values[at, gaps])
            if array.dtype.kind in "iu" and (fills % 1).any():
                array = array.astype("Float64")
            array[rows[gaps]] = pd.array(fills).astype(array.dtype)
            copy.isetitem(places[at], array)
        return copy

    def refuse_missing_codes(self) -> None:
        """Refuse a value such as -999 that lies far from all the others."""
        for at in np.flatnonzero(np.isin(self.values, MISSING_CODES).any(axis=1)):
            own = self.values[at, ~self.gaps[at]]
            for code in {own.min(), own.max()}.intersection(MISSING_CODES):
                rest = own[own != code]
                is_odd = len(rest) and (code < 0 or len(rest) < len(own) - 1)
                if is_odd and np.abs(rest - code).min() > np.ptp(rest) > 0:
                    raise ValueError(
                        f"{self.names[at]!r} holds {code:.0f}, far from its other "
                        "values. Imputation would spread a code for a missing value. "
                        f"Make it a gap first, with .replace({code:.0f}, numpy.nan)."
                    )

    def censored(self, below: Any) -> list[int]:
        names = as_names(below)
        numeric = [n for at, n in enumerate(self.names) if at not in self.labels]
        if unknown := [name for name in names if name not in numeric]:
            raise ValueError(
                f"below= names {listed(unknown)}, which is not among the numeric "
                f"columns that are imputed: {listed(numeric)}."
            )
        return [self.place[name] for name in names]


def draws(coded: CodedFrame, roles: Roles, count: int, seed: int) -> Iterator[Floats]:
    """Yield the values with their gaps filled, ``count`` times."""
    check_count("m", count, 2, MAX_IMPUTATIONS)
    check_count("seed", seed, 0)
    values, censored = coded.values.copy(), roles.censored
    groups, units, unused = _groups(coded, roles)
    values[unused] = 0.0
    for own, within in zip(values, units, strict=True):
        if within is not None:
            own[:] = pd.Series(own).groupby(within.labels).transform("last")
    bent: Any = model.bent if (model := roles.analysis) else []
    plain = np.delete(np.arange(len(values)), [*coded.unordered, *censored])
    dummies = structure.merge_dummies(values, np.setdiff1d(plain, bent))
    nominal = coded.unordered | {own[0] for own in dummies}
    totals = structure.exact_totals(values, np.setdiff1d(plain, [*nominal]).astype(int))
    for total in totals * 2:  # what one total gives may complete another
        total.deduce(values)
    categories = roles.categories
    if categories is None:
        categories = structure.numbered_categories(values, plain)
    nominal |= set(categories).difference(*(total.members for total in totals))

    known = []
    for at, (own, gaps) in enumerate(zip(values, np.isnan(values), strict=True)):
        n_below, transformed = int(gaps.sum()) * (at in censored), None
        if at in roles.transformed:
            own, gaps = coded.values[at], coded.gaps[at]
            transformed = roles.transformed[at][~gaps]
        kind = at in nominal, n_below, transformed, at in roles.unbounded
        known.append(Variable(own[~gaps], *kind))
    rng = np.random.default_rng(seed)
    chain = Chain(values, known, units, totals, roles.responses, groups, model, rng)
    for drawn in chain.frames(count, roles.is_averaged):
        filled = drawn.copy()
        for own in dummies:
            filled[own] = drawn[own[0]] == np.arange(1, len(own) + 1)[:, None]
        filled[unused] = coded.values[unused]
        yield filled


def _groups(coded: CodedFrame, roles: Roles) -> tuple[Groups, list[Groups], list[int]]:
    """Return the rows' groups, those that fix each column, and the identifiers.

    Labels of many levels mark groups, and so does any column that fixes another, as a
    school's number fixes its size. Unless groups are given, the finest are taken.
    """
    values, gaps, nobs = coded.values, coded.gaps, coded.table.nobs
    may_ignore = roles.categories is None
    sizes = 1 + np.sum(np.diff(np.sort(values), axis=1) > 0, axis=1)
    many = [at for at in sorted(coded.unordered) if sizes[at] > FEW_VALUES]
    unused = [at for at in many if sizes[at] > MAX_LEVELS and may_ignore]
    is_key = (sizes > 3) & (sizes <= 0.75 * nobs) & ~gaps.any(axis=1)
    is_key[unused] = True
    keys = [] if roles.groups is None else [(-1, roles.groups)]
    for at in sorted(np.flatnonzero(is_key).tolist(), key=lambda at: -sizes[at]):
        own = np.where(gaps[at], -1.0 - np.arange(nobs), values[at])
        keys.append((at, np.unique(own, return_inverse=True)[1]))
    tied = np.flatnonzero((sizes > 1) & (sizes < nobs - gaps.sum(axis=1)))
    units: list[Groups] = [None] * len(values)
    grouping = None
    for key, codes in keys:
        groups, others = Partition.of_labels(codes), tied[tied != key]
        fixed = others[structure.constant_within(values[others], groups)]
        for at in fixed[gaps[fixed].any(axis=1)]:
            units[at] = groups
        marks = key < 0 or key in many or (len(fixed) and sizes[key] > FEW_VALUES)
        if grouping is None and marks:
            grouping = groups
        if grouping and key in many and may_ignore:
            pairs = np.unique([codes, grouping.labels], axis=1).shape[1]
            unused += [key] * (pairs == len(groups.sizes) == len(grouping.sizes))
    return grouping, units, unused


def impute(
    df: Any, m: int = 20, *, below: Any = None, groups: Any = None, seed: int = 0
) -> list[pd.DataFrame]:
    """Fill in the missing values ``m`` times, each time with new plausible draws.

    Fit the same model to every frame, and combine the fits with `pool`. Each value is
    drawn given the rest of its row, so include the response, any weights, and
    whatever explains why values are missing. A model's ``missing="impute"`` does all
    this in one call, and also allows for its products and transforms.

    Parameters
    ----------
    df : DataFrame or 2-D array
        Numbers, booleans and factors are imputed. Names, dates and free text are
        neither used nor filled in.
    m : int
        The number of completed frames, from 2 to 1,000.
    below : str or list of str, optional
        Columns whose gaps are under a detection limit. Their fills stay under the
        smallest value seen.
    groups : str or array_like, optional
        A column's name or a label for each row, such as the pupils' schools. By
        default, a column of over 10 repeated labels is taken for them.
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
    is_matrix = isinstance(df, np.ndarray) and df.ndim == 2
    frame = pd.DataFrame(df) if is_matrix else as_frame(df, "df")
    if len(frame) < 3 or not frame.shape[1]:
        raise ValueError(f"impute needs at least 3 rows of data, not {frame.shape}.")
    coded, codes = CodedFrame(frame), None
    coded.refuse_missing_codes()
    origin = Origin(frame.index, np.arange(len(frame)))
    if groups is not None:
        given = RowVariable.read(groups, "groups", coded.table, origin)
        codes = columns.group_codes(given.values, "groups", frame.index)
    drawn = draws(coded, Roles(censored=coded.censored(below), groups=codes), m, seed)
    return [coded.completed(values, frame.copy(), origin.rows) for values in drawn]
