"""Impute what a design reads, and build the design of each completed frame."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Floats, Ints, ratio
from dimred.design.design import Design
from dimred.design.formula.syntax import Key
from dimred.design.formula.terms import Layout
from dimred.design.from_arrays import frame_design
from dimred.design.from_formula import formula_design
from dimred.design.imputation_roles import outcome_columns, roles_of
from dimred.design.input import columns
from dimred.design.input.accidents import UnwantedColumnError
from dimred.design.input.imputation import CodedFrame, Roles, draws, impute
from dimred.design.input.table import InputTable, as_frame
from dimred.design.names import abridged

N_IMPUTATIONS, N_BLIND_FILLS = 20, 15
# From a frame and any options that say how to read it.
Reader = Callable[..., Design]


class Incomplete:
    """A frame with gaps, and the design that is to be made of it.

    Only what the terms read is filled. Rows are still dropped for a gap in a survival
    time or in a row variable, such as a weight, and if they hold no value at all.

    ``design`` is that of a rough fill: it gives the terms and the rows, and is never
    fitted. ``counts`` has the number of gaps in each column that has any.
    """

    def __init__(self, frame: pd.DataFrame, build: Reader, groups: Any = None) -> None:
        table = InputTable([frame])
        gaps = frame.isna().to_numpy(copy=True)
        for at in np.flatnonzero(~table.plain[:-1]).tolist():
            if columns.is_text(column := frame.iloc[:, at]):
                gaps[:, at] = column.astype(str).str.strip().eq("") | gaps[:, at]
        try:
            # A fill would disguise an identifier, or the source of the outcome.
            build(frame)
        except ValueError as error:
            if isinstance(error, UnwantedColumnError):
                raise

        def rough(cells: Bools) -> Design:
            design = build(_roughly_filled(frame, cells))
            self._groups = design.groups if groups is None else groups
            return design.without_labels(self._groups, "groups")

        design = rough(gaps)
        wanted = _required(design.covariate_terms) | _required(design.terms)
        if design.status is None:
            wanted |= _required(design.response_terms)
        wanted -= {n for s in design.row_sources.values() if s for n in s.inputs}
        is_wanted = np.array([name in wanted for name in table.names])
        self._places, fillable = np.flatnonzero(is_wanted), gaps & is_wanted
        if design.status is None:
            fillable[gaps[:, is_wanted].all(axis=1)] = False
        if (fillable != gaps).any():
            design = rough(fillable)
        self.frame, self.design, fillable = frame, design, fillable[design.rows]
        counts = pd.Series(fillable.sum(axis=0), table.names)
        self.counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
        if design.status is not None and (censored := design.status == 0).sum() > 2:
            # Chance alone may put many gaps in a few censored rows.
            chance = fillable.mean(axis=0) ** censored.sum() * len(self.counts)
            for name in counts.index[fillable[censored].all(axis=0) & (chance < 1e-3)]:
                raise ValueError(
                    f"{name!r} is filled in only for rows with the event, "
                    "so it cannot be imputed for the censored. Leave it out."
                )
        responses = table.positions(design.response_terms.inputs)
        self.lacks_response = fillable[:, responses].any(axis=1)

    def noted(self, design: Design, m: int) -> Design:
        each = abridged([f"{name} ({count:,})" for name, count in self.counts.items()])
        note = f"Imputed {self.counts.sum():,} missing values {m} times, in {each}."
        return replace(design, remarks=(note, *design.remarks))

    def frames(self, m: int, below: Any, seed: int) -> list[pd.DataFrame]:
        """Return ``m`` copies of the frame, with what the design reads filled in."""
        design, frame, groups = self.design, self.frame, self._groups
        used = frame.iloc[design.rows, self._places].reset_index(drop=True)
        coded = CodedFrame(used.join(outcome_columns(design)), keep_all=True)
        coded.refuse_missing_codes()
        codes = None if groups is None else design.row_codes(groups, "groups")
        roles = roles_of(design, coded)
        roles = replace(roles, censored=coded.censored(below), groups=codes)
        drawn = draws(coded, roles, m, seed)
        return [coded.completed(v, frame.copy(deep=False), design.rows) for v in drawn]


def completed_designs(
    formula: str, data: Any, missing: str, seed: int = 0, **reading: Any
) -> list[tuple[Any, Design]]:
    """Return each imputation's frame and design, or just the data and theirs."""
    if missing != "impute":
        return [(data, formula_design(formula, data, missing=missing, **reading))]
    build: Reader = partial(formula_design, formula, **reading)
    incomplete = Incomplete(as_frame(data, "data"), build)
    if incomplete.counts.empty:
        return [(data, incomplete.design)]
    frames = incomplete.frames(N_IMPUTATIONS, None, seed)
    return [(frame, incomplete.noted(build(frame), len(frames))) for frame in frames]


