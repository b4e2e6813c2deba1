"""The results of ordinary least squares, with or without constraints."""

import warnings
from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Floats, Rows, column_squares, ratio
from dimred.design.names import abridged, listed
from dimred.inference.anova import added_directions, given_relatives, recoded_directions
from dimred.inference.given_columns import Constrained, GivenColumns
from dimred.inference.hypotheses import FTest, slopes_test
from dimred.numerics.equation import LinearFit, broken_dependencies, least_squares
from dimred.numerics.sample.factorization import Factorization, factorize
from dimred.options import check_choice, forwarded
from dimred.report import PValue
from dimred.results.narrative import stated
from dimred.results.results import Results

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults

MAX_DEPENDENCIES_NAMED = 3
TYPES = {"1": 1, "2": 2, "3": 3, "I": 1, "II": 2, "III": 3}


def anova_type(typ: int | str) -> int:
    check_choice("typ", str(typ), list(TYPES))
    return TYPES[str(typ)]


class ColumnResults(Results):
    """What the results of fits to the columns themselves share."""

    _factor: Factorization = forwarded(
        "model.original.sample.predictor_factors",
        "It says which predictors are aliased.",
    )

    @property
    def _aliased(self) -> Bools:
        return ~self._fit.estimated[self._predictors] & self._factor.columns.any(axis=0)

    def _rows_to_predict(self, exog: Any, needed: Any = None) -> tuple[Rows, pd.Index]:
        (rows, index), sample = self.model.encode(exog), self.model.sample
        if exog is not None and len(broken := broken_dependencies(sample, rows[1])):
            names = listed(self._names[self._predictors][broken])
            warnings.warn(
                f"The new rows break the exact dependency that left {names} without a "
                "coefficient, so their predictions depend on the order of the terms.",
                stacklevel=3,
            )
        return rows, index

    def _added(self, typ: int) -> Iterator[Floats]:
        """Yield the directions that each term adds, among the slopes' coordinates."""
        design, sample = self.model.design, self.model.sample
        terms = design.terms
        columns = [list(term.columns) for term in terms]
        if typ < 3 or not terms.crossed:
            return added_directions(sample, columns, [t.factors for t in terms], typ)
        for term in (terms[at] for at in terms.crossed):
            if not np.isin(term.columns, self._factor.kept).all():
                raise ValueError(
                    f"{term.name} has an empty cell or an aliased column, so the means "
                    "that type III compares cannot all be estimated. Use anova(2), or "
                    "merge levels."
                )
        coded = terms.sum_coded(design.x, design.factor_values)
        return recoded_directions(least_squares(sample), coded, columns)

    def method_notes(self) -> list[str]:
        notes, names = super().method_notes(), self.model.design.names
        aliased = np.flatnonzero(self._aliased)
        recipes = self._factor.recipes(aliased[:MAX_DEPENDENCIES_NAMED])
        for column, recipe in zip(aliased, recipes.T, strict=False):
            sources = abridged([names[j] for j in self._factor.kept[recipe != 0]])
            notes.append(
                f"{names[column]} is aliased: it is an exact combination of {sources}."
            )
        if len(aliased) > MAX_DEPENDENCIES_NAMED:
            rest = [names[j] for j in aliased[MAX_DEPENDENCIES_NAMED:]]
            notes.append(
                f"Also aliased: {abridged(rest)}. collinearity() gives the equations."
            )
        return notes


