"""What every fit reports: its coefficients, their tests, and predictions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, ratio
from dimred.design.names import listed
from dimred.inference.effect_sizes import standardized_limits
from dimred.inference.hypotheses import has_variance
from dimred.numerics import equation
from dimred.options import check_square, check_use_t, forwarded
from dimred.report import Displayed, Facts, Paragraph, PValue, Summary, Table, plots
from dimred.report.model_column import ModelColumn
from dimred.report.plots.canvas import Figure, Panel
from dimred.results import summaries
from dimred.results.comparison import compared
from dimred.results.family_measures import INSTEAD, Measures, offered
from dimred.results.narrative import Narrative, software
from dimred.results.summaries import coefficient_table

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults

    from dimred.inference.contrasts import Contrast

MOST_IN_A_PAPER = 30


class Results(Displayed):
    """The results of one response. Names mean what they do in statsmodels.

    Point estimates come from ``fit``. Inference is computed on first use. The
    family adds names of its own, such as ``rsquared`` or ``odds_ratios``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit()
    >>> res = dimred.PCR.from_formula("kbit ~ .", df).fit()
    >>> "parallel analysis" in res.summary().as_text()
    True
    >>> res.paragraph()
    We modeled kbit (N = 13) from 13 predictors by principal components ...
    >>> list(res.summary_frame())
    ['coef', 'std_err', 't', 'pvalue', 'ci_lower', 'ci_upper', 'std_coef', 'vif']
    >>> res.conf_int(0.10).shape, res.std_conf_int().shape
    ((14, 2), (13, 2))
    >>> bool((res.adjusted_pvalues("holm") >= res.pvalues.iloc[1:]).all())
    True
    >>> res.t_test("Def1 = Def2").df_denom, res.f_test("Oral1 = 0, Oral2 = 0").df_num
    (12, 2)
    >>> fvalue, pvalue, df_diff = res.compare_f_test(res.model.fit(1))
    >>> res.predict(df.iloc[[4, 7]]).index.tolist()
    [4, 7]
    >>> list(res.get_prediction(df.head(2)).summary_frame(alpha=0.05))
    ['mean', 'mean_se', 'mean_ci_lower', 'mean_ci_upper', 'obs_ci_lower',
     'obs_ci_upper']
    """

    title = "Regression Results"
    use_t = True
    # For the narrative: the method if it is not the family's own, what the model's test
    # is of, and whether the coefficients are shrunken in place of partial.
    _method_name = ""
    _tested = "the predictors"
    _shrunken = False
    # The model and call that imputed for this fit, so that `compare` can refit it.
    _imputed_by: Any = None
    _parts: Sequence[Any] = ()  # the components, if any, alone in a list
    _needed: Any = None  # the predictors that `predict` needs, if not all
    _reach: Any = None  # what measures how unusual new rows are, if anything can
    _warn_if_far: Any  # warns of such rows, wherever there is a reach
    _compared = staticmethod(compared)
    _rows_to_predict = forwarded("model.encode", "Codes new rows, with their index.")
    _further_facts = forwarded("_measures.further_facts", "Gives the family's others.")

    nobs = forwarded("_fit.sample.nobs", "The number of rows used.")
    cov_type = forwarded("inference.resampling.cov_type", "The kind of standard error.")
    k_constant = forwarded("inference.k_constant", "One if the model spans a constant.")
    df_resid = forwarded("inference.df_resid", "The degrees of freedom left for error.")
    f_pvalue = forwarded("inference.model_test.pvalue", "The p-value of the model.")
    llf = forwarded("inference.llf", "The log-likelihood; NaN if no df are left.")

    def __init__(self, model: Any, inference: Any) -> None:
        self.model, self.inference = model, inference
        self._fit, self._predictors = inference.fit, inference.predictors

    @property
    def _measures(self) -> Any:
        return self.model.family.measures(self)

    def __dir__(self) -> list[str]:
        return [*offered(self), *self._measures.names()]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model" or hasattr(type(self), name):
            # A property failed; let its own error through.
            return object.__getattribute__(self, name)
        if (measures := self._measures).has(name):
            return getattr(measures, name)
        advice = INSTEAD.get(name, "")
        if name in Measures.of_any_family:
            family, own = self.model.family, ", ".join(measures.names())
            advice = f"It has no meaning with family={family!r}, which offers {own}."
        elif not advice and hasattr(type(self), "to_statsmodels"):
            advice = f"If statsmodels' results have it, use to_statsmodels().{name}."
        message = f"{type(self).__name__} has no attribute {name!r}. {advice}"
        raise AttributeError(message.strip(), name=name, obj=self)

    def _facts(self, response: str) -> Facts:
        more, before, after = self._further_facts()
        left = {
            "Dep. Variable": response,
            **summaries.row_facts(self.model.sample, self.model.design.n_dropped),
            **self._measures.outcome_facts(),
            "No. Predictors": len(self.std_params),
            **self.method_facts(),
            **more,
        }
        test = {f"Prob ({self.inference.test_name})": PValue(self.f_pvalue)}
        right = self._measures.fit_facts() | before | test | after
        return Facts(left | right, len(left))

    @cached_property
    def _cv(self) -> dict[str, float]:
        """A likelihood's held-out measures by name, computed once for them all."""
        scores = self._measures._scores(self.inference.risks)
        return {name: own.value for name, own in scores.items()}

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        """Fit another model of this kind as this one was, repeating any tuning."""
        return model.fit(**options)

    def method_facts(self) -> dict[str, Any]:
        """Return the summary's facts about the method."""
        return {"Method": "Least Squares"}

    def method_notes(self) -> list[str]:
        """Return the summary's notes on the method and its tests."""
        return self.inference.notes() + self._measures.notes()

    def _method_sentences(self) -> list[str]:
        """Return the paragraph's sentences on tuning and other details of the fit."""
        return [text for parts in self._parts for text in parts._count_sentences()]

    def _warnings(self) -> list[str]:
        return []

    def _caveats(self) -> list[str]:
        """Give the warnings that belong in a paper, in a paper's words."""
        return []

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self.model.fit_names)

    @property
    def _shown(self) -> Ints:
        """Where the predictors that have a coefficient stand among ``_names``."""
        return np.arange(len(self._names))[self._predictors][self._fit.sample.shown]

    def _series(self, values: Floats) -> pd.Series:
        order = self.model.exog_order
        return pd.Series(values[order], self._names[order], copy=True)

    def _by_predictor(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values[self._fit.sample.shown], self._names[self._shown])

    @property
    def df_model(self) -> float:
        """The degrees of freedom of the fit, without the intercept."""
        return self.nobs - self.k_constant - self.df_resid

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        count = self.inference.n_parameters
        return equation.information_criterion("aic", self.llf, count, self.nobs)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        count = self.inference.n_parameters
        size = self.model.family.sample_size(self.model.outcome, self.nobs)
        return equation.information_criterion("bic", self.llf, count, size)

    def compare_f_test(self, restricted: Any) -> tuple[float, float, float]:
        """Return F, its p-value and df against a nested fit, ours or statsmodels'."""
        test = self._compared([restricted, self])[1][0]
        return test.fvalue, test.pvalue, test.df_num

    @cached_property
    def _standardizer(self) -> Floats:
        sample = self._fit.sample
        covariates = np.linalg.norm(sample.covariate_factors.columns, axis=0)
        lengths = np.append(covariates, sample.norm[: sample.n_predictors])
        return np.append([np.nan] * sample.intercept, lengths) / self.inference.y_norm

    def _standardized(self, values: Floats) -> pd.Series:
        return self._by_predictor((values * self._standardizer)[self._predictors])

    @cached_property
    def params(self) -> pd.Series:
        """The coefficients in the data's units; NaN if constant or aliased."""
        return self._series(self.inference.values)

    @cached_property
    def bse(self) -> pd.Series:
        """The standard errors."""
        return self._series(self.inference.estimates.errors)

    @property
    def raw_bse(self) -> pd.Series:
        """The standard errors of ``cov_type`` alone, such as the plain jackknife's.

        They differ from ``bse`` only in a fit with components, where a predictor's
        ``bse`` is at least what equal variances would give.
        """
        return self._series(self.inference.plain.errors)

    @cached_property
    def tvalues(self) -> pd.Series:
        """The coefficients over their standard errors."""
        return self._series(self.inference.estimates.tvalues())

    @cached_property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values, from the t distribution with ``df_inference``."""
        return self._series(self.inference.estimates.pvalues())

    @property
    def df_inference(self) -> Any:
        """The t tests' degrees of freedom; a Series if each coefficient has its own."""
        df = self.inference.estimates.df
        return self._series(np.asarray(df)) if np.ndim(df) else float(df)

    @cached_property
    def std_params(self) -> pd.Series:
        """The predictors' coefficients with every variable standardized."""
        return self._standardized(self.inference.values)

    @cached_property
    def std_bse(self) -> pd.Series:
        """The standard errors on the scale of ``std_params``."""
        return self._standardized(self.inference.estimates.errors)

    @cached_property
    def vif(self) -> pd.Series:
        """Variance inflation factors; infinite for an exact combination of others."""
        sample = self._fit.sample.as_given
        vif = sample.predictor_factors.inflation(sample.norm[: sample.n_predictors])
        return pd.Series(vif, self.std_params.index)

    @property
    def tolerance(self) -> pd.Series:
        """The share of each predictor's variance that the others leave: 1 / VIF."""
        return 1 / self.vif

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return intervals, which exclude zero exactly when ``pvalues < alpha``."""
        limits = self.inference.estimates.intervals(alpha)
        return pd.DataFrame(limits[self.model.exog_order], self.params.index.copy())

    def std_conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return intervals for ``std_params``.

        They exclude zero when those of `conf_int` do. OLS's allow for the standard
        deviations being estimated; a shrunken fit's are `conf_int`'s, rescaled.
        """
        units = self._standardizer[self._predictors, None]
        limits = standardized_limits(self.inference, alpha) * units
        return pd.DataFrame(limits[self._fit.sample.shown], self.std_params.index)

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix of the coefficients, of at most 10,000."""
        mend = "Use bse, t_test or f_test, which need none."
        check_square("cov_params", len(self._names), mend)
        factor = equation.uncentred(self.inference.covariance.factor, self._fit.sample)
        spread = np.linalg.norm(factor, axis=1)
        factor = factor * ratio(self.inference.estimates.errors, spread)[:, None]
        factor = np.where(self.inference.tested[:, None], factor, np.nan)
        factor, names = factor[self.model.exog_order], self.params.index
        return pd.DataFrame(factor @ factor.T, names, names, copy=False)

    def adjusted_pvalues(self, method: str = "fdr_bh") -> pd.Series:
        """Correct the predictors' p-values for their number, with any screened out.

        ``method`` is any of ``statsmodels.stats.multitest.multipletests``.
        """
        from statsmodels.stats.multitest import multipletests

        pvalues = self.inference.estimates.pvalues()[self._predictors]
        counted = self._fit.estimated[self._predictors]
        adjusted = np.full(len(pvalues), np.nan)
        if counted.any():
            given = np.nan_to_num(pvalues[counted], nan=1.0)
            with np.errstate(divide="ignore"):
                adjusted[counted] = multipletests(given, method=method)[1]
        return self._by_predictor(np.where(np.isnan(pvalues), np.nan, adjusted))

    def _contrast(self, hypothesis: Any) -> "Contrast":
        from dimred.inference.contrasts import Contrast

        matrix, values = self.model.constraint(hypothesis)
        used = matrix != 0
        if (untested := used.any(axis=0) & ~self.inference.tested).any():
            raise ValueError(
                f"There is no test of {listed(self._names[untested])}: constant, "
                "aliased, screened out or fixed by a constraint."
            )
        if not self.inference.covariance.df > 0:
            raise ValueError(
                "The fit is exact or has no residual degrees of freedom, so no tests."
            )
        centred = equation.centred_constraints(matrix, self._fit.sample)
        if (fixed := ~has_variance(centred, self.inference.covariance)).any():
            names = listed(self._names[used[fixed].any(axis=0)])
            raise ValueError(f"This combination of {names} has no variance to test.")
        found, covariance = self.inference.combined(matrix)
        matrix = matrix[:, self.model.exog_order]
        return Contrast(matrix, values, found, covariance, self.inference.joint_test)

    def t_test(self, r_matrix: Any, *, use_t: bool | None = None) -> "ContrastResults":
        """Test linear hypotheses one at a time.

        As in statsmodels, ``r_matrix`` is ``"a = b, c = 1"``, a matrix R, or
        ``(R, q)``. ``use_t`` is accepted if true.
        """
        from dimred.inference.contrasts import TTest

        check_use_t(use_t)
        return TTest(self._contrast(r_matrix))

    def f_test(self, r_matrix: Any) -> "ContrastResults":
        """Test linear hypotheses, written as for `t_test`, all at once."""
        return self._contrast(r_matrix).f_test()

    def wald_test(
        self, r_matrix: Any, *, use_f: bool | None = None, scalar: bool = True
    ) -> "ContrastResults":
        """Like `f_test`; with ``use_f=False``, refer the statistic to chi-squared.

        ``scalar`` is accepted as in statsmodels. The statistic is always a scalar.
        """
        return self._contrast(r_matrix).f_test(use_f is None or use_f)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the whole coefficient table."""
        found, vif = self.inference.estimates, np.full(len(self._names), np.nan)
        std_coef = found.values * self._standardizer
        std_coef[self._shown], vif[self._shown] = self.std_params, self.vif
        more = {"std_coef": std_coef, "vif": vif}
        frame = summaries.estimates_frame(found, self._names, alpha, **more)
        return frame.iloc[self.model.exog_order]

    @cached_property
    def fittedvalues(self) -> pd.Series:
        """The fitted values of the rows used."""
        return self.predict()

    @cached_property
    def resid(self) -> pd.Series:
        """The residuals of the rows used."""
        return pd.Series(self._fit.raw_resid(), self.model.design.index)

    @property
    def endog_names(self) -> str:
        """The name of this response, also when the model has several."""
        return self.model.design.fitted_names[self._fit.response]

    def predict(self, exog: Any = None, *, exposure: Any = None) -> pd.Series:
        """Predict new rows, read by column name, or the rows used in the fit.

        A binomial fit gives probabilities, and a Cox fit gives log hazards against
        that of a row at the means. A Poisson fit gives expected counts, for the rows'
        own exposure or for ``exposure``: a column's name, a number, or one for each.
        """
        rows, index = self._rows_to_predict(exog, self._needed)
        values = equation.evaluate(self._fit.sample, self._fit.coefficients, rows)
        if (offset := self.model.offset(exog, exposure)) is not None:
            values += offset
        return pd.Series(self._fit.mean(values), index)

    def get_prediction(self, exog: Any = None, *, exposure: Any = None) -> Any:
        """Predict with confidence and prediction intervals.

        A fit with components warns of new rows that lie far outside the model.
        """
        return self._measures.prediction(self._linear(exog, exposure, warn=True))

    def _linear(self, exog: Any, exposure: Any = None, warn: bool = False) -> Any:
        """Return the linear predictor with its intervals, in statsmodels' class."""
        from dimred.inference.predictions import predictions

        rows, index = self._rows_to_predict(exog)
        if warn and exog is not None and self._reach:
            self._warn_if_far(rows, index)
        offset = self.model.offset(exog, exposure)
        return predictions(self.inference, rows, index, offset)

    def summary(
        self,
        alpha: float = 0.05,
        *,
        max_rows: int | None = 30,
        title: str | None = None,
        yname: str | None = None,
        xname: Sequence[str] | Mapping[str, str] | None = None,
    ) -> Summary:
        """Say what the fit found and tabulate it, as text, HTML, LaTeX or Word.

        Parameters
        ----------
        alpha : float
            One less the level of the intervals.
        max_rows : int or None
            With more predictors than this, only the strongest are shown.
        title, yname : str, optional
            The heading, and the label of the response.
        xname : list or dict, optional
            A label for every coefficient, or for some by name.
        """
        narrative = Narrative(self, yname)
        findings = narrative.findings()
        table, shown = coefficient_table(self, alpha, max_rows, xname, narrative.event)
        notes = self.method_notes() + summaries.df_notes(self)
        if narrative.overlap and narrative.overlap not in findings:
            notes.append(narrative.overlap)  # a warning took its place
        notes += shown + summaries.data_notes(self.model, self.inference)
        facts = self._facts(yname or self.endog_names)
        blocks = [facts, *(parts.table() for parts in self._parts), table]
        return Summary(title or self.title, blocks, notes, findings)

    def paragraph(self) -> Paragraph:
        """Write the methods and results for a paper, in APA style.

        Its ``references`` lists the works that it cites.
        """
        narrative = Narrative(self)
        return Paragraph.of(*narrative.methods(), *narrative.results(), software())

    def _paper_tables(self) -> list[Table]:
        first = [table for parts in self._parts for table in parts._paper_tables()]
        return [*first, self._paper_coefficients()]

    def _paper_coefficients(self) -> Table:
        table = coefficient_table(self, 0.05, MOST_IN_A_PAPER)[0]
        return Narrative(self).for_paper(table)

    def to_list(self) -> list[Any]:
        """Give maketables this fit's column: ``ETable`` calls this."""
        shown = {"r2": self.rsquared} if hasattr(self, "rsquared") else {}
        if hasattr(self, "n_events"):
            chief = next(iter(self.model.family.held_out))
            shown = {"events": self.n_events, chief: getattr(self, chief)}
        return [ModelColumn.of(self, self.endog_names, shown)]

    def plot_coefficients(
        self,
        *,
        standardized: bool = True,
        alpha: float = 0.05,
        top: int | None = None,
        ax: Panel = None,
    ) -> Figure:
        """Plot the predictors' coefficients with intervals, or the ``top`` ones."""
        names = self.std_params.index
        if standardized:
            found = self.std_params, self.std_conf_int(alpha)
        else:
            found = self.params.loc[names], self.conf_int(alpha).loc[names]
        label = "Standardized coefficient" if standardized else "Coefficient"
        return plots.coefficients(*found, level=1 - alpha, label=label, top=top, ax=ax)

    def plot_vif(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Plot the largest variance inflation factors."""
        return plots.vif(self.vif, top=top, ax=ax)
