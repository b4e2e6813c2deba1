"""The columns in which estimates are shown with their tests and intervals."""

from __future__ import annotations

import numpy as np
import pandas as pd

from dimred.inference.hypotheses import Estimates

COLUMNS = ["coef", "std_err", "t", "pvalue", "ci_lower", "ci_upper"]


def estimates_frame(found: Estimates, index: pd.Index, alpha: float) -> pd.DataFrame:
    """Tabulate estimates under the names that ``summary_frame`` uses."""
    tests = [found.values, found.errors, found.tvalues(), found.pvalues()]
    table = np.column_stack([*tests, found.intervals(alpha)])
    return pd.DataFrame(table, index.copy(), COLUMNS)


def headings(alpha: float) -> list[str]:
    """Return what a summary calls those columns."""
    return ["coef", "std err", "t", "P>|t|", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
