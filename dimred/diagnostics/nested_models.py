"""Compare nested models: the change in R-squared and its test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.design import formula_design
from dimred.design.names import abridged, quoted
from dimred.diagnostics.wording import HEADINGS
from dimred.inference.hypotheses import FTest
from dimred.models.ols import OLS
from dimred.numerics.arrays import ratio
from dimred.report import Displayed, Facts, PValue, Summary, Table
from dimred.report.model_column import ModelColumn, estimates_of
from dimred.results.comparison import compared, has_covariates, share_limits
from dimred.results.component_fits.component_results import ComponentResults
from dimred.results.pooled.pooled_comparison import compared_pooled
from dimred.results.pooled.pooled_results import PooledResults
from dimred.results.results import Results
from dimred.results.summaries import row_facts


class LikelihoodComparison(Displayed):
    """Nested fits from smallest to largest, each tested against the one before.

    Attributes
    ----------
    table : DataFrame
        A row for each model, numbered from 1. The first has its own model test.
    results : list
        The fitted models, in that order.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df.pop("kbit") > 100
    >>> model = dimred.PCR.from_formula("high ~ .", df, family="binomial")
    >>> list(dimred.compare(model.fit(1), model.fit(3)).table)
    ['llf', 'auc_cv', 'f_change', 'df_num', 'df_denom', 'pvalue']
    """

    def __init__(self, fits: Sequence[Any], steps: Sequence[FTest]) -> None:
        self.results, tests = list(fits), [fits[0].inference.model_test, *steps]
        words = fits[0].model.family
        self._measure, self._heading = next(iter(words.held_out.items()))
        self.table = pd.DataFrame(
            np.array(
                [
                    (fit.llf, getattr(fit, self._measure), *astuple(test))
                    for fit, test in zip(self.results, tests, strict=True)
                ]
            ),
            pd.RangeIndex(1, len(fits) + 1, name="model"),
            ["llf", self._measure, "f_change", "df_num", "df_denom", "pvalue"],
        )

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column for each step: ``ETable`` calls this."""
        return [
            ModelColumn(
                fit.endog_names,
                partial(estimates_of, fit),
                {
                    "N": fit.nobs,
                    "events": fit.n_events,
                    self._measure: getattr(fit, self._measure),
                    "p_change": PValue(pvalue),
                },
                {"se_type": fit.cov_type, "ll": fit.llf},
            )
            for fit, pvalue in zip(self.results, self.table["pvalue"], strict=True)
        ]

    def summary(self) -> Summary:
        """Tabulate the steps."""
        last = self.results[-1]
        notes = [
            f"Model {i}: {type(fit.model).__name__}, n_components={fit.n_components}."
            for i, fit in enumerate(self.results, 1)
        ]
        how = "a later step has a Wald test"
        if not all(fit.inference.has_t_tests for fit in self.results):
            how = "a later step must improve the held-out predictions"
        notes.append(f"The first model has its own test, and {how}.")
        headings = {
            "llf": "Log-Likelihood",
            self._measure: self._heading,
            "df_num": "df",
            "pvalue": "p",
        }
        table = Table(
            self.table[list(headings)].astype({"df_num": int}).rename(columns=headings),
            pvalues=["p"],
        )
        facts = {
            "Dep. Variable": last.endog_names,
            "No. Observations": last.nobs,
            "No. Events": last.n_events,
        }
        return Summary(
            "Nested Model Comparison",
            [Facts(facts), table],
            [*notes, *last.model.design.notes],
        )


