"""PLS-DA on real data, beside mixOmics and a tuned multinomial ridge.

Each data set is split ten times, and a third of its rows are predicted. This needs
``pip install --no-deps ISLP``, and an Rscript with mixOmics first on the path. Name
some data sets to run only those.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit

import dimred

IN_R = {
    "breast": "data(breast.TCGA); d <- breast.TCGA$data.train; x <- d$mrna;"
    "y <- d$subtype",
    "glass": "x <- MASS::fgl[1:9]; y <- MASS::fgl$type",
}
# Five-fold cross-validation chooses the count, for the default rule and Mahalanobis's.
MIXOMICS = """
d <- read.csv("data.csv"); x <- as.matrix(d[-1]); y <- factor(d[[1]]); set.seed(1)
rules <- c("max.dist", "mahalanobis.dist")
found <- apply(read.csv("train.csv") + 1, 1, function(rows) {
  used <- apply(x[rows, ], 2, function(v) mean(v != median(v)) > 0.1)
  start <- proc.time()
  fit <- plsda(x[rows, used], y[rows], ncomp = min(10, sum(used)))
  errors <- perf(fit, dist = rules, folds = 5, progressBar = FALSE)$error.rate$overall
  called <- predict(fit, x[-rows, used], dist = rules)$class
  wrong <- function(r) mean(called[[r]][, which.min(errors[, r])] != y[-rows])
  c(sapply(rules, wrong), sum((proc.time() - start)[1:2]))
})
cat(rowMeans(found))
"""


def in_r(code, folder):
    command = ["Rscript", "-e", "library(mixOmics); eval(parse(file('stdin')))"]
    options = {"cwd": folder, "text": True, "capture_output": True, "check": True}
    return subprocess.run(command, input=code, **options).stdout


def load(name, folder):
    if name == "khan":
        data = Path(find_spec("ISLP").submodule_search_locations[0]) / "data"
        x, y = (
            np.vstack(
                [pd.read_csv(data / f"Khan_{v}{p}.csv") for p in ("train", "test")]
            )
            for v in "xy"
        )
    elif name in IN_R:
        in_r(f"{IN_R[name]}; write.csv(data.frame(y, x), 'r.csv')", folder)
        frame = pd.read_csv(folder / "r.csv", index_col=0)
        y, x = frame.pop("y").to_numpy(), frame.to_numpy()
    else:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return x, np.unique(y.ravel(), return_inverse=True)[1]


def ridge(x, y, train, test):
    spread = x[train].std(axis=0)
    z = (x - x[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    z = z @ np.linalg.svd(z[train], full_matrices=False)[2].T  # the same fit, sooner
    model = LogisticRegressionCV(
        Cs=np.logspace(-4, 3, 12), cv=5, scoring="neg_log_loss", max_iter=300
    )
    return model.fit(z[train], y[train]).predict_proba(z[test])


def compared(name, folder):
    x, y = load(name, folder)
    splits = list(
        StratifiedShuffleSplit(10, test_size=1 / 3, random_state=1).split(x, y)
    )
    each = []
    for train, test in splits:
        start = time.process_time()
        res = dimred.PLSR(y[train], x[train], family="multinomial").fit()
        both = {"": res.predict(x[test]).to_numpy()}
        row = {"seconds": time.process_time() - start}
        both["ridge "] = ridge(x, y, train, test)
        for who, chances in both.items():
            row[f"{who}error"] = np.mean(chances.argmax(axis=1) != y[test])
            row[f"{who}log loss"] = log_loss(y[test], chances)
        each.append(row)
    pd.DataFrame(np.c_[y, x]).to_csv(folder / "data.csv", index=False)
    pd.DataFrame([rows for rows, _ in splits]).to_csv(folder / "train.csv", index=False)
    theirs = map(float, in_r(MIXOMICS, folder).split()[-3:])
    names = ["mixOmics error", "Mahalanobis error", "mixOmics seconds"]
    return dict(pd.DataFrame(each).mean()) | dict(zip(names, theirs, strict=True))


if __name__ == "__main__":
    asked = sys.argv[1:] or ["khan", *IN_R, "wine", "iris"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked:
            found = pd.DataFrame([compared(name, Path(scratch))], [name])
            print(found.round(3).to_string(), flush=True)
