"""What PCR, PLSR and SPCR share: everything but the rule and its defaults."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from dimred.design import Design, array_design
from dimred.inference.analysis import Analysis
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.error_curve import ErrorCurve, error_curve
from dimred.inference.tuning.null_eigenvalues import null_eigenvalues
from dimred.models.model import Model
from dimred.numerics.rules.batch import Rule
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample
from dimred.options import check_choice, check_count
from dimred.results.cross_validation import CrossValidation

COV_TYPES = ("jackknife", "cluster", "bootstrap", "nonrobust")
COUNT_RULES = ("parallel", "kaiser", "cv")
# Unscaled, the rules form sixth powers of the data.
MAX_RAW_SPREAD = 1e40


@dataclass(frozen=True)
class Count:
    """A number of components, how it was chosen, and the error curve if that did."""

    value: int
    reason: str
    curve: ErrorCurve | None = None


class ComponentModel(Model):
    """Regression on a few weighted sums of the predictors.

    A method supplies ``_rule``, which turns cross-products into the weights.
    """

    _rule: Rule
    _default_count: ClassVar[str]

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        covariates: Any = None,
        standardize: bool = True,
        missing: str = "drop",
        **options: Any,
    ) -> None:
        self._configure(standardize=standardize, **options)
        self._attach(array_design(endog, exog, covariates=covariates, missing=missing))

    def _configure(self, *, standardize: bool = True, **unknown: Any) -> None:
        super()._configure(**unknown)
        if not isinstance(standardize, bool | np.bool_):
            raise TypeError(f"standardize must be True or False, not {standardize!r}.")
        self.standardize = bool(standardize)

    def _check(self, design: Design) -> None:
        name = type(self).__name__
        if not design.intercept:
            raise ValueError(
                f"{name} centres the data, so it always has an intercept. Remove '- 1' "
                "or '+ 0' from the formula."
            )
        if not design.x.shape[1]:
            raise ValueError(f"{name} needs predictors. Write some after the '~'.")

    def cross_validate(
        self,
        max_components: int | None = None,
        *,
        cv: Any = None,
        groups: Any = None,
        seed: int = 0,
    ) -> CrossValidation:
        """Measure the prediction error of each number of components.

        Centring, scaling and screening are redone in every fold.

        Parameters
        ----------
        max_components : int, optional
            The default is 50 for PCR and 15 otherwise, doubled while the choice lies
            at its end. The range stops at what every fold supports.
        cv : "loo", int or array_like, optional
            Leave-one-out, a number of folds, or a label for each row. The default
            is leave-one-out up to 1,000 rows and 100 seeded folds above that.
        groups : str or array_like, optional
            Rows that are held out together.
        seed : int

        Examples
        --------
        >>> import dimred
        >>> model = dimred.PLSR.from_formula("kbit ~ .", dimred.datasets.load_kbit())
        >>> model.cross_validate(3).rmsep.index.tolist()
        [0, 1, 2, 3]
        """
        resampling = self._component_plan("jackknife", groups, cv, seed)
        return self._cross_validate(self._rule, max_components, resampling)

    def _cross_validate(
        self, rule: Rule, max_count: int | None, resampling: Resampling
    ) -> CrossValidation:
        if max_count is not None:
            check_count("max_components", max_count, 1)
        curve = error_curve(resampling, self.standardize, rule, max_count, by_row=True)
        return CrossValidation(self, curve, resampling.describe(resampling.cv_folds))

    def _component_plan(
        self, cov_type: str | None, groups: Any, cv: Any, seed: int
    ) -> Resampling:
        sample = self.sample
        if not sample.squares[: sample.n_predictors].any():
            raise ValueError(
                "No predictor varies, apart from what any covariates explain, so there "
                "are no components."
            )
        if sample.df < 2:
            raise ValueError(
                f"{sample.nobs} rows are too few: the intercept and covariates use "
                f"{sample.n_fixed}, and a component needs two more."
            )
        if not self.standardize:
            self._refuse_extreme_units()
        if cov_type is None:
            cov_type = "nonrobust" if sample.data is None else "jackknife"
        return self._plan(cov_type, COV_TYPES, groups, cv, seed)

    def _refuse_extreme_units(self) -> None:
        spread = self.sample.norm / np.sqrt(self.sample.nobs - 1)
        tiny = (spread > 0) & (spread < 1 / MAX_RAW_SPREAD)
        if len(extreme := np.flatnonzero(tiny | (spread > MAX_RAW_SPREAD))):
            name = [*self.design.names, *self.design.response_names][extreme[0]]
            raise ValueError(
                f"With standardize=False, standard deviations must lie between "
                f"{1 / MAX_RAW_SPREAD:g} and {MAX_RAW_SPREAD:g}, and that of {name!r} "
                f"is {spread[extreme[0]]:.3g}. Change its units, or standardize."
            )

    def _count(
        self,
        asked: Any,
        rule: Rule,
        resampling: Resampling,
        sample: Sample | None = None,
    ) -> Count:
        """Resolve ``n_components``; rules on eigenvalues look at ``sample``."""
        sample = sample or self.sample
        asked = self._default_count if asked is None else asked
        if isinstance(asked, str):
            check_choice("n_components", asked, COUNT_RULES)
            if asked == "cv":
                curve = error_curve(resampling, self.standardize, rule, None)
                return Count(curve.best_count, "cross-validation", curve)
            return _by_eigenvalues(asked, sample, self.standardize, resampling.seed)
        if isinstance(asked, Real) and not isinstance(asked, Integral):
            return self._by_share(float(asked), rule, sample)
        check_count("n_components", asked, 1)
        return Count(int(asked), "as given")

    def _by_share(self, share: float, rule: Rule, sample: Sample) -> Count:
        if not 0 < share < 1:
            raise ValueError(
                f"n_components={share!r} is a float, and so a share of variance, which "
                "must lie between 0 and 1. For a count, pass an int."
            )
        # No k components explain more than the first k principal ones.
        values = sample.spectrum(self.standardize).values ** 2
        count = 1 + int(
            np.searchsorted(np.cumsum(values) / values.sum(), share - 1e-12)
        )
        while True:
            count = min(count, len(values))
            total = np.cumsum(
                Reduction.of(sample, self.standardize, rule, count).x_share
            )
            short = int(np.searchsorted(total, share - 1e-12))
            if short < count or count == len(values):
                return Count(min(short + 1, count), f"{100 * share:g}% of variance")
            count *= 2

    def _analysis(self, rule: Rule, count: Count, resampling: Resampling) -> Analysis:
        sample = self.sample
        if count.value <= min(sample.n_predictors, sample.df):
            reduction = Reduction.of(sample, self.standardize, rule, count.value)
            if reduction.supported == count.value:
                return Analysis(reduction, resampling, count.curve)
            if count.value <= sample.rank:
                raise ValueError(self._too_few(reduction))
        raise ValueError(
            f"n_components={count.value} is more than the rank of the predictors, "
            f"which is {sample.rank}."
        )

    def _too_few(self, reduction: Reduction) -> str:
        advice = "" if self.standardize else " The units differ too much: standardize."
        return (
            f"Only {reduction.supported} of {reduction.count} components stand out "
            f"from rounding error.{advice}"
        )


def _by_eigenvalues(name: str, sample: Sample, standardize: bool, seed: int) -> Count:
    if name == "parallel":
        count = null_eigenvalues(
            sample, standardize, seed, stop_when_settled=True
        ).count
        reason = "parallel analysis"
    else:
        values = sample.spectrum(standardize).values ** 2
        mean = values.sum() / np.count_nonzero(sample.squares[: sample.n_predictors])
        # With p > n most exceed the mean; the folds must still support the count.
        count = min(int(np.sum(values > mean * (1 + 1e-9))), sample.df - 1)
        reason = "Kaiser's rule"
    return Count(count, reason) if count else Count(1, f"{reason} found none")
