"""Give R's mice the data sets of the missing_values study, and tabulate it beside us.

Run as ``python -m benchmarks.calibration.missing_values_by_mice``, after the study.
mice keeps its defaults. It gets factors for categories, and Cox's cumulative hazard.
"""

from __future__ import annotations

import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

import dimred
from benchmarks.calibration.studies import missing_values as study

RESULTS = Path(__file__).parent / "results"
DATA_SETS = 60
SCRIPT = """
suppressMessages(library(mice)); set.seed(1)
given <- commandArgs(TRUE); all <- read.csv(given[1])
filled <- sapply(split(all[-1], all$set), function(d) {
  d$school <- NULL
  if (few <- length(unique(na.omit(d$x))) <= 3) d$x <- factor(d$x)
  if ("died" %in% names(d)) d$y <- nelsonaalen(d, y, died)
  # With one incomplete column, a single pass is the whole chain.
  found <- mice(d, m = as.integer(given[2]), maxit = 1, printFlag = FALSE)
  as.numeric(as.character(complete(found, "long")$x))
})
write.csv(t(filled), given[1], row.names = FALSE)
"""


def by_mice(cell, name):
    """Return the cell's averages for mice, on the first of its data sets."""
    sets = []

    def keep(rng):
        sets.append(study.drawn("reporting", name, 0.5, rng))
        return {}

    for number in range(DATA_SETS):
        replace(cell, measure=keep).draw(number, "reporting")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sets.csv"
        stacked = pd.concat({at: own[1] for at, own in enumerate(sets)}, names=["set"])
        stacked.reset_index("set").to_csv(path, index=False)
        command = ["Rscript", "-e", SCRIPT, str(path), str(study.IMPUTATIONS)]
        subprocess.run(command, check=True)
        fills = pd.read_csv(path).to_numpy(float)
    draws = []
    for (full, holed, truth), own in zip(sets, fills, strict=True):
        frames = (holed.assign(x=x) for x in own.reshape(study.IMPUTATIONS, -1))
        res = dimred.pool(map(partial(study.fitted, name), frames))
        found = study.judged(name, full, res, truth)
        draws.append({measure: [float(v), 1.0] for measure, v in found.items()})
    return replace(cell, method="mice").averages(draws)


def main():
    cells = {cell.population: cell for cell in study.cells("reporting")}
    theirs = pd.concat(by_mice(cells[f"{n}; 50% missing"], n) for n in study.CASES)
    theirs.to_csv(RESULTS / "missing_values.mice.csv", index=False)
    both = pd.concat([pd.read_csv(RESULTS / "missing_values.reporting.csv"), theirs])
    both = both[both["population"].isin(theirs["population"])]
    table = both.pivot(
        index="population", columns=["measure", "method"], values="value"
    )
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
