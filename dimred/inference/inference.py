"""What every kind of inference answers. Results only label it."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from dimred.arrays import Bools, Floats, Rows, ratio
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest, wald
from dimred.inference.projection import Projection
from dimred.inference.resampling import Resampling
from dimred.numerics.equation import LinearFit, centred_constraints
from dimred.numerics.leverage import RowDeletions


class Inference(ABC):
    """The errors, tests and intervals of one response, each computed on first use."""

    test_name = "F-statistic"
    # Whether the p-value of a component, or of a step between models, is that of its t.
    has_t_tests = True
    # Whether the fit is plain least squares on the columns given.
    has_free_columns = False

    def __init__(self, fit: LinearFit, resampling: Resampling) -> None:
        self.fit, self.sample, self.resampling = fit, fit.sample, resampling
        self.is_least_squares, size = fit.is_least_squares, len(fit.coefficients)
        self.predictors = slice(size - fit.sample.n_predictors, size)

    @property
    @abstractmethod
    def covariance(self) -> Covariance:
        """The covariance of the centred intercept and the slopes."""

    @property
    @abstractmethod
    def model_test(self) -> FTest:
        """The test of all the predictors, beyond any covariates."""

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
    def along_slopes(self) -> Floats | None:
        """The model test's directions among the slopes' coordinates, if not all."""
        return None

    @property
    def tested(self) -> Bools:
        """Which coefficients have a test."""
        return self.fit.estimated

    @cached_property
    def values(self) -> Floats:
        """The coefficients, from the intercept on; NaN where not estimated."""
        return np.where(self.fit.estimated, self.fit.params, np.nan)

    @cached_property
    def raw_errors(self) -> Floats:
        """The standard errors that the covariance gives; NaN where there is no test."""
        errors = self.covariance.errors
        if self.sample.intercept:
            errors[0] = self._of_intercept.errors[0]
        return np.where(self.tested, errors, np.nan)

    @cached_property
    def _of_intercept(self) -> Covariance:
        first = np.eye(1, len(self.fit.coefficients))
        return self.covariance.mapped(centred_constraints(first, self.sample))

    @cached_property
    def estimates(self) -> Estimates:
        """The coefficients with their tests and intervals."""
        dfs = self.covariance.dfs
        if isinstance(dfs, np.ndarray) and self.sample.intercept:
            dfs = np.append(self._of_intercept.dfs, dfs[1:])
        return Estimates(self.values, self.raw_errors, dfs)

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

    @property
    def k_constant(self) -> int:
        """One if the model spans a constant; else 0."""
        return int(self.sample.intercept)

    @property
    def y_norm(self) -> float:
        """What the response's length is taken to be, in standardized coefficients."""
        if not self.is_least_squares:
            return (self.sample.nobs - 1) ** 0.5
        return float(self.sample.norm[self.sample.n_predictors + self.fit.response])

    @property
    def llf(self) -> float:
        """The log-likelihood; NaN without residual degrees of freedom."""
        return self.fit.llf if self.df_resid > 0 else np.nan

    @property
    def n_parameters(self) -> float:
        """What the information criteria charge for."""
        return self.sample.nobs - self.df_resid

    @property
    def tss(self) -> float:
        """The response's sum of squares, about its mean if the model spans that."""
        return self.y_norm**2

    @property
    def df_resid(self) -> float:
        """The degrees of freedom left for error."""
        return self.sample.nobs - self.fit.basis_map.shape[1]

    @property
    def scale(self) -> float:
        """The residual variance."""
        return float(ratio(self.fit.ssr, self._weight_left[0], np.nan))

    @cached_property
    def _deletions(self) -> RowDeletions:
        return RowDeletions.of(self.fit, self.resampling.cov_type == "HC3")

    @cached_property
    def _weight_left(self) -> tuple[float, float]:
        """The df of the residuals and of the total; a fit leans to heavy rows."""
        sample, n_ones = self.sample, self.k_constant
        if not (self.resampling.has_sampling_weights and self.df_resid > 0):
            return self.df_resid, sample.nobs - n_ones
        assert sample.weights is not None
        excess = float((sample.weights - 1) @ self._deletions.leverage)
        total = sample.nobs * (1 - n_ones / sample.effective_nobs)
        return self.df_resid - excess, total

    @property
    def rsquared_adj(self) -> float:
        """R-squared less what the same method would reach by chance."""
        return 1 - self.scale * self._weight_left[1] / self.tss

    @property
    def rsquared_change(self) -> float:
        """What the predictors add to the R-squared of any covariates alone."""
        before = self.sample.squares[self.sample.n_predictors + self.fit.response]
        return float(before - self.fit.ssr) / self.tss

    @property
    def rsquared_is_share(self) -> bool:
        """Whether the model includes the one without predictors."""
        return True

    @property
    def optimism(self) -> float:
        """The factor by which tuning flatters the held-out errors."""
        return 1.0

    def noise_variance(self, mean_variance: Floats) -> Any:
        """Return the variance of new responses about their fitted values' means."""
        return self.scale
