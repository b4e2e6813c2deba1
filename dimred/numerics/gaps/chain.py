"""Chained equations: redraw each column's gaps in turn, given all the other columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, Ints, smaller_gram
from dimred.numerics.gaps import donors
from dimred.numerics.gaps.structure import Total
from dimred.numerics.memory import blocks
from dimred.numerics.partition import Partition
from dimred.numerics.progress import progress
from dimred.numerics.threads import serial_if_small

# Sweeps between frames. A regression that learns from its own fills forgets slowly, so
# its frames span many sweeps however few they are.
SWEEPS, SWEEPS_IF_SELF_TAUGHT, LEAST_SPAN = 3, 6, 90
N_CANDIDATES = 20
# Past this work in a sweep (incomplete columns times predictors cubed), or this many
# predictors, each block of columns is predicted from principal components of the rest.
SWEEP_WORK, MAX_PREDICTORS, N_BLOCKS = 1e8, 300, 10
MAX_OPERATIONS = 1e14


@dataclass(frozen=True)
class Analysis:
    """The model that the frames are meant for, of a ``kind`` of response.

    No regression of a column on the response agrees with that model if the column is
    ``bent`` in it, by a curve or a product, or if it is of a hazard. Then candidates
    are drawn without the response, and one is chosen by the model's likelihood
    (Bartlett et al. 2015).

    From values (columns, rows), ``terms`` gives the model's columns (q, rows) that read
    the bent ones, and ``response`` the response or status (rows,). From a linear
    predictor, ``offset`` gives what a log link adds: the exposure, or the baseline.
    """

    kind: str
    bent: Ints
    terms: Callable[[Floats], Floats]
    response: Callable[[Floats], Floats]
    offset: Callable[[Floats], Floats]

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Return b, where y·eta − b is the log-likelihood, and its two derivatives."""
        if self.kind == "binary":
            mean = special.expit(eta)
            return np.logaddexp(0, eta), mean, mean * (1 - mean)
        if self.kind == "numbers":
            return eta**2 / 2, eta, np.ones_like(eta)
        return (np.exp(np.minimum(eta, 50)),) * 3


