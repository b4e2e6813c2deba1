"""What PCR, PLSR and SPCR share: everything but the rule and its defaults."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from dimred.design import Design
from dimred.design.names import listed
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.refitted import Permuted, Refitted
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.choice import Choice, choose
from dimred.inference.tuning.error_curve import RuleSearch, error_curve
from dimred.models.model import Model, require_one_response
from dimred.numerics.refits import Method
from dimred.numerics.rules.rule import Rule
from dimred.numerics.sample import Sample
from dimred.options import check_choice, check_count, checked_scaling, cov_values
from dimred.results.component_results import ComponentResults
from dimred.results.cross_validation import CrossValidation

COV_TYPES = ("jackknife", "cluster", "bootstrap", "nonrobust")
# Unscaled, the rules form sixth powers of the data.
MAX_RAW_SPREAD = 1e40
# A rule that selects columns decomposes each fold anew. Past this much work (folds
# times the smaller side cubed), it is tuned on a few folds.
MAX_TUNING_WORK = 5e8
FEW_FOLDS = 10
# A likelihood is fitted to all the rows in each fold, so it too takes a few past this.
MAX_LIKELIHOOD_FOLDS = 150


class AdjustedModel(Model):
    """A model that scales its predictors, and keeps any covariates apart from them."""

    _scores_ordered = True
    _options: ClassVar = {"covariates": None, "standardize": True, **Model._options}

    def _configure(self, options: dict[str, Any]) -> None:
        self.standardize = checked_scaling(options["standardize"])

    def _check(self, design: Design) -> None:
        name = type(self).__name__
        if not design.intercept:
            raise ValueError(
                f"{name} centres the data, so it always has an intercept. Remove '- 1' "
                "or '+ 0' from the formula."
            )
        if not design.x.shape[1]:
            raise ValueError(f"{name} needs predictors. Write some after the '~'.")

    def _take(self, design: Design, sample: Sample | None = None) -> None:
        super()._take(design.with_all_levels(), sample)

    def _prepared(
        self, cov_type: str | None, groups: Any, cv: Any, seed: int
    ) -> tuple[Self, Resampling]:
        """Check a fit's options; return the model for its labels, and its folds."""
        model, groups = self.for_labels(groups, cv, stacklevel=4)
        sample = model.sample
        if not sample.squares[: sample.n_predictors].any():
            raise ValueError(
                "No predictor varies, apart from what any covariates explain, so there "
                f"are no components of {listed(model.design.names)}."
            )
        if sample.df < 2:
            raise ValueError(
                f"{sample.nobs} rows are too few: the intercept and covariates use "
                f"{sample.n_fixed}, and a component needs two more."
            )
        if self.standardize is not True:
            model._refuse_extreme_units()
        if cov_type is None:
            cov_type = "nonrobust" if sample.data is None else "jackknife"
        check_choice("cov_type", cov_type, COV_TYPES)
        resampling = model._resampling(cov_type, groups, cv, seed)
        if cv is None and model._has_costly_folds(resampling):
            resampling = replace(resampling, cv=FEW_FOLDS)
        return model, resampling

    def _has_costly_folds(self, resampling: Resampling) -> bool:
        return not self.outcome.is_linear and resampling.n_units > MAX_LIKELIHOOD_FOLDS

    def _refuse_extreme_units(self) -> None:
        spread = self.sample.norm / np.sqrt(self.sample.nobs - 1)
        tiny = (spread > 0) & (spread < 1 / MAX_RAW_SPREAD)
        if len(extreme := np.flatnonzero(tiny | (spread > MAX_RAW_SPREAD))):
            name = [*self.design.names, *self.design.fitted_names][extreme[0]]
            raise ValueError(
                f"Unless standardize=True, standard deviations must lie between "
                f"{1 / MAX_RAW_SPREAD:g} and {MAX_RAW_SPREAD:g}, and that of {name!r} "
                f"is {spread[extreme[0]]:.3g}. Change its units, or standardize."
            )


