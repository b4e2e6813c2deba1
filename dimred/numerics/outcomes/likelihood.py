"""What a family's likelihood offers, and how many of them are maximized at once.

Columns are (B, d, n), and weights and linear predictors ``eta`` are (B, n): one problem
for each of B members. A row of weight zero is left out of that member's fit. Any
exposure belongs to the likelihood, so ``eta`` never holds it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from dimred.arrays import Bools, Floats, Index, Ints, Pair, dots, ratio, transposed

MAX_STEPS = 200
# A step moves a coefficient of a unit-variance column by at most this, or its own size.
MAX_MOVE = 3.0
# The standard deviation of a weak prior on a log ratio (Gelman et al. 2008).
PRIOR_SD = 2.5

# From some members' points (b, d) and their numbers: values, scores and information.
Objective = Callable[[Floats, Index], tuple[Floats, Floats, Floats]]


class Maximum(NamedTuple):
    """The coefficients (B, d), and which members were penalized."""

    point: Floats
    penalized: Bools


@dataclass(frozen=True)
class Likelihood(ABC):
    """The likelihood of n rows' outcomes, given their linear predictors."""

    has_intercept: ClassVar[bool] = True
    # Whether real outcomes often vary more than the likelihood says, as counts do.
    is_overdispersed: ClassVar[bool] = False
    # Whether predictions are judged by how they order pairs of rows.
    ranks_rows: ClassVar[bool] = True
    # A fit is penalized if it has no maximum, or if a coefficient of a unit-variance
    # column passes this. Zero penalizes every fit.
    penalize_above: float = field(default=10.0, kw_only=True)
    # If given, that penalty is on the first so many columns, as a ridge has the rest.
    n_free: int | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def n_events(self) -> int:
        """The number of events."""

    @abstractmethod
    def of_rows(self, rows: Ints) -> Self:
        """Return the likelihood of some rows."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Turn linear predictors into predictions."""

    @abstractmethod
    def llf(self, eta: Floats, weights: Floats) -> Floats:
        """Return the log-likelihoods, (B,)."""

    @abstractmethod
    def residuals(self, eta: Floats, weights: Floats) -> Floats:
        """Return what, times the weights and summed with a column, is its score."""

    @abstractmethod
    def variances(self, eta: Floats, weights: Floats) -> Floats:
        """Return the variance that the model gives each residual, (B, n)."""

    @abstractmethod
    def information(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return the information, (B, d, d)."""

    @abstractmethod
    def score_rows(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return each row's unweighted part of the score (d, n), for one member."""

    @abstractmethod
    def held_out(
        self, eta: Floats, whole: Floats, weights: Floats, held: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """Return the deviance (B,) that rows (B, h) add, their residuals and parts.

        ``whole`` (n,) has every row's weight, and ``weights`` those of the fits.
        """

    @abstractmethod
    def objective(
        self, columns: Floats, weights: Floats, offset: Floats, penalized: bool
    ) -> Objective:
        """Return what to maximize; if ``penalized``, it always has a maximum."""

    @property
    def n_informative(self) -> int:
        """The number of rows that limits how many coefficients can be estimated."""
        return self.n_events

    @property
    def skip(self) -> int:
        """How many leading columns to leave out: the ones, if it has no intercept."""
        return int(not self.has_intercept)

    @property
    def strata(self) -> Ints | None:
        """The codes of any sets of rows that are only compared among themselves."""
        return None

    def fitted(self, eta: Floats) -> Floats:
        """Predict the likelihood's own rows (..., n), with any exposure."""
        return self.mean(eta)

    def pearson(self, eta: Floats, weights: Floats) -> Floats:
        """Return Pearson's chi-squared (B,), which over its df is the dispersion."""
        squares = self.residuals(eta, weights) ** 2
        return dots(weights, ratio(squares, self.variances(eta, weights)))

    def linearized(self, columns: Floats, eta: Floats, weights: Floats) -> Pair:
        """Return columns (d, n) and residuals (n,) of a least-squares stand-in.

        Their products are the `score_rows`, and the columns' cross-products estimate
        the information.
        """
        return self.score_rows(columns, eta, weights), np.ones(len(eta))

    @abstractmethod
    def as_rows(self, eta: Floats, weights: Floats) -> "tuple[RowLikelihood, Floats]":
        """Return independent rows that behave like these near ``eta`` (n,).

        Second comes what each row's `held_out` loss has beyond theirs.
        """

    def plain(self) -> Self:
        """Return the likelihood that is penalized only where it has no maximum."""
        return replace(self, penalize_above=np.inf)

    def spreads(self, columns: Floats) -> Floats | None:
        """Return roots (B, d, d) of the columns' covariance within any strata."""
        return None

    def better_start(
        self, columns: Floats, weights: Floats, offset: Floats, start: Floats
    ) -> Floats:
        """Move the point that a search starts from, if it can be far off."""
        return start

    def start_near(self, eta: Floats, columns: Floats, weights: Floats) -> Floats:
        """Return coefficients of near orthonormal columns that come near ``eta``."""
        return dots(columns, (weights * eta)[:, None]) / weights.sum(axis=1)[:, None]

    def maximum(
        self,
        columns: Floats,
        weights: Floats,
        tolerance: float,
        start: Floats | None = None,
        ridge: Floats | float = 0.0,
        offset: Floats | None = None,
    ) -> Maximum:
        """Fit columns that are near orthonormal, from ``start`` or from zero.

        ``ridge`` (d,) is the precision of a normal prior on their coefficients.
        """
        start = np.zeros(columns.shape[:2]) if start is None else start
        known = np.zeros(weights.shape) if offset is None else offset
        start = self.better_start(columns, weights, known, start)
        nobs = columns.shape[-1]

        def climb(at: Bools | slice, start: Floats, limit: float | None) -> Maximum:
            found = self.objective(columns[at], weights[at], known[at], limit is None)
            spreads = None if limit is None else self.spreads(columns[at])
            return _newton(found, start, tolerance, ridge, limit, nobs, spreads)

        if not start.size:
            return Maximum(start, np.zeros(len(start), bool))
        if not self.penalize_above:
            return Maximum(climb(np.s_[:], start, None)[0], np.ones(len(start), bool))
        point, unbounded = climb(np.s_[:], start, self.penalize_above)
        if unbounded.any():
            point[unbounded] = climb(unbounded, 0 * start[unbounded], None)[0]
        return Maximum(point, unbounded)


class RowTerms(NamedTuple):
    """Each row's log-likelihood, and its first and minus its second derivative.

    ``skew`` is the derivative of the log of ``variance``, which Firth's penalty needs.
    """

    llf: Floats
    residual: Floats
    variance: Floats
    skew: Floats | float = 0.0


@dataclass(frozen=True)
class RowLikelihood(Likelihood):
    """The likelihood of independent rows ``y``. Its penalty is Firth's (1993)."""

    y: Floats
    offset: Floats | None = None

    @abstractmethod
    def terms(self, y: Floats, eta: Floats) -> RowTerms:
        """Evaluate rows at linear predictors that include any offset."""

    @property
    def n_events(self) -> int:
        return int(self.y.sum())

    def terms_at(self, eta: Floats) -> RowTerms:
        return self.terms(self.y, eta if self.offset is None else eta + self.offset)

    @property
    def n_informative(self) -> int:
        varying = np.count_nonzero(self.y > self.y.min())
        return int(min(varying, np.count_nonzero(self.y < self.y.max())))

    def as_rows(self, eta: Floats, weights: Floats) -> "tuple[RowLikelihood, Floats]":
        return self, np.broadcast_to(0.0, len(eta))

    def fitted(self, eta: Floats) -> Floats:
        return self.mean(eta if self.offset is None else eta + self.offset)

    def linearized(self, columns: Floats, eta: Floats, weights: Floats) -> Pair:
        rows = self.terms_at(eta)
        spread = np.sqrt(rows.variance)
        return columns * spread, ratio(rows.residual, spread)

    def of_rows(self, rows: Ints) -> Self:
        offset = None if self.offset is None else self.offset[rows]
        return replace(self, y=self.y[rows], offset=offset)

    def llf(self, eta: Floats, weights: Floats) -> Floats:
        return np.sum(weights * self.terms_at(eta).llf, axis=-1)

    def residuals(self, eta: Floats, weights: Floats) -> Floats:
        return self.terms_at(eta).residual

    def variances(self, eta: Floats, weights: Floats) -> Floats:
        return self.terms_at(eta).variance

    def information(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        variances = weights * self.terms_at(eta).variance
        return (columns * variances[:, None]) @ transposed(columns)

    def score_rows(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        return columns * self.terms_at(eta).residual

    def held_out(
        self, eta: Floats, whole: Floats, weights: Floats, held: Ints
    ) -> tuple[Floats, Floats, Floats]:
        found = self.of_rows(held).terms_at(np.take_along_axis(eta, held, axis=1))
        losses = -2 * whole[held] * found.llf
        return losses.sum(axis=1), found.residual, losses

    def objective(
        self, columns: Floats, weights: Floats, offset: Floats, penalized: bool
    ) -> Objective:
        def at(point: Floats, members: Index) -> tuple[Floats, Floats, Floats]:
            x, w = columns[members], weights[members]
            rows = self.terms_at(offset[members] + combined(point, x))
            varying = x * (w * rows.variance)[:, None]
            information = invertible(varying @ transposed(x))
            value, residual = dots(w, rows.llf), w * rows.residual
            if penalized:
                free = slice(self.n_free)
                solved = np.linalg.inv(information[:, free, free]) @ x[:, free]
                leverage = np.einsum("bdn,bdn->bn", solved, varying[:, free])
                residual += leverage * rows.skew / 2
                value += np.linalg.slogdet(information[:, free, free])[1] / 2
            return value, (x @ residual[..., None])[..., 0], information

        return at


def _newton(
    objective: Objective,
    start: Floats,
    tolerance: float,
    ridge: Floats | float,
    limit: float | None,
    nobs: int,
    spreads: Floats | None,
) -> Maximum:
    """Climb from ``start``, halving any step that goes downhill.

    With a ``limit``, also stop and mark the members that pass it or have no maximum.
    Near a maximum both the gain and the step vanish. Without one, the gain vanishes
    while each step still moves some rows' linear predictors by about one. Sizes count
    only within strata, where ``spreads`` measure them.
    """
    point, active = start.copy(), np.arange(len(start))
    best, step = np.full(len(start), -np.inf), np.zeros_like(start)
    flat_steps, prior = np.zeros(len(start)), ridge * np.eye(start.shape[1])
    for _ in range(MAX_STEPS):
        # A slice spares the caller a copy of every member's data.
        members = active if len(active) < len(start) else slice(None)
        tried = point[active] + step[active]
        value, score, information = objective(tried, members)
        value, score = value - dots(ridge * tried, tried) / 2, score - ridge * tried
        uphill = value >= best[active] - 1e-10 * (1 + np.abs(value))
        moved, score = active[uphill], score[uphill]
        point[moved], best[moved] = tried[uphill], value[uphill]
        step[active] /= 2
        full = np.linalg.solve(information[uphill] + prior, score[..., None])[..., 0]
        most = np.abs(point[moved]).max(axis=1, initial=MAX_MOVE)
        step[moved] = full * (most / np.maximum(np.abs(full).max(1), most))[:, None]
        if limit is not None:
            no_gain = dots(full, score) < 1e-8 + 1e-12 * nobs
            both = np.stack([point[moved], full], axis=1)
            both = both if spreads is None else both @ spreads[moved]
            flat = no_gain & (nobs * dots(both[:, 1], both[:, 1]) > 0.01)
            is_past = np.abs(both[:, 0]).max(axis=1) > limit
            flat_steps[moved] = np.where(is_past, 2, flat * (flat_steps[moved] + 1))
            step[flat_steps > 1] = 0.0
        active = active[np.abs(step[active]).max(axis=1) > tolerance]
        if not len(active):
            break
    return Maximum(point + step, flat_steps > 1)


def invertible(information: Floats) -> Floats:
    """Give a pivot to each direction that no row informs, so that it stays put."""
    diagonal = np.einsum("bii->bi", information)
    diagonal += np.where(diagonal > 0, 1e-12 * diagonal, 1.0)
    return information


def combined(coefficients: Floats, columns: Floats) -> Floats:
    """Return the linear predictors (B, n) of coefficients (B, d)."""
    return (coefficients[:, None] @ columns)[:, 0]
