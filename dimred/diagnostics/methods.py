"""OLS or GLM, PCR, SPCR, PLSR and Ridge side by side."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.imputed_designs import formula_designs
from dimred.diagnostics.predictors import reading_of
from dimred.families import as_family
from dimred.models.glm import column_model
from dimred.models.imputed import agreed
from dimred.models.model import require_one_response
from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.models.ridge import Ridge
from dimred.models.spcr import SPCR
from dimred.numerics.arrays import Ints
from dimred.options import check_count
from dimred.report import (
    Displayed,
    Facts,
    Paragraph,
    PValue,
    Summary,
    Table,
    apa,
    plots,
)
from dimred.report.apa import LEVEL
from dimred.report.plots.canvas import Axes, Figure, of_all
from dimred.results.narrative import Narrative, software
from dimred.results.summaries import row_facts, strongest

SHARES = {"rsquared": "R-squared", "rsquared_adj": "Adj. R-squared"}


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
        self.results = results
        self._first, self._plain = results["PCR"], next(iter(results))
        self._usable = usable = dict(results)
        if (plain := results[self._plain]) is None or not plain.df_resid > 0:
            del usable[self._plain]
        reduced = {
            m: r.components for m, r in usable.items() if hasattr(r, "components")
        }
        names, family = self._first.std_params.index, self._first.model.family
        shares = {n: label for n, label in SHARES.items() if hasattr(self._first, n)}
        self._labels = {"n_components": "Components", "penalty": "Penalty", **shares}
        self._labels |= {**family.held_out, "f_pvalue": "Prob (model)"}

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
                m: {a: getattr(r, a, np.nan) for a in self._labels}
                for m, r in usable.items()
            }
        )
        self.table = pd.concat(
            [self._coefficients, self._alpha, self._tests, self._fit]
        )
        scores = np.hstack([c.scores for c in reduced.values()])
        labels = [name for c in reduced.values() for name in c.scores]
        weights = self._first.model.sample.weights
        spread = np.cov(scores.T, aweights=weights)
        sd = np.sqrt(np.diag(spread))
        self.score_correlations = pd.DataFrame(
            spread / np.outer(sd, sd), labels, labels
        )

    def summary(self, *, max_rows: int | None = 30) -> Summary:
        """Show the coefficients, components, fits and score correlations."""
        shown, first = self._strongest(max_rows), self._first
        facts = {
            "Dep. Variable": first.endog_names,
            **row_facts(first.model.design, first.model.sample),
        }
        if covariates := first.model.design.covariate_terms:
            facts["Covariates"] = apa.listing([term.name for term in covariates])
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
            Table(fit.rename(index=self._labels), "Fit"),
            Table(
                self._coefficients.iloc[shown],
                "Standardized coefficients",
                marked=marked,
                note="Coefficients with p < .05 are in bold.",
                shares=(),
            ),
            Table(
                pd.concat([self._alpha.astype(object), tests]).iloc[:, 1:-1],
                "Components",
                shares=(),
            ),
            Table(self.score_correlations, "Correlations between scores"),
        ]
        notes = [f"Marked: p < {LEVEL}, by each method's default test."]
        if (plain := self._plain) not in self._usable:
            notes.append(
                f"{plain} cannot be estimated: it has as many coefficients as rows, or "
                "more."
            )
        else:
            notes += [f"{plain}: {text}" for text in self.results[plain]._warnings()]
        if len(shown) < len(self._coefficients):
            notes.append(
                f"Shown are the {len(shown)} strongest of {len(self._coefficients):,}."
            )
        notes += first.model.design.notes
        return Summary("Comparison of Methods", blocks, notes, self._findings())

    @property
    def _held_out(self) -> tuple[str, pd.Series]:
        """The chief held-out measure's label, and each method's value from the best."""
        name, label = next(iter(self._first.model.family.held_out.items()))
        label = label.replace("Cross-validated", "CV").replace("R-squared", "R²")
        return label, self._fit.loc[name].dropna().sort_values(ascending=False)

    def _findings(self) -> list[str]:
        (label, values), pvalues = self._held_out, self._fit.loc["f_pvalue"]
        found = apa.listing(list(pvalues.index[pvalues < LEVEL]))
        text = ["No method finds a significant relation."]
        if (pvalues < LEVEL).any():
            text = [f"The model is significant by {found}."]
        if len(values) > 1:
            best, worst = (
                f"{values.index[at]} ({label} = {apa.statistic(values.iloc[at])})"
                for at in (0, -1)
            )
            text.append(
                f"{best} predicts held-out rows best, and {worst} worst. Small "
                "differences are chance, so choose the method by your question."
            )
        return text

    def paragraph(self) -> Paragraph:
        """Write the methods and results in APA style."""
        (label, values), first = self._held_out, self._first
        each = [
            f"{m}, {label} = {apa.share(value)}, {apa.p(self.results[m].f_pvalue)}"
            for m, value in values.items()
        ]
        return Paragraph.of(
            f"We modeled {Narrative(first).outcome} (N = {first.nobs:,}) from "
            f"{apa.count(len(self._coefficients), 'predictor')} by "
            f"{apa.listing(list(self._usable))}.",
            f"Cross-validation and each model's test gave: {'; '.join(each)}.",
            software(),
        )

    def plot_coefficients(
        self, *, alpha: float = 0.05, top: int = 15, ax: Axes | None = None
    ) -> Figure:
        """Plot every method's standardized coefficients, of the ``top`` predictors."""
        check_count("top", top, 1)
        names = self._coefficients.index[self._strongest(top)]
        fits = {}
        for method, fit in self._usable.items():
            slopes, intervals = fit.slopes_and_intervals(True, alpha)
            fits[method] = slopes[names], intervals.loc[names]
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
    family, reading = as_family(family), reading_of(locals())
    reading["groups"] = options.get("groups") if missing == "impute" else None
    seed = options.get("seed", 0)
    designs = formula_designs(formula, data, seed=seed, score_ordered=True, **reading)
    require_one_response(designs[0], "compare_methods")
    if isinstance(options.get("cv"), Iterator):
        options["cv"] = list(options["cv"])  # every fit reads the splits
    plain = [column_model(one.without_covariates(), family) for one in designs]
    fit = agreed([one.fit(**options) for one in plain]) if plain[0]._can_fit else None
    results = {type(plain[0]).__name__: fit}
    screen = {"threshold": threshold, "n_features": n_features}
    for method in (PCR, SPCR, PLSR, Ridge):
        size = penalty if method is Ridge else n_components
        own = options | (screen if method is SPCR else {})
        models: Any = (
            method(d, family=family, standardize=standardize) for d in designs
        )
        results[method.__name__] = agreed([model.fit(size, **own) for model in models])
    return MethodComparison(results)
