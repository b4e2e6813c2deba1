"""Print the tables of docs/calibration.md from the output of calibration.py.

Usage: python benchmarks/calibration_tables.py benchmarks/calibration.csv
"""

from __future__ import annotations

import sys

import pandas as pd

ON_NOISE = {
    "model": "model",
    "any_component": "any component",
    "predictor": "a given predictor",
    "rsquared_adj": "mean adjusted R²",
}
ON_SIGNAL = {
    "noise_predictor": "noise predictor",
    "extra_component": "extra component",
    "coverage": "interval covers",
    "coverage_nonzero": "covers, nonzero only",
    "prediction_coverage": "prediction covers",
}
# The least and the most that each measure should be.
TARGETS = {
    "model": (0.03, 0.07),
    "any_component": (0, 0.07),
    "predictor": (0, 0.07),
    "rsquared_adj": (-0.05, 0.05),
    "noise_predictor": (0, 0.07),
    "extra_component": (0, 0.10),
    "coverage": (0.92, 1),
    "prediction_coverage": (0.93, 0.97),
}
AT_13_ROWS = {"coverage": (0.90, 1), "prediction_coverage": (0, 1)}


def shown(measure, value):
    return f"{value:z.2f}" if measure == "rsquared_adj" else f"{100 * value:.1f}"


def spread(measure, values):
    ends = dict.fromkeys(shown(measure, end) for end in (values.min(), values.max()))
    return (" to " if measure == "rsquared_adj" else "–").join(ends)


def print_table(headings, rows):
    for cells in [headings, ["---"] * len(headings), *rows]:
        print("|", " | ".join(cells), "|")
    print()


def ranges(grid, measures):
    """Give the default's range over the populations, and the textbook's mean."""
    for keys, cells in grid.groupby(["method", "tuning", "shape"], observed=True):
        ours, textbook = (
            cells[cells["inference"] == name] for name in ("default", "textbook")
        )
        yield [
            *keys,
            *(
                f"{spread(m, ours[m])} ({shown(m, textbook[m].mean())})"
                for m in measures
            ),
        ]


def misses(grid):
    names = ON_NOISE | ON_SIGNAL
    for (method, tuning), cells in grid.query("inference == 'default'").groupby(
        ["method", "tuning"], observed=True
    ):
        for measure, target in TARGETS.items():
            limits = [
                AT_13_ROWS.get(measure, target) if s == "13 × 13" else target
                for s in cells["shape"]
            ]
            low, high = (list(ends) for ends in zip(*limits, strict=True))
            missed = cells[(cells[measure] < low) | (cells[measure] > high)]
            if len(missed):
                count = f"{len(missed)} of {cells[measure].count()}"
                where = ", ".join(missed["shape"].unique())
                yield [
                    method,
                    tuning,
                    names[measure],
                    count,
                    spread(measure, missed[measure]),
                    where,
                ]


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    for key in ("method", "shape"):
        table[key] = pd.Categorical(table[key], table[key].unique())
    grid, special = table[table["errors"].notna()], table[table["errors"].isna()]
    for measures in (ON_NOISE, ON_SIGNAL):
        print_table(
            ["method", "tuning", "n × p", *measures.values()], ranges(grid, measures)
        )
    print_table(
        ["case", "n × p", "PCR", "PLSR", "SPCR"],
        (
            [
                name,
                cells["shape"].iloc[0],
                *(shown("", v) for v in cells[name.split(":")[0]]),
            ]
            for name, cells in special.groupby("predictors", sort=False)
        ),
    )
    print_table(
        ["method", "tuning", "measure", "cells missed", "their values", "at"],
        misses(grid),
    )
