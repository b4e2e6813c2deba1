"""OLS or GLM, PCR, SPCR, PLSR and Ridge side by side."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Ints
from dimred.diagnostics.arguments import designs_of
from dimred.families import as_family
from dimred.models.glm import column_model
from dimred.models.imputed import agreed
from dimred.models.model import require_one_response
from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.models.ridge import Ridge
from dimred.models.spcr import SPCR
from dimred.models.splitters import reusable
from dimred.options import check_count
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel, of_all
from dimred.report.rounding import PValue
from dimred.results.narrative import Narrative, software
from dimred.results.summaries import row_facts, strongest


class MethodComparison(Displayed):
    """Five fits of the same data.

    Attributes
    ----------
    results : dict
        Each method's results, by name; None for a GLM that cannot be fitted.
    table : DataFrame
        A column for each method: the standardized coefficients, each component's
        coefficient and p-value, and the measures of fit. OLS or GLM is NaN throughout
        if it has no residual degrees of freedom.
    score_correlations : DataFrame
        Between the components of PCR, SPCR and PLSR.
    """

    def __init__(self, results: dict[str, Any]) -> None:
        self.results, self._plain = results, next(iter(results))
        self._first = first = results["PCR"]
        self._usable = usable = dict(results)
        if (plain := results[self._plain]) is None or not plain.df_resid > 0:
            del usable[self._plain]
        reduced = {m: r.components for m, r in usable.items() if r._parts}
        shares = {"rsquared": "R-squared", "rsquared_adj": "Adj. R-squared"}
        shares = shares if hasattr(first, "rsquared") else {}
        self._labels = {"n_components": "Components", "penalty": "Penalty", **shares}
        self._labels |= {**first.model.family.held_out, "f_pvalue": "Prob (model)"}

        def side_by_side(each: dict[str, Any], get: Any) -> pd.DataFrame:
            columns = {method: get(one) for method, one in each.items()}
            return pd.DataFrame(columns).reindex(columns=list(results))

        def by_number(name: str, label: str) -> pd.DataFrame:
            found = side_by_side(reduced, lambda c: pd.Series(getattr(c, name).values))
            return found.rename(index=lambda at: label.format(at + 1))

        names, labels = first.std_params.index, self._labels
        self._coefficients = side_by_side(usable, lambda r: r.std_params[names])
        self._pvalues = side_by_side(usable, lambda r: r.pvalues[names])
        self._alpha = by_number("params", "Component {}")
        self._tests = by_number("pvalues", "Prob (component {})")
        fit = side_by_side(usable, lambda r: {a: getattr(r, a, np.nan) for a in labels})
        self.table = pd.concat([self._coefficients, self._alpha, self._tests, fit])
        chief, label = next(iter(first.model.family.held_out.items()))
        self._label = label.replace("Cross-validated", "CV").replace("R-squared", "R²")
        self._ranked = fit.loc[chief].dropna().sort_values(ascending=False)
        scores, self._fit = pd.concat([c.scores for c in reduced.values()], axis=1), fit
        spread = np.cov(scores.T, aweights=first.model.sample.weights)
        spread /= np.sqrt(np.outer(np.diag(spread), np.diag(spread)))
        self.score_correlations = pd.DataFrame(spread, list(scores), list(scores))

    def summary(self, *, max_rows: int | None = 30) -> Summary:
        """Show the coefficients, components, fits and score correlations."""
        shown, first = self._strongest(max_rows), self._first
        design, facts = first.model.design, {"Dep. Variable": first.endog_names}
        facts |= row_facts(first.model.sample, design.n_dropped)
        if covariates := design.covariate_terms.term_names:
            facts["Covariates"] = apa.listing(covariates)
        marked = self._pvalues.iloc[shown] < apa.LEVEL
        fit = self._fit.astype(object)
        counts = fit.loc["n_components"]
        fit.loc["n_components"] = [k if np.isnan(k) else int(k) for k in counts]
        fit.loc["f_pvalue"] = [PValue(p) for p in fit.loc["f_pvalue"]]
        cells = [[PValue(p) for p in row] for row in self._tests.to_numpy()]
        tests = pd.DataFrame(cells, self._tests.index, list(fit), dtype=object)
        parts = pd.concat([self._alpha.astype(object), tests]).iloc[:, 1:-1]
        slopes, title = self._coefficients.iloc[shown], "Standardized coefficients"
        bold = "Coefficients with p < .05 are in bold."
        blocks: list[Facts | Table] = [
            Facts(facts),
            Table(fit.rename(index=self._labels), "Fit"),
            Table(slopes, title, marked=marked, note=bold, shares=()),
            Table(parts, "Components", shares=()),
            Table(self.score_correlations, "Correlations between scores"),
        ]
        notes = [f"Marked: p < {apa.LEVEL}, by each method's default test."]
        if (plain := self._plain) not in self._usable:
            notes.append(f"{plain} cannot be estimated: there are too few rows.")
        else:
            notes += [f"{plain}: {text}" for text in self.results[plain]._warnings()]
        if len(shown) < (count := len(self._coefficients)):
            notes.append(f"Shown are the {len(shown)} strongest of {count:,}.")
        notes += design.notes
        return Summary("Comparison of Methods", blocks, notes, self._findings())

    def _findings(self) -> list[str]:
        label, pvalues = self._label, self._fit.loc["f_pvalue"]
        text = ["No method finds a significant relation."]
        if len(found := pvalues.index[pvalues < apa.LEVEL]):
            text = [f"The model is significant by {apa.listing(found)}."]
        each = [f"{m} ({label} = {apa.statistic(x)})" for m, x in self._ranked.items()]
        if len(each) > 1:
            text.append(
                f"{each[0]} predicts held-out rows best, and {each[-1]} worst. "
                "Small differences are chance, so choose the method by your question."
            )
        return text

    def paragraph(self) -> Paragraph:
        """Write the methods and results in APA style."""
        label, first = self._label, self._first
        each = [
            f"{m}, {label} = {apa.share(value)}, {apa.p(self.results[m].f_pvalue)}"
            for m, value in self._ranked.items()
        ]
        return Paragraph.of(
            f"We modeled {Narrative(first).outcome} (N = {first.nobs:,}) from "
            f"{apa.count(len(self._coefficients), 'predictor')} by "
            f"{apa.listing(list(self._usable))}.",
            f"Cross-validation and each model's test gave: {'; '.join(each)}.",
            software(),
        )

    def plot_coefficients(
        self, *, alpha: float = 0.05, top: int = 15, ax: Panel = None
    ) -> Figure:
        """Plot every method's standardized coefficients, of the ``top`` predictors."""
        check_count("top", top, 1)
        names = self._coefficients.index[self._strongest(top)]
        fits = {}
        for method, fit in self._usable.items():
            fits[method] = fit.std_params[names], fit.std_conf_int(alpha).loc[names]
        label = f"Standardized coefficient, with {100 * (1 - alpha):g}% interval"
        label += of_all(len(names), len(self._coefficients))
        return plots.compared_coefficients(fits, label=label, ax=ax)

    def _strongest(self, count: int | None) -> Ints:
        sizes = self._coefficients.drop(columns=self._plain).abs().max(axis=1)
        return strongest(sizes.to_numpy(), count)


