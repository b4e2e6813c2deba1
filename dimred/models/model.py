"""What every model shares: its constructors, its data and its checked options."""

import copy
import inspect
import warnings
from dataclasses import replace
from functools import partial
from types import MethodType
from typing import Any, ClassVar, NoReturn, Self, cast

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Index, Ints, Rows
from dimred.design import Design, array_design, formula_design, linear_constraint
from dimred.design.from_arrays import joined_arrays
from dimred.families import as_family
from dimred.inference.alike_rows import alike_within, has_replicates
from dimred.inference.resampling import Resampling
from dimred.models.imputed import ImputedModel
from dimred.models.splitters import gives_labels, read_folds
from dimred.numerics.outcomes.outcome import Outcome
from dimred.numerics.sample import Sample
from dimred.options import check_count, check_square, forwarded, own_methods

GROUPED_BY_CV = (
    "Rows with the same cv label are alike, so the errors and tests take them as "
    "groups. Pass groups= to group them otherwise."
)
REPLICATES = (
    "Most rows share their response with a near twin, as replicate measurements of one "
    "sample do. Taken as independent, they make p-values and cross-validation far too "
    "good. Pass groups= with a label for each sample, or average the replicates."
)
# The options that say how to read the data, with their defaults.
ROW_OPTIONS = {"weights": None, "groups": None, "missing": "drop"}
OUTCOME_OPTIONS = dict.fromkeys(["event", "status", "strata", "entry", "exposure"])
READING = ("covariates", *ROW_OPTIONS, *OUTCOME_OPTIONS)
OTHER_OUTCOMES = "GLM, PCR, PLSR, SPCR and Ridge fit other outcomes than numbers."
ADVICE = dict.fromkeys(["family", *OUTCOME_OPTIONS], OTHER_OUTCOMES) | {
    "covariates": "Write them in the formula like any other predictor.",
    "offset": "With family='poisson', pass its exponential as exposure=.",
}


