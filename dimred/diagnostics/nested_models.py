"""Compare nested models: what each step gains, and its test."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import ratio
from dimred.design import formula_design
from dimred.design.imputed_designs import completed_designs
from dimred.design.input.table import as_frame
from dimred.design.names import abridged, quoted
from dimred.diagnostics.arguments import reading_of
from dimred.families import as_family
from dimred.inference.hypotheses import FTest
from dimred.inference.pooled import pooled_limits
from dimred.models.glm import column_model
from dimred.models.imputed import agreed, on_same_frames
from dimred.models.splitters import reusable
from dimred.report import Displayed, Facts, Paragraph, PValue, Summary, Table, apa
from dimred.report.model_column import STATISTIC_LABELS, ModelColumn, estimates_of
from dimred.results.comparison import compared, has_covariates, is_ours, share_limits
from dimred.results.family_measures import offered, only_if
from dimred.results.narrative import MOST_FINDINGS, Narrative, software, stated, verdict
from dimred.results.pooled.pooled_results import PooledResults, compared_pooled
from dimred.results.summaries import HEADINGS, headings, row_facts

TEST_COLUMNS = ["f_change", "df_num", "df_denom", "pvalue"]
# What maketables calls the table's columns.
STAT_KEYS = {"rsquared": "r2", "rsquared_adj": "adj_r2", "rsquared_change": "r2_change"}


class Comparison(Displayed):
    """Nested models from smallest to largest, each tested against the one before.

    Attributes
    ----------
    table : DataFrame
        A row for each model, numbered from 1. The first is tested against no
        predictors. ``f_squared`` is Cohen's: the step's gain over what the model leaves
        unexplained. ``partial_eta_sq`` is the gain over what the one before left.
        Fits by a likelihood have ``llf`` and the chief held-out measure in place of
        the shares, and ``deviance_change``, which is twice the step's gain in ``llf``.
    results : list
        The fitted models, in that order.
    """

    def __init__(self, fits: Sequence[Any], labels: Sequence[str] = ()) -> None:
        any_pooled = any(isinstance(fit, PooledResults) for fit in fits)
        order, tests = (compared_pooled if any_pooled else compared)(fits)
        self.results = fits = [fits[i] for i in order]
        self._last = last = fits[-1]
        self._response = getattr(last, "endog_names", None) or last.model.endog_names
        self._by_squares = hasattr(last, "rsquared")
        self._supervised = any(is_ours(f) and not f.inference.has_t_tests for f in fits)
        self._tests = [_first_test(fits[0]), *tests]
        steps = pd.DataFrame(map(astuple, self._tests), columns=TEST_COLUMNS)
        chief = {"rsquared": "R²"} if self._by_squares else last.model.family.held_out
        self._measure: str = next(iter(chief))
        self._label = chief[self._measure].replace("Cross-validated", "CV")
        if self._by_squares:
            table = _with_shares(fits, steps)
        else:
            rows = [(fit.llf, getattr(fit, self._measure)) for fit in fits]
            table = pd.DataFrame(rows, columns=["llf", self._measure]).join(steps)
            null = getattr(fits[0], "llnull", np.nan)
            table["deviance_change"] = 2 * np.diff(table["llf"], prepend=null)
        self.table = table.set_axis(pd.RangeIndex(1, len(fits) + 1, name="model"))
        labels = labels or [_describe(fit) for fit in fits]
        self._models = [f"Model {i}: {label}." for i, label in enumerate(labels, 1)]

    def __dir__(self) -> list[str]:
        return list(offered(self))

    @only_if(lambda self: self._by_squares, "Only R-squared has these intervals.")
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return intervals for each model's R-squared and for each step's change.

        They are of the kind of the results' ``rsquared_conf_int``.
        """
        fits, pvalues = self.results, self.table["pvalue"].tolist()
        if isinstance(fits[-1], PooledResults):
            frames = zip(*(fit.fits for fit in fits), strict=True)
            each = np.array([share_limits(own, pvalues, alpha) for own in frames])
            pairs = each.reshape(len(each), -1, 2)
            limits = pooled_limits(pairs.mean(axis=2), pairs, alpha).reshape(-1, 4)
            limits = limits.clip(np.where(each.min(axis=0) < 0, -np.inf, 0.0), 1.0)
        else:
            limits = share_limits(fits, pvalues, alpha)
        columns = ["rsquared_lower", "rsquared_upper", "change_lower", "change_upper"]
        return pd.DataFrame(limits, self.table.index, columns)

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column for each step: ``ETable`` calls this."""
        shown = self.table.filter([*STAT_KEYS, *STATISTIC_LABELS])
        if not self._by_squares:
            shown = shown.drop(columns="f_change")
        rows = shown.rename(columns=STAT_KEYS).to_dict("records")
        columns = []
        for fit, row, test in zip(self.results, rows, self._tests, strict=True):
            events = {"events": fit.n_events} if hasattr(fit, "n_events") else {}
            facts = events | row | {"p_change": PValue(test.pvalue)}
            columns.append(ModelColumn.of(fit, self._response, facts))
        return columns

    def summary(self) -> Summary:
        """Tabulate the steps."""
        last, notes = self._last, [*self._models, *filter(None, [self._method()])]
        facts = {"Dep. Variable": self._response, "No. Observations": int(last.nobs)}
        if is_ours(last):
            if last.model.sample.weights is not None:
                facts |= row_facts(last.model.sample, last.model.design.n_dropped)
            notes += last.model.design.notes
        if hasattr(last, "n_events"):
            facts["No. Events"] = last.n_events
        blocks: list[Facts | Table] = [Facts(facts), *self._tables()]
        return Summary("Nested Model Comparison", blocks, notes, self._findings())

    def _tables(self) -> list[Table]:
        if not self._by_squares:
            headings = HEADINGS | self._last.model.family.held_out | {"df_num": "df"}
            headings |= {"llf": "Log-Likelihood", "deviance_change": "Deviance saved"}
            tests = ["deviance_change", "df_num", "pvalue"]
            steps = self.table[["llf", self._measure, *tests]]
            return [Table(steps.rename(columns=headings), "Steps", pvalues=["p"])]
        sizes = self.table[["f_squared", "partial_eta_sq"]]
        steps = self.table.drop(columns=list(sizes))
        sizes = self.conf_int().join(sizes).rename(columns=HEADINGS)
        sized = Table(sizes, "Effect sizes, with any limits at 95%", shares=list(sizes))
        return [Table(steps.rename(columns=HEADINGS), "Steps", pvalues=["p"]), sized]

    def _method(self) -> str:
        """Say how the steps were tested, unless by the textbook F."""
        if isinstance(last := self._last, PooledResults):
            return f"Each test was pooled over {last.n_imputations} imputations by D1."
        if self._supervised:
            return (
                "The response shaped the components, so the first were tested by "
                "permutation, and a later step had to predict, in held-out rows, what "
                "the one before left."
            )
        if hasattr(last, "components"):
            return "Each step had the components' own test, with the scores held fixed."
        test = "a Wald test" if self._by_squares else "a likelihood ratio test"
        if last.cov_type != "nonrobust":
            return f"Each step had {test} with the {last.cov_type} covariance."
        permuted = len(self.results) > 1 and self._permutes(1)
        few = ", by permutation for model 2, which has few events" * permuted
        return "" if self._by_squares else f"Each step had {test}{few}."

    def _permutes(self, step: int) -> bool:
        """Whether a step's test is its model's own, and that is by permutation."""
        fit = self.results[step]
        is_own = is_ours(fit) and self._tests[step] is fit.inference.model_test
        return is_own and "permutation" in fit.inference.test_name

    def _gain(self, step: int, style: Callable[[float], str]) -> str:
        """State what a step, numbered from 0, does to the chief measure of fit."""
        before, after = map(style, self.table[self._measure].iloc[step - 1 : step + 1])
        return f"{self._label} from {before} to {after}"

    def _findings(self) -> list[str]:
        found = []
        for step, test in list(enumerate(self._tests))[1:][-MOST_FINDINGS:]:
            verb = "improves" if test.pvalue < apa.LEVEL else "does not improve"
            said, figures = "cannot be tested against", self._gain(step, apa.statistic)
            if not np.isnan(test.pvalue):
                said = f"{verb} significantly on"
                figures += f"; {PValue(test.pvalue).stated}"
            found.append(f"Model {step + 1} {said} model {step} ({figures}).")
        found.append("to_docx() tabulates each model's coefficients.")
        return found[:MOST_FINDINGS]

    def _paper_tables(self) -> list[Table]:
        """Lay out each model's coefficients below a heading with its fit and test."""
        labels = {"pvalue": "P>|t|", self._measure: self._label}
        labels["rsquared_change"] = "ΔR²"
        steps = self.table.filter(labels).rename(columns=labels)
        parts = {}
        for number, fit in enumerate(self.results, start=1):
            heading = steps.loc[[number]].set_axis([""])
            parts[f"Step {number}"] = pd.concat([heading, _coefficients(fit)])
        frame, ending = pd.concat(parts), ["std coef", *steps]
        frame = frame[[*frame.columns.difference(ending, sort=False), *ending]]
        outcome, note = self._response, f"N = {int(self._last.nobs):,}."
        if is_ours(last := self._last):
            outcome, note = Narrative(last).outcome, last._paper_coefficients().note
        note += " The p value in a step's row tests what the step adds."
        title = f"Hierarchical Regression for {outcome}"
        frame = frame.dropna(axis=1, how="all")
        return [Table(frame, title, ["P>|t|"], shares=list(steps)[1:], note=note)]

    def paragraph(self) -> Paragraph:
        """Write the methods and results in APA style."""
        models, last = apa.count(len(self.results), "nested model"), self._last
        opening = f"We compared {models} of {self._response} (N = {int(last.nobs):,})."
        text = [opening, *self._models, self._method()]
        if self._by_squares and not np.isnan(self._tests[0].pvalue):
            first = self.results[0]
            name = first.inference.test_name if is_ours(first) else ""
            share = apa.share(first.rsquared)
            text.append(f"Model 1 had R² = {share}, {stated(self._tests[0], name)}.")
        for step, test in list(enumerate(self._tests))[1:]:
            took = f"Model {step + 1} took {self._gain(step, apa.share)}"
            if np.isnan(test.pvalue):
                text.append(f"{took}, which could not be tested.")
                continue
            permuted = self._supervised or hasattr(self.results[step], "components")
            permuted = permuted or self._permutes(step)
            figure = apa.p(test.pvalue) if permuted else stated(test)
            if self._by_squares:
                change = self.table["rsquared_change"].iloc[step]
                figure = f"ΔR² = {apa.share(change)}, {figure}"
            text.append(f"{took}, which was {verdict(test.pvalue)}, {figure}.")
        return Paragraph.of(*text, software())