class ComponentModel(AdjustedModel):
    """Regression on a few weighted sums of the predictors, which ``rule`` finds."""

    rule: Rule
    default_count: ClassVar[str] = "cv"
    results_class: ClassVar[type[ComponentResults]] = ComponentResults

    def _check(self, design: Design) -> None:
        super()._check(design)
        if self.rule.selects_columns and len(design.response_names) > 1:
            require_one_response(design, type(self).__name__)

    def fit(
        self,
        n_components: int | float | str | None = None,
        *,
        cov_type: str | None = None,
        groups: Any = None,
        cv: Any = None,
        seed: int = 0,
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
    ) -> Any:
        """Fit the model, which is left unchanged.

        Parameters
        ----------
        n_components : int, float or str, optional
            A count; a share of the predictors' variance, such as 0.9; "parallel"
            (PCR's default); "kaiser"; or "cv" (PLSR's default).
        cov_type : {"jackknife", "bootstrap", "cluster", "nonrobust"}, optional
            The default jackknifes the whole fit, by group if there are ``groups``,
            which is what "cluster" means here. "nonrobust" gives the textbook errors
            and tests throughout; they do not hold their level.
        groups : str or array_like, optional
            A column name or a label for each row. Groups are held out, resampled and
            sign-flipped whole.
        cv : "loo", int, array_like or splitter, optional
            The folds of cross-validation, as in `cross_validate`.
        seed : int
            Of every random draw. The same call always gives the same answer.
        cov_kwds, use_t : optional
            As in statsmodels: ``cov_kwds={"groups": g}`` and ``use_t=True``.

        Returns
        -------
        PCRResults, PLSRResults or MultiResponseResults
        """
        (groups,) = cov_values(cov_kwds, use_t, groups=groups)
        model, resampling = self._prepared(cov_type, groups, cv, seed)
        return model._fit(self.rule, n_components, resampling)

    def _fit(self, rule: Rule, asked: Any, resampling: Resampling) -> Any:
        method = Method(rule, self.outcome, self.standardize)
        asked = self.default_count if asked is None else asked
        idle = self.sample.squares[: self.sample.n_predictors] == 0
        if isinstance(asked, Integral) and idle.any() and int(asked) > np.sum(~idle):
            cause = " or fixed by the covariates" * bool(self.design.covariate_names)
            raise ValueError(
                f"n_components={asked} is more than the rank of the predictors, which "
                f"is {self.sample.rank}. These are constant{cause} in the rows used: "
                f"{listed(compress(self.design.names, idle))}."
            )
        return self.results_of(choose(method, asked, resampling), resampling)

    def results_of(self, choice: Choice, resampling: Resampling) -> Any:
        """Fit a method and a count that have been chosen."""
        shared = ComponentFit(choice, resampling, self.design.names)
        kind: type[GivenScores] = Permuted if choice.used_response else Refitted
        if resampling.cov_type == "nonrobust":
            kind = GivenScores
        each = [kind(shared, response) for response in range(len(shared.fits))]
        return self.family.combined([self.results_class(self, one) for one in each])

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
        cv : "loo", int, array_like or splitter, optional
            Leave-one-out, a number of folds, a label for each row, or a scikit-learn
            splitter that holds each row out once. The default is leave-one-out up to
            1,000 rows and 100 seeded folds above that.
        groups : str or array_like, optional
            Rows that are held out together.
        seed : int
        """
        model, resampling = self._prepared("jackknife", groups, cv, seed)
        return model._cross_validate(self.rule, max_components, resampling)

    def _cross_validate(
        self, rule: Rule, most: int | None, resampling: Resampling
    ) -> CrossValidation:
        if most is not None:
            check_count("max_components", most, 1)
        method = Method(rule, self.outcome, self.standardize)
        if rule.candidates(1, self.sample.n_predictors):
            method = replace(method, rule=RuleSearch(resampling, method, None).rule)
        curve = error_curve(resampling, method, most, by_row=True)
        return CrossValidation(self, curve, resampling.describe(resampling.cv_folds))

    def _has_costly_folds(self, resampling: Resampling) -> bool:
        if super()._has_costly_folds(resampling):
            return True
        folds = len(resampling.folds.partition) if self.rule.selects_columns else 0
        work = folds * min(self.sample.root.shape) ** 3
        return folds > FEW_FOLDS and work > MAX_TUNING_WORK
