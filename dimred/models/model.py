"""What every model shares: its constructors, its data and its checked options."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from dimred.design import Design, Moments, array_design, formula_design
from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.sample import Sample
from dimred.options import check_choice, check_count, check_square


class Model:
    """A design, compressed and ready to be fitted any number of times.

    Attributes
    ----------
    design : Design
        The coded data, a private copy.
    exog_names : list of str
        The names of the coefficients: the intercept, covariates and predictors.
    """

    design: Design
    sample: Sample

    def __init__(self, endog: Any, exog: Any, *, missing: str = "drop") -> None:
        self._attach(array_design(endog, exog, missing=missing))

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        subset: Any = None,
        missing: str = "drop",
        **options: Any,
    ) -> Self:
        """Build the model from a formula and a frame.

        Parameters
        ----------
        formula : str
            In patsy's language, where ``.`` also stands for every other column.
        data : DataFrame
        subset : array_like, optional
            The rows to use, as a mask or as index labels.
        missing : {"drop", "raise"}
            What to do with incomplete rows.
        **options
            The keyword options of the model's constructor.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit()
        >>> dimred.PCR.from_formula("kbit ~ . - Pas_Eng", df)
        <PCR model: 13 rows, 12 predictors; call fit()>
        """
        covariates = options.pop("covariates", None)
        design = formula_design(
            formula, data, covariates=covariates, subset=subset, missing=missing
        )
        return cls._of(design, **options)

    @classmethod
    def _of(
        cls, design: Design, moments: Moments | None = None, **options: Any
    ) -> Self:
        model = cls.__new__(cls)
        model._configure(**options)
        model._attach(design, moments)
        return model

    def _configure(self, **unknown: Any) -> None:
        if unknown:
            name = next(iter(unknown))
            in_fit = name in (
                "n_components",
                "cov_type",
                "groups",
                "cv",
                "seed",
                "threshold",
                "n_features",
            )
            advice = " Pass it to fit()." if in_fit else ""
            raise TypeError(f"{type(self).__name__} has no option {name!r}.{advice}")

    def _check(self, design: Design) -> None:
        """Refuse a design that this model cannot fit."""

    def _attach(self, design: Design, moments: Moments | None = None) -> None:
        self._check(design)
        width = design.x.shape[1] + design.covariates.shape[1]
        check_square(
            "The model", min(design.nobs, width), "Use fewer rows or fewer columns."
        )
        self.design = design
        if moments is None:
            self.sample = Sample.of(
                design.x, design.y, design.covariates, intercept=design.intercept
            )
        else:
            self.sample = Sample.of_moments(
                moments.correlation, moments.sd, moments.mean, moments.nobs
            )
        empty = self.sample.squares[self.sample.n_predictors :] == 0
        if empty.any():
            name = design.response_names[int(np.argmax(empty))]
            raise ValueError(
                f"The response {name!r} has no variation left to explain: it is "
                "constant, or the covariates fit it exactly."
            )

    @property
    def exog_names(self) -> list[str]:
        """The names of the coefficients."""
        design = self.design
        return ["Intercept"] * design.intercept + design.covariate_names + design.names

    @property
    def endog_names(self) -> str | list[str]:
        """The name of the response, or the names of several."""
        names = self.design.response_names
        return names[0] if len(names) == 1 else names

    @property
    def formula(self) -> str | None:
        """The formula, if the model was built from one."""
        return self.design.formula

    def summary(self) -> NoReturn:
        """Say that a summary belongs to the results of ``fit``."""
        raise ValueError(
            "The model is not fitted. Call fit() first: model.fit().summary()."
        )

    def __repr__(self) -> str:
        sample = self.sample
        size = f"{sample.nobs:,} rows, {sample.n_predictors:,} predictors"
        return f"<{type(self).__name__} model: {size}; call fit()>"

    def _encode(
        self, new: Any, needed: Ints | None = None
    ) -> tuple[tuple[Floats, Floats], pd.Index]:
        """Return the covariates and predictors of new data, or of the model's own."""
        if new is None:
            return self.sample.rows()[:2], self.design.index
        x, covariates, index = self.design.encode(new, needed)
        return (covariates, x), index

    def _plan(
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
        if cov_type == "cluster" and groups is None:
            raise ValueError(
                "cov_type='cluster' needs groups=, a column name or labels."
            )
        codes = None if groups is None else self._labels(groups, "groups")
        return Resampling(
            self.sample, cov_type, codes, self._folds(cv, codes), int(seed), maxlags
        )

    def _labels(self, values: Any, what: str) -> Ints:
        codes = self.design.row_codes(values, what)
        if codes.max() == 0:
            raise ValueError(
                f"{what} has one label for all rows; at least two are needed."
            )
        return codes

    def _folds(self, cv: Any, groups: Ints | None) -> int | Ints | None:
        if cv is None:
            return None
        if isinstance(cv, str) and cv == "loo":
            return np.arange(self.sample.nobs) if groups is None else groups
        if isinstance(cv, str) or np.ndim(cv):
            return self._labels(cv, "cv")
        check_count(
            "cv", cv, 2, self.sample.nobs if groups is None else groups.max() + 1
        )
        return int(cv)


def require_one_response(design: Design, method: str) -> None:
    """Refuse several responses, for a method that takes one."""
    if len(design.response_names) > 1:
        raise ValueError(
            f"{method} takes one response, and {len(design.response_names)} were "
            "given. Take each in turn; only PCR and PLSR take several."
        )