def _coefficients(fit: Any) -> pd.DataFrame:
    if is_ours(fit):
        frame = fit._paper_coefficients().frame
        return frame.drop(columns=["t", "VIF"], errors="ignore")
    frame = estimates_of(fit, 0.05).set_axis(headings(0.05), axis=1).drop(columns="t")
    spreads = fit.model.exog.std(axis=0) / fit.model.endog.std()
    return frame.assign(**{"std coef": (frame["coef"] * spreads).where(spreads > 0)})


def _with_shares(fits: Sequence[Any], steps: pd.DataFrame) -> pd.DataFrame:
    # One total serves all, since a model without an intercept has an uncentred one.
    left = np.array([fit.ssr for fit in fits]) / (fits[-1].ess + fits[-1].ssr)
    change = np.append(fits[0].rsquared, -np.diff(left))
    left[0] = 1 - fits[0].rsquared
    rows = [(fit.rsquared, fit.rsquared_adj) for fit in fits]
    shares = pd.DataFrame(np.column_stack([rows, change]), columns=list(STAT_KEYS))
    shares = shares.mask(shares.abs() < 1e-14, 0.0)  # a lone intercept's rounding error
    table = shares.join(steps).assign(f_squared=ratio(change, left, np.nan))
    return table.assign(partial_eta_sq=ratio(change, change + left, np.nan))