@dataclass(eq=False)
class Chain:
    """The values (columns, rows) as now filled, and the features made of them.

    ``units`` has, for each column, None or the groups within which it has one value.
    The relations of the ``responses`` with other columns are never shrunk. Any
    ``groups`` get random intercepts, and their means join the predictors.
    """

    values: Floats
    columns: Sequence[donors.Variable]
    units: Sequence[donors.Groups]
    totals: Sequence[Total]
    responses: Sequence[int]
    groups: donors.Groups
    analysis: Analysis | None
    rng: np.random.Generator

    def __post_init__(self) -> None:
        values, columns = self.values, self.columns
        self.gaps, counts = np.isnan(values), np.isnan(values).sum(axis=1)
        for own, gaps in zip(values, self.gaps, strict=True):
            own[gaps] = self.rng.choice(own[~gaps], gaps.sum())
        parts = [c.features(own) for c, own in zip(columns, values, strict=True)]
        self.features = np.vstack([np.ones(values.shape[1]), *parts])
        widths = [len(part) for part in parts]
        self._slots = [slice(*ends) for ends in pairwise(np.cumsum([1, *widths]))]
        self._owner = np.repeat(np.arange(-1, len(parts)), [1, *widths])
        self._is_response = np.isin(self._owner, self.responses)
        self._is_free = self._is_response | (self._owner < 0)
        idle = [total.members[0] for total in self.totals]
        idle += [at for at, column in enumerate(columns) if len(column.levels) < 2]
        self._in_use = ~np.isin(self._owner, idle)
        order = np.argsort(counts, kind="stable")
        self.order = order[(counts[order] > 0) & ~np.isin(order, idle)]

        width, nobs = int(self._in_use.sum()), values.shape[1]
        self._affordable = int((SWEEP_WORK / max(len(self.order), 1)) ** (1 / 3))
        is_tall = nobs >= donors.ROWS_PER_PREDICTOR * width
        self.is_wide = width > max(self._affordable, MAX_PREDICTORS * is_tall)
        self._terms = np.empty((0, nobs))
        self._bent, self._weighed = set(), set()
        if (model := self.analysis) and not self.is_wide:
            self._bent, terms = set(model.bent), model.terms(values)
            centre, spread = np.nanmean(terms, axis=1), np.nanstd(terms, axis=1)
            unit = np.where(spread > 0, spread, 1.0)[:, None]
            self._terms_of = lambda new: (model.terms(new) - centre[:, None]) / unit
            self._terms = np.nan_to_num(self._terms_of(values))
            plain = ~np.isin(self._owner, [*idle, *self.responses, *model.bent])
            self._in_model = plain & np.hstack([True, *(c.in_model for c in columns)])
            self._slopes = np.zeros(self._in_model.sum() + len(terms))
            self._rest, self._weighed = np.zeros(nobs), set(self._bent)
            if model.kind == "times" and is_tall:
                self._weighed |= set(self.order).difference(self.responses)

    def frames(self, count: int, is_averaged: bool) -> Iterator[Floats]:
        """Yield the values ``count`` times, well apart in the chain."""
        sweeps = 1 if is_averaged or self.is_wide or len(self.order) < 2 else SWEEPS
        warm_up = SWEEPS
        is_censored = any(column.is_censored for column in self.columns)
        if is_censored or self._weighed.intersection(self.order):
            sweeps = max(SWEEPS_IF_SELF_TAUGHT, LEAST_SPAN // count)
            warm_up = 1 + LEAST_SPAN // (3 * sweeps)
        width = self._affordable if self.is_wide else len(self.features)
        work = self.values.shape[1] * width**2 * len(self.order) * sweeps * count
        if work > MAX_OPERATIONS:
            raise ValueError(
                f"Imputing {len(self.order):,} columns of {self.values.shape[1]:,} "
                f"rows needs more than the limit of {MAX_OPERATIONS:.0e} operations. "
                "Pass only the columns that the analysis uses, or ask for a smaller m."
            )
        for frame in progress(range(-warm_up, count), "Imputing"):
            with serial_if_small(self.features.size):
                for sweep in range(sweeps):
                    self._sweep(afresh=not sweep)
            if frame >= 0:
                yield self.values

    @cached_property
    def _partners(self) -> list[Ints]:
        """For each column in turn, the later ones that tend to go missing with it.

        Correlated fills hold each other in place, so a frame's first sweep omits these.
        """
        gaps = 1.0 * self.gaps[self.order]
        shares = gaps.mean(axis=1, keepdims=True)
        slopes = (gaps - shares) @ gaps.T / (gaps.shape[1] * shares * (1 - shares))
        return [self.order[row] for row in np.triu(slopes > 0.25, 1)]

    def _sweep(self, afresh: bool) -> None:
        if self.is_wide:
            self._sweep_wide()
        for place, at in enumerate(() if self.is_wide else self.order):
            used = self._in_use & (self._owner != at)
            partners = self._partners[place] if afresh and at not in self._bent else ()
            if len(partners):
                used &= ~np.isin(self._owner, partners)
            elif at in self._weighed:
                used &= ~self._is_response
                self._redraw(at, self.features[used], self._is_free[used], True)
                continue
            x = np.vstack([self.features[used], self._terms])
            free = np.append(self._is_free[used], np.zeros(len(self._terms), bool))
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

    def _redraw(self, at: int, x: Floats, free: Bools, weighed: bool = False) -> None:
        """Draw a column's gaps given predictors (k, n), whose first is the constant."""
        column, units, groups = self.columns[at], self.units[at], self.groups
        values, gaps = self.values[at], self.gaps[at]
        rows = np.flatnonzero(gaps)
        if units is not None:
            first, groups = units.rows[units.starts], None
            x, values, gaps = donors.group_means(units, x), values[first], gaps[first]
        elif groups is not None:
            means = donors.group_means(groups, x)[:, groups.labels]
            varies = np.abs(x - means).max(axis=1) > 1e-9
            x, free = np.vstack([x, means[varies]]), np.append(free, free[varies])

        regress = partial(donors.posterior, x, free=free, groups=groups, rng=self.rng)
        takers = np.flatnonzero(gaps)
        # Without the response, the rows seen are no fair sample, and nor are those
        # above a limit. So those regressions learn from the filled rows too.
        known = ~gaps | (weighed or column.is_censored)
        asked = np.tile(takers, (N_CANDIDATES if weighed else 1, 1))
        drawn, weights = column.drawn(values, known, asked, regress, self.rng)
        own = np.searchsorted(takers, rows if units is None else units.labels[rows])
        if weighed:
            drawn[0] = values[takers]
            fit = self._likelihood(at, rows, drawn[:, own])
            if units is not None:
                fit = Partition.of_labels(own).sums(fit.T).T
            chosen = np.argmax(fit + weights + self.rng.gumbel(size=fit.shape), axis=0)
            drawn = np.take_along_axis(drawn, chosen[None], axis=0)
        self._put(at, rows, drawn[0, own])

    def _put(self, at: int, rows: Ints | Bools, values: Floats) -> None:
        self.values[at, rows] = values
        self.features[self._slots[at], rows] = self.columns[at].features(values)
        if at in self._bent and len(values):
            self._terms[:, rows] = np.nan_to_num(self._terms_of(self.values[:, rows]))

    def _likelihood(self, at: int, rows: Ints, candidates: Floats) -> Floats:
        """Draw the analysis's model, and return each candidate's log-likelihood."""
        model = self.analysis
        assert model is not None
        used = self._in_model
        x = np.vstack([self.features[used], self._terms])
        y, free = model.response(self.values), np.arange(len(x)) == 0
        # A damped step of iterated least squares keeps up with the changing fills.
        eta = self._rest + self._slopes @ x
        offset = model.offset(eta) if model.kind in ("counts", "times") else 0.0
        _, mean, variance = model.cumulant(eta + offset)
        weights = variance.clip(1e-4)
        spread = None if model.kind in ("numbers", "counts") else 1.0
        working = eta + (y - mean) / weights
        fit = donors.posterior(x, working, weights, free, self.groups, self.rng, spread)
        self._slopes = fit.slopes
        self._rest = eta + (fit.best - eta).clip(-1, 1) - fit.slopes @ x
        if at in self._bent:
            slopes, trial = fit.slopes[used.sum() :], self.values[:, rows]
            parts = []
            for piece in blocks(len(candidates), trial.size):
                tiled = np.tile(trial, len(candidates[piece]))
                tiled[at] = candidates[piece].ravel()
                parts.append(slopes @ self._terms_of(tiled))
            own = np.concatenate(parts)
        else:
            slopes = fit.slopes[: used.sum()][self._owner[used] == at]
            column = self.columns[at]
            own = slopes @ column.features(candidates.ravel())[column.in_model]
        # The first candidate is the present fill.
        own = own.reshape(candidates.shape)
        eta = (fit.predicted + offset)[rows] + own - np.nan_to_num(own[0])
        likelihood = (y[rows] * eta - model.cumulant(eta)[0]) / fit.spread**2
        if model.kind == "numbers" and _has_long_tails((y - fit.best)[~self.gaps[at]]):
            likelihood = _log_density(y[rows] - eta, y - fit.predicted)
        return np.nan_to_num(likelihood, nan=-1e300)


def _has_long_tails(residuals: Floats) -> bool:
    squares = (residuals - residuals.mean()) ** 2
    return bool(np.mean(squares**2) > 6 * squares.mean() ** 2)


def _log_density(errors: Floats, residuals: Floats) -> Floats:
    """Read the density of errors off the spacing of the residuals' quantiles.

    A normal one would blame a skewed response's long tail on the filled values.
    """
    shares = special.ndtr(np.linspace(-2.5, 2.5, 11))
    edges = np.quantile(residuals, shares)
    widths = np.diff(edges).clip(1e-12)
    middles, logs = edges[:-1] + widths / 2, np.log(np.diff(shares) / widths)
    under, over = (middles[0] - errors) / widths[0], (errors - middles[-1]) / widths[-1]
    return np.interp(errors, middles, logs) - 1.25 * np.maximum(under, over).clip(0)