def compare_methods(
    formula: str,
    data: Any,
    *,
    n_components: int | float | str | None = None,
    threshold: float | None = None,
    n_features: int | None = None,
    penalty: float | str | None = None,
    family: Any = "gaussian",
    covariates: Any = None,
    standardize: bool | str = True,
    weights: Any = None,
    event: Any = None,
    status: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
    subset: Any = None,
    missing: str = "drop",
    **options: Any,
) -> MethodComparison:
    """Fit OLS or GLM, PCR, SPCR, PLSR and Ridge to the same rows.

    Parameters
    ----------
    formula, data, family, covariates, standardize, weights, subset, missing
        As in `PCR.from_formula`. OLS and GLM take the covariates as predictors.
    event, status, strata, entry, exposure
        Likewise.
    n_components : int, float or str, optional
        The default is each method's own rule.
    threshold, n_features, penalty : optional
        As in `SPCR.fit` and `Ridge.fit`.
    **options
        ``groups``, ``cv``, ``seed`` or ``cov_type``, passed to every ``fit``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit()
    >>> fits = dimred.compare_methods("kbit ~ .", df, n_components=2)
    >>> list(fits.table)
    ['OLS', 'PCR', 'SPCR', 'PLSR', 'Ridge']
    >>> list(fits.score_correlations)
    ['PC1', 'PC2', 'SPC1', 'SPC2', 'PLS1', 'PLS2']
    """
    family, imputing = as_family(family), {"seed": options.get("seed", 0)}
    imputing["groups"] = options.get("groups") if missing == "impute" else None
    designs = designs_of(formula, locals(), score_ordered=True, **imputing)
    require_one_response(designs[0], "compare_methods")
    options = reusable(options)
    plain = [column_model(one.without_covariates(), family) for one in designs]
    fit = agreed([one.fit(**options) for one in plain]) if plain[0]._can_fit else None
    results = {type(plain[0]).__name__: fit}
    screen = {"threshold": threshold, "n_features": n_features}
    for method in (PCR, SPCR, PLSR, Ridge):
        size = penalty if method is Ridge else n_components
        own = options | (screen if method is SPCR else {})
        build: Any = partial(method, family=family, standardize=standardize)
        results[method.__name__] = agreed([build(d).fit(size, **own) for d in designs])
    return MethodComparison(results)