class OLSResults(ColumnResults):
    """The results of `OLS`.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.OLS.from_formula("kbit ~ Def3 + Oral2", df).fit(cov_type="HC3")
    >>> res.params.index.tolist(), res.df_resid
    (['Intercept', 'Def3', 'Oral2'], 97)
    >>> res.anova(1).index.tolist()
    ['Def3', 'Oral2', 'Residual']
    >>> list(res.omitted_variable_bias("Oral2"))
    ['full', 'reduced', 'bias', 'effect', 'slope']
    >>> res.to_statsmodels().nobs, res.get_influence().cooks_distance[0].shape
    (100.0, (100,))
    """

    inference: GivenColumns
    title = "OLS Regression Results"

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Each predictor's zero-order, partial and semipartial correlation with y."""
        sample, at = self._fit.sample, self._predictors
        lengths = sample.norm[: sample.n_predictors] * sample.norm[-1]
        zero_order = ratio(sample.y_root[:, 0] @ sample.x_root, lengths, np.nan)
        # The response's coordinate along what is unique to each predictor.
        spread = np.sqrt(column_squares(self._fit.basis_map[at].T))
        unique = ratio(self.inference.values[at], spread, np.nan)
        partial = ratio(unique, np.sqrt(unique**2 + self.ssr), np.nan)
        table = np.column_stack([zero_order, partial, unique / self.inference.tss**0.5])
        columns = ["zero_order", "partial", "semipartial"]
        return pd.DataFrame(table, self._names[at], columns)

    @property
    def durbin_watson(self) -> float:
        """Durbin and Watson's statistic of the residuals, in the order of the rows.

        It is near 2 if neighbouring rows' errors are unrelated, and lower if they are
        alike, as in many time series.
        """
        resid = self._fit.resid()
        return float(ratio(np.sum(np.diff(resid) ** 2), resid @ resid, np.nan))

    def _further_facts(self) -> tuple[dict[str, Any], ...]:
        left, before, after = super()._further_facts()
        if self.model.sample.data is not None and self.inference.covariance.df > 0:
            after["Durbin-Watson"] = self.durbin_watson
        return left, before, after

    def anova(self, typ: int | str = 2) -> pd.DataFrame:
        """Test each term, by type I, II or III sums of squares.

        Type I adds the terms in written order. Type II adds each to all those that
        do not contain it. Type III adds each to all others, with every level of a
        factor weighted alike, as in SPSS and SAS, however the factors are coded. With
        a robust ``cov_type``, F is a Wald test; for type II without groups or weights
        it is that of R's car and of statsmodels.

        Two columns give each term's size. Cohen's ``f_squared`` is its sum of squares
        over the residual one, and ``partial_eta_sq`` is it over the two together.
        """
        terms, typ = self.model.design.terms, anova_type(typ)
        products = [term for term in terms if len(term.factors) > 1]
        rows: list[tuple[float, ...]] = []
        fit, covariance = self._fit, self.inference.coordinates
        for term, added in zip(terms, self._added(typ), strict=True):
            gain, df = float(np.sum((added @ fit.effects) ** 2)), len(added)
            # With clusters, the adjustment for relatives finds far too much.
            if typ == 2 and self.inference.resampling.groups is None:
                above = [other for other in products if term.factors < other.factors]
                within = [column for other in above for column in other.columns]
                added = given_relatives(fit.sample, covariance, added, within)
            test = slopes_test(fit, covariance, added)
            rows.append((df, gain, gain / (df or np.nan), test.fvalue, test.pvalue))
        rows.append((self.df_resid, self.ssr, self.scale, np.nan, np.nan))
        index = [*(term.name for term in terms), "Residual"]
        table = pd.DataFrame(rows, index, ["df", "sum_sq", "mean_sq", "F", "PR(>F)"])
        gains = np.append(table["sum_sq"].to_numpy()[:-1], np.nan)
        return table.assign(
            f_squared=ratio(gains, self.ssr, np.nan),
            partial_eta_sq=ratio(gains, gains + self.ssr, np.nan),
        )

    def omitted_variable_bias(self, term: str) -> pd.DataFrame:
        """Show how each coefficient moves when a term is dropped.

        Returns
        -------
        DataFrame
            ``full`` and ``reduced`` are the coefficients with and without the term.
            ``bias``, their difference, is the term's ``effect`` times the ``slope``
            of the term on that predictor. A term of several columns has an effect
            and a slope for each.
        """
        sample, design = self._fit.sample, self.model.design
        if self._aliased.any():
            names = listed(self._names[self._predictors][self._aliased])
            raise ValueError(f"The full model has aliased columns: {names}. Drop them.")
        dropped = list(design.find_term(term).columns)
        others = np.delete(np.arange(sample.n_predictors), dropped)
        factor = factorize(sample.x_root[:, others], sample.raw_norm[others])
        slopes = np.zeros((len(others), len(dropped)))
        slopes[factor.kept] = factor.solve(sample.x_root[:, dropped])
        if sample.intercept:
            levels = sample.mean[dropped] - sample.mean[others] @ slopes
            slopes = np.vstack([levels, slopes])
        at = np.add(dropped, sample.intercept)
        effects, full = self._fit.params[at], np.delete(self.inference.values, at)
        bias = slopes @ effects
        table = {"full": full, "reduced": full + bias, "bias": bias}
        for j, column in enumerate(dropped):
            suffix = f" {design.names[column]}" if len(dropped) > 1 else ""
            table[f"effect{suffix}"], table[f"slope{suffix}"] = effects[j], slopes[:, j]
        return pd.DataFrame(table, self._names.delete(at))

    def to_statsmodels(self) -> Any:
        """Refit with statsmodels, for its residual tests and ``anova_lm``.

        Aliased columns are left out. A jackknife or bootstrap covariance, which
        statsmodels lacks, becomes the classical one, and "CR2" becomes "cluster". With
        weights, the model is WLS.
        """
        from statsmodels.regression.linear_model import OLS, WLS

        from dimred.design.formula.statsmodels_data import named_fit

        design, resampling = self.model.design, self.inference.resampling
        kept = self._fit.estimated[self.model.exog_order]
        weights = self._fit.sample.weights
        y = pd.Series(self.model.endog, design.index, name=self.endog_names)
        x = pd.DataFrame(self.model.exog, design.index, self.params.index).loc[:, kept]
        kind = OLS if weights is None else partial(WLS, weights=weights.copy())
        model = kind(y, x, hasconst=bool(self.k_constant))
        if self.cov_type in ("jackknife", "bootstrap") or self.df_resid == 0:
            return named_fit(model, design, self.model.encode)
        cov_type = self.cov_type.replace("CR2", "cluster")
        given = {"groups": resampling.groups, "maxlags": resampling.maxlags}
        keywords = {name: value for name, value in given.items() if value is not None}
        asked = {"cov_type": cov_type, "cov_kwds": keywords or None}
        return named_fit(model, design, self.model.encode, **asked, use_t=True)

    def get_influence(self) -> Any:
        """Return statsmodels' measures of each row's influence, such as Cook's."""
        from statsmodels.regression.linear_model import OLS

        # statsmodels measures influence only without weights, so they go into the rows.
        model = self.to_statsmodels().model
        parts = model.data.orig_endog, model.data.orig_exog
        rows = [part.mul(np.sqrt(model.weights), axis=0) for part in parts]
        return OLS(*rows).fit().get_influence()


