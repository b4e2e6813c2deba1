"""The permutation test of whether the response is related to the predictors at all.

No one statistic has power against every kind of signal, so two are combined: the
smaller of their weighted p-values is itself calibrated on the same draws. Each is
studentized, which keeps the level when the error variance depends on the
predictors. Neither depends on the number of components.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from dimred.inference.permutation import draws
from dimred.inference.permutation.draws import N_PERMUTATIONS
from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, blocks, column_squares, ratio, transposed
from dimred.numerics.memory import CACHE_BLOCK
from dimred.numerics.progress import progress
from dimred.numerics.resample.folds import HeldRows
from dimred.numerics.sample.sample import kish_size
from dimred.numerics.sample.spectrum import Spectrum
from dimred.numerics.threads import in_parallel, serial_if_small

COVARIANCE, RSQUARED, LARGEST = "covariance", "R-squared", "largest correlation"
# Signal usually lies along the leading axes, so covariance gets most of the level.
SECOND_STATISTIC_HANDICAP = 4
AMPLE_ROWS_A_PREDICTOR = 100


@dataclass(frozen=True)
class Association:
    """The outcome of the test.

    Attributes
    ----------
    statistics : (2, draws + 1)
        The observed ones come first.
    floor : float
        The least p-value that a predictor may have. It is the model's, unless no draw
        reached the data: the number of draws is no reason to doubt a predictor.
    df : float
        Of the statistics' variances, where unequal weights leave them few.
    """

    names: tuple[str, str]
    statistics: Floats
    pvalue: float
    floor: float
    df: float = np.inf


def association_test(
    resampling: Resampling, standardize: bool, response: int, *, sparse: bool
) -> Association:
    """Test one response; ``sparse`` looks for signal in few predictors."""
    df = _weights_df(resampling)
    if _weights_could_mislead(resampling):
        resampling = resampling.weights_in_response
    spectrum = resampling.sample.spectrum(standardize)
    kernels = kernel_weights(spectrum, resampling.sample.df)[: 1 if sparse else 2]
    draw = _by_permuting if draws.permutes_rows(resampling) else _by_flipping
    with serial_if_small(resampling.sample.nobs * len(spectrum.values) * 8):
        statistics = np.array(draw(resampling, spectrum, response, kernels, sparse))
    return calibrated((COVARIANCE, LARGEST if sparse else RSQUARED), statistics, df)


def joint_association(each: Sequence[Association]) -> Association:
    """Test several responses at once, by each statistic's largest value over them.

    The responses share their draws, which keeps the dependence between them.
    """
    largest = np.max([one.statistics for one in each], axis=0)
    return calibrated(each[0].names, largest, each[0].df)


def calibrated(names: tuple[str, str], statistics: Floats, df: float) -> Association:
    """Combine two statistics (2, draws + 1), the observed first, into one test."""
    counts = np.array([draws.exceedances(row) for row in statistics])
    ranks = (counts - 1) * np.array([[1], [SECOND_STATISTIC_HANDICAP]])
    # The larger rank breaks ties in the smaller.
    combined = ranks.min(axis=0) * (ranks.max() + 1) + ranks.max(axis=0)
    pvalue = float(np.mean(combined <= combined[0]))
    reached = ranks[:, 0].all()
    if reached and np.isfinite(df):
        # Weights that depend on the predictors too leave the draws' tail too light.
        pvalue = float(2 * special.stdtr(df, special.ndtri(pvalue / 2)))
    return Association(names, statistics, pvalue, pvalue if reached else 0.0, df)


def _weights_df(resampling: Resampling) -> float:
    """Return the df that unequal weights cost, beyond what the draws allow for."""
    weights = resampling.sample.weights
    if weights is None:
        return np.inf
    totals = np.bincount(resampling.units, weights).astype(float)
    excess = 1 / kish_size(totals**2) - 1 / kish_size(
        np.bincount(resampling.units) ** 2.0
    )
    return float(ratio(1.0, excess, np.inf))


def _weights_could_mislead(resampling: Resampling) -> bool:
    """Whether the weights shape the predictors' means and axes enough to matter."""
    sample = resampling.sample
    if sample.weights is None:
        return False
    is_long = sample.effective_nobs > AMPLE_ROWS_A_PREDICTOR * sample.n_predictors
    return (
        not is_long or resampling.groups is not None or draws.permutes_rows(resampling)
    )


