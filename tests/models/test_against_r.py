"""R's results on simulated data; tests/r_results/make.R wrote both."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dimred

FOLDER = Path(__file__).parents[1] / "r_results"
DATA = pd.read_csv(FOLDER / "simulated.csv")
R = json.loads((FOLDER / "results.json").read_text())


@pytest.mark.parametrize("method", ["PCR", "PLSR"])
@pytest.mark.parametrize("scaling", ["scaled", "centred"])
def test_one_response(method, scaling):
    wanted = R[method][scaling]
    model = getattr(dimred, method).from_formula(
        "y ~ . - y2 - g", DATA, standardize=scaling == "scaled"
    )
    res = model.fit(3)
    assert_allclose(res.params, wanted["params"], rtol=1e-9)
    assert_allclose(res.raw_bse, wanted["bse"], rtol=1e-9)
    assert_allclose(model.cross_validate(3).rmsep, wanted["rmsep"], rtol=1e-9)
    assert_allclose(res.components.variance["x_share"], wanted["x_share"], rtol=1e-9)
    if method == "PLSR":
        assert_allclose(res.x_loadings.abs(), np.abs(wanted["x_loadings"]), rtol=1e-9)
        assert_allclose(res.x_weights.abs(), np.abs(wanted["x_weights"]), rtol=1e-9)


@pytest.mark.parametrize("algorithm", ["nipals", "simpls"])
def test_two_responses(algorithm):
    res = dimred.PLSR.from_formula("y + y2 ~ . - g", DATA, algorithm=algorithm).fit(3)
    assert_allclose(res.std_params, R[algorithm], rtol=1e-9)


@pytest.mark.parametrize("typ", ["I", "II", "III"])
def test_sums_of_squares(typ):
    table = dimred.OLS.from_formula("y ~ x1 + g + x5 + x1:g", DATA).fit().anova(typ)
    assert_allclose(table["sum_sq"].iloc[:-1], R["anova"][typ], rtol=1e-9)
    assert table["df"].tolist() == [1, 2, 1, 2, 33]


def test_varimax():
    parts = dimred.PCR.from_formula("y ~ . - y2 - g", DATA).fit(3).components
    wanted = np.abs(R["varimax"])
    wanted = wanted[:, np.argsort(-np.sum(wanted**2, axis=0))]
    assert_allclose(parts.rotated_loadings().abs(), wanted, atol=1e-6)
