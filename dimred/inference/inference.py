"""What every kind of inference answers. Results only label it."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from dimred.arrays import Bools, Floats, Rows, ratio
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import Estimates, FTest, slopes_test, wald
from dimred.inference.projection import Projection
from dimred.inference.resampling import Resampling
from dimred.numerics.equation import LinearFit, centred_constraints
from dimred.numerics.leverage import RowDeletions


class Inference(ABC):
    """The errors, tests and intervals of one response, each computed on first use."""

    # Whether the p-value of a component, or of a step between models, is that of its t.
    has_t_tests = True
    # Whether the fit is plain least squares on the columns given.
    has_free_columns = False
    # Whether the model includes the one without predictors.
    rsquared_is_share = True
    # The factor by which tuning flatters the held-out errors.
    optimism = 1.0
    _permutes, _likelihood_test = False, "Wald"

    def __init__(self, fit: LinearFit, resampling: Resampling) -> None:
        self.fit, self.sample, self.resampling = fit, fit.sample, resampling
        self.is_least_squares, size = fit.is_least_squares, len(fit.coefficients)
        self.predictors = slice(size - fit.sample.n_predictors, size)

    @cached_property
    def coordinates(self) -> Covariance:
        asked = self.resampling
        known = self._deletions if asked.cov_type == "HC3" else None
        return coordinate_covariance(self.fit, asked.cov_type, asked, known)

    @cached_property
    def covariance(self) -> Covariance:
        """The covariance of the centred intercept and the slopes."""
        return self.coordinates.mapped(self.fit.basis_map)

    @property
    def along_slopes(self) -> Floats:
        """The model test's orthonormal directions (j, k) among the coordinates."""
        return np.eye(self.fit.basis_map.shape[1])[self.sample.n_fixed :]

    @cached_property
    def model_test(self) -> FTest:
        along = self.along_slopes[:, self.sample.n_fixed :]
        return slopes_test(self.fit, self.coordinates, along)

    @cached_property
    def test_name(self) -> str:
        if self._permutes:
            return "permutation"
        return "F-statistic" if self.is_least_squares else self._likelihood_test

    @property
    @abstractmethod
    def press(self) -> float:
        """The cross-validated loss."""

    @abstractmethod
    def projection(self) -> Projection:
        """Describe the fit for a comparison with nested ones."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Say how the errors and tests were made."""

    def methods(self) -> list[str]:
        """Say the same for a paper, in the past tense and with citations."""
        return []

    @property
    def tested(self) -> Bools:
        return self.fit.estimated

    @cached_property
    def values(self) -> Floats:
        """The coefficients, from the intercept on; NaN where not estimated."""
        return np.where(self.fit.estimated, self.fit.params, np.nan)

    @cached_property
    def plain(self) -> Estimates:
        """The coefficients, with the errors and df that the covariance alone gives."""
        errors, dfs = self.covariance.errors, self.covariance.dfs
        if self.sample.intercept:
            first = centred_constraints(np.eye(1, len(errors)), self.sample)
            intercept = self.covariance.mapped(first)
            errors[0] = intercept.errors[0]
            if isinstance(dfs, np.ndarray):
                dfs = np.append(intercept.dfs, dfs[1:])
        return Estimates(self.values, np.where(self.tested, errors, np.nan), dfs)

    @cached_property
    def estimates(self) -> Estimates:
        return self.plain

    def combined(self, matrix: Floats) -> tuple[Estimates, Covariance]:
        """Estimate combinations (r, P) of the coefficients."""
        centred = centred_constraints(matrix, self.sample)
        covariance = self.covariance.mapped(centred)
        values = centred @ self.fit.coefficients
        return Estimates(values, covariance.errors, covariance.dfs), covariance

    def joint_test(self, effects: Floats, covariance: Covariance) -> FTest:
        """Test that effects are all zero, given a covariance from `combined`."""
        return wald(effects, covariance)

    def step_test(self, test: FTest, reduced: Any) -> FTest:
        """Finish the test of this fit's projection against a smaller one's."""
        return test

    def unshrunk_means(self, rows: Rows) -> tuple[Floats, Floats] | None:
        """Return the rows' unshrunk means and their errors, if the slopes shrink."""
        return None

    @cached_property
    def k_constant(self) -> int:
        return int(self.sample.intercept)

    @cached_property
    def y_norm(self) -> float:
        """What the response's length is taken to be, in standardized coefficients."""
        if not self.is_least_squares:
            return (self.sample.nobs - 1) ** 0.5
        return float(self.sample.norm[self.sample.n_predictors + self.fit.response])

    @property
    def llf(self) -> float:
        return self.fit.llf if self.df_resid > 0 else np.nan

    @property
    def n_parameters(self) -> float:
        return self.sample.nobs - self.df_resid

    @property
    def tss(self) -> float:
        """The response's sum of squares, about its mean if the model spans that."""
        return self.y_norm**2

    @property
    def df_resid(self) -> float:
        return self.sample.nobs - self.fit.basis_map.shape[1]

    @property
    def scale(self) -> float:
        return float(ratio(self.fit.ssr, self._weight_left[0], np.nan))

    @cached_property
    def _deletions(self) -> RowDeletions:
        return RowDeletions(self.fit, self.resampling.cov_type == "HC3")

    @cached_property
    def _weight_left(self) -> tuple[float, float]:
        """The df of the residuals and of the total; a fit leans to heavy rows."""
        sample, n_ones = self.sample, self.k_constant
        if not (self.resampling.has_sampling_weights and self.df_resid > 0):
            return self.df_resid, sample.nobs - n_ones
        excess = float((sample.row_weights - 1) @ self._deletions.leverage)
        total = sample.nobs * (1 - n_ones / sample.effective_nobs)
        return self.df_resid - excess, total

    @property
    def rsquared_adj(self) -> float:
        return 1 - self.scale * self._weight_left[1] / self.tss

    @property
    def rsquared_change(self) -> float:
        before = self.sample.squares[self.sample.n_predictors + self.fit.response]
        return float(before - self.fit.ssr) / self.tss

    def noise_variance(self, mean_variance: Floats) -> Any:
        """Return the variance of new responses about their fitted values' means."""
        return self.scale
