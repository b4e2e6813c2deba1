"""The regression of the response on a set of components, of one fit or pooled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.design.names import abridged
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.hypotheses import Estimates
from dimred.numerics.arrays import Floats
from dimred.report import Displayed, Paragraph, Table, apa, plots
from dimred.report.model_column import ModelColumn
from dimred.results.scores import component_narrative
from dimred.results.scores.loading_tables import MEANINGFUL_LOADING, by_component
from dimred.results.summaries import estimates_frame, headings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LIMITS = ["ci_lower", "ci_upper"]
UNITS = {True: "standard deviations", False: "original units", "pareto": "Pareto units"}


class ScoreEffects(Displayed, ABC):
    """With several responses, ``params`` and its tests have a column for each."""

    title = "Components"
    _is_rotated = False
    _shares_shown: tuple[str, ...] = ("X share", "y share", "X cum.", "y cum.")

    def __init__(
        self, model: Any, inferences: Sequence[GivenScores], names: pd.Index
    ) -> None:
        self.model, self.inferences, self.names = model, inferences, names
        self._reduction = inferences[0].reduction

    @property
    @abstractmethod
    def loadings(self) -> pd.DataFrame:
        """How each predictor loads on each component."""

    @property
    @abstractmethod
    def variance(self) -> pd.DataFrame:
        """The shares of variance explained."""

    @abstractmethod
    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the scores of new rows, read by column name."""

    @abstractmethod
    def _values(self, inference: GivenScores) -> Floats:
        """Return one response's coefficients, without any resampling."""

    @abstractmethod
    def _estimate(self, inference: GivenScores) -> Estimates:
        """Return them with their tests and intervals."""

    @cached_property
    def _estimates(self) -> list[Estimates]:
        return [self._estimate(one) for one in self.inferences]

    @property
    def _responses(self) -> list[str]:
        names = self.model.design.fitted_names
        return [names[one.fit.response] for one in self.inferences]

    def _by_response(self, rows: Sequence[Floats]) -> Any:
        if len(rows) == 1:
            return pd.Series(rows[0], self.names, copy=True)
        return pd.DataFrame(np.column_stack(rows), self.names, self._responses)

    def _by_predictor(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.model.design.names, self.names, copy=True)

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

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> res.components.conf_int().shape
        (3, 2)
        """
        limits = self.summary_frame(alpha)[LIMITS]
        return limits.set_axis([0, 1], axis=1)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the coefficient table, by response if there are several.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> list(res.components.summary_frame())
        ['coef', 'std_err', 't', 'pvalue', 'ci_lower', 'ci_upper']
        """
        each = [self._frame(j, alpha) for j in range(len(self.inferences))]
        return each[0] if len(each) == 1 else pd.concat(each, keys=self._responses)

    def _frame(self, response: int, alpha: float) -> pd.DataFrame:
        frame = estimates_frame(self._estimates[response], self.names, alpha)
        if not self._has_t_tests:
            limits = frame[LIMITS].to_numpy()
            frame[LIMITS] = self.inferences[response].component_limits(limits, alpha)
        return frame

    def plot_coefficients(
        self, *, alpha: float = 0.05, ax: Axes | None = None
    ) -> Figure:
        """Plot the components' coefficients with their intervals."""
        params, limits = self.params, self.conf_int(alpha)
        if len(self.inferences) > 1:
            fits = {name: (params[name], limits.loc[name]) for name in self._responses}
            return plots.compared_coefficients(fits, ax=ax)
        known = limits if limits.notna().any(axis=None) else None
        label = f"Coefficient for {self._responses[0]} ({self._unit})"
        return plots.coefficients(params, known, level=1 - alpha, label=label, ax=ax)

    def table(self, alpha: float | None = None) -> Table:
        """Lay out the coefficients, tests and shares; given ``alpha``, intervals."""
        if len(self.inferences) > 1:
            frame = self.pvalues.add_prefix("p ")
            tests = list(frame)
        else:
            if alpha is None:
                frame = estimates_frame(self._estimates[0], self.names, 0.05)
                frame = frame.set_axis(headings(0.05), axis=1).iloc[:, :4]
            else:
                frame = self._frame(0, alpha).set_axis(headings(alpha), axis=1)
            tests = ["P>|t|"]
            if not self._has_t_tests:
                frame = frame.drop(columns=["std err", "t"])
            if self._is_permuted:
                tests = ["P (perm.)"]
                frame = frame.rename(columns={"P>|t|": tests[0]})
        frame, shown = frame.dropna(axis=1, how="all"), list(self._shares_shown)
        frame[shown] = self.variance.to_numpy()[:, : len(shown)]
        if self._is_rotated:
            frame["alpha"] = self.reliability  # type: ignore[attr-defined]
            shown.append("alpha")
        if not self.inferences[0].is_least_squares:
            frame = frame.drop(columns=["y share", "y cum."], errors="ignore")
        return Table(frame, self.title, tests, shares=shown)

    def paragraph(self) -> Paragraph:
        """Write up the components and their coefficients, in APA style."""
        return component_narrative.paragraph(
            self, self._is_rotated, self._unit, *self._method_sentences()
        )

    def _method_sentences(self) -> list[str]:
        return []

    def _paper_tables(self) -> list[Table]:
        effects, loadings, *rest = super()._paper_tables()
        meaning = (
            f"B is the change in the response, in {self._unit}. The shares are of the "
            "variance of the predictors (X) or response (y). CI = confidence interval."
        )
        bold = (
            f"Loadings of {apa.share(MEANINGFUL_LOADING)} or more in size are in bold."
        )
        frame = effects.frame.drop(columns=["X cum.", "y cum."], errors="ignore")
        return [
            replace(effects, frame=frame, note=meaning),
            replace(loadings, note=bold),
            *rest,
        ]

    def _findings(self) -> list[str]:
        return component_narrative.findings(self, self._is_rotated)

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column for each response: ``ETable`` calls this.

        It lists the components and then any covariates, with the whole fit's R². As in
        ``params``, the response is standardized if the model is.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> [column.response for column in res.components.to_list()]
        ['kbit']
        """
        return [
            ModelColumn(
                self._responses[j],
                partial(self._with_covariates, j),
                {"N": one.sample.nobs, **shown},
                optional,
            )
            for j, one in enumerate(self.inferences)
            for shown, optional in [one.table_facts()]
        ]

    def _with_covariates(self, response: int, alpha: float) -> pd.DataFrame:
        frame = self._frame(response, alpha)
        if not self._has_t_tests:
            frame[["std_err", "t"]] = np.nan
        if covariates := self.model.design.covariate_names:
            one, names = self.inferences[response], pd.Index(self.model.fit_names)
            own = estimates_frame(one.estimates, names, alpha).loc[covariates]
            in_units = ["coef", "std_err", "ci_lower", "ci_upper"]
            own[in_units] *= one.y_scale
            frame = pd.concat([frame, own])
        return frame

    @property
    def _unit(self) -> str:
        """What the coefficients are measured in."""
        return self.model.family.unit or UNITS[self._reduction.standardize]

    @property
    def _has_t_tests(self) -> bool:
        return self.inferences[0].has_t_tests

    @property
    def _is_permuted(self) -> bool:
        return not self._has_t_tests

    def _covariate_notes(self) -> list[str]:
        terms = [term.name for term in self.model.design.covariate_terms]
        if not terms:
            return []
        return [f"Every figure here holds the covariates constant: {abridged(terms)}."]
