"""Fixtures for the reference data, which are kept outside the repository."""

import json
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

matplotlib.use("Agg")

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def reference_file(name):
    path = REFERENCE_DATA / name
    if not path.exists():
        pytest.skip(f"{name} is not distributed with dimred, and is not at {path}")
    return path


@pytest.fixture(scope="session")
def shared():
    """Read a reference data set by name, as in ``shared("anchovy")``."""
    return lambda name: pd.read_csv(reference_file(f"{name.removesuffix('.csv')}.csv"))


@pytest.fixture(scope="session")
def expected():
    """Other programs' results on the reference data."""
    return json.loads(reference_file("expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def nist():
    """NIST's certified values."""
    return json.loads(reference_file("nist_certified.json").read_text(encoding="utf-8"))