class ConstrainedResults(Results):
    """The results of `OLS.fit_constrained`.

    A coefficient that the constraints fix has no standard error. ``fvalue`` is NaN
    if they rule out the model with no predictors.

    Attributes
    ----------
    unconstrained : OLSResults

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> model = dimred.OLS.from_formula("kbit ~ Def1 + Def2", df)
    >>> res = model.fit_constrained("Def1 = 1")
    >>> float(res.params["Def1"]), res.df_resid
    (1.0, 98)
    """

    inference: Constrained
    title = "Constrained OLS Regression Results"

    def __init__(
        self, fit: LinearFit, unconstrained: OLSResults, constraints: Any
    ) -> None:
        resampling = unconstrained.inference.resampling
        super().__init__(unconstrained.model, Constrained(fit, resampling))
        self.unconstrained, self._constraints = unconstrained, constraints
        self._wording = constraints if isinstance(constraints, str) else "Rb = q"

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        return model.fit_constrained(self._constraints, **options)

    @cached_property
    def _constraint_test(self) -> FTest:
        return self.inference.constraints_test(self.unconstrained.inference)

    @property
    def constraint_test(self) -> "ContrastResults":
        """The F test of the constraints, against the unconstrained fit."""
        from dimred.inference.contrasts import f_result

        return f_result(self._constraint_test)

    def method_facts(self) -> dict[str, Any]:
        fvalue, pvalue = self._constraint_test.fvalue, self._constraint_test.pvalue
        return {"F (constraints)": fvalue, "Prob (constraints)": PValue(pvalue)}

    def _method_sentences(self) -> list[str]:
        return [
            f"The coefficients were constrained so that {self._wording}.",
            f"The test of this gave {stated(self._constraint_test)}.",
        ]

    def method_notes(self) -> list[str]:
        test = self._constraint_test
        return [
            f"Constraints: {self._wording}. Their F has {test.df_num:g} and "
            f"{test.df_denom:g} df; a small p-value says that the data contradict "
            "them.",
            *super().method_notes(),
        ]