def kernel_weights(spectrum: Spectrum, df: int) -> list[Floats]:
    """Return what each axis counts for in the covariance and in the R-squared."""
    eigenvalues = (spectrum.values / spectrum.values[0]) ** 2
    # Least squares fits everything as the rank nears n, and must then be shrunk.
    penalty = np.median(eigenvalues) if len(eigenvalues) > 0.75 * df else 0.0
    return [eigenvalues, eigenvalues / (eigenvalues + penalty)]


def _by_permuting(
    resampling: Resampling,
    spectrum: Spectrum,
    response: int,
    kernels: list[Floats],
    sparse: bool,
) -> list[Floats]:
    sample = resampling.sample
    y = draws.permuted_responses(
        resampling, N_PERMUTATIONS, slice(response, response + 1)
    )
    y = y[:, 0] / np.linalg.norm(y[0])
    y2 = y * y
    axes = draws.all_axis_rows(sample, spectrum)
    along = (y @ axes) ** 2
    statistics = []
    for weights in kernels:
        # y'Ky without its diagonal, over its standard deviation given |y|.
        kernel = (axes * weights) @ axes.T
        total = along @ weights - y2 @ np.diag(kernel)
        np.fill_diagonal(kernel, 0.0)
        variance = 2 * np.einsum("bi,bi->b", y2 @ kernel**2, y2)
        statistics.append(ratio(total, np.sqrt(variance)))
    if sparse:
        x = sample.residual_rows(slice(None))[:, : sample.n_predictors]
        statistics.append(
            _largest(lambda at: ((y @ x[:, at]) ** 2, y2 @ x[:, at] ** 2), x.shape[1])
        )
    return statistics


def _by_flipping(
    resampling: Resampling,
    spectrum: Spectrum,
    response: int,
    kernels: list[Floats],
    sparse: bool,
) -> list[Floats]:
    sample, p = resampling.sample, resampling.sample.n_predictors

    def by_fold(columns: Callable[[HeldRows], Floats], of: int = response) -> Floats:
        """Multiply columns into the response and the fixed basis: (G, 1 + fixed, j)."""
        products = []
        for held in resampling.coarse_folds.held_rows():
            y = held.columns(slice(p + of, p + of + 1))
            products.append(
                transposed(np.concatenate([y, held.basis], 2)) @ columns(held)
            )
        return np.concatenate(products)

    axis_rows = partial(draws.axis_rows, sample, spectrum)
    axes = by_fold(axis_rows)
    # Every response gets the first one's signs, which a joint test relies on.
    first = by_fold(axis_rows, 0) if response else axes
    flips = draws.signs(
        column_squares(first[:, 0].T), N_PERMUTATIONS, resampling.rng("test")
    )
    refit = flips @ by_fold(lambda held: held.basis)[:, 0]
    totals, variances = _flipped_squares(axes, flips, refit)
    statistics = [np.sqrt(ratio(totals @ w, variances @ w)) for w in kernels]
    if sparse:
        x = by_fold(lambda held: held.residuals[..., :p])
        statistics.append(
            _largest(lambda at: _flipped_squares(x[..., at], flips, refit), p)
        )
    return statistics


def _flipped_squares(
    products: Floats, flips: Floats, refit: Floats
) -> tuple[Floats, Floats]:
    """Return the square of the folds' sum, and the sum of their squares, (B, j).

    A flipped response has a new fit ``refit`` on the intercept and covariates,
    which is taken out of each fold's term.
    """
    own, fixed = products[:, 0], products[:, 1:]
    squares = np.tile(column_squares(own), (len(flips), 1))
    for c in range(fixed.shape[1]):
        shared = np.einsum("gj,gcj->cj", fixed[:, c], fixed)
        squares += refit[:, c, None] * (
            refit @ shared - 2 * flips @ (own * fixed[:, c])
        )
    return (flips @ own) ** 2, squares


def _largest(squares: Callable[[slice], tuple[Floats, Floats]], width: int) -> Floats:
    largest = np.zeros(N_PERMUTATIONS + 1)

    def largest_of(piece: slice) -> Floats:
        total, variance = squares(piece)
        total /= np.maximum(variance, np.finfo(float).tiny, out=variance)
        return total.max(axis=1)

    pieces = blocks(width, len(largest), CACHE_BLOCK)
    with progress(None, "Permuting", len(pieces)) as bar:
        for found in in_parallel(largest_of, pieces, lambda _: bar.update()):
            np.maximum(largest, found, out=largest)
    return np.sqrt(largest)