class Comparison(Displayed):
    """Nested models from smallest to largest, each tested against the one before.

    Attributes
    ----------
    table : DataFrame
        A row for each model, numbered from 1. The first is tested against no
        predictors. ``f_squared`` is Cohen's: the step's gain over what the model leaves
        unexplained. ``partial_eta_sq`` is the gain over what the one before left.
    results : list
        The fitted models, in that order.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> list(dimred.hierarchical("kbit", ["Def3", "Oral2"], df).table)
    ['rsquared', 'rsquared_adj', 'rsquared_change', 'f_change', 'df_num', 'df_denom',
     'pvalue', 'f_squared', 'partial_eta_sq']
    """

    def __init__(
        self, fits: Sequence[Any], tests: Sequence[FTest], labels: Sequence[str] = ()
    ) -> None:
        self.results, first = list(fits), fits[0]
        testable = first.df_model > 0 and not has_covariates(first)
        untested = FTest(np.nan, first.df_model, first.df_resid, np.nan)
        rows = map(astuple, [_model_test(first) if testable else untested, *tests])
        table = pd.DataFrame(rows, columns=["f_change", "df_num", "df_denom", "pvalue"])
        # One total serves all, since a model without an intercept has an uncentred one.
        last = self.results[-1]
        gains = -np.diff([fit.ssr for fit in self.results]) / (last.ess + last.ssr)
        table.insert(0, "rsquared", [fit.rsquared for fit in self.results])
        table.insert(1, "rsquared_adj", [fit.rsquared_adj for fit in self.results])
        table.insert(2, "rsquared_change", [first.rsquared, *gains])
        left = np.array([fit.ssr for fit in self.results]) / (last.ess + last.ssr)
        left[0], change = 1 - first.rsquared, table["rsquared_change"].to_numpy()
        table["f_squared"] = ratio(change, left, np.nan)
        table["partial_eta_sq"] = ratio(change, change + left, np.nan)
        self.table = table.set_axis(pd.RangeIndex(1, len(fits) + 1, name="model"))
        self._labels = labels or [_describe(fit) for fit in self.results]

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return intervals for each model's R-squared and for each step's change.

        They are of the kind of the results' ``rsquared_conf_int``.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit(nobs=100)
        >>> list(dimred.hierarchical("kbit", ["Def3", "Oral2"], df).conf_int())
        ['rsquared_lower', 'rsquared_upper', 'change_lower', 'change_upper']
        """
        if isinstance(self.results[-1], PooledResults):
            raise ValueError(
                "Pooled fits have no intervals for a change in R-squared. Each has "
                "rsquared_conf_int() for its own."
            )
        limits = share_limits(self.results, self.table["pvalue"].tolist(), alpha)
        columns = ["rsquared_lower", "rsquared_upper", "change_lower", "change_upper"]
        return pd.DataFrame(limits, self.table.index, columns)

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column for each step: ``ETable`` calls this."""
        return [
            ModelColumn(
                _response(fit),
                partial(estimates_of, fit),
                {
                    "N": int(fit.nobs),
                    "r2": step.rsquared,
                    "adj_r2": step.rsquared_adj,
                    "r2_change": step.rsquared_change,
                    "f_change": step.f_change,
                    "p_change": PValue(step.pvalue),
                },
                {"se_type": fit.cov_type, "aic": fit.aic, "bic": fit.bic},
            )
            for fit, step in zip(self.results, self.table.itertuples(), strict=True)
        ]

    def summary(self) -> Summary:
        """Tabulate the steps."""
        last = self.results[-1]
        notes = [f"Model {i}: {label}." for i, label in enumerate(self._labels, 1)]
        reduced = [fit for fit in self.results if isinstance(fit, ComponentResults)]
        if isinstance(last, PooledResults):
            notes.append(
                f"Each test is pooled over {last.n_imputations} imputations by D1."
            )
        elif not all(fit.inference.has_t_tests for fit in reduced):
            notes.append(
                "The response shaped the components, so p is not that of F, which only "
                "describes. The first components are tested by permutation, and a "
                "later step must predict, in held-out rows, what the one before leaves."
            )
        elif last.cov_type != "nonrobust":
            name = "jackknife" if isinstance(last, ComponentResults) else last.cov_type
            notes.append(f"F is a Wald test with the {name} covariance.")
        rows = {"No. Observations": int(last.nobs)}
        if hasattr(last.model, "design"):
            if last.model.sample.weights is not None:
                rows = row_facts(last.model.design, last.model.sample)
            notes += last.model.design.notes
        facts = Facts({"Dep. Variable": _response(last), **rows})
        sizes = self.table[["f_squared", "partial_eta_sq"]]
        tests = self.table.drop(columns=list(sizes))
        if not isinstance(last, PooledResults):
            sizes = self.conf_int().join(sizes)
        sizes = sizes.rename(columns=HEADINGS)
        tables = [
            Table(tests.rename(columns=HEADINGS), pvalues=["p"]),
            Table(sizes, "Effect sizes, with any limits at 95%", shares=list(sizes)),
        ]
        return Summary("Nested Model Comparison", [facts, *tables], notes)


