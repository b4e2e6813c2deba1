"""What every model shares: its constructors, its data and its checked options."""

import copy
import inspect
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MethodType
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Index, Ints, Rows
from dimred.design import Design, array_design, formula_design, linear_constraint
from dimred.families import as_family
from dimred.inference.alike_rows import alike_within, has_replicates
from dimred.inference.resampling import Resampling
from dimred.models.imputed import ImputedModel
from dimred.models.splitters import gives_splits, split_labels
from dimred.numerics.outcomes.outcome import Outcome
from dimred.numerics.sample import Sample
from dimred.options import (
    check_choice,
    check_count,
    check_square,
    check_use_t,
    forwarded,
    own_methods,
)

GROUPED_BY_CV = (
    "Rows with the same cv label are alike, so the errors and tests take them as "
    "groups. Pass groups= to group them otherwise."
)
REPLICATES = (
    "Most rows share their response with a near twin, as replicate measurements of one "
    "sample do. Taken as independent, they make p-values and cross-validation far too "
    "good. Pass groups= with a label for each sample, or average the replicates."
)
ADVICE = {
    "covariates": "Write them in the formula like any other predictor.",
    **dict.fromkeys(
        ("family", "event", "status", "strata", "entry", "exposure"),
        "GLM, PCR, PLSR, SPCR and Ridge fit other outcomes than numbers.",
    ),
    "offset": "With family='poisson', pass its exponential as exposure=.",
}


