"""Chained equations: redraw each column's gaps in turn, given all the other columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from dimred.numerics.arrays import Bools, Floats, Ints, smaller_gram
from dimred.numerics.gaps.donors import (
    ROWS_PER_PREDICTOR,
    Grouping,
    Regression,
    Variable,
    drawn_regression,
)
from dimred.numerics.gaps.structure import Total
from dimred.numerics.progress import progress
from dimred.numerics.threads import serial_if_small

FRAMES_OF_WARM_UP = 3
# Sweeps between frames. A regression that learns from its own fills forgets slower.
SWEEPS, SWEEPS_IF_SELF_TAUGHT = 3, 5
N_CANDIDATES = 20
# Past this work in a sweep (incomplete columns times predictors cubed), or this many
# predictors, each block of columns is predicted from principal components of the rest.
SWEEP_WORK, MAX_PREDICTORS, N_BLOCKS = 1e8, 300, 10
MAX_OPERATIONS = 1e14


@dataclass(frozen=True)
class Analysis:
    """The model that the frames are meant for, where a column bends or interacts in it.

    No linear regression of such a column on the response agrees with that model. So
    candidates are drawn without the response, and one is chosen by the model's
    likelihood (Bartlett et al. 2015).

    Attributes
    ----------
    bent : Ints
        Those columns.
    terms : callable
        From values (columns, rows) to the model's columns (q, rows) that read them.
    response : callable
        From values to the response (rows,), or the status.
    offset : callable or None
        From a linear predictor to what a log link adds: the exposure, or the baseline.
    is_binary, is_dispersed : bool
        Whether the link is the logit, and whether the variance has a free factor.
    """

    bent: Ints
    terms: Callable[[Floats], Floats]
    response: Callable[[Floats], Floats]
    offset: Callable[[Floats], Floats] | None
    is_binary: bool
    is_dispersed: bool

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Return b, where y·eta − b is the log-likelihood, and its two derivatives."""
        if self.is_binary:
            mean = special.expit(eta)
            return np.logaddexp(0, eta), mean, mean * (1 - mean)
        if self.offset is None:
            return eta**2 / 2, eta, np.ones_like(eta)
        return (np.exp(np.minimum(eta, 50)),) * 3


