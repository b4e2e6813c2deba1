"""Logistic, Poisson and Cox regression on the predictors themselves."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from dimred.arrays import ratio
from dimred.design import Design
from dimred.families.family import Family
from dimred.inference.anova import spanned
from dimred.inference.given_columns import MaximumLikelihood
from dimred.inference.resampling import Resampling
from dimred.models.ols import OLS, ColumnModel
from dimred.options import forwarded
from dimred.results.family_measures import only_if
from dimred.results.ols_results import ColumnResults, OLSResults, anova_type


class GLMResults(ColumnResults):
    """The results of `GLM`, with the names of its family too.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df["kbit"] > 100
    >>> res = dimred.GLM.from_formula("high ~ Def3", df, family="binomial").fit()
    >>> res.llf > res.llnull, res.separated
    (True, False)
    >>> list(res.anova())
    ['df', 'deviance', 'F', 'PR(>F)']
    """

    inference: MaximumLikelihood
    title = "GLM Regression Results"

    separated = forwarded("_fit.is_penalized", "Whether a penalty made the fit finite.")

    @cached_property
    def vif(self) -> pd.Series:
        """Variance inflation factors from the information matrix, as in R's car."""
        sample = self.inference.fit.informed(self.model.sample)
        lengths = sample.norm[: sample.n_predictors]
        return self._by_predictor(sample.predictor_factors.inflation(lengths))

    @property
    def llr(self) -> float:
        """Twice the log-likelihood that the predictors gain."""
        return self.inference.model_ratio[0]

    @property
    def llr_pvalue(self) -> float:
        """The p-value of that gain. With few events, ``f_pvalue`` is the safer one."""
        return self.inference.model_ratio[1].pvalue

    @property
    def llnull(self) -> float:
        """The log-likelihood without predictors."""
        return self.llf - self.llr / 2

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R-squared, ``1 - llf / llnull``."""
        return float(1 - ratio(-self.llf, -self.llnull, np.nan))

    @only_if(lambda self: self.model.family.has_intercept, "Use llf and llnull.")
    @property
    def deviance(self) -> float:
        """Twice the log-likelihood by which the fit falls short of a perfect one."""
        return self.inference.fit.deviance

    @only_if(lambda self: self.model.family.has_intercept, "Use llf and llnull.")
    @property
    def null_deviance(self) -> float:
        """The deviance without predictors."""
        return self.deviance + self.llr

    def anova(self, typ: int | str = 2) -> pd.DataFrame:
        """Test each term by its likelihood ratio, in the types of `OLSResults.anova`.

        ``deviance`` is what the term saves. With the textbook covariance it is referred
        to chi-squared, as in R's anova and car's Anova, and ``F`` is it over ``df``.
        With a robust one, F allows for that covariance.
        """
        inference, terms, typ = self.inference, self.model.design.terms, anova_type(typ)
        sample, rows = self.model.sample, []
        for at, (term, added) in enumerate(zip(terms, self._added(typ), strict=True)):
            beside = [other for other in terms if not term.factors < other.factors]
            kept = list(terms)[: at + 1] if typ == 1 else beside
            larger = [column for other in kept for column in other.columns]
            within = None
            if typ < 3 and len(larger) < sample.n_predictors:
                fixed = np.eye(inference.sample.n_fixed)
                within = linalg.block_diag(fixed, spanned(sample, larger))
            tested = np.pad(added, [(0, 0), (inference.sample.n_fixed, 0)])
            deviance, test = inference.ratio_test(tested, within)
            rows.append((len(added), deviance, test.fvalue, test.pvalue))
        names = terms.term_names
        return pd.DataFrame(rows, names, ["df", "deviance", "F", "PR(>F)"])

    def method_facts(self) -> dict[str, Any]:
        return {"Df Model": self.df_model, "Pseudo R-squared": self.prsquared}

    def _warnings(self) -> list[str]:
        if self.separated:
            return [
                "The data are separated: the predictors foretell some rows' outcomes "
                "perfectly, so maximum likelihood has no finite answer; the estimates "
                f"use {self.model.family.penalty}."
            ]
        few = (
            f"Only {self._fit.likelihood.n_informative:,} rows inform "
            f"{self.df_model:,} coefficients, so the estimates are too large and the "
            "terms' tests find too much; consider PCR or Ridge."
        )
        return [few] if self.inference.has_few_events else []


class GLM(ColumnModel[Any]):
    """Logistic, Poisson or Cox regression by maximum likelihood: `OLS`'s counterpart.

    The estimates are those of R's glm and coxph. Where the data are separated, so that
    those would be infinite, the fit uses Firth's penalty, or for Cox's model a weak
    prior, and says so. The default errors and tests for counts allow overdispersion.

    Parameters
    ----------
    endog : array_like, shape (n,)
    exog : array_like, shape (n, p)
        The intercept is always fitted; a column of ones is taken as it.
    family, weights, groups, event, status, strata, entry, exposure, missing
        As in `from_formula`. With "gaussian", the fit is that of `OLS`.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df["kbit"] > 100
    >>> res = dimred.GLM.from_formula("high ~ Def3", df, family="binomial").fit()
    >>> res.odds_ratios().index.tolist()
    ['Intercept', 'Def3']
    """

    def _check(self, design: Design) -> None:
        super()._check(design)
        if not (design.intercept or self.family.has_intercept):
            raise ValueError(
                f"With family={self.family!r} there is no intercept to remove. Take "
                "'- 1' or '+ 0' out of the formula."
            )

    def _results(self, resampling: Resampling) -> GLMResults | OLSResults:
        sample = self.sample
        if not self._can_fit:
            raise ValueError(
                f"{sample.nobs:,} rows are too few for {sample.n_predictors:,} "
                "predictors, which can fit any outcome. PCR, PLSR, SPCR and Ridge can "
                "fit such data."
            )
        if self.outcome.is_linear:
            return super()._results(resampling)
        fit = self.outcome.fit_columns(sample)
        return GLMResults(self, MaximumLikelihood(fit, resampling))


def column_model(design: Design, family: Family) -> OLS | GLM:
    """Return the model of a design's own columns, under the name that users know."""
    is_linear = family.outcome(design).is_linear
    return OLS(design) if is_linear else GLM(design, family=family)
