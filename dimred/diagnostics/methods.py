"""OLS, PCR, SPCR and PLSR side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.design import formula_design
from dimred.diagnostics.wording import listing
from dimred.models.model import require_one_response
from dimred.models.ols import OLS
from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.models.spcr import SPCR
from dimred.numerics.arrays import Ints
from dimred.options import check_count
from dimred.report import Displayed, Facts, PValue, Summary, Table, plots
from dimred.report.plots.canvas import of_all
from dimred.results.summaries import row_facts, strongest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEVEL = 0.05
FIT_MEASURES = {
    "n_components": "Components",
    "rsquared": "R-squared",
    "rsquared_adj": "Adj. R-squared",
    "rsquared_cv": "Cross-validated R-squared",
    "f_pvalue": "Prob (model)",
}


class MethodComparison(Displayed):
    """Four fits of the same data.

    Attributes
    ----------
    results : dict
        Each method's results, by name.
    table : DataFrame
        A column for each method: the standardized coefficients, each component's
        coefficient and p-value, and the measures of fit. OLS is NaN throughout if it
        has no residual degrees of freedom.
    score_correlations : DataFrame
        Between the components of PCR, SPCR and PLSR.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit()
    >>> both = dimred.compare_methods("kbit ~ .", df, n_components=2)
    >>> both.score_correlations.index.tolist()
    ['PC1', 'PC2', 'SPC1', 'SPC2', 'PLS1', 'PLS2']
    """

    def __init__(self, results: dict[str, Any]) -> None:
        self.results = results
        self._estimable = results["OLS"].df_resid > 0
        usable = {m: fit for m, fit in results.items() if m != "OLS" or self._estimable}
        reduced = {m: fit.components for m, fit in results.items() if m != "OLS"}
        names = results["PCR"].std_params.index

        def side_by_side(columns: dict[str, Any]) -> pd.DataFrame:
            return pd.DataFrame(columns).reindex(columns=list(results))

        def by_number(values: pd.Series) -> pd.Series:
            return values.set_axis(range(1, len(values) + 1))

        self._coefficients = side_by_side(
            {m: r.std_params[names] for m, r in usable.items()}
        )
        self._pvalues = side_by_side({m: r.pvalues[names] for m, r in usable.items()})
        alpha = side_by_side({m: by_number(c.params) for m, c in reduced.items()})
        tests = side_by_side({m: by_number(c.pvalues) for m, c in reduced.items()})
        self._alpha = alpha.rename(index="Component {}".format)
        self._tests = tests.rename(index="Prob (component {})".format)
        self._fit = side_by_side(
            {
                m: {a: getattr(r, a, np.nan) for a in FIT_MEASURES}
                for m, r in usable.items()
            }
        )
        self.table = pd.concat(
            [self._coefficients, self._alpha, self._tests, self._fit]
        )
        scores = np.hstack([c.scores for c in reduced.values()])
        labels = [name for c in reduced.values() for name in c.scores]
        weights = next(iter(self.results.values())).model.sample.weights
        spread = np.cov(scores.T, aweights=weights)
        sd = np.sqrt(np.diag(spread))
        self.score_correlations = pd.DataFrame(
            spread / np.outer(sd, sd), labels, labels
        )

    def summary(self, *, max_rows: int | None = 30) -> Summary:
        """Show the coefficients, components, fits and score correlations."""
        shown, first = self._strongest(max_rows), self.results["PCR"]
        facts = {
            "Dep. Variable": first.endog_names,
            **row_facts(first.model.design, first.model.sample),
        }
        if covariates := first.model.design.covariate_terms:
            facts["Covariates"] = listing([term.name for term in covariates])
        marked = self._pvalues.iloc[shown] < LEVEL
        fit = self._fit.astype(object)
        fit.loc["n_components"] = [
            k if np.isnan(k) else int(k) for k in fit.loc["n_components"]
        ]
        fit.loc["f_pvalue"] = [PValue(p) for p in fit.loc["f_pvalue"]]
        tests = pd.DataFrame(
            [[PValue(p) for p in row] for row in self._tests.to_numpy()],
            self._tests.index, self._tests.columns, dtype=object,
        )  # fmt: skip
        blocks: list[Facts | Table] = [
            Facts(facts),
            Table(fit.rename(index=FIT_MEASURES), "Fit"),
            Table(
                self._coefficients.iloc[shown],
                "Standardized coefficients",
                marked=marked,
                shares=(),
            ),
            Table(
                pd.concat([self._alpha.astype(object), tests]).iloc[:, 1:],
                "Components",
                shares=(),
            ),
            Table(self.score_correlations, "Correlations between scores"),
        ]
        notes = [f"Marked: p < {LEVEL}, by each method's default test."]
        if not self._estimable:
            notes.append(
                "OLS cannot be estimated: it has as many coefficients as rows, or more."
            )
        if len(shown) < len(self._coefficients):
            notes.append(
                f"Shown are the {len(shown)} strongest of {len(self._coefficients):,}."
            )
        notes += first.model.design.notes
        return Summary("Comparison of Methods", blocks, notes)

    def plot_coefficients(
        self, *, alpha: float = 0.05, top: int = 15, ax: Axes | None = None
    ) -> Figure:
        """Plot every method's standardized coefficients, of the ``top`` predictors."""
        check_count("top", top, 1)
        names = self._coefficients.index[self._strongest(top)]
        fits = {}
        for method, fit in self.results.items():
            if method != "OLS" or self._estimable:
                slopes, intervals = fit.slopes_and_intervals(True, alpha)
                fits[method] = slopes[names], intervals.loc[names]
        label = f"Standardized coefficient, with {100 * (1 - alpha):g}% interval"
        label += of_all(len(names), len(self._coefficients))
        return plots.compared_coefficients(fits, label=label, ax=ax)

    def _strongest(self, count: int | None) -> Ints:
        sizes = self._coefficients.drop(columns="OLS").abs().max(axis=1)
        return strongest(sizes.to_numpy(), count)


