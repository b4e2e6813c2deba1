"""Imports run one way, and importing the package stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "dimred"
MAY_USE = {
    "numerics": set(),
    "design": {"numerics", "options"},
    "inference": {"numerics", "options"},
    "report": {"numerics", "options"},
    "results": {"design", "inference", "models", "numerics", "options", "report"},
    "models": {"design", "inference", "numerics", "options", "report", "results"},
}
MAY_USE["diagnostics"] = MAY_USE["models"] | {"models"}


def imported(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("layer", MAY_USE)
def test_layers(layer):
    modules = list(imported(layer))
    assert {parts[1] for parts in modules if parts[0] == "dimred"} <= MAY_USE[layer] | {
        layer
    }
    outside = {parts[0] for parts in modules}
    assert layer == "design" or "patsy" not in outside
    assert layer not in ("numerics", "inference") or "pandas" not in outside


def test_import_loads_no_heavy_library():
    code = "import sys, dimred; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    loaded = set(run.stdout.split())
    assert "dimred.models.pcr" in loaded
    assert not loaded & {"matplotlib", "statsmodels", "sklearn", "scipy.stats"}
