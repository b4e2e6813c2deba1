"""Simulated frames for the diagnostics."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Four correlated predictors, a three-level factor and a response."""
    rng = np.random.default_rng(0)
    n = 80
    x = rng.normal(size=(n, 1)) + rng.normal(size=(n, 4)) * [0.2, 0.2, 1.0, 2.0] + 3
    data = pd.DataFrame(x, columns=list("abcd"))
    data["g"] = pd.cut(data.c + rng.normal(size=n), 3, labels=list("uvw")).astype(str)
    data["y"] = data.a - 0.5 * data.c + (data.g == "v") + rng.normal(size=n)
    return data


@pytest.fixture(params=["shifted", "enlarged", "shrunk"])
def moved(request, frame):
    """The same frame with a huge offset or in extreme units."""
    scale, shift = {"shifted": (1, 1e9), "enlarged": (1e12, 0), "shrunk": (1e-12, 0)}[
        request.param
    ]
    return frame.assign(**{name: frame[name] * scale + shift for name in "acy"})


@pytest.fixture
def wide():
    """Twelve rows of thirty predictors, two of which drive the response."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(12, 30))).add_prefix("x")
    return data.assign(y=2 * data.x3 - 2 * data.x20 + 0.1 * rng.normal(size=12))
