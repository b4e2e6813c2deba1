"""Partial least squares regression."""

from __future__ import annotations

from typing import Any

from dimred.models.component_model import ComponentModel
from dimred.numerics.rules.pls import PartialLeastSquares
from dimred.options import check_choice
from dimred.results.component_fits.plsr_results import PLSRResults


class PLSR(ComponentModel):
    """Regress on components chosen to covary most with the response.

    By default cross-validation chooses the count, the model and components have
    permutation tests, and the predictors have jackknife tests.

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
    algorithm : {"nipals", "simpls"}
        They differ only with several responses.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=200)
    >>> res = dimred.PLSR.from_formula("kbit ~ .", df).fit()
    >>> res.f_pvalue < 0.001
    True
    """

    results_class = PLSRResults

    def __init__(
        self, endog: Any, exog: Any = None, *, algorithm: str = "nipals", **options: Any
    ) -> None:
        check_choice("algorithm", algorithm, ("nipals", "simpls"))
        self.algorithm = algorithm
        self.rule = PartialLeastSquares(simpls=algorithm == "simpls")
        super().__init__(endog, exog, **options)