def _first_test(fit: Any) -> FTest:
    # With covariates, a model's own test is not that of its R-squared.
    if not fit.df_model > 0 or (hasattr(fit, "rsquared") and has_covariates(fit)):
        return FTest(np.nan, fit.df_model, fit.df_resid, np.nan)
    if is_ours(fit):
        return fit.inference.model_test
    df = getattr(fit, "df_resid_inference", fit.df_resid)
    return FTest(fit.fvalue, fit.df_model, df, fit.f_pvalue)


def _describe(fit: Any) -> str:
    name = type(fit.model).__name__
    if hasattr(fit, "components"):
        return f"{name} with {apa.count(fit.n_components, 'component')}"
    return f"{name} on {abridged(fit.model.exog_names)}"


def compare(*results: Any) -> Comparison:
    """Test nested models against one another, given in any order.

    The models must have the same response and rows, and each must span what the
    smaller ones do. The test is the F test of the change in R-squared or, for a `GLM`,
    the likelihood ratio test. Either allows for the larger model's robust covariance.
    Components have the tests that their summary gives them, so a model of the
    covariates alone is tested against them as by ``f_pvalue``.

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
        raise TypeError("compare needs two or more fits, as in compare(small, large).")
    return Comparison(on_same_frames(results))


def hierarchical(
    response: str,
    blocks: Sequence[str | Sequence[str]],
    data: Any,
    *,
    family: Any = "gaussian",
    weights: Any = None,
    event: Any = None,
    status: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
    subset: Any = None,
    missing: str = "drop",
    **options: Any,
) -> Comparison:
    """Add blocks of terms in turn to `OLS` or `GLM`, on the rows complete for all.

    Parameters
    ----------
    response : str
        A column's name, or the left side of a formula.
    blocks : list
        Each is the text of some terms, such as ``"a + b"``, or a list of column names.
    data : DataFrame
    family, weights, event, status, strata, entry, exposure, subset, missing
        As in `GLM.from_formula`.
    **options
        Those of `OLS.fit`, such as ``cov_type``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> steps = dimred.hierarchical("kbit", ["Def1 + Def2", "Act_Eng"], df)
    >>> steps.table["df_denom"].tolist()
    [97, 96]
    >>> list(steps.table)
    ['rsquared', 'rsquared_adj', 'rsquared_change', 'f_change', 'df_num', 'df_denom',
     'pvalue', 'f_squared', 'partial_eta_sq']
    >>> list(steps.conf_int())
    ['rsquared_lower', 'rsquared_upper', 'change_lower', 'change_upper']
    """
    if isinstance(blocks, str) or not len(blocks):
        raise TypeError("blocks must be a list, such as ['age + sex', 'income'].")
    data = as_frame(data, "data")
    columns = set(map(str, data.columns))

    def code(text: Any) -> str:
        return quoted(str(text)) if str(text) in columns else str(text)

    texts = [code(b) if np.ndim(b) == 0 else " + ".join(map(code, b)) for b in blocks]
    sums = accumulate((f"({text})" for text in texts), "{} + {}".format)
    formulas = [f"{code(response)} ~ {terms}" for terms in sums]
    family, reading = as_family(family), reading_of(locals())
    reading["groups"] = options.get("groups") if missing == "impute" else None
    each = completed_designs(formulas[-1], data, seed=options.get("seed", 0), **reading)
    # The earlier steps take the rows that the last one kept.
    del reading["subset"], reading["missing"]

    fits: list[Any] = []
    options = reusable(options)
    for formula, text in zip(formulas, texts, strict=True):
        own = []
        for frame, whole in each:
            step = whole
            if formula != formulas[-1]:  # a later block can recode an earlier term
                step = formula_design(formula, frame, rows=whole.rows, **reading)
            step = replace(step, remarks=whole.remarks, n_dropped=whole.n_dropped)
            own.append(column_model(step, family).fit(**options))
        fits.append(agreed(own))
        if len(fits) > 1 and fits[-1].df_resid == fits[-2].df_resid:
            raise ValueError(f"The block {text!r} adds nothing to those before it.")
    return Comparison(fits, [texts[0], *(f"adds {text}" for text in texts[1:])])