def _model_test(fit: Any) -> FTest:
    if isinstance(fit, Results):
        return fit.inference.model_test
    df = getattr(fit, "df_resid_inference", fit.df_resid)
    return FTest(fit.fvalue, fit.df_model, df, fit.f_pvalue)


def _response(fit: Any) -> str:
    return getattr(fit, "endog_names", None) or fit.model.endog_names


def _describe(fit: Any) -> str:
    name = type(fit.model).__name__
    if hasattr(fit, "components"):
        return f"{name} with {fit.n_components} component{'s' * (fit.n_components > 1)}"
    return f"{name} on {abridged(fit.model.exog_names)}"


def compare(*results: Any) -> Comparison | LikelihoodComparison:
    """Test nested models against one another, given in any order.

    The models must have the same response and rows, and each must span what the
    smaller ones do. The test is the F test of the change in R-squared, a Wald test
    if the larger model has a robust covariance, and a permutation test if the
    response shaped its components.

    Parameters
    ----------
    *results
        Two or more fitted models, from dimred or from statsmodels' OLS; or the
        results of `pool` for each, from the same imputed frames.

    Examples
    --------
    >>> import dimred
    >>> model = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit())
    >>> dimred.compare(model.fit(3), model.fit(1)).table["df_num"].tolist()
    [1, 2]
    """
    if len(results) < 2:
        raise TypeError(
            "compare needs two or more fitted models, as in compare(small, large)."
        )
    fits, tests = _in_steps(results)
    if isinstance(fits[0], Results) and not fits[0].model.outcome.is_linear:
        return LikelihoodComparison(fits, tests)
    return Comparison(fits, tests)


def _in_steps(fits: Sequence[Any]) -> tuple[list[Any], list[FTest]]:
    """Order the fits from smallest to largest, and test each step."""
    any_pooled = any(isinstance(fit, PooledResults) for fit in fits)
    order, tests = (compared_pooled if any_pooled else compared)(fits)
    return [fits[i] for i in order], tests


def hierarchical(
    response: str,
    blocks: Sequence[str | Sequence[str]],
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    **options: Any,
) -> Comparison:
    """Add blocks of terms to an OLS model in turn, on the rows complete for all.

    Parameters
    ----------
    response : str
        A column's name, or the left side of a formula.
    blocks : list
        Each is the text of some terms, such as ``"a + b"``, or a list of column names.
    data : DataFrame
    weights, subset, missing
        As in `OLS.from_formula`.
    **options
        Those of `OLS.fit`, such as ``cov_type``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> steps = dimred.hierarchical("kbit", ["Def1 + Def2", "Act_Eng"], df)
    >>> steps.table["df_denom"].tolist()
    [97, 96]
    """
    if isinstance(blocks, str) or not len(blocks):
        raise TypeError("blocks must be a list, such as ['age + sex', 'income'].")
    columns = set(map(str, data.keys() if isinstance(data, dict) else data.columns))

    def code(text: Any) -> str:
        return quoted(str(text)) if str(text) in columns else str(text)

    texts = [code(b) if np.ndim(b) == 0 else " + ".join(map(code, b)) for b in blocks]
    formulas = [
        f"{code(response)} ~ " + " + ".join(f"({text})" for text in texts[: i + 1])
        for i in range(len(texts))
    ]
    whole = formula_design(
        formulas[-1], data, weights=weights, subset=subset, missing=missing
    )
    fits: list[Any] = []
    for formula, text in zip(formulas, texts, strict=True):
        # A later block can change how an earlier term is coded.
        step = (
            whole
            if formula == formulas[-1]
            else formula_design(formula, data, weights=weights, rows=whole.rows)
        )
        step = replace(step, remarks=whole.remarks, n_dropped=whole.n_dropped)
        fits.append(OLS(step).fit(**options))
        if len(fits) > 1 and fits[-1].df_resid == fits[-2].df_resid:
            raise ValueError(f"The block {text!r} adds nothing to those before it.")
    labels = [texts[0], *(f"adds {text}" for text in texts[1:])]
    return Comparison(*_in_steps(fits), labels)
