"""The parts of a summary that every kind of fit shares."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Floats, Ints
from dimred.design.names import abridged, closest
from dimred.inference.hypotheses import Estimates
from dimred.inference.inference import Inference
from dimred.numerics.sample import Sample
from dimred.options import check_count
from dimred.report import Table, apa

COLUMNS = ["coef", "std_err", "t", "pvalue", "ci_lower", "ci_upper"]


def estimates_frame(
    found: Estimates, index: pd.Index, alpha: float, **more: Floats
) -> pd.DataFrame:
    """Tabulate estimates under the names that ``summary_frame`` uses."""
    tests = [found.values, found.errors, found.tvalues(), found.pvalues()]
    table = np.column_stack([*tests, found.intervals(alpha), *more.values()])
    return pd.DataFrame(table, index.copy(), [*COLUMNS, *more])


def headings(alpha: float) -> list[str]:
    """Return what a summary calls those columns."""
    return ["coef", "std err", "t", "P>|t|", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]


# What the tables of nested models and of searches call their columns.
HEADINGS = {
    "rsquared": "R²",
    "rsquared_adj": "adj. R²",
    "rsquared_change": "R² change",
    "rsquared_lower": "R² from",
    "rsquared_upper": "R² to",
    "change_lower": "change from",
    "change_upper": "change to",
    "f_squared": "f-squared",
    "partial_eta_sq": "partial eta-sq.",
    "f_change": "F change",
    "df_model": "df",
    "df_num": "df1",
    "df_denom": "df2",
    "pvalue": "p",
    "cp": "Cp",
    "aic": "AIC",
    "bic": "BIC",
}
MANY_DROPPED = 0.1
# A log ratio below the first prints as about 1.000, and one above the second as 1e+08.
LEGIBLE = 0.005, 18


def _labels(names: list[str], xname: Any) -> Mapping[str, str]:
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


def row_facts(sample: Sample, n_dropped: int = 0) -> dict[str, Any]:
    """Count the rows used, and any dropped as incomplete."""
    facts: dict[str, Any] = {"No. Observations": sample.nobs}
    if sample.weights is not None:
        facts["Effective Size (Kish)"] = sample.effective_nobs
    return facts | ({"Rows Dropped": n_dropped} if n_dropped else {})


def strongest(sizes: Floats, max_rows: int | None) -> Ints:
    """Return every position in order or, if there are too many, the largest first."""
    if max_rows is not None:
        check_count("max_rows", max_rows, 1)
    if max_rows is None or len(sizes) <= max_rows:
        return np.arange(len(sizes))
    return np.argsort(-np.nan_to_num(np.abs(sizes)), kind="stable")[:max_rows]


def ratios(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn the coefficients and limits of a ``summary_frame`` into ratios.

    If a unit is too small or too large a step for some ratio to be read, terms on such
    a scale take a standard deviation instead. The column ``per`` says which do.
    """
    logs = frame[["coef", "ci_lower", "ci_upper"]]
    found, per = _ratios(logs.to_numpy(), frame["std_coef"].to_numpy())
    return frame.assign(**dict(zip(logs, found.T, strict=True)), per=per)


def _ratios(logs: Floats, standardized: Floats) -> tuple[Floats, Any]:
    with np.errstate(all="ignore"):
        size = np.abs(logs[:, 0])
        spread = np.abs(standardized) / size
        too_small = ((size < LEGIBLE[0]) & (spread > 2)).any()
        too_large = (size > LEGIBLE[1]).any()
        per_sd = (too_small & (spread > 1)) | (too_large & (spread < 0.1))
        found = np.exp(logs * np.where(per_sd, spread, 1)[:, None])
    return found, np.where(per_sd, "SD", "unit")


def _with_ratios(frame: pd.DataFrame, ratio: str, k_constant: int) -> pd.DataFrame:
    """Show each term's ratio and its limits, in place of t, the limits and the VIF."""
    values, names = frame.to_numpy(), list(frame)
    found, per = _ratios(values[:, [0, 4, 5]], values[:, 6])
    # The intercept gives the odds where every predictor is zero, and is no ratio.
    found[:k_constant] = np.nan
    table = np.column_stack([values[:, [0, 1, 3]], found, values[:, 6]])
    frame = pd.DataFrame(table, frame.index, [*names[:2], names[3], ratio, *names[4:7]])
    if "SD" in per[k_constant:]:
        frame.insert(6, "per", [np.nan] * k_constant + per[k_constant:].tolist())
    return frame