class Model:
    """A design, compressed and ready to be fitted any number of times."""

    fit: Any
    __signature__: inspect.Signature
    # Whether ordered categories count as 1, 2, ... in place of a column for each.
    _scores_ordered = False
    # The options and their defaults. Those not in READING go to `_configure`.
    _options: ClassVar = {"family": "gaussian", **ROW_OPTIONS, **OUTCOME_OPTIONS}

    formula = forwarded("design.formula", "The formula, if the model has one.")
    offset = forwarded("design.new_offset", "Gives the log exposure of some rows.")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own_methods(cls)
        cls.__signature__ = _spelled_out(MethodType(Model.__init__, cls), cls._options)
        own = inspect.getattr_static(cls, "from_formula").__func__
        if own.__module__ == "dimred":  # the copy, not a user's override
            own.__signature__ = _spelled_out(own, cls._options)

    def __new__(
        cls, endog: Any = None, exog: Any = None, *extra: Any, **options: Any
    ) -> Self:
        if options.get("missing") == "impute" and not extra:
            read, frame = joined_arrays(endog, exog, options.get("covariates"))
            return cast(Self, ImputedModel(cls, read, frame, options))
        return super().__new__(cls)

    def __init__(self, endog: Any, exog: Any = None, **options: Any) -> None:
        reading, settings = self._sorted_options(options)
        self.family = as_family(settings.pop("family", "gaussian"))
        self._configure(settings)
        # The other constructors pass a finished design, and may pass its sample.
        if isinstance(endog, Design):
            self._take(endog, exog)
        else:
            self._take(array_design(endog, exog, **reading))

    @classmethod
    def from_formula(
        cls, formula: str, data: Any, *, subset: Any = None, **options: Any
    ) -> Self:
        """Build the model from a formula and a frame.

        It takes the options of the model's class, which describes any that are its own.

        Parameters
        ----------
        formula : str
            In patsy's language, where ``.`` also stands for every other column.
        data : DataFrame
        family : {"gaussian", "binomial", "poisson", "cox", "multinomial"}
            A numeric response, two classes, counts, survival times, or several classes
            (PCR, PLSR and SPCR only). statsmodels' family objects are accepted too.
            `OLS` and `GramSchmidt` take no family, nor the options that go with one.
        weights : str or array_like, optional
            A column's name, or a weight for each row, such as a survey's sampling
            weights. Their scale does not matter, and a zero drops its row.
        groups : str or array_like, optional
            Labels of rows that are not independent, as in ``fit``.
        event : optional
            The value of a binary response, or of ``status``, that is the event.
        status : str or array_like, optional
            With "cox": 1 where the time ended in the event, and 0 where it is censored.
        strata, entry : str or array_like, optional
            With "cox": the labels of rows that share a baseline hazard, and the time at
            which each row came under observation.
        exposure : str or array_like, optional
            With "poisson": the time, area or population that each count is of.
        subset : array_like, optional
            The rows to use, as a mask or as index labels.
        missing : {"drop", "impute", "raise"}
            What to do with incomplete rows. With "impute", ``fit`` returns pooled
            results, and ``m`` and ``below`` may be given as to `impute`.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit()
        >>> dimred.PCR.from_formula("kbit ~ . - Pas_Eng", df)
        <PCR model: 13 rows, 12 predictors; call fit()>
        """
        read = partial(formula_design, formula, subset=subset)
        if options.get("missing") == "impute":
            return cast(Self, ImputedModel(cls, read, data, options))
        reading, settings = cls._sorted_options(options)
        return cls(read(data, **reading), **settings)

    @classmethod
    def _sorted_options(cls, given: dict[str, Any]) -> tuple[Any, Any]:
        """Return the options that say how to read the data, and the model's own."""
        for name in sorted(given.keys() - cls._options.keys()):
            is_of_fit = name in inspect.signature(cls.fit).parameters
            advice = "Pass it to fit()." if is_of_fit else ADVICE.get(name, "")
            raise TypeError(f"{cls.__name__} has no option {name!r}. {advice}".strip())
        options = cls._options | given
        reading = {name: options.pop(name) for name in READING if name in options}
        reading["response"] = as_family(options.get("family", "gaussian")).response
        return reading | {"score_ordered": cls._scores_ordered}, options

    def _configure(self, options: dict[str, Any]) -> None:
        """Check and keep the options that do not concern the data."""

    def _take(self, design: Design, sample: Sample | None = None) -> None:
        self._check(design)
        self.design, self.outcome = design, self.family.outcome(design)
        self.sample = sample or _compressed(design, self.outcome)
        self._has_intercept = design.intercept and self.family.has_intercept
        self._groups = design.sources.get("groups")  # their column, for validate

    def _check(self, design: Design) -> None:
        """Refuse a design that this model cannot fit."""

    @property
    def original(self) -> "Model":
        """The model of the predictors as given, with the usual contrasts of factors."""
        usual = self.design.usual
        return self if usual is None else Model(usual, family=self.family)

    @property
    def fit_names(self) -> list[str]:
        """The names of the coefficients in the order of a fit: the intercept first."""
        ones = ["Intercept"] * self._has_intercept
        return ones + self.design.covariate_names + self.design.names

    @property
    def exog_order(self) -> Index:
        """Put a fit's coefficients in the order of ``exog``, wherever its ones were."""
        at = self.design.intercept_at * self._has_intercept
        if not (len(references := self.sample.levels.references) or at):
            return slice(None)
        order = np.insert(np.arange(1, size := len(self.fit_names)), at, 0)
        # A reference level has a column among the components, but no coefficient.
        return order[~np.isin(order, size - self.sample.n_predictors + references)]

    @property
    def exog_names(self) -> list[str]:
        """The names of the coefficients: the intercept, covariates and predictors."""
        return np.array(self.fit_names, dtype=object)[self.exog_order].tolist()

    @property
    def endog_names(self) -> str | list[str]:
        """The name of the response, or the names of several."""
        names = self.design.response_names
        return names[0] if len(names) == 1 else names

    @property
    def exog(self) -> Floats:
        """A copy of the columns that `exog_names` names, for the rows used."""
        covariates, x, _ = self.sample.rows()
        ones = np.ones((len(x), int(self._has_intercept)))
        return np.hstack([ones, covariates, x])[:, self.exog_order]

    def constraint(self, hypothesis: Any) -> tuple[Floats, Floats]:
        """Read a hypothesis on `exog_names` as R and q, in the order of a fit."""
        given, values = linear_constraint(hypothesis, self.exog_names)
        matrix = np.zeros((len(given), len(self.fit_names)))
        matrix[:, self.exog_order] = given
        return matrix, values

    @property
    def endog(self) -> Floats:
        """A copy of the response, with a column for each if there are several."""
        self.sample.rows()
        y = self.design.y
        return (y[:, 0] if y.shape[1] == 1 else y).copy()

    def summary(self) -> NoReturn:
        """Say that a summary belongs to the results of ``fit``."""
        raise ValueError("The model is not fitted. Call fit() and then summary().")

    def __repr__(self) -> str:
        sample = self.sample
        size = f"{sample.nobs:,} rows, {sample.n_predictors:,} predictors"
        return f"<{type(self).__name__} model: {size}; call fit()>"

    def encode(self, new: Any, needed: Ints | None = None) -> tuple[Rows, pd.Index]:
        """Return the covariates and predictors of new data, or of the model's own."""
        if new is None:
            return self.sample.rows()[:2], self.design.index
        x, covariates, index = self.design.encode(new, needed)
        return (covariates, x), index

    def with_design(self, design: Design) -> Self:
        """Return a model with the same options, of this design."""
        model = copy.copy(self)
        model._take(design, self.sample if design.x is self.design.x else None)
        return model

    def for_labels(
        self, groups: Any, cv: Any = None, may_group: bool = True, stacklevel: int = 3
    ) -> tuple[Self, Any]:
        """Return the model and the groups that a fit with these row labels needs.

        A column of labels is no predictor. Folds of alike rows are groups, if the fit
        ``may_group``, and replicates without any labels get a warning.
        """
        groups = self.design.groups if groups is None else groups
        if self.sample.data is None:
            return self, groups
        design = self.design.without_labels(groups, "groups")
        if labelled := gives_labels(cv):
            design = design.without_labels(cv, "cv")
        model = self if design is self.design else self.with_design(design)
        may_group = may_group and labelled and groups is None
        if may_group and alike_within(model.sample, design.row_codes(cv, "cv")):
            noted = replace(design, remarks=(*design.remarks, GROUPED_BY_CV))
            model, groups = model.with_design(noted), cv
        if groups is None and has_replicates(model.sample):
            warnings.warn(REPLICATES, stacklevel=stacklevel)
        named = groups if isinstance(groups, str) else None
        column = design.sources.get("groups") if groups is design.groups else named
        if column != model._groups:
            model = copy.copy(model)
            model._groups = column
        return model, groups

    def _resampling(self, cov_type: str, groups: Any, cv: Any, seed: int) -> Resampling:
        check_count("seed", seed, 0)
        design, sample = self.design, self.sample
        if cov_type != "nonrobust" or groups is not None or cv is not None:
            sample.rows()
        if cov_type in ("cluster", "CR2") and groups is None:
            raise ValueError(f"cov_type={cov_type!r} needs groups=, a name or labels.")
        codes = None if groups is None else design.row_codes(groups, "groups")
        folds = None if cv is None else read_folds(cv, design, groups, codes)
        asked = Resampling(sample, cov_type, codes, folds, int(seed))
        return replace(asked, events=self.family.events(design), strata=design.strata)


