"""Gather what a model's summary shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dimred.design.names import abridged, closest
from dimred.numerics.arrays import Floats, Ints
from dimred.options import check_count
from dimred.report import Facts, PValue, Summary, Table

if TYPE_CHECKING:
    from dimred.results.results import Results


def summary(
    results: Results,
    alpha: float,
    max_rows: int | None,
    title: str | None,
    yname: str | None,
    xname: Sequence[str] | Mapping[str, str] | None,
) -> Summary:
    """Lay out the fit, the method's own tables, the coefficients and the notes."""
    table, notes = coefficient_table(results, alpha, max_rows)
    if xname is not None:
        labels = _labels(results.model.exog_names, xname)
        table = replace(table, frame=table.frame.rename(index=labels))
    blocks: list[Facts | Table] = [
        _facts(results, yname or results.endog_names),
        *results._method_tables(max_rows),
        table,
    ]
    notes = [*results._method_notes(), *notes, *data_notes(results)]
    return Summary(title or results._title, blocks, notes)


def _labels(
    names: list[str], xname: Sequence[str] | Mapping[str, str]
) -> Mapping[str, str]:
    if isinstance(xname, Mapping):
        if unknown := sorted(set(xname).difference(names), key=str):
            raise ValueError(
                f"xname has {unknown[0]!r}, which is no coefficient. "
                f"{closest(str(unknown[0]), names)}"
            )
        return xname
    if isinstance(xname, str) or len(xname) != len(names):
        raise ValueError(
            f"xname needs a label for each of the {len(names):,} coefficients "
            f"({abridged(names)}), or a dict of those to change."
        )
    return dict(zip(names, xname, strict=True))


def row_facts(results: Results) -> dict[str, Any]:
    """Count the rows used, and any dropped as incomplete."""
    dropped = results.model.design.n_dropped
    return {"No. Observations": results.nobs} | (
        {"Rows Dropped": dropped} if dropped else {}
    )


def _facts(results: Results, response: str) -> Facts:
    sample = results._fit.sample
    left = {
        "Dep. Variable": response,
        **row_facts(results),
        "No. Predictors": sample.n_predictors,
        **results._method_facts(),
        "Df Model": results.df_model,
        "Df Residuals": results.df_resid,
        "Covariance Type": results.cov_type,
        "Log-Likelihood": results.llf,
    }
    right = {
        "R-squared"
        if results.k_constant
        else "R-squared (uncentred)": results.rsquared,
        **results._rsquared_facts(),
        "Adj. R-squared": results.rsquared_adj,
        "Cross-validated R-squared": np.nan
        if sample.data is None
        else results.rsquared_cv,
        "Residual Std. Error": results.scale**0.5,
        "F-statistic": results.fvalue,
        f"Prob ({results._test_name})": PValue(results.f_pvalue),
        "AIC": results.aic,
        "BIC": results.bic,
    }
    return Facts(left | right, len(left))


def strongest(sizes: Floats, max_rows: int | None) -> Ints:
    """Return every position in order or, if there are too many, the largest first."""
    if max_rows is not None:
        check_count("max_rows", max_rows, 1)
    if max_rows is None or len(sizes) <= max_rows:
        return np.arange(len(sizes))
    return np.argsort(-np.nan_to_num(np.abs(sizes)), kind="stable")[:max_rows]


def coefficient_table(
    results: Results, alpha: float, max_rows: int | None, title: str = "Coefficients"
) -> tuple[Table, list[str]]:
    """Return the table, and a note if it shows only the strongest predictors."""
    frame = results.summary_frame(alpha)
    bounds = [f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
    frame.columns = ["coef", "std err", "t", "P>|t|", *bounds, "std coef", "VIF"]
    sizes, start = results.std_params.to_numpy(), results._predictors.start
    shown, notes = strongest(sizes, max_rows), []
    if len(shown) < len(sizes):
        shown = shown[sizes[shown] != 0]
        frame = frame.iloc[np.append(np.arange(start), start + shown)]
        notes.append(
            f"Shown are the {len(shown)} of {len(sizes):,} predictors with the largest "
            "standardized coefficients. summary_frame() has them all, and "
            "adjusted_pvalues() allows for their number."
        )
    if len(sizes) >= results._fit.sample.df and np.isinf(frame["VIF"]).any():
        notes.append(
            "With more predictors than the rows can separate, VIFs are infinite."
        )
    return Table(frame, title, pvalues=["P>|t|"]), notes


def data_notes(results: Results) -> list[str]:
    """Say which rows and columns were set aside."""
    design, sample = results.model.design, results._fit.sample
    p, notes = sample.n_predictors, list(design.notes)
    constant = sample.norm[:p] == 0
    for which, sentence in (
        (constant & ~results._aliased, "Constant, and so without a coefficient"),
        (
            ~constant & (sample.squares[:p] == 0),
            "Determined by the covariates, and so left out",
        ),
    ):
        if which.any():
            names = [design.names[j] for j in np.flatnonzero(which)]
            notes.append(f"{sentence}: {abridged(names)}.")
    if len(aliased := sample.covariate_factors.aliased):
        names = [design.covariate_names[j] for j in aliased]
        notes.append(
            f"Covariates that earlier ones determine, left out: {abridged(names)}."
        )
    if results._covariance.filled:
        notes.append(
            "Some coefficients rest on a single row or group, as a level with one row "
            "does. That part of their errors assumes independent errors of equal "
            "variance."
        )
    test, df = results._model_test, results.df_inference
    if np.isnan(test.pvalue) and test.df_num > df > 0:
        notes.append(
            f"{df + 1:.0f} groups are too few to test {test.df_num} coefficients at "
            "once."
        )
    if sample.data is None:
        notes.append("Fitted from a correlation matrix, so nothing is resampled.")
    return notes
