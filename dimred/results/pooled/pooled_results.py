"""The results of one model fitted to several imputations."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.hypotheses import FTest
from dimred.inference.pooled import Pooled, Rubin, pooled_limits, pooled_rsquared
from dimred.results.comparison import compared
from dimred.results.family_measures import Measures, offered, only_if
from dimred.results.pooled.pooled_components import PooledComponents, mean_of
from dimred.results.results import Results

# These describe each fit and have no error to pool, so their mean is reported.
AVERAGED = ("n_components", "eigenvalues", "vip", "penalty", "llnull", "prsquared")
# These, and every name that ends in _cv, come from fills made without the response.
HELD_OUT = (
    *("performance", "permutation_test", "plot_permutation", "plot_predictions"),
    *("plot_roc", "plot_calibration", "plot_survival"),
)
IMPUTED = (
    "Missing values were imputed by chained equations (van Buuren & "
    "Groothuis-Oudshoorn, 2011) from the other variables, including the outcome, with "
    "draws based on the observed values of similar cases."
)
_MEND = "Fit every model to the same imputed frames, in the same order, and pool each."


def _is_held_out(name: str) -> bool:
    return name.endswith("_cv") or name in HELD_OUT


def compared_pooled(fits: Sequence[Any]) -> tuple[list[int], list[FTest]]:
    """Do for pooled results what `compared` does for single fits."""
    if not all(isinstance(getattr(fit, "inference", None), Pooled) for fit in fits):
        raise TypeError(f"Pooled results are compared only with pooled ones. {_MEND}")
    if len(counts := {fit.n_imputations for fit in fits}) > 1:
        raise ValueError(f"The numbers of imputations differ: {counts}. {_MEND}")
    try:
        found = [compared(each) for each in zip(*(f.fits for f in fits), strict=True)]
    except ValueError as error:
        raise ValueError(f"{error} {_MEND}") from None
    order = found[0][0]
    return order, [
        _step(fits[a], fits[b], [tests[step] for _, tests in found])
        for step, (a, b) in enumerate(pairwise(order))
    ]


def _step(reduced: Any, full: Any, tests: list[FTest]) -> FTest:
    added = ~np.isin(full.model.fit_names, reduced.model.fit_names)
    added &= full.inference.tested
    are_free = reduced.inference.has_same_columns and full.inference.has_same_columns
    by_name = set(reduced.model.fit_names) <= set(full.model.fit_names)
    if are_free and by_name and added.sum() == tests[0].df_num:
        return full.inference.columns_test(added)
    return full.inference.nested_test(reduced.inference, tests)


class PooledResults(Results):
    """The results of `pool`. Coefficients, tests and predictions are as in one fit's.

    Measures that only describe, such as ``vif``, are the fits' means. Held-out ones,
    such as ``rsquared_cv``, come from fills that were made without the response.

    Attributes
    ----------
    fits : list
        The results of each imputation.
    n_imputations : int
    components : PooledComponents
        If the fits have components.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df.loc[df.index[:15], "Def1"] = None
    >>> frames = dimred.impute(df, m=5)
    >>> res = dimred.pool(dimred.OLS.from_formula("kbit ~ .", d).fit() for d in frames)
    >>> res.nobs, res.missing_information.shape
    (100, (14,))
    """

    inference: Pooled
    _compared = staticmethod(compared_pooled)
    llf, aic, bic, df_resid = map(mean_of, ["llf", "aic", "bic", "df_resid"])
    std_params, vif, resid = map(mean_of, ["std_params", "vif", "resid"])

    def __init__(self, fits: Sequence[Any], blind: Any, is_ours: bool) -> None:
        self.fits, self.n_imputations, first = list(fits), len(fits), fits[0]
        super().__init__(first.model, Pooled([fit.inference for fit in fits], blind))
        self.title = f"Pooled {first.title}"
        self._method_name, self._tested = first._method_name, first._tested
        self._shrunken, self._is_ours = first._shrunken, is_ours
        if first._parts:
            each = [fit.components for fit in fits]
            self.components = PooledComponents(each, self.inference)
            self._parts = [self.components]

    def __dir__(self) -> list[str]:
        measures, each = self._measures, set(dir(self.fits[0]))
        taken = {*AVERAGED, *measures.averaged, *measures.from_coefficients}
        taken |= set(filter(_is_held_out, each))
        own = offered(self)
        return list((own - Measures.of_any_family) | (each & (taken | own)))

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" or name in ("model", "fits") or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        if _is_held_out(name) and name in dir(self.fits[0]):
            return getattr(self.inference.blind.results, name)
        if name in (*AVERAGED, *self._measures.averaged):
            return self._mean(name)
        if name not in self._measures.from_coefficients and name in dir(self.fits[0]):
            raise AttributeError(
                f"{name!r} is not pooled, as it describes one set of values. Each fit "
                f"has it: results.fits[0].{name}. For pooled tests of several terms, "
                "use f_test, compare or hierarchical."
            )
        return super().__getattr__(name)

    def _mean(self, name: str) -> Any:
        each = [getattr(fit, name) for fit in self.fits]
        if callable(each[0]):
            return lambda *a, **k: sum(own(*a, **k) for own in each) / len(each)
        if isinstance(each[0], int | np.integer) and len(set(each)) == 1:
            return each[0]
        return sum(each) / len(each)

    @cached_property
    def missing_information(self) -> pd.Series:
        """The share of each coefficient's precision that the missing values cost."""
        return self._series(self.inference._pooled[1].missing_information)

    @cached_property
    def std_bse(self) -> pd.Series:
        """The pooled standard errors of ``std_params``."""
        values = [fit.std_params for fit in self.fits]
        errors = np.nan_to_num([fit.std_bse for fit in self.fits])
        pooled = Rubin.of(values, errors, np.inf).errors
        has_test = self.inference.tested[self._shown]
        return pd.Series(pooled, self.std_params.index).where(has_test)

    def std_conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the fits' intervals for ``std_params``, widened by their spread."""
        values = np.array([fit.std_params for fit in self.fits])
        limits = np.nan_to_num([fit.std_conf_int(alpha) for fit in self.fits])
        pooled = pooled_limits(values, limits, alpha)
        # A limit stays on the side of zero where the coefficient's test puts it.
        plain = self.inference.estimates.intervals(alpha) * self._standardizer[:, None]
        pooled = np.where(pooled * plain[self._shown] < 0, plain[self._shown], pooled)
        pooled[~self.inference.tested[self._shown]] = np.nan
        return pd.DataFrame(pooled, self.std_params.index)

    @property
    def rsquared(self) -> float:
        """The share of variance explained, averaged as Fisher's z of its root."""
        return pooled_rsquared([fit.rsquared for fit in self.fits])

    @property
    def rsquared_adj(self) -> float:
        """The adjusted R-squared, pooled alike; a plain mean if any is negative."""
        return pooled_rsquared([fit.rsquared_adj for fit in self.fits])

    @only_if(lambda self: self._measures.has("rsquared"), "It needs rsquared.")
    def rsquared_conf_int(self, alpha: float = 0.05) -> pd.Series:
        """Return the fits' intervals for R-squared, widened by their spread."""
        limits = np.array([[fit.rsquared_conf_int(alpha)] for fit in self.fits])
        pooled = pooled_limits(limits.mean(axis=2), limits, alpha)[0]
        least = 0.0 if limits.min() >= 0 else -np.inf
        return pd.Series(pooled.clip(least, 1.0), ["lower", "upper"])

    @property
    def ssr(self) -> float:
        """The part of the mean total sum of squares that ``rsquared`` leaves."""
        return (1 - self.rsquared) * (self._mean("ssr") + self._mean("ess"))

    @property
    def ess(self) -> float:
        """The part that it explains."""
        return self.rsquared * (self._mean("ssr") + self._mean("ess"))

    def predict(self, exog: Any = None, *, exposure: Any = None) -> pd.Series:
        """Return the mean of the fits' predictions."""
        return self._mean("predict")(exog, exposure=exposure)

    def _linear(self, exog: Any, exposure: Any = None, warn: bool = False) -> Any:
        from dimred.inference.predictions import PooledPredictions

        return PooledPredictions([f._linear(exog, exposure, warn) for f in self.fits])

    def _method_sentences(self) -> list[str]:
        first, *others = (fit._method_sentences() for fit in self.fits)
        return [
            IMPUTED * self._is_ours,
            f"We fitted the model to {self.n_imputations} imputed data sets and pooled "
            "the results (Rubin, 1987).",
            *super()._method_sentences(),
            *(text for text in first if all(text in own for own in others)),
        ]

    def _warnings(self) -> list[str]:
        each = [fit._warnings() for fit in self.fits]
        return sorted(each, key=len)[len(each) // 2]  # those of the typical fit

    def _caveats(self) -> list[str]:
        warnings = self._warnings()
        return next(fit._caveats() for fit in self.fits if fit._warnings() == warnings)

    def method_facts(self) -> dict[str, Any]:
        if self._parts:
            return {"Components": self.fits[0].n_components}
        if hasattr(self.fits[0], "penalty"):
            return {"Mean Penalty": self.penalty}
        return super().method_facts() if self.model.outcome.is_linear else {}

    def _further_facts(self) -> tuple[dict[str, Any], ...]:
        left = {"No. Imputations": self.n_imputations, "Covariance Type": self.cov_type}
        by_f = self.inference.test_name == "F-statistic"
        return left, {"F-statistic": self.fvalue} if by_f else {}, {}

    def method_notes(self) -> list[str]:
        notes, lost = self.inference.notes(), self.missing_information.dropna()
        if len(lost):
            notes.append(
                f"The missing information is largest for {lost.idxmax()}, at "
                f"{lost.max():.0%}. Use at least about as many imputations as that "
                "percentage: m= sets their number."
            )
        return notes