def coefficient_table(
    results: Any, alpha: float, max_rows: int | None, xname: Any = None, event: str = ""
) -> tuple[Table, list[str]]:
    """Lay out a ``summary_frame``, with a note if only the strongest are shown."""
    frame, inference = results.summary_frame(alpha), results.inference
    # The intercept may stand among the predictors, where exog had its ones.
    order = np.argsort(frame.index != "Intercept", kind="stable")
    if xname is not None:
        frame = frame.rename(index=_labels(list(frame.index), xname))
    frame = frame.iloc[order] if inference.k_constant else frame
    frame.columns = [*headings(alpha), "std coef", "VIF"]
    start, title = inference.predictors.start, "Coefficients"
    sizes = frame["std coef"].to_numpy()[start:]
    shown, notes = strongest(sizes, max_rows), []
    if len(shown) < len(sizes):
        shown = shown[sizes[shown] != 0]
        frame = frame.iloc[np.append(np.arange(start), start + shown)]
        notes.append(
            f"Shown are the {len(shown)} of {len(sizes):,} predictors with the largest "
            "standardized coefficients. summary_frame() has them all, and "
            "adjusted_pvalues() allows for their number."
        )
    if ratio := results.model.family.ratio:
        title += f", with {'shrunken ' * results._shrunken}{ratio}s for {event}"
        frame = _with_ratios(frame, ratio, inference.k_constant)
    elif not np.isfinite(frame["VIF"]).any():
        frame = frame.drop(columns="VIF")
        if len(shown):
            notes.append("The VIFs are all infinite; collinearity() says why.")
    if inference.k_constant and len(shown) == len(sizes):
        frame = frame.iloc[np.argsort(order)]
    return Table(frame, title, pvalues=["P>|t|"]), notes


def df_notes(inference: Inference, df_model: float) -> list[str]:
    """Give the tests' degrees of freedom in one place, if they are not the fit's."""
    own = np.broadcast_to(inference.estimates.df, inference.tested.shape)
    each = own[inference.tested]
    each, test, parts = each[np.isfinite(each) & (each > 0)], inference.model_test, []
    if not np.allclose(each, inference.df_resid):
        least, most = (f"{df:,.{int(df < 10)}f}" for df in (each.min(), each.max()))
        upper = " or more" if each.max() > 10 * each.min() else f" to {most}"
        parts.append(f"t has {least}{upper * (least != most)}")
    by_f = inference.test_name == "F-statistic" and np.isfinite(test.fvalue)
    if by_f and (both := (test.df_num, test.df_denom)) != (
        df_model,
        inference.df_resid,
    ):
        parts.append(f"F has {' and '.join(map(apa.degrees, both))}")
    return [f"Degrees of freedom to report: {'; '.join(parts)}."] if parts else []


def constant_notes(names: Sequence[str], constant: Bools) -> list[str]:
    """Say which predictors do not vary, if any."""
    left_out = apa.listing(list(compress(names, constant)))
    return [f"Constant, and so left out: {left_out}."] if constant.any() else []


def data_notes(model: Any, inference: Inference) -> list[str]:
    """Say which rows and columns were set aside."""
    design, sample = (given := model.original).design, given.sample
    p, notes = sample.n_predictors, list(model.design.notes)
    if design.n_dropped > MANY_DROPPED * (design.nobs + design.n_dropped):
        notes.append(
            "Over a tenth of the rows were dropped. To keep incomplete rows, pass "
            "missing='impute'."
        )
    y = design.y.take(inference.fit.response, 1, mode="clip")
    constant = sample.norm[:p] == 0
    notes += model.family.data_notes(y) + constant_notes(design.names, constant)
    if fixed := list(compress(design.names, ~constant & (sample.squares[:p] == 0))):
        notes.append(f"Determined by the covariates, so left out: {abridged(fixed)}.")
    if len(aliased := sample.covariate_factors.aliased):
        names = abridged([design.covariate_names[j] for j in aliased])
        notes.append(f"Covariates that earlier ones determine, left out: {names}.")
    if inference.covariance.df == 0 < inference.df_resid:
        notes.append(
            "The fit is exact: the residuals are only rounding error, so nothing can "
            "be tested. Check whether the response was computed from the predictors."
        )
    if inference.covariance.filled:
        notes.append(
            "Some coefficients rest on a single row or group, as a level with one row "
            "does. That part of their errors assumes independent errors of equal "
            "variance."
        )
    test, covariance = inference.model_test, inference.covariance
    df = covariance.joint_df or covariance.df
    if np.isnan(test.pvalue) and test.df_num > df > 0:
        units = "groups" if sample.weights is None else "effective rows or groups"
        asked = f"{test.df_num} coefficients at once"
        notes.append(f"{df + 1:.0f} {units} are too few to test {asked}.")
    if sample.data is None:
        notes.append("Fitted from a correlation matrix, so nothing is resampled.")
    return notes