def frame_designs(frame: Any, missing: str, **reading: Any) -> list[Design]:
    if missing != "impute":
        return [frame_design(frame, missing=missing, **reading)]
    return [frame_design(one, **reading) for one in impute(frame, N_IMPUTATIONS)]


def averaged(designs: Sequence[Design], nobs: int | None = None) -> Design:
    """Return the first design, or ``nobs`` of its rows, with the designs' mean moments.

    The rows are moved as little as that takes, so anything that depends on the moments
    alone can be computed from them as from one data set.
    """
    first = designs[0]
    if len(designs) == 1:
        return first
    has_y = first.response == "numbers"
    each = [np.hstack([d.covariates, d.x, d.y][: 2 + has_y]) for d in designs]
    kept = first.of_rows(np.linspace(0, first.nobs - 1, nobs or first.nobs, dtype=int))
    if each[0].shape[1] >= kept.nobs:
        return first
    own = np.hstack([kept.covariates, kept.x, kept.y][: 2 + has_y])
    mean = np.mean([np.average(one, 0, first.weights) for one in each], axis=0)
    target = np.mean([np.cov(one.T, aweights=first.weights) for one in each], axis=0)
    unit = np.sqrt(np.atleast_2d(target).diagonal())
    z = ratio(own - np.average(own, 0, kept.weights), unit)

    def power(matrix: Floats, exponent: float) -> Floats:
        values, axes = np.linalg.eigh(np.atleast_2d(matrix))
        real = values > 1e-13 * values[-1]
        return (axes[:, real] * values[real] ** exponent) @ axes[:, real].T

    white = z @ power(np.cov(z.T, aweights=kept.weights), -0.5)
    moved = mean + unit * (white @ power(ratio(target, np.outer(unit, unit)), 0.5))
    ends = np.cumsum([kept.covariates.shape[1], kept.x.shape[1]])
    covariates, x, y = np.hsplit(moved, ends)
    return replace(kept, covariates=covariates, x=x, y=y if has_y else kept.y)


def _roughly_filled(frame: pd.DataFrame, gaps: Bools) -> pd.DataFrame:
    """Copy a neighbour's value into these cells."""
    places = np.flatnonzero(gaps.any(axis=0)).tolist()
    part, own = frame.iloc[:, places].reset_index(drop=True), gaps[:, places]
    filled, done = part.mask(own).ffill().bfill(), frame.copy()
    done.isetitem(places, filled.where(own | part.notna()).set_axis(frame.index))
    return done


def _required(layout: Layout) -> set[Key]:
    """Name the columns that the terms read, unless the formula handles their gaps."""
    names = {key for at, key in enumerate(layout.keys) if at not in layout.coded}
    return names.union(*(factor.required for factor in layout.factors.values()))


def blind_design(
    designs: Sequence[Design], groups: Ints | None = None, lacks_y: Bools | None = None
) -> tuple[Design, Ints]:
    """Fill the imputed cells anew without the response; return the rows kept too.

    Each cell gets the mean of several fills, which is what a new row would get. Rows
    whose response or covariates were imputed are left out.
    """
    first, width = designs[0], designs[0].covariates.shape[1]
    if len(designs) == 1:
        return first, np.arange(first.nobs)
    gaps = _filled_cells([np.hstack([d.covariates, d.x]) for d in designs])
    unseen = gaps[:, :width].any(axis=1)
    unseen |= _filled_cells([design.y for design in designs]).any(axis=1)
    if lacks_y is not None:
        unseen |= lacks_y
    rows, matrix = np.flatnonzero(~unseen), np.hstack([first.covariates, first.x])
    if gaps[rows].any():
        coded = CodedFrame(pd.DataFrame(np.where(gaps, np.nan, matrix)))
        highest = np.max([design.x for design in designs], axis=0)
        is_under = highest < np.nanmin(coded.values[width:], axis=1)
        own = gaps[:, width:]
        # A single gap may well be filled under the least value; a limit hides more.
        censored = np.flatnonzero((own.sum(axis=0) > 2) & (is_under | ~own).all(axis=0))
        roles = Roles(categories=(), unbounded=range(gaps.shape[1]), is_averaged=True)
        roles = replace(roles, censored=(width + censored).tolist(), groups=groups)
        drawn = draws(coded, roles, N_BLIND_FILLS, 0)
        matrix = np.where(gaps, np.transpose(sum(drawn)) / N_BLIND_FILLS, matrix)
    return replace(first, x=matrix[:, width:], groups=None).of_rows(rows), rows


def _filled_cells(matrices: Sequence[Floats]) -> Bools:
    """Mark the cells in which imputations disagree.

    A column that was centred or scored after imputing differs a little in every row, so
    there those count that differ more than the average.
    """
    spread = np.asarray(sum((matrix - matrices[0]) ** 2 for matrix in matrices[1:]))
    is_everywhere = (spread > 0).mean(axis=0) > 0.95
    return spread > is_everywhere * spread.mean(axis=0)
