"""Permutation tests of the predictors or of some scores.

A statistic is a weighted sum of squared products with the response, studentized by
each draw's own residuals. Permuting it is exact when the response is independent of the
predictors, and holds in large samples when only its variance depends on them (DiCiccio
and Romano 2017). The response's squares would do that too, but they grow with the
signal, and so cap the statistic just where the evidence is strongest.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from dimred.arrays import Floats, Ints, Pair, Scaling, column_squares, dots, ratio
from dimred.inference import null_draws
from dimred.inference.hypotheses import FTest
from dimred.inference.null_draws import N_PERMUTATIONS
from dimred.inference.resampling import Resampling
from dimred.numerics.equation import LinearFit
from dimred.numerics.folds import HeldRows
from dimred.numerics.leverage import CANNOT_BE_SPARED
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.partition import centred_within
from dimred.numerics.progress import progress
from dimred.numerics.sample.sample import kish_size
from dimred.numerics.sample.spectrum import Spectrum
from dimred.numerics.threads import in_parallel, serial_if_small

COVARIANCE, RSQUARED, LARGEST = "covariance", "R-squared", "largest correlation"
COMPONENTS = "components' R-squared"
# What each statistic's p-value is multiplied by. Signal usually lies along the leading
# axes, so covariance gets most of the level; less where few predictors are sought.
HANDICAPS = {COMPONENTS: 1, COVARIANCE: 1, RSQUARED: 9, LARGEST: 3}
# A variance from few residuals is noisy, which costs power. So it is averaged with the
# common variance, counted as this many rows. A maximum picks out noise, and needs more.
PRIOR_ROWS, PRIOR_ROWS_OF_LARGEST = 3, 40


def exceedances(statistics: Floats) -> Ints:
    """Count, for each draw, those at least as large; rounding does not break ties."""
    rounded = np.round(statistics, 9)
    return len(rounded) - np.searchsorted(np.sort(rounded), rounded)


class Association(NamedTuple):
    """A test's ``statistics`` (names, draws + 1), with the observed ones first.

    ``df`` is that of their variances, where unequal weights leave them few.
    """

    names: tuple[str, ...]
    statistics: Floats
    pvalue: float
    df: float


def association_test(
    resampling: Resampling, standardize: Scaling, response: int, *, sparse: bool
) -> Association:
    """Test all the predictors; ``sparse`` looks for signal in few of them.

    No one statistic finds every kind of signal, so there are two. Neither depends on
    a number of components, so no tuning can bias the test.
    """
    df = _weights_df(resampling)
    if is_weighted := resampling.sample.weights is not None:
        resampling = resampling.weights_in_response
    resampling = resampling.within_strata
    spectrum = resampling.sample.spectrum(standardize)
    with serial_if_small(resampling.sample.nobs * len(spectrum.values) * 8):
        if null_draws.permutes_rows(resampling):
            found = _by_permuting(resampling, spectrum, response, sparse, is_weighted)
        else:
            found = _by_flipping(resampling, spectrum, response, sparse)
    return calibrated((COVARIANCE, LARGEST if sparse else RSQUARED), found, df)


def added_test(resampling: Resampling, fit: LinearFit, added: Floats) -> Association:
    """Test orthonormal directions (j, k) of a fit's basis, given the rest of it.

    What the rest leaves of the response is permuted (Freedman and Lane 1983). With S
    the HC2 covariance of the added coordinates c, the statistic is (c'c - tr S) over
    sqrt(2 tr S²), which for one direction is monotone in the robust t². Unlike Wald's
    it inverts nothing, and so keeps its power with few rows.
    """
    left = fit.resid_without(added)[:, None]
    y = null_draws.permuted(resampling, left, N_PERMUTATIONS)[:, 0]
    basis = fit.basis() @ np.linalg.svd(added)[2][::-1].T
    if (strata := resampling.strata) is not None:
        basis = np.linalg.qr(centred_within(basis, np.ones(len(strata)), strata))[0]
    added = basis[:, -len(added) :]
    with serial_if_small(basis.size * 8):
        gains = column_squares((y @ added).T)
        y -= (y @ basis) @ basis.T
        y *= y
        kept = 1 - column_squares(basis.T)
        y *= ratio(kept > CANNOT_BE_SPARED, kept)
        variances, (n, j) = _steadied(y), added.shape
        if j * j < n:
            pairs = (added[:, :, None] * added[:, None]).reshape(n, -1)
            squares = column_squares((variances @ pairs).T)
        else:
            squares = dots(variances @ (added @ added.T) ** 2, variances)
    excess = gains - variances @ column_squares(added.T)
    statistics = ratio(excess, np.sqrt(2 * squares), np.inf)
    return calibrated((COMPONENTS,), statistics[None], np.inf)


def joint_association(each: Sequence[Association]) -> Association:
    """Test several responses at once, by each statistic's largest value over them.

    The responses share their draws, which keeps the dependence between them.
    """
    largest = np.max([one.statistics for one in each], axis=0)
    return calibrated(each[0].names, largest, each[0].df)


def calibrated(names: tuple[str, ...], statistics: Floats, df: float) -> Association:
    """Refer the least of the statistics' weighted p-values to the same draws."""
    counts = np.array([exceedances(row) for row in statistics])
    ranks = (counts - 1) * np.array([[HANDICAPS[name]] for name in names])
    # The larger rank breaks ties in the smaller.
    combined = ranks.min(axis=0) * (ranks.max() + 1) + ranks.max(axis=0)
    pvalue = float(np.mean(combined <= combined[0]))
    if ranks[:, 0].all() and np.isfinite(df):
        # Weights that depend on the predictors too leave the draws' tail too light.
        pvalue = float(2 * special.stdtr(df, special.ndtri(pvalue / 2)))
    return Association(names, statistics, pvalue, df)


def _weights_df(resampling: Resampling) -> float:
    """Return the df that unequal weights cost, beyond what the draws allow for."""
    weights = resampling.sample.weights
    if weights is None:
        return np.inf
    units = resampling.unit_rows
    excess = 1 / kish_size(units.sums(weights) ** 2) - 1 / kish_size(units.sizes**2.0)
    return float(ratio(1.0, excess, np.inf))


def _kernels(spectrum: Spectrum, df: int, sparse: bool) -> list[Floats]:
    """Return what each axis counts for in the covariance, and in any R-squared."""
    values = (spectrum.values / spectrum.values[0]) ** 2
    # Least squares fits everything as the rank nears n, and must then be shrunk.
    ridge = np.median(values) if len(values) > 0.75 * df else 0.0
    return [values] if sparse else [values, values / (values + ridge)]


def _by_permuting(
    asked: Resampling, spectrum: Spectrum, response: int, sparse: bool, weighted: bool
) -> Floats:
    sample, which = asked.sample, slice(response, response + 1)
    y = null_draws.permuted_responses(asked, N_PERMUTATIONS, which)
    y = y[:, 0] / np.linalg.norm(y[0])
    axes = null_draws.all_axis_rows(sample, spectrum)
    kernels = _kernels(spectrum, sample.df, sparse)
    found = [_kernel_statistics(y, axes * np.sqrt(w), weighted) for w in kernels]
    if not sparse:
        return np.array(found)
    x = sample.residual_rows(slice(None))[:, : sample.n_predictors]
    x = x * ratio(1.0, np.sqrt(sample.squares[: sample.n_predictors]))
    squares, share = y * y, PRIOR_ROWS_OF_LARGEST / sample.nobs
    # What the columns have in common is each row's mean square over all of them.
    common = share * column_squares(x.T)[:, None] / np.count_nonzero(x.any(axis=0))

    def of_columns(at: slice) -> Pair:
        return (y @ x[:, at]) ** 2, squares @ ((x[:, at] ** 2 + common) / (1 + share))

    return np.array([*found, _largest(of_columns, x.shape[1])])


def _kernel_statistics(y: Floats, root: Floats, is_weighted: bool) -> Floats:
    """Studentize y'Ky without its diagonal, for draws (B, n) and K = root root'.

    Without its diagonal, Ky predicts each row from the others. The rows' variances
    come from the residuals of the regression on that prediction. A few heavy rows would
    fit themselves there, so weighted rows have the variances of the null.
    """
    kernel = root @ root.T
    own = np.diag(kernel).copy()
    np.fill_diagonal(kernel, 0.0)
    is_thin = 2 * root.shape[1] < len(root)
    predicted = (y @ root) @ root.T - y * own if is_thin else y @ kernel
    totals = dots(y, predicted)
    if is_weighted:
        variances: Floats = y * y
    else:
        predicted *= ratio(totals.clip(0), column_squares(predicted.T))[:, None]
        predicted -= y
        variances = _steadied(np.square(predicted, out=predicted))
    return ratio(totals, np.sqrt(2 * dots(variances @ kernel**2, variances)))


def _steadied(squares: Floats) -> Floats:
    """Move each draw's squared residuals (B, n) towards their mean, in place."""
    share = PRIOR_ROWS / squares.shape[1]
    squares += share * squares.mean(axis=1, keepdims=True)
    squares /= 1 + share
    return squares


def _by_flipping(
    resampling: Resampling, spectrum: Spectrum, response: int, sparse: bool
) -> Floats:
    """Flip whole folds' signs. That hardly moves a variance, so none caps the test."""
    sample, p = resampling.sample, resampling.sample.n_predictors

    def by_fold(columns: Callable[[HeldRows], Floats], of: int = response) -> Floats:
        """Multiply columns into the response and the fixed basis: (G, 1 + fixed, j)."""
        products = []
        for held in resampling.coarse_folds.held_rows():
            y = held.columns(slice(p + of, p + of + 1))
            both = np.concatenate([y, held.basis], 2)
            products.append(both.swapaxes(1, 2) @ columns(held))
        return np.concatenate(products)

    scores = partial(null_draws.axis_rows, sample, spectrum)
    axes = by_fold(scores)
    # Every response gets the first one's signs, which a joint test relies on.
    first = by_fold(scores, 0) if response else axes
    keys = column_squares(first[:, 0].T)
    flips = null_draws.signs(keys, N_PERMUTATIONS, resampling.rng("test"))
    refit = flips @ by_fold(lambda held: held.basis)[:, 0]
    totals, variances = _flipped_squares(axes, flips, refit)
    kernels = _kernels(spectrum, sample.df, sparse)
    found = [np.sqrt(ratio(totals @ w, variances @ w)) for w in kernels]
    if sparse:
        x = by_fold(lambda held: held.residuals[..., :p])
        found += [_largest(lambda at: _flipped_squares(x[..., at], flips, refit), p)]
    return np.array(found)


def _flipped_squares(products: Floats, flips: Floats, refit: Floats) -> Pair:
    """Return the square of the folds' sum, and the sum of their squares, (B, j).

    A flipped response has a new fit ``refit`` on the intercept and covariates,
    which is taken out of each fold's term.
    """
    own, fixed = products[:, 0], products[:, 1:]
    squares = np.tile(column_squares(own), (len(flips), 1))
    for c in range(fixed.shape[1]):
        shared = np.einsum("gj,gcj->cj", fixed[:, c], fixed)
        change = refit @ shared - 2 * flips @ (own * fixed[:, c])
        squares += refit[:, c, None] * change
    return (flips @ own) ** 2, squares


def _largest(squares: Callable[[slice], Pair], width: int) -> Floats:
    def largest_of(piece: slice) -> Floats:
        total, variance = squares(piece)
        total /= np.maximum(variance, np.finfo(float).tiny, out=variance)
        return total.max(axis=1)

    pieces = progress(blocks(width, N_PERMUTATIONS + 1, CACHE_BLOCK), "Permuting")
    return np.sqrt(reduce(np.maximum, in_parallel(largest_of, pieces)))


def resolved(test: FTest, permuted: float) -> FTest:
    """Take the permutation's p-value; the formula's says how far past all the draws."""
    is_past = permuted * (N_PERMUTATIONS + 1) < 1.5
    return replace(test, pvalue=np.fmin(permuted, test.pvalue) if is_past else permuted)
