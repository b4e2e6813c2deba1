"""Measure how often ordinary rows, and spoiled ones, are said to lie outside a model.

Usage: python benchmarks/outside_model.py [data sets a population] [folder of CSV files]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import dimred

METHODS = (dimred.PLSR, dimred.PCR, dimred.SPCR)
N_NEW = 100
# Each real data set's response, the columns to drop, and the rows to fit.
REAL = {
    "gasoline": ("octane", [], 50),
    "tecator": ("fat", ["water", "protein"], 115),
    "riboflavin": ("y", ["sample"], 50),
}


def correlated(rng, n, p):
    """Normal columns whose neighbours correlate 0.8."""
    x = rng.normal(size=(n, p))
    for j in range(1, p):
        x[:, j] = 0.8 * x[:, j - 1] + 0.6 * x[:, j]
    return x


def spectra(rng, n, p):
    """Mixtures of six bands, with a drifting baseline and a little noise."""
    at = np.linspace(0, 1, p)
    bands = np.exp(-(((at - rng.uniform(size=(6, 1))) / 0.05) ** 2))
    drift = rng.normal(0, 0.05, (n, 2)) @ [at, 1 - at]
    return rng.uniform(size=(n, 6)) @ bands + drift + rng.normal(0, 0.005, (n, p))


SHAPES = {
    "normal": correlated,
    "spectra": spectra,
    "five-point items": lambda *size: np.round(correlated(*size) + 0.7).clip(-2, 2),
    "t with 5 df": lambda rng, n, p: (
        correlated(rng, n, p) / np.sqrt(rng.chisquare(5, (n, 1)) / 5)
    ),
    "lognormal": lambda *size: np.exp(0.5 * correlated(*size)),
}
SIMULATED = [
    ("normal", 13, 13),
    ("normal", 200, 20),
    ("normal", 40, 1000),
    ("spectra", 50, 200),
    ("five-point items", 100, 25),
    ("t with 5 df", 80, 30),
    ("lognormal", 80, 30),
]


def warns(res, x):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", dimred.OutsideModelWarning)
        res.get_prediction(x)
    return any(w.category is dimred.OutsideModelWarning for w in caught)


def trial(rng, number, x, y, n):
    """Fit the first n rows. Spoiling adds 5 SD to a tenth of the columns used."""
    method, new = METHODS[number % 3], x[n:]
    options = {"n_features": max(5, x.shape[1] // 4)} if method is dimred.SPCR else {}
    res = method(y[:n], x[:n]).fit(3, **options)
    used = np.flatnonzero(res.std_params.fillna(0))
    columns = rng.choice(used, -(-len(used) // 10), replace=False)
    spoiled = new[:10].copy()
    spoiled[:, columns] += 5 * x[:n, columns].std(axis=0)
    return {
        "rows flagged": res.distances(new)["outlier"].mean(),
        "warns of 1": warns(res, new[:1]),
        "of 10": warns(res, new[:10]),
        "of all": warns(res, new),
        "spoiled: flagged": res.distances(spoiled)["outlier"].mean(),
        "warns of 10": warns(res, spoiled),
    }


def study(count, folder):
    rng = np.random.default_rng(0)
    for shape, n, p in SIMULATED:
        for number in range(count):
            x = SHAPES[shape](rng, n + N_NEW, p)
            y = x[:, ::5].sum(axis=1)
            y += rng.normal(0, y.std() / 2, len(y))
            yield {"data": f"{shape}, {n} x {p}"} | trial(rng, number, x, y, n)
    for name, (response, unused, n) in REAL.items() if folder else ():
        frame = pd.read_csv(Path(folder, f"{name}.csv")).drop(columns=unused)
        for number in range(count):
            x = frame.drop_duplicates().sample(frac=1, random_state=rng)
            y = x.pop(response).to_numpy()
            yield {"data": name} | trial(rng, number, x.to_numpy(), y, n)


if __name__ == "__main__":
    count, folder = [*sys.argv[1:], None, None][:2]
    trials = pd.DataFrame(study(int(count or 300), folder))
    print((100 * trials.groupby("data", sort=False).mean()).round(1).to_string())
