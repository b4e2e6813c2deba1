"""Measure how often the tests reject and the intervals cover, on simulated data.

Usage: python benchmarks/calibration.py OUTPUT.csv [DATA_SETS_A_CELL]
"""

from __future__ import annotations

import sys
from functools import partial
from itertools import product
from multiprocessing import Pool

import numpy as np
import pandas as pd
from populations import (
    Population,
    clustered,
    confounded,
    long_noise,
    minor_direction,
    one_factor,
)
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import dimred

SHAPES = [(13, 13), (60, 18), (200, 30), (50, 200)]
PREDICTORS = ["independent", "factor"]
ERRORS = ["normal", "skewed", "heteroscedastic"]
METHODS = ["PCR", "PLSR", "SPCR"]
FIXED_COUNT = 3
LEVEL = 0.05
NEW_ROWS = 20
ROUND = 50
SPECIAL = {
    "power: one factor": one_factor,
    "power: minor direction": minor_direction,
    "level: covariate": confounded,
    "level: groups": clustered,
    "level: long": long_noise,
}


def fits(method, x, y):
    """Yield the default and the textbook inference, with fixed and default tuning."""
    model = getattr(dimred, method)(y, x)
    screening = {"n_features": max(5, x.shape[1] // 4)} if method == "SPCR" else {}
    for tuning, res in (
        ("fixed", model.fit(FIXED_COUNT, **screening)),
        ("default", model.fit()),
    ):
        same = {"n_features": len(res.selected)} if method == "SPCR" else {}
        yield tuning, "default", res
        yield (
            tuning,
            "textbook",
            model.fit(res.n_components, cov_type="nonrobust", **same),
        )


def on_noise(res):
    components = res.components.pvalues.to_numpy() < LEVEL
    return {
        "model": res.f_pvalue < LEVEL,
        "any_component": components.any(),
        "first_component": components[0],
        "predictor": np.mean(res.pvalues.to_numpy()[1:] < LEVEL),
        "rsquared_adj": res.rsquared_adj,
    }


def on_signal(res, method, population, new_x, new_y):
    pvalues = res.pvalues.to_numpy()[1:]
    lower, upper = res.get_prediction(new_x).conf_int(obs=True).T
    found = {
        "power": res.f_pvalue < LEVEL,
        "noise_predictor": np.mean(pvalues[population.n_informative :] < LEVEL),
        "prediction_coverage": np.mean((lower < new_y) & (new_y < upper)),
    }
    if true_count := population.true_count(method):
        tests = res.components.pvalues.to_numpy()
        found["extra_component"] = len(tests) > true_count and tests[true_count] < LEVEL
        kept = np.flatnonzero(np.isfinite(pvalues))
        truth = population.coefficients(method, res.n_components, kept)
        lower, upper = res.conf_int().to_numpy()[1:][kept].T
        covered = (lower <= truth + 1e-12) & (truth - 1e-12 <= upper)
        found["coverage"] = covered.mean()
        if (nonzero := np.abs(truth) > 1e-9).any():
            found["coverage_nonzero"] = covered[nonzero].mean()
    return found


def grid_cell(number, shape, predictors, errors, signal, draws):
    (n, p), rows = shape, []
    population = Population(p, predictors, errors, signal)
    for draw in draws:
        rng = np.random.default_rng([number, draw])
        (x, y), new = population.draw(n, rng), population.draw(NEW_ROWS, rng)
        for method in METHODS:
            for tuning, inference, res in fits(method, x, y):
                found = (
                    on_signal(res, method, population, *new)
                    if signal
                    else on_noise(res)
                )
                rows.append(
                    (f"{n} × {p}", predictors, errors, method, tuning, inference, found)
                )
    return rows


def special_cell(number, name, draws):
    rows = []
    for draw in draws:
        x, y, covariates, groups = SPECIAL[name](np.random.default_rng([number, draw]))
        for method in METHODS:
            model = getattr(dimred, method)(y, x, covariates=covariates)
            # The model test of PLSR and SPCR does not depend on their tuning.
            screening = {"n_features": 5} if method == "SPCR" else {}
            res = model.fit(None if method == "PCR" else 1, groups=groups, **screening)
            found = {name.split(":")[0]: res.f_pvalue < LEVEL}
            rows.append(
                ("{} × {}".format(*x.shape), name, "", method, "", "default", found)
            )
    return rows


def call(task):
    with threadpool_limits(1):
        return task()


def study(n_sets):
    """Yield the table after each round of data sets; the last one is complete."""
    cells = [
        partial(grid_cell, number, *settings)
        for number, settings in enumerate(
            product(SHAPES, PREDICTORS, ERRORS, [False, True])
        )
    ]
    cells += [partial(special_cell, 100 + i, name) for i, name in enumerate(SPECIAL)]
    keys = ["shape", "predictors", "errors", "method", "tuning", "inference"]
    frames = []
    with Pool() as pool:
        for start in tqdm(range(0, n_sets, ROUND)):
            draws = range(start, min(start + ROUND, n_sets))
            parts = pool.map(call, [partial(cell, draws) for cell in cells], 1)
            rows = [row for part in parts for row in part]
            index = pd.MultiIndex.from_tuples([row[:-1] for row in rows], names=keys)
            frames.append(pd.DataFrame([row[-1] for row in rows], index).astype(float))
            table = pd.concat(frames).groupby(keys, sort=False).mean()
            yield table.round(4).assign(data_sets=draws.stop)


if __name__ == "__main__":
    for table in study(int(sys.argv[2]) if len(sys.argv) > 2 else 1000):
        table.to_csv(sys.argv[1])