def _compressed(design: Design, outcome: Outcome) -> Sample:
    width = design.x.shape[1] + design.covariates.shape[1]
    check_square("The model", min(design.nobs, width), "Use fewer rows or columns.")
    y = outcome.working_response(design.y, design.covariates, design.weights)
    sample = design.compressed(design.x, y)
    if (empty := sample.squares[sample.n_predictors :] == 0).any():
        name = design.fitted_names[int(np.argmax(empty))]
        raise ValueError(
            f"The response {name!r} has no variation left to explain: it is constant, "
            "or the covariates fit it exactly."
        )
    return sample


def _spelled_out(function: Any, options: dict[str, Any]) -> inspect.Signature:
    """Return a signature that names the options in place of ``**options``."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    for name, default in options.items():
        named.append(inspect.Parameter(name, rest.KEYWORD_ONLY, default=default))
    return signature.replace(parameters=named)


def require_one_response(design: Design, method: str) -> None:
    """Refuse several responses, for a method that takes one."""
    if design.response == "classes":
        raise ValueError(
            f"{method} does not take family='multinomial'. PCR, PLSR, SPCR, "
            "associations and credible_sets do. Or set one class against the rest, "
            f"with family='binomial' and event={(design.classes or ())[-1]!r}."
        )
    if len(design.response_names) > 1:
        raise ValueError(
            f"{method} takes one response, and {len(design.response_names)} were "
            "given. Take each in turn; only PCR and PLSR take several."
        )
