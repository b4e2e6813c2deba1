"""Put any fit into words: the findings that open its summary, and its paragraph.

The figures come from the results' public names, and the words from their family,
their method and their inference.
"""

from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dimred.inference.hypotheses import FTest
from dimred.inference.resampling import Resampling
from dimred.numerics.sample import Sample
from dimred.report import PValue, Table, apa
from dimred.report.apa import LEVEL, MOST_NAMED, listing
from dimred.results.scores.loadings import makeup
from dimred.results.summaries import ratios

MOST_FINDINGS = 4
SCALED = {True: "standardized ", "pareto": "Pareto-scaled "}
HIGH_VIF = 5
POWER = 0.8
# Cohen's large effect, as a share of variance.
LARGE_EFFECT = 0.26
# With fewer, least squares has too little to spare for the effect tree's tests.
ROWS_PER_PREDICTOR = 5
# What a held-out measure says, in plain words.
SKILLS = {
    "rsquared_cv": "predicts {} of the variance",
    "explained_deviance_cv": "explains {} of the deviance",
    "auc_cv": "ranks an event above a non-event in {} of pairs",
    "concordance_cv": "says which of two has the event first in {} of pairs",
}


def which_matter(rows: float, predictors: int) -> str:
    return "effect_tree" if rows >= ROWS_PER_PREDICTOR * predictors else "credible_sets"


def stated(test: FTest, name: str = "") -> str:
    """State a test, without its statistic where the p-value is not that statistic's."""
    if "permutation" in name or np.isnan(test.fvalue):
        return apa.p(test.pvalue)
    if np.isinf(test.df_denom):
        return apa.test("χ²", test.fvalue * test.df_num, [test.df_num], test.pvalue)
    return apa.test("F", test.fvalue, [test.df_num, test.df_denom], test.pvalue)


def verdict(pvalue: float) -> str:
    return "significant" if pvalue < LEVEL else "not significant"


def relation(link: str, pvalue: float) -> str:
    """Open a summary with the test of a ``link`` such as "between x and y"."""
    article = "a" if pvalue < LEVEL else "no"
    return f"There is {article} significant relation {link} ({PValue(pvalue).stated})."


def in_sentence(label: str) -> str:
    """Write a summary's label of a measure as a sentence needs it."""
    words = label.replace("-squared", "²").replace("Brier Score", "Brier").split()
    kept = (word if word.isupper() else word.lower() for word in words)
    return " ".join(kept).replace("brier", "Brier score")


def software() -> str:
    return f"Analyses used dimred {import_module('dimred').__version__} for Python."


def in_words(model: Any, response: str) -> tuple[str, str]:
    """Name any event, as "vote = 1", and what rises with a positive coefficient."""
    design, risk = model.design, model.family.risk
    if design.event is None:
        return response, f"the {risk} of {response}" if risk else response
    column = model.family.event_column(design, response)
    return f"{column} = {design.event}", f"the {risk} that {column} is {design.event}"


def sampling_sentences(resampling: Resampling, sample: Sample) -> list[str]:
    text = []
    if resampling.groups is not None:
        text.append(f"Cases were clustered in {resampling.n_units:,} groups.")
    if sample.weights is not None:
        size = f"{sample.effective_nobs:,.1f}"
        text.append(f"Cases were weighted (Kish's effective sample size: {size}).")
    return text