class Model:
    """A design, compressed and ready to be fitted any number of times.

    Attributes
    ----------
    design : Design
        The coded data, a private copy.
    family : Family
        The kind of outcome, which is equal to its name.
    exog_names : list of str
        The names of the coefficients: the intercept, covariates and predictors.
    """

    fit: Any
    __signature__: inspect.Signature
    # Whether ordered categories count as 1, 2, ... in place of a column for each.
    _scores_ordered = False
    # The options that go to the design layer. The others go to `_configure`.
    _READING = (
        *("covariates", "weights", "groups", "subset", "missing"),
        *("event", "status", "strata", "entry", "exposure"),
    )

    formula = forwarded("design.formula", "The formula, if the model has one.")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own_methods(cls)
        # The constructor takes the options of ``from_formula``, and help should say so.
        arrays = inspect.signature(MethodType(Model.__init__, cls))
        shared = inspect.signature(cls.from_formula).parameters.values()
        options = [p for p in shared if p.kind is p.KEYWORD_ONLY and p.name != "subset"]
        data = list(arrays.parameters.values())[:2]
        cls.__signature__ = arrays.replace(parameters=data + options)

    def __new__(cls, *args: Any, **options: Any) -> Self:
        if options.get("missing") == "impute":
            return ImputedModel.of_arrays(cls, *args, **options)
        return super().__new__(cls)

    def __init__(self, endog: Any, exog: Any = None, **options: Any) -> None:
        defaults = dict(self.from_formula.__kwdefaults__ or {})
        del defaults["subset"]
        unknown = options.keys() - defaults.keys()
        reading, settings = self._sorted_options(defaults | options, unknown)
        self.family = as_family(settings.pop("family", "gaussian"))
        self._configure(**settings)
        # The other constructors pass a finished design, and may pass its sample.
        if isinstance(endog, Design):
            self._take(endog, exog)
        else:
            self._take(array_design(endog, exog, **reading))

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        family: Any = "gaussian",
        weights: Any = None,
        groups: Any = None,
        event: Any = None,
        status: Any = None,
        strata: Any = None,
        entry: Any = None,
        exposure: Any = None,
        subset: Any = None,
        missing: str = "drop",
        **unknown: Any,
    ) -> Self:
        """Build the model from a formula and a frame.

        Parameters
        ----------
        formula : str
            In patsy's language, where ``.`` also stands for every other column.
        data : DataFrame
        family : {"gaussian", "binomial", "poisson", "cox", "multinomial"}
            A numeric response, two classes, counts, survival times, or several classes
            (PCR, PLSR and SPCR only). statsmodels' family objects are accepted too.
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
        return cls._from_formula(locals())

    @classmethod
    def _from_formula(cls, arguments: dict[str, Any]) -> Any:
        """Do the work of every ``from_formula``, given its arguments by name."""
        formula, data, unknown = map(arguments.pop, ["formula", "data", "unknown"])
        del arguments["cls"]
        if arguments["missing"] == "impute":
            build = partial(cls.from_formula, formula)
            return ImputedModel(build, data, arguments | unknown)
        reading, settings = cls._sorted_options(arguments, unknown)
        return cls(formula_design(formula, data, **reading), **settings)

    @classmethod
    def _sorted_options(cls, options: dict[str, Any], unknown: Any) -> tuple[Any, Any]:
        """Return the options that say how to read the data, and the model's own."""
        for name in unknown:
            advice = ADVICE.get(name, "")
            if name in inspect.signature(cls.fit).parameters:
                advice = "Pass it to fit()."
            raise TypeError(f"{cls.__name__} has no option {name!r}. {advice}".strip())
        reading = {name: options.pop(name) for name in cls._READING if name in options}
        reading["response"] = as_family(options.get("family", "gaussian")).response
        return reading | {"score_ordered": cls._scores_ordered}, options

    def _configure(self) -> None:
        """Check and keep the options that do not concern the data."""

    def _take(self, design: Design, sample: Sample | None = None) -> None:
        if design.response != self.family.response:
            raise ValueError(f"This design was not read for family={self.family!r}.")
        self._check(design)
        self.design, self.outcome = design, self.family.outcome(design)
        self.sample = sample or _compressed(design, self.outcome)
        self._groups = design.sources.get("groups")  # their column, for validate

    @property
    def _has_intercept(self) -> bool:
        return self.design.intercept and self.family.has_intercept

    def _check(self, design: Design) -> None:
        """Refuse a design that this model cannot fit."""

    @property
    def original(self) -> "Model":
        """The model of the predictors as they were given."""
        return self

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
        """The names of the coefficients."""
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

    def offset(self, new: Any, exposure: Any = None) -> Floats | None:
        """Return the log exposure of new rows, or of the model's own; None if none."""
        design = self.design
        if exposure is not None and design.response != "counts":
            raise ValueError("exposure= goes with family='poisson'.")
        if new is not None:
            return design.new_offset(new, exposure)
        if exposure is not None:
            raise ValueError("exposure= needs the rows: predict(data, exposure=...).")
        return design.offset

    def with_design(self, design: Design) -> Self:
        """Return a model with the same options, of this design."""
        model = copy.copy(self)
        model._take(design, self.sample if design.x is self.design.x else None)
        return model

    def for_labels(
        self, groups: Any, cv: Any = None, may_group: bool = True
    ) -> tuple[Self, Any]:
        """Return the model and the groups that a fit with these row labels needs.

        A column of labels is no predictor. Folds of alike rows are groups, if the fit
        ``may_group``, and replicates without any labels get a warning.
        """
        groups = self.design.groups if groups is None else groups
        if self.sample.data is None:
            return self, groups
        named = isinstance(cv, str) and cv != "loo"
        labelled = named or (not gives_splits(cv) and np.ndim(cv) > 0)
        design = self.design
        for what, labels in (("groups", groups), ("cv", cv if labelled else None)):
            if labels is not None:
                design = design.without_labels(labels, what)
        model = self if design is self.design else self.with_design(design)
        if groups is not None:
            return model._grouped_by(groups), groups
        folds = self.design.row_codes(cv, "cv") if may_group and labelled else None
        if folds is not None and alike_within(model.sample, folds):
            remarks = (*design.remarks, GROUPED_BY_CV)
            model = model.with_design(replace(design, remarks=remarks))
            return model._grouped_by(cv), cv
        if has_replicates(model.sample):
            warnings.warn(REPLICATES, stacklevel=3)
        return model, None

    def _grouped_by(self, groups: Any) -> Self:
        """Return a model that knows which column, if any, holds a fit's groups."""
        name = groups if isinstance(groups, str) else None
        if groups is self.design.groups:
            name = self.design.sources.get("groups")
        model = self if name == self._groups else copy.copy(self)
        model._groups = name
        return model

    def _resampling(
        self,
        cov_type: str,
        choices: Sequence[str],
        groups: Any,
        cv: Any,
        seed: int,
        maxlags: int | None = None,
    ) -> Resampling:
        check_choice("cov_type", cov_type, choices)
        check_count("seed", seed, 0)
        if cov_type != "nonrobust" or groups is not None or cv is not None:
            self.sample.rows()
        if cov_type in ("cluster", "CR2") and groups is None:
            raise ValueError(f"cov_type={cov_type!r} needs groups=, a name or labels.")
        design = self.design
        codes = None if groups is None else design.row_codes(groups, "groups")
        if gives_splits(cv):
            # Splitters deal groups in the order of their labels, so pass no codes.
            labels = None if groups is None else design.row_values(groups, "groups")
            cv = split_labels(cv, design.x, design.y, labels)
        asked = cov_type, codes, self._folds(cv, codes), int(seed), maxlags
        return Resampling(
            self.sample, *asked, self.family.events(design), design.strata
        )

    def _folds(self, cv: Any, groups: Ints | None) -> int | Ints | None:
        if cv is None:
            return None
        if isinstance(cv, str) and cv == "loo":
            return np.arange(self.sample.nobs) if groups is None else groups
        if isinstance(cv, str) or np.ndim(cv):
            return self.design.row_codes(cv, "cv")
        n_units = self.sample.nobs if groups is None else groups.max() + 1
        check_count("cv", cv, 2, n_units)
        return int(cv)


def _compressed(design: Design, outcome: Outcome) -> Sample:
    width = design.x.shape[1] + design.covariates.shape[1]
    check_square("The model", min(design.nobs, width), "Use fewer rows or columns.")
    y = outcome.working_response(design.y, design.covariates, design.weights)
    sample = design.compressed(design.x, y)
    if (empty := sample.squares[sample.n_predictors :] == 0).any():
        raise ValueError(
            f"The response {design.fitted_names[int(np.argmax(empty))]!r} has no "
            "variation left to explain: it is constant, or the covariates fit it "
            "exactly."
        )
    return sample


def covariance_options(
    cov_kwds: Mapping[str, Any] | None, use_t: bool | None, **options: Any
) -> list[Any]:
    """Return the options' values, whether given directly or in statsmodels' way."""
    for name, value in (cov_kwds or {}).items():
        check_choice("A key of cov_kwds", name, list(options))
        if options[name] is not None:
            raise ValueError(f"{name} is given twice: on its own and in cov_kwds.")
        options[name] = value
    check_use_t(use_t)
    return list(options.values())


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