class Chain:
    """The values (columns, rows) as now filled, and the features made of them.

    Parameters
    ----------
    units : sequence
        For each column, None or the groups within which it has one value.
    responses : Ints
        The columns whose relations with the others are never shrunk.
    groups : Grouping or None
        They get random intercepts, and their means join the predictors.
    """

    def __init__(
        self,
        values: Floats,
        columns: Sequence[Variable],
        units: Sequence[Grouping | None],
        totals: Sequence[Total],
        responses: Ints,
        groups: Grouping | None,
        analysis: Analysis | None,
        rng: np.random.Generator,
    ) -> None:
        self.values, self.columns, self.units = values, columns, units
        self.totals, self.groups, self.rng = totals, groups, rng
        self.gaps, counts = np.isnan(values), np.isnan(values).sum(axis=1)
        for own, gaps in zip(values, self.gaps, strict=True):
            own[gaps] = rng.choice(own[~gaps], gaps.sum())
        parts = [c.features(own) for c, own in zip(columns, values, strict=True)]
        self.features = np.vstack([np.ones(values.shape[1]), *parts])
        widths = [len(part) for part in parts]
        self._slots = [slice(*ends) for ends in pairwise(np.cumsum([1, *widths]))]
        self._owner = np.repeat(np.arange(-1, len(parts)), [1, *widths])
        self._is_response = np.isin(self._owner, responses)
        self._is_free = self._is_response | (self._owner < 0)
        idle = [total.members[0] for total in totals]
        idle += [at for at, column in enumerate(columns) if len(column.levels) < 2]
        self._in_use = ~np.isin(self._owner, idle)
        order = np.argsort(counts, kind="stable")
        self.order = order[(counts[order] > 0) & ~np.isin(order, idle)]

        width, nobs = int(self._in_use.sum()), values.shape[1]
        self._affordable = int((SWEEP_WORK / max(len(self.order), 1)) ** (1 / 3))
        limit = MAX_PREDICTORS * (nobs >= ROWS_PER_PREDICTOR * width)
        self.is_wide = width > max(self._affordable, limit)
        self.analysis = None if self.is_wide else analysis
        self._terms, self._eta = np.empty((0, nobs)), np.zeros(nobs)
        if self.analysis:
            terms = self.analysis.terms(values)
            self._term_centre = np.nanmean(terms, axis=1, keepdims=True)
            self._term_unit = np.nanstd(terms, axis=1, keepdims=True)
            self._terms = np.nan_to_num(self._terms_of(values))

    def frames(self, count: int) -> Iterator[Floats]:
        """Yield the values ``count`` times, well apart in the chain."""
        sweeps = 1 if self.is_wide or len(self.order) < 2 else SWEEPS
        if self.analysis or any(column.is_censored for column in self.columns):
            sweeps = SWEEPS_IF_SELF_TAUGHT
        width = self._affordable if self.is_wide else len(self.features)
        work = self.values.shape[1] * width**2 * len(self.order) * sweeps * count
        if work > MAX_OPERATIONS:
            raise ValueError(
                f"Imputing {len(self.order):,} columns of {self.values.shape[1]:,} "
                f"rows needs more than the limit of {MAX_OPERATIONS:.0e} operations. "
                "Pass only the columns that the analysis uses, or ask for a smaller m."
            )
        for frame in progress(range(-FRAMES_OF_WARM_UP, count), "Imputing"):
            with serial_if_small(self.features.size):
                for sweep in range(sweeps):
                    self._sweep(afresh=not sweep)
            if frame >= 0:
                yield self.values

    def _sweep(self, afresh: bool) -> None:
        if self.is_wide:
            self._sweep_wide()
        for place, at in enumerate(() if self.is_wide else self.order):
            used = self._in_use & (self._owner != at)
            if self.analysis and at in self.analysis.bent:
                used &= ~self._is_response
                self._redraw(at, self.features[used], self._is_free[used], True)
                continue
            if afresh:
                # Close columns that go missing together would hold each other in place.
                later, gaps = self.order[place + 1 :], self.gaps[at]
                theirs = self.gaps[later]
                excess = theirs[:, gaps].mean(axis=1) - theirs[:, ~gaps].mean(axis=1)
                used &= ~np.isin(self._owner, later[excess > 0.25])
            x, free = self.features[used], self._is_free[used]
            if len(self._terms):
                x = np.vstack([x, self._terms])
                free = np.append(free, np.zeros(len(self._terms), dtype=bool))
            self._redraw(at, x, free)
        for total in [*self.totals, *self.totals[::-1][1:], *self.totals[1:]]:
            total.restore(self.values, self.gaps, self.columns)
            for at in total.members:
                self._put(at, self.gaps[at], self.values[at, self.gaps[at]])

    def _sweep_wide(self) -> None:
        """Deal neighbours into different blocks, since they predict each other best."""
        for first in range(min(N_BLOCKS, len(self.order))):
            block = np.sort(self.order)[first::N_BLOCKS]
            rest = self._in_use & ~self._is_free & ~np.isin(self._owner, block)
            others = self.features[rest]
            squares, axes = np.linalg.eigh(smaller_gram(others))
            squares, axes = squares[-self._affordable :], axes[:, -self._affordable :]
            by_row = len(others) > others.shape[1]
            scores = (axes * np.sqrt(squares.clip(0))).T if by_row else axes.T @ others
            scores *= np.sqrt(len(scores) / len(others))
            for at in block:
                kept = self.features[self._is_free & (self._owner != at)]
                x = np.vstack([kept, scores])
                self._redraw(at, x, np.arange(len(x)) < len(kept))

    def _redraw(self, at: int, x: Floats, free: Bools, is_bent: bool = False) -> None:
        """Draw a column's gaps given predictors (k, n), whose first is the constant."""
        column, units, groups = self.columns[at], self.units[at], self.groups
        values, gaps, rows = (
            self.values[at],
            self.gaps[at],
            np.flatnonzero(self.gaps[at]),
        )
        if units is not None:
            first = np.unique(units.codes, return_index=True)[1]
            x, values, gaps, groups = units.means(x), values[first], gaps[first], None
        elif groups is not None:
            x, free = self._with_group_means(x, free)

        def regress(target: Floats, known: Bools) -> Regression:
            return drawn_regression(x, target, 1.0 * known, free, groups, self.rng)

        takers = np.flatnonzero(gaps)
        # Without the response, the rows seen are no fair sample, and nor are those
        # above a limit. So those regressions learn from the filled rows too.
        known = ~gaps | (is_bent or column.is_censored)
        asked = np.tile(takers, (N_CANDIDATES if is_bent else 1, 1))
        drawn = column.drawn(values, known, asked, regress, self.rng)
        own = (
            slice(None) if units is None else np.searchsorted(takers, units.codes[rows])
        )
        if is_bent:
            drawn[0] = values[takers]
            fit = self._likelihood(at, rows, drawn[:, own])
            if units is not None:
                fit = Grouping(np.asarray(own)).sums(fit)
            chosen = np.argmax(fit + self.rng.gumbel(size=fit.shape), axis=0)
            drawn = np.take_along_axis(drawn, chosen[None], axis=0)
        self._put(at, rows, drawn[0, own])

    def _with_group_means(self, x: Floats, free: Bools) -> tuple[Floats, Bools]:
        assert self.groups is not None
        means = self.groups.means(x)[:, self.groups.codes]
        varies = np.abs(x - means).max(axis=1) > 1e-9
        return np.vstack([x, means[varies]]), np.append(free, free[varies])

    def _put(self, at: int, rows: Ints | Bools, values: Floats) -> None:
        self.values[at, rows] = values
        self.features[self._slots[at], rows] = self.columns[at].features(values)
        if self.analysis and at in self.analysis.bent and len(values):
            self._terms[:, rows] = np.nan_to_num(self._terms_of(self.values[:, rows]))

    def _terms_of(self, values: Floats) -> Floats:
        assert self.analysis is not None
        centred = self.analysis.terms(values) - self._term_centre
        return centred / np.where(self._term_unit > 0, self._term_unit, 1.0)

    def _likelihood(self, at: int, rows: Ints, candidates: Floats) -> Floats:
        """Draw the analysis's model, and return each candidate's log-likelihood."""
        model = self.analysis
        assert model is not None
        used = self._in_use & ~self._is_response & ~np.isin(self._owner, model.bent)
        x, y = (
            np.vstack([self.features[used], self._terms]),
            model.response(self.values),
        )
        spread, free = None if model.is_dispersed else 1.0, np.arange(len(x)) == 0
        # Two damped steps of iterated least squares keep up with the changing fills.
        for _ in range(2 if model.is_binary or model.offset else 1):
            offset = model.offset(self._eta) if model.offset else np.zeros(len(y))
            _, mean, variance = model.cumulant(self._eta + offset)
            weights = np.maximum(variance, 1e-4)
            working = self._eta + (y - mean) / weights
            fit = drawn_regression(
                x, working, weights, free, self.groups, self.rng, spread
            )
            self._eta += (fit.best - self._eta).clip(-1, 1)
        slopes = fit.slopes[-len(self._terms) :]
        rest = (fit.predicted + offset - slopes @ self._terms)[rows]
        trial, found = self.values[:, rows], []
        for part in np.array_split(candidates, 1 + trial.size * N_CANDIDATES // 2**22):
            tiled = np.tile(trial, len(part))
            tiled[at] = part.ravel()
            found.append((slopes @ self._terms_of(tiled)).reshape(part.shape))
        eta = rest + np.vstack(found)
        likelihood = (y[rows] * eta - model.cumulant(eta)[0]) / fit.spread**2
        return np.nan_to_num(likelihood, nan=-1e300)