class Narrative:
    """The sentences about one response's results."""

    def __init__(self, results: Any, response: str | None = None) -> None:
        self._results, self._inference = results, results.inference
        self._design, self._family = results.model.design, results.model.family
        self._sample, self._has = results.model.sample, results._measures.has
        self._is_uncentred = self._family.has_intercept and not results.k_constant
        # A factor that stands in for the intercept has means for coefficients.
        self._gives_means = results.k_constant and not self._design.intercept
        covariates = self._design.covariate_terms.term_names
        self._covariates = listing(covariates) if covariates else ""
        name = response or results.endog_names
        self.event, self.outcome = in_words(results.model, name)

    @property
    def _link(self) -> str:
        terms, subject = self._design.terms, self._results._tested
        subject = terms[0].name if len(terms) == 1 else subject
        beyond = f", beyond {self._covariates}" * bool(self._covariates)
        return f"between {subject} and {self.outcome}{beyond}"

    @property
    def _references(self) -> list[str]:
        """Name the levels that a coefficient such as ``race[T.white]`` is against."""
        design = self._design.usual or self._design
        levels = design.covariate_terms.reference_levels | design.terms.reference_levels
        each = [f"{level} for {factor}" for factor, level in levels.items()]
        return [f"The reference level was {listing(each)}."] * bool(each)

    def findings(self) -> list[str]:
        """Say whether there is signal, how well the fit predicts, and what to do."""
        results = self._results
        if not self._sample.n_predictors:
            return ["The model has no predictors.", "compare() tests one with some."]
        warnings = [*results._warnings(), *self._chance_warning()]
        first = [self._signal(), self._skill()]
        last = warnings or [self._next_step]
        own = [makeup(one.loadings) for one in results._parts] or [self._directions()]
        room = MOST_FINDINGS - len(first) - len(last)
        return list(filter(None, [*first, *own[: max(room, 0)], *last]))

    @cached_property
    def _slopes(self) -> pd.DataFrame:
        frame = self._results.summary_frame().loc[self._results.std_params.index]
        return frame.sort_values("t", key=np.abs, ascending=False, kind="stable")

    @cached_property
    def _significant(self) -> pd.DataFrame:
        return self._slopes[self._slopes["pvalue"] < LEVEL]

    @property
    def _size(self) -> float:
        """The rows that carry information, which rare events make fewer."""
        events = self._results.n_events if self._has("n_events") else np.inf
        return min(self._sample.effective_nobs, 2 * events)

    def _signal(self) -> str:
        pvalue = self._results.f_pvalue
        if np.isnan(pvalue):
            return "These data allow no test of the model as a whole."
        text = relation(self._link, pvalue)
        if pvalue < LEVEL or not (least := self._least_detectable()) >= LARGE_EFFECT:
            return text
        size = f", explaining about {apa.percent(round(least, 1))} of the variance"
        return (
            f"{text[:-1]}, but so small a sample could only have shown a large effect"
            f"{'' if self._family.risk else size}."
        )

    def _least_detectable(self) -> float:
        """The share of variance that the textbook F test finds in 80% of samples."""
        df = getattr(self._results, "n_components", self._inference.model_test.df_num)
        left = max(self._size - self._sample.n_fixed - df, 1)
        critical = special.fdtri(df, left, 1 - LEVEL)
        noncentrality = special.ncfdtrinc(df, left, 1 - POWER, critical)
        return min(noncentrality / (noncentrality + df + left + 1), 0.9)

    @cached_property
    def _held_out(self) -> dict[str, float]:
        """The held-out measures that these data allow, by label, the chief first."""
        # An uncentred R-squared, without a constant, is no share of variance.
        if self._sample.data is None or self._is_uncentred:
            return {}
        found = {}
        for name, label in self._family.held_out.items():
            label = label.removeprefix("Cross-validated ").removeprefix("CV ")
            found[in_sentence(label)] = getattr(self._results, name, np.nan)
        return found if np.isfinite(next(iter(found.values()))) else {}

    def _skill(self) -> str:
        if not self._held_out:
            return ""
        label, value = next(iter(self._held_out.items()))
        figure = f"cross-validated {label} = {apa.statistic(value)}"
        chief = next(iter(self._family.held_out))
        skill = SKILLS.get(chief, "predicts better than chance")
        if value <= self._family.chance:
            skill = "predicts no better than chance"
        fit = "the fit, with its covariates," if self._covariates else "the fit"
        new = "rows" if self._inference.resampling.groups is None else "groups"
        text = f"In new {new} {fit} {skill.format(apa.percent(value))} ({figure})."
        if not self._covariates or "gain" not in (found := self._performance):
            return text
        alone, gain, lower, upper = map(apa.statistic, found.iloc[-4:])
        adds = "add" if found["gain_lower"] > 0 else "bring no clear gain:"
        return (
            f"{text[:-1]}; the covariates alone reach {alone}, so the predictors "
            f"{adds} {gain} (95% CI {lower} to {upper})."
        )

    @cached_property
    def _performance(self) -> pd.Series:
        """The chief held-out measure's interval and any gain, where those exist."""
        if not self._has("performance"):
            return pd.Series()
        found = self._results.performance().iloc[0]
        return found if found.notna().all() else pd.Series()

    def _directions(self) -> str:
        """Say which way the significant coefficients point, if they are partial."""
        results = self._results
        if results._shrunken or self._gives_means or not results.f_pvalue < LEVEL:
            return ""
        names, values = self._significant.index, self._significant["coef"].to_numpy()
        sides = {"rises": list(names[values > 0]), "falls": list(names[values < 0])}
        ways = [f"{way} with {listing(own, 4)}" for way, own in sides.items() if own]
        lead = "In this model" if self._sample.n_predictors > 1 else "On average"
        return f"{lead}, {self.outcome} {', and '.join(ways)}." if ways else ""

    def _chance_warning(self) -> list[str]:
        results = self._results
        if self._gives_means or not results.f_pvalue >= LEVEL:
            return []
        names = [n for one in results._parts for n in one.names[one.pvalues < LEVEL]]
        names += list(self._significant.index)
        warning = (
            f"Be wary of p < 0.05 for {listing(names, 3)}: when the model is not "
            "significant, one test of several easily reaches that by chance."
        )
        return [warning] if names else []

    @property
    def _next_step(self) -> str:
        results = self._results
        if np.isnan(results.f_pvalue):
            remedy = "Use PCR, PLSR, SPCR or Ridge instead."
            return remedy if results.df_resid <= 0 else "The notes say why."
        if results.f_pvalue >= LEVEL:
            return "A relation is not ruled out: the intervals show its likely size."
        write_up = "paragraph() and to_docx() write this up for a paper."
        return self.overlap or write_up * (self._sample.n_predictors > 1)

    @cached_property
    def overlap(self) -> str:
        """The advice on which predictors matter, if the coefficients cannot tell."""
        results, count = self._results, self._sample.n_predictors
        if count <= 1 or not results.f_pvalue < LEVEL:
            return ""
        if results._shrunken:
            reason = "Correlated predictors share the credit here"
        elif self._significant.empty:
            reason = "No predictor is significant on its own, as when they overlap"
        elif results.vif.max() >= HIGH_VIF:
            reason = "Some predictors overlap enough to hide each other's effects"
        else:
            return ""
        return f"{reason}; to see which matter, use {which_matter(self._size, count)}."

    def methods(self) -> list[str]:
        """Say what was fitted to what, and how it was tested."""
        results, design = self._results, self._design
        method = results._method_name or self._family.method
        if results._method_name and self._family.ratio:
            method += f", applied to {self._family.method}"
        names = design.terms.term_names
        source = f"from {listing(names)}" if names else "with no predictors"
        if len(names) > MOST_NAMED:
            source = f"from {len(names):,} predictors"
        rows = [f"N = {results.nobs:,}"]
        if self._has("n_events"):
            rows.append(apa.count(results.n_events, "event"))
        if design.n_dropped:
            rows.append(f"{apa.count(design.n_dropped, 'incomplete case')} excluded")
        adjusted = f", adjusting for {self._covariates}," * bool(self._covariates)
        what = f"{self.outcome} ({'; '.join(rows)})"
        text = [f"We modeled {what} {source}{adjusted} by {method}.", *self._references]
        if scaled := SCALED.get(getattr(results.model, "standardize", False)):
            text.append(f"The predictors were {scaled.strip()}.")
        text += sampling_sentences(self._inference.resampling, self._sample)
        text += [*results._method_sentences(), *results._measures.method_sentences()]
        text += self._inference.methods()
        if results._shrunken:
            text.append(
                "The coefficients are shrunken and shared among correlated predictors, "
                "so they are not partial effects and do not show which ones matter."
            )
        return text

    def results(self) -> list[str]:
        test, name = self._inference.model_test, self._inference.test_name
        first = self.tested(test.pvalue, stated(test, name))
        return [first, *self._fit(), *self._results._caveats(), *self._coefficients()]

    def for_paper(self, table: Table) -> Table:
        results, ratio, frame = self._results, self._family.ratio, table.frame
        note = [f"N = {results.nobs:,}. CI = confidence interval.", *self._references]
        if ratio:
            step = ', for the step under "per"' * ("per" in frame)
            note.append(f"B is the {self._family.unit} per unit of the predictor.")
            note.append(f"The CI is of the {ratio}{step}.")
        if results._shrunken:
            frame = frame[frame["coef"] != 0].drop(columns="VIF", errors="ignore")
            note.append(
                f"The {ratio or 'coefficient'}s are shrunken, and are not partial "
                "effects. The p values are not adjusted for their number."
            )
        if len(frame) < len(results.params):
            note.append(f"The strongest of {len(self._slopes):,} predictors are shown.")
        title = f"Coefficients for {self.outcome}"
        return replace(table, frame=frame, title=title, note=" ".join(note))

    def tested(self, pvalue: float, figures: str) -> str:
        if np.isnan(pvalue):
            return "The model as a whole could not be tested."
        link = self._link + "," * bool(self._covariates)
        return f"The relation {link} was {verdict(pvalue)}, {figures}."

    def _fit(self) -> list[str]:
        results, text = self._results, []
        interval = partial(apa.interval, style=apa.share)
        if self._has("rsquared"):
            kind = "uncentered " * self._is_uncentred
            shares = [f"{kind}R² = {apa.share(results.rsquared)}"]
            if self._covariates:
                shares.append(f"ΔR² = {apa.share(results.rsquared_change)}")
            if np.isfinite(results.rsquared_adj):
                shares.append(f"adjusted R² = {apa.share(results.rsquared_adj)}")
                if not results._shrunken and results.f_pvalue >= 0:
                    shares.append(interval(*results.rsquared_conf_int()))
            text.append(f"The model reached {', '.join(shares)}.")
        if each := [f"{name} = {apa.share(x)}" for name, x in self._held_out.items()]:
            if len(found := self._performance):
                each[0] += f" ({interval(found['ci_lower'], found['ci_upper'])})"
            text.append(f"Cross-validation gave {listing(each)}.")
            if "gain" in found:
                alone, gain = map(apa.share, found[["covariates_only", "gain"]])
                label, limits = next(iter(self._held_out)), interval(*found.iloc[-2:])
                text.append(
                    f"In the same folds the covariates alone gave {label} = {alone}, "
                    f"so the predictors' gain was {gain}, {limits}."
                )
        return text

    def _coefficients(self) -> list[str]:
        results, slopes = self._results, self._slopes
        tested = slopes.dropna(subset="pvalue")
        if not len(tested):
            return []
        if len(slopes) <= MOST_NAMED and not results._shrunken:
            order = results.std_params.index.intersection(tested.index, sort=False)
            lead = "coefficients were" if len(tested) > 1 else "coefficient was"
            return [f"The {lead} as follows: {self._effects(tested.loc[order])}."]
        found, rate = self._significant, ""
        if results._shrunken:
            found = slopes[results.adjusted_pvalues()[slopes.index] < LEVEL]
            rate = " at a false discovery rate of 5% (Benjamini & Hochberg, 1995)"
        aside = " (covariates aside)" * bool(self._covariates)
        text = [
            f"Of {apa.count(len(slopes), 'coefficient')}{aside}, "
            f"{len(found) or 'none'} {'was' if len(found) < 2 else 'were'} "
            f"significant{rate}."
        ]
        # A shrunken one, if named, would be taken for the predictor that matters.
        if len(found) and not results._shrunken:
            lead = "They were" if len(found) > 1 else "It was"
            lead = "The clearest were" if len(found) > MOST_NAMED else lead
            text.append(f"{lead} {self._effects(found.head(MOST_NAMED))}.")
        return text

    def _effects(self, rows: pd.DataFrame) -> str:
        symbols = ["B"] * len(rows)
        if ratio := self._family.ratio:
            rows = rows.assign(**ratios(self._slopes))
            symbols = [ratio + " per SD" * (step == "SD") for step in rows["per"]]
        each = zip(symbols, rows.iterrows(), strict=True)
        return "; ".join(f"{name}, {apa.effect(s, row)}" for s, (name, row) in each)
