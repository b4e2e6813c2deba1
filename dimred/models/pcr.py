"""Principal components regression."""

from __future__ import annotations

from typing import Any, Self

from dimred.design import correlation_design
from dimred.models.component_model import ComponentModel
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.sample import Sample
from dimred.results.component_fits.pcr_results import PCRResults


class PCR(ComponentModel):
    """Regress on the leading principal components of the predictors.

    With V the leading eigenvectors of Z'Z, α is the regression of y on ZV, and the
    predictors' standardized coefficients are β = Vα. By default parallel analysis
    chooses the count, and the model, components and predictors have jackknife tests.

    Parameters
    ----------
    endog : array_like, shape (n,) or (n, q)
    exog : array_like, shape (n, p)
    covariates : str, list of str or array_like, optional
        Adjusted for, and kept out of the components.
    weights : array_like, shape (n,), optional
        As in `from_formula`.
    family : {"gaussian", "binomial", "cox"}
        A numeric response, two classes, or survival times.
    status : str or array_like, optional
        With "cox": 1 where the time ended in the event, and 0 where it is censored.
    missing : {"drop", "raise"}
    standardize : bool, default True
        If false, the variables are only centred.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.n_components
    3
    """

    rule = PrincipalAxes()
    default_count = "parallel"
    results_class = PCRResults

    @classmethod
    def from_correlation(
        cls,
        formula: str,
        corr: Any,
        nobs: int,
        *,
        sd: Any = None,
        mean: Any = None,
        standardize: bool = True,
    ) -> Self:
        """Build the model from a correlation matrix, as `OLS.from_correlation` does.

        There are no rows to jackknife, so the predictors' errors are the textbook
        ones. The components' tests are exact.

        Examples
        --------
        >>> import dimred
        >>> corr = dimred.datasets.load_kbit(nobs=100).corr()
        >>> dimred.PCR.from_correlation("kbit ~ .", corr, 100).fit().n_components
        3
        """
        design, moments = correlation_design(formula, corr, nobs, sd=sd, mean=mean)
        return cls(design, Sample.of_moments(*moments), standardize=standardize)
