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
    """Return the coefficients and limits of a ``summary_frame`` as ratios.

    A term takes a standard deviation for its step if a unit is too small for its ratio
    to be read, or so large as to spoil the table. The column ``per`` says which do.
    """
    logs = frame[["coef", "ci_lower", "ci_upper"]]
    with np.errstate(all="ignore"):
        size = np.abs(logs["coef"].to_numpy())
        spread = np.abs(frame["std_coef"].to_numpy()) / size
        too_small = (logs.abs().max(axis=1).to_numpy() < LEGIBLE[0]) & (spread > 2)
        per_sd = too_small | ((size > LEGIBLE[1]).any() & (spread < 0.1))
        found = np.exp(logs * np.where(per_sd, spread, 1)[:, None])
    return found.assign(per=np.where(per_sd, "SD", "unit"))


def coefficient_table(
    results: Any, alpha: float, max_rows: int | None, xname: Any = None, event: str = ""
) -> tuple[Table, list[str]]:
    """Lay out a ``summary_frame``, with a note if only the strongest are shown."""
    frame, sizes = results.summary_frame(alpha), results.std_params
    labels = None if xname is None else _labels(list(frame.index), xname)
    shown, title, notes = strongest(sizes.to_numpy(), max_rows), "Coefficients", []
    if len(shown) < len(sizes):
        shown = shown[sizes.iloc[shown] != 0]
        frame = pd.concat([frame.drop(sizes.index), frame.loc[sizes.index[shown]]])
        notes.append(
            f"Shown are the {len(shown)} of {len(sizes):,} predictors with the largest "
            "standardized coefficients. summary_frame() has them all, and "
            "adjusted_pvalues() allows for their number."
        )
    if ratio := results.model.family.ratio:
        title += f", with {'shrunken ' * results._shrunken}{ratio}s for {event}"
        # The intercept gives the odds where every predictor is zero, and is no ratio.
        found = ratios(frame.drop("Intercept", errors="ignore"))
        if "SD" not in set(found["per"]):
            del found["per"]
        found = found.rename(columns={"coef": ratio})
        frame = frame[["coef", "std_err", "pvalue"]].join([found, frame["std_coef"]])
    elif not np.isfinite(frame["vif"]).any():
        frame = frame.drop(columns="vif")
        if len(shown):
            notes.append("The VIFs are all infinite; collinearity() says why.")
    names = dict(zip(COLUMNS, headings(alpha), strict=True))
    names |= {"std_coef": "std coef", "vif": "VIF"}
    df = pd.Series(results.df_inference, frame.index)
    frame = frame.rename(index=labels, columns=names)
    return Table(frame, title, ["P>|t|"], df=df.set_axis(frame.index)), notes


def df_notes(results: Any) -> list[str]:
    """Give the tests' degrees of freedom in one place, if they are not the fit's."""
    inference, parts = results.inference, []
    each = np.where(inference.tested, inference.estimates.df, np.nan)
    each = each[np.isfinite(each) & (each > 0)]
    if not np.allclose(each, inference.df_resid):
        least, most = (f"{df:,.{int(df < 10)}f}" for df in (each.min(), each.max()))
        upper = " or more" if each.max() > 10 * each.min() else f" to {most}"
        parts.append(f"a coefficient's t has {least}{upper * (least != most)}")
    test = inference.model_test
    both = [test.df_num, test.df_denom]
    by_f = inference.test_name == "F-statistic" and np.isfinite(test.fvalue)
    if by_f and both != [results.df_model, inference.df_resid]:
        parts.append(f"F has {' and '.join(map(apa.degrees, both))}")
    return [f"Degrees of freedom to report: {'; '.join(parts)}."] if parts else []


def constant_notes(names: Sequence[str], constant: Bools) -> list[str]:
    left_out = apa.listing(list(compress(names, constant)))
    return [f"Constant, and so left out: {left_out}."] if constant.any() else []


def data_notes(model: Any, inference: Inference) -> list[str]:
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