def compare_methods(
    formula: str,
    data: Any,
    *,
    n_components: int | float | str | None = None,
    threshold: float | None = None,
    n_features: int | None = None,
    covariates: Any = None,
    standardize: bool = True,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
    **options: Any,
) -> MethodComparison:
    """Fit OLS, PCR, SPCR and PLSR to the same rows.

    Parameters
    ----------
    formula, data, covariates, standardize, weights, subset, missing
        As in `PCR.from_formula`. OLS takes the covariates as predictors.
    n_components : int, float or str, optional
        The default is each method's own rule.
    threshold, n_features : optional
        As in `SPCR.fit`.
    **options
        ``groups``, ``cv``, ``seed`` or ``cov_type``, passed to every ``fit``.

    Examples
    --------
    >>> import dimred
    >>> list(dimred.compare_methods("kbit ~ .", dimred.datasets.load_kbit()).table)
    ['OLS', 'PCR', 'SPCR', 'PLSR']
    """
    if "family" in options:
        raise TypeError(
            "compare_methods includes OLS, so it takes a numeric response only. Fit "
            "each method with family=, and compare their auc_cv or concordance_cv."
        )
    design = formula_design(
        formula,
        data,
        covariates=covariates,
        weights=weights,
        subset=subset,
        missing=missing,
        score_ordered=True,
    )
    require_one_response(design, "compare_methods")
    if isinstance(options.get("cv"), Iterator):
        options["cv"] = list(options["cv"])  # every fit reads the splits
    results = {"OLS": OLS(design.without_covariates()).fit(**options)}
    for method in (PCR, SPCR, PLSR):
        model: Any = method(design, standardize=standardize)
        own = (
            {"threshold": threshold, "n_features": n_features} if method is SPCR else {}
        )
        results[method.__name__] = model.fit(n_components, **own, **options)
    return MethodComparison(results)
