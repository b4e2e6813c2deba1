"""Ordinary least squares."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from dimred.design import Design, correlation_design
from dimred.inference.covariance import SANDWICHES
from dimred.inference.given_columns import GivenColumns
from dimred.inference.resampling import Resampling
from dimred.models.model import ROW_OPTIONS, Model, require_one_response
from dimred.numerics.constrained import constrained_least_squares
from dimred.options import check_choice, check_count, check_square, cov_values
from dimred.results.ols_results import ConstrainedResults, OLSResults

COV_TYPES = ("nonrobust", *SANDWICHES, "jackknife", "bootstrap")
BY_GROUP = ("CR2", "cluster", "jackknife", "bootstrap")
Fitted = TypeVar("Fitted")


class ColumnModel(Model, Generic[Fitted]):
    """A fit of the columns themselves: what OLS, GLM and Gram-Schmidt share."""

    _results_class: Any = OLSResults

    def _check(self, design: Design) -> None:
        require_one_response(design, type(self).__name__)
        if not (design.intercept or design.names):
            raise ValueError("The formula has neither an intercept nor a predictor.")

    @property
    def _can_fit(self) -> bool:
        """Least squares can interpolate, but a likelihood needs rows to spare."""
        sample = self.sample
        return self.outcome.is_linear or len(sample.predictor_factors.kept) < sample.df

    def _results(self, resampling: Resampling) -> Fitted:
        fit = self.outcome.fit_columns(self.sample)
        return self._results_class(self, GivenColumns(fit, resampling))

    def fit(
        self,
        *,
        cov_type: str | None = None,
        groups: Any = None,
        cov_kwds: Mapping[str, Any] | None = None,
        maxlags: int | None = None,
        use_t: bool | None = None,
        cv: Any = None,
        seed: int = 0,
    ) -> Fitted:
        """Fit the model.

        Parameters
        ----------
        cov_type : str, optional
            "nonrobust" (the default), "HC0" to "HC3" (the default with weights), "HAC",
            "CR2" (the default with ``groups``), "jackknife" (with both), "cluster"
            or "bootstrap". All use the t distribution. In a `GLM`, counts default
            to "HC3" and groups to "jackknife", and "nonrobust" uses the normal.
        groups : str or array_like, optional
            A column name, or a label for each row.
        cov_kwds : dict, optional
            statsmodels' way to pass ``groups`` or ``maxlags``.
        maxlags : int, optional
            For "HAC". The default is ``4 * (nobs / 100) ** (2 / 9)``, rounded down.
        use_t : bool, optional
            Accepted as in statsmodels, if true.
        cv : "loo", int, array_like or splitter, optional
            The folds of ``rsquared_cv``.
        seed : int
        """
        groups, maxlags = cov_values(cov_kwds, use_t, groups=groups, maxlags=maxlags)
        # A covariance that was asked for by name may take no groups.
        model, groups = self.for_labels(groups, cv, cov_type in (None, *BY_GROUP))
        if cov_type is None:
            by_row, by_group = self.family.cov_type, self.family.group_cov_type
            if self.sample.weights is not None:
                # These allow for heavy rows and groups; CR2's F test would find little.
                by_row, by_group = "HC3", "jackknife"
            cov_type = by_row if groups is None else by_group
        check_choice("cov_type", cov_type, COV_TYPES)
        if groups is not None and cov_type not in BY_GROUP:
            raise ValueError(
                f"cov_type={cov_type!r} takes no account of groups. Use 'CR2', "
                "'cluster', 'jackknife' or 'bootstrap'."
            )
        if maxlags is not None:
            check_count("maxlags", maxlags, 0, self.sample.nobs - 1)
            if cov_type != "HAC":
                raise ValueError("maxlags applies only to cov_type='HAC'.")
        elif cov_type == "HAC":
            maxlags = int(4 * (self.sample.nobs / 100) ** (2 / 9))
        resampling = model._resampling(cov_type, groups, cv, seed)
        return model._results(replace(resampling, maxlags=maxlags))


class OLS(ColumnModel[OLSResults]):
    """Ordinary least squares, with the measures that social scientists report.

    A column that earlier ones determine is aliased: its coefficient is NaN and the
    summary names the dependency.

    Parameters
    ----------
    endog : array_like, shape (n,)
    exog : array_like, shape (n, p)
        The intercept is always fitted; a column of ones is taken as it.
    weights, groups, missing
        As in `GLM.from_formula`.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.OLS.from_formula("kbit ~ Def3 + Oral2", df).fit()
    >>> list(res.correlations)
    ['zero_order', 'partial', 'semipartial']
    """

    _options: ClassVar = ROW_OPTIONS

    @classmethod
    def from_correlation(
        cls, formula: str, corr: Any, nobs: int, *, sd: Any = None, mean: Any = None
    ) -> Self:
        """Build the model from a published correlation matrix.

        Parameters
        ----------
        formula : str
            Of plain variables, named as in ``corr``.
        corr : DataFrame
            The whole matrix, or one triangle with the rest NaN.
        nobs : int
        sd, mean : Series, dict or array_like, optional
            Without them the variables are taken as standardized.

        Examples
        --------
        >>> import pandas as pd
        >>> import dimred
        >>> corr = pd.DataFrame(
        ...     [[1, 0.4, 0.6], [0.4, 1, 0.45], [0.6, 0.45, 1]],
        ...     index=["x1", "x2", "y"], columns=["x1", "x2", "y"],
        ... )
        >>> model = dimred.OLS.from_correlation("y ~ .", corr, 100)
        >>> model.fit().std_params.round(2).tolist()
        [0.5, 0.25]
        """
        return cls(*correlation_design(formula, corr, nobs, sd=sd, mean=mean))

    def fit_constrained(self, constraints: Any, **options: Any) -> ConstrainedResults:
        """Fit subject to linear constraints; ``options`` are those of `fit`.

        ``"a = b"`` is the regression on ``a + b``, and works even if the two are
        exactly collinear.
        """
        check_square("fit_constrained", len(self.exog_names), "Use fewer predictors.")
        full = self.fit(**options)
        matrix, values = full.model.constraint(constraints)
        fit = constrained_least_squares(full.model.sample, matrix, values)
        return ConstrainedResults(fit, full, constraints)
