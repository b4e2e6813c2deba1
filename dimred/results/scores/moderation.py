"""Whether the components' slopes depend on another variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.design import Design
from dimred.design.names import listed, quoted
from dimred.inference.hypotheses import Estimates
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.rounding import PValue
from dimred.results.narrative import verdict
from dimred.results.summaries import estimates_frame, headings

MAX_LEVELS = 20


class Moderator:
    """A variable coded in m ``columns`` (n, m), and the ``levels`` to give slopes at.

    ``codes`` (levels, m) are the columns' values at those levels, and ``changes``
    names what each column's product measures.
    """

    def __init__(
        self, design: Design, given: Any, categorical: bool | None, at: Any
    ) -> None:
        if isinstance(given, str) and given in design.names + design.response_names:
            raise ValueError(
                f"{given!r} is the response or one of the predictors that form the "
                "components, so it cannot moderate them. Refit with it in covariates=."
            )
        own = given if isinstance(given, str) else getattr(given, "name", None)
        self.name = name = "moderator" if own is None else str(own)
        values = pd.Series(design.row_values(given, "moderator")).infer_objects()
        if (gaps := values.isna() | values.isin([np.inf, -np.inf])).any():
            raise ValueError(
                f"{name} is missing or infinite at index "
                f"{listed(design.index[gaps.to_numpy()])}. Leave those rows out of the "
                "model; naming it in covariates= drops the missing ones."
            )
        if values.nunique() < 2:
            raise ValueError(f"{name} has one value, so it moderates nothing.")
        order = _declared_levels(design, given)
        numeric = pd.api.types.is_any_real_numeric_dtype(values)
        if categorical is None:
            categorical = order is not None or not numeric
            categorical |= at is None and values.nunique() == 2
        if not categorical and not numeric:
            raise TypeError(f"{name} does not hold numbers, so it is categorical.")
        if categorical and at is not None:
            raise ValueError(f"at= is for a numeric moderator, and {name} has levels.")
        if categorical:
            self._code_labels(pd.Categorical(values, order).remove_unused_categories())
        else:
            self._code_numbers(values.to_numpy(float), design.weights, at)

    def _code_numbers(self, values: Floats, weights: Any, at: Any) -> None:
        mean = np.average(values, weights=weights)
        if at is None:
            at = mean + np.sqrt(np.cov(values, aweights=weights)) * np.arange(-1, 2)
            at = np.clip(at, values.min(), values.max())
        levels = np.unique(np.asarray(at, float))
        if not len(levels) or not np.isfinite(levels).all():
            wanted = f"one or more values of {self.name}"
            raise ValueError(f"at= needs {wanted}, not {at!r}.")
        self.columns, self.codes = values[:, None] - mean, levels[:, None] - mean
        self.levels, self.changes = pd.Index(levels), pd.Index(["per unit"])

    def _code_labels(self, values: pd.Categorical) -> None:
        self.levels = values.categories
        if (count := len(self.levels)) > MAX_LEVELS:
            raise ValueError(
                f"{self.name} has {count:,} levels, and the limit is {MAX_LEVELS}. "
                "Merge some, or pass numbers."
            )
        self.codes = np.eye(count)[:, 1:]
        self.columns = self.codes[values.codes]
        first, *others = _labels(self.levels)
        self.changes = pd.Index([f"{label} vs {first}" for label in others])


def _declared_levels(design: Design, given: Any) -> Sequence[Any] | None:
    """Return the levels that a categorical dtype or the covariates declare."""
    if isinstance(given, str):
        calls = f"C({quoted(given)})", f"C({quoted(given)},"
        for factor in design.covariate_terms.factors.values():
            if factor.name.startswith(calls) and factor.levels is not None:
                return factor.levels
        given = design.row_series(given, "moderator")
    dtype = getattr(given, "dtype", None)
    return list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else None


def _labels(levels: pd.Index) -> list[str]:
    """Write levels with few digits, but enough to tell them apart."""
    short = [f"{level:.4g}" for level in levels] if levels.dtype.kind == "f" else []
    return short if len(set(short)) == len(levels) else list(map(str, levels))


class Moderation(Displayed):
    """The test of each component's product with a moderator, and the slopes by level.

    Attributes
    ----------
    table : DataFrame
        Each component's test, that its slope is the same at every level.
    pvalues : Series
        That table's p-values.
    f_pvalue : float
        The test that no component's slope differs.
    slopes : DataFrame
        Each component's coefficient at each level, with its test and interval.
    products : DataFrame
        The differences from the first level's slopes, or their change with a unit of
        a numeric moderator.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=200)
    >>> res = dimred.PCR.from_formula("kbit ~ .", df, covariates="Act_Eng").fit(3)
    >>> res.components.rotated().moderation("Act_Eng").slopes.shape
    (9, 6)
    """

    def __init__(
        self, fit: Any, moderator: Moderator, names: pd.Index, facts: Any, alpha: float
    ) -> None:
        self._fit, self._moderator, self._names = fit, moderator, names
        self._facts, self._alpha, levels = facts, alpha, moderator.levels
        self._labels = dict(zip(levels, _labels(levels), strict=True))
        *each, joint = fit.tests()
        rows = [(t.fvalue, t.df_num, t.df_denom, t.pvalue) for t in each]
        self.table = pd.DataFrame(rows, names, ["F", "df_num", "df_denom", "pvalue"])
        self.pvalues, self.f_pvalue = self.table["pvalue"], joint.pvalue
        at_levels = np.insert(moderator.codes, 0, 1.0, axis=1)
        slopes = fit.combined(at_levels)
        self.slopes, self._df = self._frame(slopes, moderator.levels), slopes.df
        changes = np.eye(len(fit.values))[1:]
        self.products = self._frame(fit.combined(changes), moderator.changes)

    def _frame(self, found: Estimates, levels: pd.Index) -> pd.DataFrame:
        names = ["component", self._moderator.name]
        index = pd.MultiIndex.from_product([self._names, levels], names=names)
        return estimates_frame(found, index, self._alpha)

    def summary(self) -> Summary:
        """Show the tests and the slopes."""
        name = self._moderator.name
        facts = {"Moderator": name, "Prob (all products)": PValue(self.f_pvalue)}
        tests = self.table.set_axis(["F", "df num", "df denom", "p"], axis=1)
        slopes = self.slopes.set_axis(headings(self._alpha), axis=1)
        slopes = slopes.rename(index=self._labels, level=1)
        blocks: list[Facts | Table] = [
            Facts(self._facts | facts),
            Table(tests, f"Does the slope depend on {name}?", ["p"]),
            Table(slopes, f"Slopes by {name}", ["P>|t|"], df=self._df),
        ]
        notes = [
            f"The model holds the components, any covariates, {name}, and its product "
            "with each component. Errors and tests come from the jackknife.",
            "A slope that is significant at one level and not at another does not show "
            "that the two differ; the first table tests that.",
        ]
        stated = PValue(self.f_pvalue).stated
        first = f"The slopes do not clearly depend on {name} ({stated})."
        if self.f_pvalue < apa.LEVEL:
            first = f"The components' slopes depend on {name} ({stated})."
        second = "No one component's slope differs significantly."
        if differing := list(self.pvalues.index[self.pvalues < apa.LEVEL]):
            second = f"On its own, the slope differs for {apa.listing(differing)}."
        return Summary("Moderation of the Components", blocks, notes, [first, second])

    def paragraph(self) -> Paragraph:
        """Write up the tests, and the slopes of any component whose slope differs."""
        name, pvalue = self._moderator.name, self.f_pvalue
        text = [
            f"We tested whether {name} moderated the components' relations with "
            f"{self._facts['Dep. Variable']} (N = {self._facts['No. Observations']:,}) "
            "by adding its product with each, with jackknife standard errors.",
            f"Together the products were {verdict(pvalue)}, {apa.p(pvalue)}.",
        ]
        for row in self.table[self.pvalues < apa.LEVEL].itertuples():
            slopes = self.slopes.loc[row.Index].to_dict("records")
            each = [
                f"at {name} = {label}, {apa.effect('B', slope, 1 - self._alpha)}"
                for label, slope in zip(self._labels.values(), slopes, strict=True)
            ]
            test = apa.test("F", row.F, (row.df_num, row.df_denom), row.pvalue)
            lead = f"The slope of {row.Index} depended on {name}"
            text.append(f"{lead}, {test}: {'; '.join(each)}.")
        return Paragraph.of(*text)

    def plot(self, *, ax: Panel = None) -> Figure:
        """Plot each component's slope and interval at each level."""
        fits = {}
        for level, label in self._labels.items():
            own = self.slopes.xs(level, level=1)
            limits = own[["ci_lower", "ci_upper"]]
            fits[f"{self._moderator.name} = {label}"] = own["coef"], limits
        label = f"Coefficient, with {100 * (1 - self._alpha):g}% interval"
        return plots.compared_coefficients(fits, label=label, ax=ax)
