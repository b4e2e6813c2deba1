"""The tables of docs/calibration.md, one for each study."""

from __future__ import annotations

import re

import pandas as pd

from benchmarks.calibration.promise import HEADINGS


def table(promises, path):
    """Return the Markdown table of the promises, from the CSV file at ``path``."""
    results = pd.read_csv(path)
    rows = [HEADINGS, ["---"] * len(HEADINGS), *(p.row(results) for p in promises)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def with_table(page, study, text):
    """Put a table under the page's line ``<!-- study -->``, in place of any there."""
    mark = f"<!-- {study} -->\n"
    if mark not in page:
        raise ValueError(f"The page needs the line {mark!r} where the table belongs.")
    return re.sub(rf"{mark}(\n(\|.*\n)+)?", lambda _: f"{mark}\n{text}", page)
