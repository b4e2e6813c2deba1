"""The study's own parts: its populations' truths, its resuming and its page."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.calibration import Cell, Promise, page, runner, truth
from benchmarks.calibration.__main__ import FOLDER, PAGE
from benchmarks.calibration.catalogue import POPULATIONS
from dimred import PCR, PLSR


@pytest.mark.parametrize("name", POPULATIONS["tuning"])
def test_draws_have_the_stated_moments(name):
    population = POPULATIONS["tuning"][name](12)
    # A lognormal's kurtosis is 114, so its variance needs far more rows.
    n = 500_000 if population.tails == "lognormal" else 40_000
    x, y = population.draw(n, np.random.default_rng(0))
    assert_allclose(x.T @ x / n, population.correlation, atol=0.06)
    assert_allclose(x.T @ y / n, population.covariance, atol=0.04)


@pytest.mark.parametrize(
    ("method", "solve"), [(PCR, truth.pcr_coefficients), (PLSR, truth.pls_coefficients)]
)
def test_true_coefficients_are_those_of_a_huge_sample(method, solve):
    population = POPULATIONS["tuning"]["strong factors"](12)
    x, y = population.draw(100_000, np.random.default_rng(0))
    expected = solve(population.correlation, population.covariance, 2)
    assert_allclose(method(y, x).fit(2).params.iloc[1:], expected, atol=0.01)


def test_a_stopped_run_resumes_without_repeating_a_draw(tmp_path):
    seen = []

    def measure(rng):
        seen.append(rng.random())
        if len(seen) == 3:
            raise KeyboardInterrupt
        return {"mean": seen[-1], "ratio": (seen[-1], 2 * seen[-1])}

    cells, path = [Cell("uniform", (1, 1), "none", measure, 5)], tmp_path / "a.csv"
    with pytest.raises(KeyboardInterrupt):
        runner.run(cells, "tuning", path)
    for _ in range(2):
        runner.run(cells, "tuning", path)
    assert len(seen) == 6
    assert_allclose(pd.read_csv(path)["value"], [np.mean([*{*seen}]), 0.5], atol=1e-5)


def test_a_promise_names_its_worst_cell():
    results = pd.DataFrame(
        {"shape": ["13 × 13", "60 × 18", "60 × 2,000"], "value": [0.5, 0.96, 0.88]}
    ).assign(population="noise", method="PCR", measure="m", standard_error=0.01)
    assert Promise("Covers", "m", least=0.9, where="n > 13").row(results) == [
        "Covers",
        "≥90%",
        "88.0% to 96.0%",
        "1/2: PCR, noise, 60×2,000 (±1.0%)",
    ]


def test_the_page_shows_the_stored_results():
    text = PAGE.read_text(encoding="utf-8")
    for path in FOLDER.glob("results/*.reporting.csv"):
        name = path.name.split(".")[0]
        study = import_module(f"benchmarks.calibration.studies.{name}")
        assert page.table(study.PROMISES, path) in text, name
