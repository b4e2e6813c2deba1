"""The regression of the response on a set of components, of one fit or pooled."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.design.names import abridged
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.hypotheses import Estimates
from dimred.numerics.adequacy import POOR_KMO, sampling_adequacy
from dimred.numerics.rotation import OBLIQUE
from dimred.report import Displayed, Paragraph, PValue, Summary, Table, apa, plots
from dimred.report.apa import MEANINGFUL_LOADING
from dimred.report.model_column import ModelColumn
from dimred.report.plots.canvas import Figure, Panel
from dimred.results import narrative
from dimred.results.scores.loadings import by_component, makeup
from dimred.results.summaries import estimates_frame, headings, strongest

MOST_FOR_ADEQUACY = 500
POOR_ALPHA = 0.6
MEANINGS = {
    "X share": "The shares are of the variance of the predictors (X) or response (y).",
    "alpha": "Alpha is Cronbach's, of the predictors that load most on a component.",
    "P (perm.)": "The p values come from permutations.",
    "[0.025": "CI = confidence interval.",
}
CITED = {
    "parallel analysis": "parallel analysis (Horn, 1965)",
    "promax": "promax (Hendrickson & White, 1964)",
    "varimax": "varimax (Kaiser, 1958)",
}
Inferences = Sequence[GivenScores]  # one for each response
LIMITS = ["ci_lower", "ci_upper"]
UNITS = {True: "standard deviations", False: "original units", "pareto": "Pareto units"}


class ScoreEffects(Displayed):
    """With several responses, ``params`` and its tests have a column for each."""

    title = "Components"
    _rotation, _step = "", "one unit"  # a coefficient is for that much of a score
    _later_steps: Sequence[str] = ()  # the sentences on any rotation and pooling
    # These differ between one fit and pooled ones.
    _is_permuted = property(lambda self: not self._has_t_tests)
    transform: Callable[..., pd.DataFrame]
    loadings: Any
    variance: Any
    communalities: Any
    correlation: Any
    reliability: Any

    def __init__(self, model: Any, inferences: Inferences, names: pd.Index) -> None:
        self.model, self.inferences, self.names = model, inferences, names
        self._reduction, design = inferences[0].reduction, model.design
        self._responses = [design.fitted_names[one.fit.response] for one in inferences]
        self._outcomes = [narrative.in_words(model, y)[1] for y in self._responses]
        self._covariates = design.covariate_terms.term_names
        self._unit = model.family.unit or UNITS[self._reduction.standardize]
        self._has_t_tests = inferences[0].has_t_tests

    def _values(self, inference: GivenScores) -> Floats:
        return inference.to_alpha @ inference.fit.effects

    def _estimate(self, inference: GivenScores) -> Estimates:
        return inference.components

    @cached_property
    def _estimates(self) -> list[Estimates]:
        return [self._estimate(one) for one in self.inferences]

    def _by_response(self, rows: Sequence[Floats]) -> Any:
        if len(rows) == 1:
            return pd.Series(rows[0], self.names, copy=True)
        return pd.DataFrame(np.column_stack(rows), self.names, self._responses)

    def _by_predictor(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.model.design.names, self.names, copy=True)

    def _variance(self, shares: Floats) -> pd.DataFrame:
        columns = ["x_share", "y_share", "x_cumulative", "y_cumulative"]
        return pd.DataFrame(np.hstack([shares, shares.cumsum(0)]), self.names, columns)

    @property
    def sorted_loadings(self) -> pd.DataFrame:
        """The loadings, with the predictors grouped by their strongest component."""
        return by_component(self.loadings)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The components of the rows used in the fit.

        They are weighted sums of the predictors alone, so a regression on them and
        any covariates reproduces the fit.
        """
        return self.transform()

    @property
    def params(self) -> pd.Series:
        """The coefficients of the scores."""
        return self._by_response([self._values(one) for one in self.inferences])

    @property
    def bse(self) -> pd.Series:
        """Their standard errors."""
        return self._by_response([found.errors for found in self._estimates])

    @property
    def tvalues(self) -> pd.Series:
        """The coefficients over their standard errors."""
        return self._by_response([found.tvalues() for found in self._estimates])

    @property
    def pvalues(self) -> pd.Series:
        """The p-value of each component."""
        return self._by_response([found.pvalues() for found in self._estimates])

    @property
    def df_inference(self) -> float:
        """The degrees of freedom of the t tests."""
        return float(np.min(self._estimates[0].df))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return intervals, which exclude zero exactly when ``pvalues < alpha``.

        PLSR's and SPCR's also take in the slopes that held-out rows show.
        """
        return self.summary_frame(alpha)[LIMITS].set_axis([0, 1], axis=1)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the coefficient table, by response if there are several."""
        each = [self._frame(j, alpha) for j in range(len(self.inferences))]
        return each[0] if len(each) == 1 else pd.concat(each, keys=self._responses)

    def _frame(self, response: int, alpha: float) -> pd.DataFrame:
        frame = estimates_frame(self._estimates[response], self.names, alpha)
        if not self._has_t_tests:
            limits = frame[LIMITS].to_numpy()
            frame[LIMITS] = self.inferences[response].component_limits(limits, alpha)
        return frame

    def plot_coefficients(self, *, alpha: float = 0.05, ax: Panel = None) -> Figure:
        """Plot the components' coefficients with their intervals."""
        params, limits = self.params, self.conf_int(alpha)
        if len(self.inferences) > 1:
            fits = {name: (params[name], limits.loc[name]) for name in self._responses}
            return plots.compared_coefficients(fits, ax=ax)
        label = f"Coefficient for {self._responses[0]} ({self._unit})"
        return plots.coefficients(params, limits, level=1 - alpha, label=label, ax=ax)

    def plot_loadings(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Plot the loadings, with the predictors sorted by component."""
        return plots.loadings(self.sorted_loadings, top=top, ax=ax)

    def table(self, alpha: float | None = None) -> Table:
        """Lay out the coefficients, tests and shares; given ``alpha``, intervals."""
        if len(self.inferences) > 1:
            tests = [f"p {name}" for name in self._responses]
            columns = dict(zip(tests, self.pvalues.to_numpy().T, strict=True))
        else:
            found, names = self._estimates[0], headings(alpha or 0.05)
            values = [found.values, found.errors, found.tvalues(), found.pvalues()]
            if alpha is not None:
                values += list(self._frame(0, alpha)[LIMITS].to_numpy().T)
            names[3:4] = tests = ["P (perm.)" if self._is_permuted else "P>|t|"]
            columns = dict(zip(names, values, strict=False))
            if not self._has_t_tests:
                del columns["std err"], columns["t"]
        columns = {name: x for name, x in columns.items() if not np.isnan(x).all()}
        shown = ["X share", "y share"] + ["X cum.", "y cum."] * (not self._rotation)
        for name, shares in zip(shown, self.variance.to_numpy().T, strict=False):
            if name[0] == "X" or self.inferences[0].is_least_squares:
                columns[name] = shares
        if self._rotation:
            columns["alpha"] = self.reliability.to_numpy()
        frame, df = pd.DataFrame(columns, self.names), self._estimates[0].df
        return Table(frame, self.title, tests, shares=[*shown, "alpha"], df=df)

    def _summary(self, alpha: float, max_rows: int | None, notes: list[str]) -> Summary:
        loadings, blocks = self.loadings, [self.table(alpha)]
        sizes = loadings.abs().max(axis=1).to_numpy()
        shown = by_component(loadings.iloc[strongest(sizes, max_rows)])
        frame = pd.concat([shown, self.communalities[shown.index]], axis=1)
        title = f"Loadings after {self._rotation}" if self._rotation else "Loadings"
        marked = shown.abs() >= MEANINGFUL_LOADING
        bold = f"Loadings of {apa.share(MEANINGFUL_LOADING)} or more in size are bold."
        blocks.append(Table(frame, title, marked=marked, shares=list(frame), note=bold))
        meaning = "the correlation of a predictor with a component"
        if self._rotation in OBLIQUE and len(self.names) > 1:
            blocks.append(Table(self.correlation, "Correlations of the components"))
            meaning = "a component's weight in a predictor, given the other components"
        notes.append(
            f"A loading is {meaning}. Those of {MEANINGFUL_LOADING} or more in size "
            "are marked. A communality is the share of a predictor's variance that "
            "the components explain."
        )
        notes += [MEANINGS["alpha"]] * bool(self._rotation)
        if len(shown) < (count := len(loadings)):
            notes.append(f"Shown are the {len(shown)} of {count:,} that load most.")
        if self._covariates:
            names = abridged(self._covariates)
            notes.append(f"Every figure here holds the covariates constant: {names}.")
        title = f"{type(self.model).__name__} Components and Loadings"
        return Summary(title, blocks, notes, self._findings())

    def _direction_note(self) -> str:
        """Say which way each component points, which its name alone may belie."""
        parts = []
        for name, column in self.loadings.items():
            top = column[column.abs().nlargest(2).index].dropna()
            words = [f"{'high' if x > 0 else 'low'} {item}" for item, x in top.items()]
            parts.append(f"{name} with {' and '.join(words)}")
        return f"High scores go with the strongest loadings: {'; '.join(parts)}."

    def _findings(self) -> list[str]:
        count = len(self.names)
        found = [
            f"{apa.count(count, 'component')} hold{'s' * (count == 1)} {self._held}.",
            makeup(self.loadings),
            *self._poor_alphas("is"),
        ]
        for j, response in enumerate(self._outcomes):
            tests = self._frame(j, 0.05)
            links = [
                f"{'rises' if row.coef > 0 else 'falls'} with {row.Index} "
                f"({PValue(row.pvalue).stated})"
                for row in tests[tests["pvalue"] < apa.LEVEL].itertuples()
            ]
            if links:
                found.append(f"The prediction of {response} {apa.listing(links)}.")
            elif tests["pvalue"].notna().any():
                found.append(f"No component is significantly related to {response}.")
        if not self._rotation and count > 1:
            found.append("For components that are easier to name, use rotated().")
        return found[: narrative.MOST_FINDINGS]

    @property
    def _held(self) -> str:
        share = apa.percent(self.variance["x_share"].sum())
        return f"{share} of the predictors' variance"

    def _poor_alphas(self, verb: str) -> list[str]:
        poor = self.names[self.reliability < POOR_ALPHA] if self._rotation else []
        lead = f"Cronbach's alpha {verb} poor (under {apa.share(POOR_ALPHA)})"
        return [f"{lead} for {apa.listing(poor)}."] if len(poor) else []

    def _count_sentences(self) -> list[str]:
        """Say how many components were kept and why, and how much they hold."""
        count = apa.count(len(self.names), "component")
        reason = self.inferences[0].shared.choice.reason
        rule = reason.removesuffix(", with ties").removesuffix(" found none")
        why = f"as chosen by {CITED.get(rule, rule)}"
        if rule.endswith("of variance"):
            why = f"enough to hold {rule.replace(' of', ' of the')}"
        elif "found none" in reason:
            why = f"although {CITED.get(rule, rule)} retained none"
        how = f"specified {count}" if rule == "as given" else f"kept {count}, {why}"
        held = f"{'They' if len(self.names) > 1 else 'It'} held {self._held}."
        return [f"We {how}.", held]

    @property
    def _background(self) -> list[tuple[Any, str]]:
        """The sentences that the fit's paragraph has too, each with that fit."""
        fit = self.inferences[0]
        text = narrative.sampling_sentences(fit.resampling, self.model.sample)
        return [(fit, sentence) for sentence in text + self._count_sentences()]

    def paragraph(self) -> Paragraph:
        """Write up the components and their coefficients, in APA style."""
        reduction, sample = self._reduction, self.inferences[0].sample
        scaled = narrative.SCALED.get(reduction.standardize, "")
        kind = "supervised" if reduction.rule.supervised else "principal"
        is_measured = 1 < sample.n_predictors <= MOST_FOR_ADEQUACY
        kmo = sampling_adequacy(sample)[0] if is_measured else np.nan
        adequacy = f"; KMO = {apa.share(kmo)}" if np.isfinite(kmo) else ""
        adequacy += ", which is poor" * bool(kmo < POOR_KMO)
        text = [
            f"We extracted {kind} components from "
            f"{apa.count(sample.n_predictors, scaled + 'predictor')} "
            f"(N = {sample.nobs:,}{adequacy}).",
            *(sentence for _, sentence in self._background),
            *self._later_steps,
            makeup(self.loadings, "was"),
        ]
        if self._rotation and len(alphas := self.reliability.dropna()):
            each = [f"{apa.share(alpha)} for {name}" for name, alpha in alphas.items()]
            text.append(
                "The internal consistency of each component's items (Cronbach, 1951), "
                "summed as scored but with any that load negatively reversed, "
                f"was α = {apa.listing(each, len(each))}."
            )
        text += self._poor_alphas("was")
        names = self._covariates
        held = f", holding constant {apa.listing(names)}," * bool(names)
        for j, response in enumerate(self._outcomes):
            rows = self._frame(j, 0.05).iterrows()
            each = [f"{name}, {apa.effect('B', row)}" for name, row in rows]
            text.append(
                f"The change in {response} (in {self._unit}) for {self._step} of "
                f"each component{held} was as follows: {'; '.join(each)}."
            )
        return Paragraph.of(*text)

    def _paper_tables(self) -> list[Table]:
        effects, *rest = super()._paper_tables()
        frame = effects.frame.drop(columns=["X cum.", "y cum."], errors="ignore")
        change = f"the change in {self._outcomes[0]}, in {self._unit}"
        meanings = {"coef": f"B is {change}, for {self._step} of the component."}
        note = [text for name, text in (meanings | MEANINGS).items() if name in frame]
        return [replace(effects, frame=frame, note=" ".join(note)), *rest]

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column for each response: ``ETable`` calls this.

        It lists the components and then any covariates, with the whole fit's measures.
        As in ``params``, the response is standardized if the model is.
        """
        fits = (self.model.results_class(self.model, one) for one in self.inferences)
        return [
            replace(fit.to_list()[0], estimates=partial(self._with_covariates, j))
            for j, fit in enumerate(fits)
        ]

    def _with_covariates(self, response: int, alpha: float) -> pd.DataFrame:
        frame = self._frame(response, alpha)
        if not self._has_t_tests:
            frame[["std_err", "t"]] = np.nan
        if covariates := self.model.design.covariate_names:
            one, names = self.inferences[response], pd.Index(self.model.fit_names)
            own = estimates_frame(one.estimates, names, alpha).loc[covariates]
            own[["coef", "std_err", *LIMITS]] *= one.y_scale
            frame = pd.concat([frame, own])
        return frame
