"""Diagnose multicollinearity, and choose what the report shows."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats, column_squares, ratio
from dimred.design.names import abridged
from dimred.diagnostics import findings
from dimred.diagnostics.predictors import Predictors, read_predictors
from dimred.numerics import adequacy, dependence
from dimred.numerics.sample import Sample
from dimred.options import check_square, forwarded
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.rounding import PValue
from dimred.results.narrative import HIGH_VIF
from dimred.results.summaries import constant_notes, row_facts

MOST_PREDICTORS = 30
MOST_DIMENSIONS = 6
MOST_PAIRS = 10
HIGH_PROPORTION = 0.5
HIGH_CONDITION = 30
# Comparing all pairs costs rows x predictors squared; past this it is not volunteered.
QUICK_WORK = 2e10
MAX_SQUARE_SHOWN = 2_000


def collinearity(
    source: Any,
    data: Any = None,
    *,
    centered: bool = False,
    weights: Any = None,
    family: str = "gaussian",
    event: Any = None,
    status: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
    subset: Any = None,
    missing: str = "drop",
) -> "Collinearity":
    """Measure how nearly the predictors determine one another, and say what follows.

    Parameters
    ----------
    source : str, DataFrame or results
        A formula; a frame or array of predictors; or fitted results, from dimred
        or statsmodels. A model's covariates count as predictors.
    data : DataFrame, optional
        The formula's data.
    centered : bool
        Centre the columns for the condition indices and variance proportions. By
        default they are uncentred and include the intercept, as in Belsley and SPSS.
    weights, family, event, status, strata, entry, exposure, subset, missing
        As in `GLM.from_formula`. With a family, the VIFs come from the information
        matrix of the fit to all the columns, as those of R's car do.

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> report = dimred.collinearity("TOTEMP ~ .", longley.load_pandas().data)
    >>> report.vif.round(1)[["GNP", "ARMED"]].to_dict()
    {'GNP': 1788.5, 'ARMED': 3.6}
    >>> dimred.collinearity({"c": [0, 10, 25], "f": [32, 50, 77]}).dependencies
    ['f = 32 + 1.8 * c']
    """
    predictors = read_predictors(locals())
    if not predictors.sample.norm[: len(predictors.names)].any():
        raise ValueError("No predictor varies, so there is nothing to diagnose.")
    return Collinearity(predictors, centered)


class Collinearity(Displayed):
    """The result of :func:`collinearity`. Each figure is computed on first use.

    A constant predictor gets NaN, and leaves the others' figures unchanged.
    """

    def __init__(self, predictors: Predictors, centered: bool) -> None:
        self._predictors, self._sample = predictors, predictors.sample
        self._names = pd.Index(predictors.names)
        self.centered, self.nobs = bool(centered), predictors.sample.nobs
        self._varying = self._sample.norm[: len(self._names)] > 0
        self._with_intercept = self._sample.intercept and not centered
        p = len(self._names)
        self._can_pair = p > 1 and len(self._sample.root) * p**2 <= QUICK_WORK

    @property
    def rank(self) -> int:
        """The number of predictors that earlier ones do not determine."""
        return len(self._sample.predictor_factors.kept)

    @cached_property
    def vif(self) -> pd.Series:
        """1 / (1 - R²) of each predictor on the others; infinite if R² is 1."""
        sample = self._predictors.informed
        vif = sample.predictor_factors.inflation(sample.norm[: len(self._names)])
        return pd.Series(vif, self._names, name="vif")

    @property
    def tolerance(self) -> pd.Series:
        """The share of each predictor's variance that the others leave: 1 / VIF."""
        return (1 / self.vif).rename("tolerance")

    @cached_property
    def gvif_table(self) -> pd.DataFrame:
        """Each term's ``gvif``, its ``df``, and ``se_factor`` = GVIF^(1 / (2 df))."""
        owner, vif = self._predictors.owner, self.vif.to_numpy()
        by_term = pd.Series(vif).groupby(owner)
        gvif, df = by_term.max().to_numpy(copy=True), by_term.count().to_numpy()
        for term in np.flatnonzero((df > 1) & np.isfinite(gvif)):
            columns = np.flatnonzero((owner == term) & self._varying)
            gvif[term] = dependence.generalized_vif(self._predictors.informed, columns)
        table = pd.DataFrame({"gvif": gvif, "df": df}, self._predictors.term_names)
        return table.assign(se_factor=gvif ** ratio(0.5, df, 1.0))

    gvif = forwarded("gvif_table.gvif", "Each term's VIF, whatever a factor's coding.")

    @cached_property
    def correlation(self) -> pd.DataFrame:
        """The predictors' correlation matrix."""
        self._check_square("correlation")
        return self._gram(dependence.unit_root(self._sample).T).clip(-1, 1)

    @cached_property
    def descriptives(self) -> pd.DataFrame:
        """Each variable's ``mean``, its ``std``, and its correlation with each other.

        Any numeric response comes first. With weights, all three are weighted.
        """
        self._check_square("descriptives")
        sample, responses = self._sample, self._predictors.responses
        p = len(self._names)
        if not sample.intercept:
            _, x, y = sample.rows()
            sample = Sample.of(x, y, weights=sample.weights)
        at, names = np.r_[p : p + len(responses), :p], [*responses, *self._names]
        unit = sample.root[:, at] * ratio(1.0, sample.norm[at], np.nan)
        spread = sample.norm[at] / np.sqrt(self.nobs * (1 - 1 / sample.effective_nobs))
        table = np.column_stack([sample.mean[at], spread, (unit.T @ unit).clip(-1, 1)])
        return pd.DataFrame(table, names, ["mean", "std", *names])

    @cached_property
    def determinant(self) -> float:
        """Its determinant: 1 for uncorrelated predictors, 0 for dependent ones."""
        return float(np.exp(dependence.log_determinant(self._sample)))

    @cached_property
    def inverse_correlation(self) -> pd.DataFrame:
        """Its inverse, whose diagonal holds the VIFs of least squares.

        A predictor in an exact dependency has infinity there, and NaN elsewhere.
        """
        self._check_square("inverse_correlation")
        root = dependence.inverse_root(self._sample)
        root[~np.isfinite(self.vif.to_numpy())] = np.nan
        exact = np.diag(np.isinf(self.vif.to_numpy()))
        return self._gram(root).mask(exact, np.inf)

    @property
    def kmo(self) -> float:
        """The Kaiser-Meyer-Olkin measure, from 0 to 1, of how well components suit.

        It is near 1 if a few shared sources account for the correlations, and NaN if
        there is an exact dependency.
        """
        return self._adequacy[0]

    @property
    def msa(self) -> pd.Series:
        """The same measure of sampling adequacy for each predictor."""
        return pd.Series(self._adequacy[1], self._names, name="msa", copy=True)

    @property
    def bartlett(self) -> adequacy.SphericityTest:
        """Bartlett's test of no correlation: ``statistic``, ``df`` and ``pvalue``."""
        return adequacy.bartlett_test(self._sample)

    @cached_property
    def closest(self) -> pd.DataFrame:
        """Each predictor's most correlated ``partner``, and their ``correlation``."""
        partner, correlation = dependence.closest_partners(self._sample)
        columns = {"partner": self._names[partner], "correlation": correlation}
        table = pd.DataFrame(columns, self._names)
        return table.where(table["correlation"] != 0, axis=0)

    @cached_property
    def eigenvalues(self) -> pd.Series:
        """Those of the unit-length columns' cross-products, largest first."""
        values = self._belsley.eigenvalues
        dimensions = pd.RangeIndex(1, len(values) + 1, name="dimension")
        return pd.Series(values, dimensions, name="eigenvalue")

    @property
    def condition_indices(self) -> pd.Series:
        """The root of the largest eigenvalue over each; infinite if that is zero."""
        return np.sqrt(self.eigenvalues[1] / self.eigenvalues).rename("condition_index")

    @property
    def condition_number(self) -> float:
        """The largest condition index."""
        return float(self.condition_indices.iloc[-1])

    @cached_property
    def variance_proportions(self) -> pd.DataFrame:
        """Each dimension's (row's) share of each coefficient's variance."""
        self._check_square("variance_proportions")
        names = ["Intercept"] * self._with_intercept + list(self._names[self._varying])
        return pd.DataFrame(self._belsley.proportions, self.eigenvalues.index, names)

    @cached_property
    def dependencies(self) -> list[str]:
        """An equation for each predictor that earlier ones determine exactly."""
        return list(findings.equations(self._predictors))

    @cached_property
    def findings(self) -> list[str]:
        """What the figures mean for a regression, and which remedy fits."""
        return findings.describe(self._predictors, self.gvif_table)

    @cached_property
    def _adequacy(self) -> tuple[float, Floats]:
        return adequacy.sampling_adequacy(self._sample)

    @cached_property
    def _belsley(self) -> dependence.Belsley:
        return dependence.Belsley.of(self._sample, self._with_intercept)

    def _gram(self, rows: Floats) -> pd.DataFrame:
        rows = np.where(column_squares(rows.T)[:, None] > 0, rows, np.nan)
        return pd.DataFrame(rows @ rows.T, self._names, self._names, copy=False)

    def _check_square(self, what: str) -> None:
        check_square(what, len(self._names), "Use .closest, or pass fewer columns.")

    def summary(self) -> Summary:
        """Say what was found, and show the VIFs and the worst dimensions."""
        predictors, sample, p = self._predictors, self._sample, len(self._names)
        facts = row_facts(sample) | {"Predictors": p, "Rank": self.rank}
        notes = [*predictors.notes, *constant_notes(predictors.names, ~self._varying)]
        if not sample.intercept:
            notes.append(
                "The model has no intercept, so nothing is centred: the VIFs and "
                "correlations measure variation about zero. If a factor stands in for "
                "it, diagnose the formula with the intercept instead."
            )
        if predictors.is_saturated:
            tables = [self._closest_pairs()] if self._can_pair else []
        else:
            tables = list(self._tables())
            facts["Largest VIF"] = float(self.vif.max())
            facts["Determinant of R"] = self.determinant
            facts["Condition number"] = self.condition_number
            if self._can_pair and np.isfinite(self.kmo):
                facts["Kaiser-Meyer-Olkin"] = self.kmo
                facts["Bartlett's test, p"] = PValue(self.bartlett.pvalue)
                notes += self._poor_adequacy()
            if self._with_intercept and self.condition_number > HIGH_CONDITION:
                notes.append(
                    "The condition indices count the intercept, as in SPSS, so they "
                    "also grow with the predictors' distance from zero. centered=True "
                    "leaves that out."
                )
            if predictors.informed is not sample:
                notes.append(
                    "The VIFs come from the information matrix of the fit to all these "
                    "columns. The other figures describe the columns as they stand."
                )
        # Open with the chief finding and the remedy, and leave the rest to the notes.
        first, *rest = self.findings
        title, opening = "Collinearity Diagnostics", [first, *rest[-1:]]
        return Summary(title, [Facts(facts), *tables], notes + rest[:-1], opening)

    def _closest_pairs(self) -> Table:
        pairs = self.closest.dropna()
        pairs = pairs.sort_values("correlation", key=np.abs, ascending=False)
        repeated = pd.Index(map(frozenset, pairs["partner"].items())).duplicated()
        return Table(pairs[~repeated].head(MOST_PAIRS), "Most correlated pairs")

    def _poor_adequacy(self) -> Iterator[str]:
        if self._can_pair and self.kmo < adequacy.POOR_KMO:
            yield (
                f"Sampling adequacy was poor (KMO = {apa.share(self.kmo)}): a few "
                "components would not summarize these predictors well."
            )

    def _tables(self) -> Iterator[Table]:
        table = pd.concat([self.vif, self.tolerance], axis=1)
        table["se_factor"] = np.sqrt(self.vif)
        if self._can_pair:
            table[["largest r", "with"]] = self.closest[["correlation", "partner"]]
        yield _largest(table, "vif", "Predictors")
        if len(self.gvif_table) < len(table):
            title = "Terms (se_factor is GVIF^(1 / (2 df)))"
            yield _largest(self.gvif_table, "se_factor", title)
        if len(table) <= MAX_SQUARE_SHOWN:
            worst = self.variance_proportions.tail(MOST_DIMENSIONS)
            high = (row[row > HIGH_PROPORTION].items() for _, row in worst.iterrows())
            named = [abridged([f"{name} ({x:.2f})" for name, x in row]) for row in high]
            table = pd.concat([self.eigenvalues, self.condition_indices], axis=1)
            table = table.tail(MOST_DIMENSIONS)
            table[f"proportions > {HIGH_PROPORTION:g}"] = named
            how = "centred" if self.centered and self._sample.intercept else "uncentred"
            yield Table(table, f"Weakest dimensions ({how})")

    def paragraph(self) -> Paragraph:
        """Write up the diagnosis, in APA style."""
        among = apa.count(len(self._names), "predictor")
        opening = f"We examined collinearity among {among} (N = {self.nobs:,})"
        if self._predictors.is_saturated:
            few = "The cases were too few for their separate effects to be estimated."
            return Paragraph.of(f"{opening}.", few)
        terms = self.gvif_table
        inflation = (terms["se_factor"] ** 2).dropna().sort_values(ascending=False)
        high = inflation.index[inflation >= HIGH_VIF]
        reached = f"The VIF was {HIGH_VIF} or more for {apa.listing(high)}."
        has_factors = len(terms) < len(self._names)
        general = ", generalized for factors (Fox & Monette, 1992)," * has_factors
        uncentred = " (uncentered, so large means also raise it)" * self._with_intercept
        return Paragraph.of(
            f"{opening} by variance inflation factors{general} and condition indices "
            "(Belsley et al., 1980).",
            f"The largest VIF was {apa.number(inflation.iloc[0])} "
            f"({inflation.index[0]}), and the condition number was "
            f"{apa.number(self.condition_number)}{uncentred}.",
            reached if len(high) else f"No VIF reached {HIGH_VIF}.",
            *self._poor_adequacy(),
        )

    def _paper_tables(self) -> list[Table]:
        tables = [self._correlations()] if len(self._names) <= MOST_PREDICTORS else []
        if not self._predictors.is_saturated:
            terms = self.gvif_table.set_axis(["VIF", "df", "SE factor"], axis=1)
            note = (
                "The VIF of a term with several df is generalized. The SE factor is "
                "how much collinearity multiplies the term's standard errors."
            )
            tables += [_largest(terms, "SE factor", "Variance Inflation Factors", note)]
        return tables

    def _correlations(self) -> Table:
        """Lay out APA's table of means, deviations and the lower triangle, numbered."""
        values, count = self.descriptives.to_numpy(), len(self.descriptives)
        names = [f"{j}. {name}" for j, name in enumerate(self.descriptives.index, 1)]
        below = np.where(np.tri(count, k=-1, dtype=bool), values[:, 2:], np.nan)
        r = pd.DataFrame(below[:, :-1], names, range(1, count))
        frame = pd.DataFrame(values[:, :2], names, ["M", "SD"]).join(r)
        # The two-sided p-value of Pearson's t, which does not hold with weights.
        pvalues = special.betainc(self.nobs / 2 - 1, 0.5, 1 - r**2)
        starred = pvalues if self._sample.weights is None else None
        title = "Means, Standard Deviations and Correlations"
        note = f"N = {self.nobs:,}."
        return Table(frame, title, shares=list(r), note=note, starred=starred)

    def plot_correlation(self, *, ax: Panel = None) -> Figure:
        """Draw the correlation matrix as a heat map."""
        return plots.correlation(self.correlation, ax=ax)

    def plot_vif(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Rank the ``top`` largest variance inflation factors."""
        return plots.vif(self.vif, top=top, ax=ax)

    def plot_variance_proportions(self, *, ax: Panel = None) -> Figure:
        """Show which coefficients owe their variance to the worst dimensions."""
        proportions = self.variance_proportions.set_axis(self.condition_indices)
        return plots.variance_proportions(proportions, ax=ax)


def _largest(table: pd.DataFrame, column: str, title: str, note: str = "") -> Table:
    if len(table) > MOST_PREDICTORS:
        title += f": the {MOST_PREDICTORS} most inflated of {len(table):,}"
        table = table.nlargest(MOST_PREDICTORS, column)
    return Table(table, title, note=note)
