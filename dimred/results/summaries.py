"""The parts of a summary that every kind of fit shares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.design import Design
from dimred.design.names import abridged, closest
from dimred.inference.inference import Inference
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.sample import Sample
from dimred.options import check_count
from dimred.report import Table
from dimred.results.estimate_tables import headings

MANY_DROPPED = 0.1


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


def row_facts(design: Design, sample: Sample) -> dict[str, Any]:
    """Count the rows used, and any dropped as incomplete."""
    dropped = {"Rows Dropped": design.n_dropped} if design.n_dropped else {}
    facts: dict[str, Any] = {"No. Observations": sample.nobs}
    if sample.weights is not None:
        facts["Effective Size (Kish)"] = sample.effective_nobs
    return facts | dropped


def strongest(sizes: Floats, max_rows: int | None) -> Ints:
    """Return every position in order or, if there are too many, the largest first."""
    if max_rows is not None:
        check_count("max_rows", max_rows, 1)
    if max_rows is None or len(sizes) <= max_rows:
        return np.arange(len(sizes))
    return np.argsort(-np.nan_to_num(np.abs(sizes)), kind="stable")[:max_rows]


def coefficient_table(
    frame: pd.DataFrame,
    inference: Inference,
    alpha: float,
    max_rows: int | None,
    title: str = "Coefficients",
    xname: Sequence[str] | Mapping[str, str] | None = None,
    ratio: str | None = None,
) -> tuple[Table, list[str]]:
    """Lay out a ``summary_frame``, with a note if only the strongest are shown."""
    # The intercept may stand among the predictors, where exog had its ones.
    order = np.argsort(frame.index != "Intercept", kind="stable")
    if xname is not None:
        frame = frame.rename(index=_labels(list(frame.index), xname))
    frame = frame.iloc[order] if inference.k_constant else frame
    frame.columns = [*headings(alpha), "std coef", "VIF"]
    start = inference.predictors.start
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
    infinite = np.isinf(frame["VIF"])
    if infinite.any() and not np.isfinite(frame["VIF"]).any():
        frame = frame.drop(columns="VIF")
        notes.append(
            "VIFs are not shown, as all are infinite: in these rows each predictor "
            "listed is an exact combination of the others."
        )
    elif infinite.any() and len(sizes) >= inference.sample.df:
        notes.append(
            "With more predictors than the rows can separate, VIFs are infinite."
        )
    if ratio:
        frame = frame.drop(columns=["t", "VIF"], errors="ignore")
        frame.insert(3, ratio, frame["coef"])
        with np.errstate(over="ignore"):
            frame.iloc[:, 3:6] = np.exp(frame.iloc[:, 3:6])
        # The intercept gives the odds where every predictor is zero, and is no ratio.
        frame.iloc[: inference.k_constant, 3:6] = np.nan
        notes = [note for note in notes if "VIF" not in note]
    if inference.k_constant and len(shown) == len(sizes):
        frame = frame.iloc[np.argsort(order)]
    return Table(frame, title, pvalues=["P>|t|"]), notes


def data_notes(model: Any, inference: Inference) -> list[str]:
    """Say which rows and columns were set aside."""
    design, sample = (given := model.original).design, given.sample
    p, notes = sample.n_predictors, list(model.design.notes)
    if design.n_dropped > MANY_DROPPED * (design.nobs + design.n_dropped):
        notes.append(
            "Over a tenth of the rows were dropped. To keep incomplete rows, see "
            "dimred.impute and dimred.pool."
        )
    notes += model.family.data_notes(design.y[:, inference.fit.response])
    constant = sample.norm[:p] == 0
    for which, sentence in (
        (constant, "Constant, and so without a coefficient"),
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
        notes.append(
            f"{df + 1:.0f} {units} are too few to test {test.df_num} coefficients at "
            "once."
        )
    if sample.data is None:
        notes.append("Fitted from a correlation matrix, so nothing is resampled.")
    return notes
