"""Imports run one way, and importing the package stays light."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from dimred.results.results import Results

PACKAGE = Path(__file__).parents[1] / "dimred"
MAY_USE = {
    "numerics": set(),
    "design": {"numerics", "options"},
    "inference": {"numerics", "options"},
    "report": {"numerics", "options"},
    "results": {"design", "inference", "numerics", "options", "report"},
    "models": {"design", "inference", "numerics", "options", "report", "results"},
}
MAY_USE["diagnostics"] = MAY_USE["models"] | {"models"}


def sources(layer=""):
    for path in (PACKAGE / layer).rglob("*.py"):
        yield path, ast.parse(path.read_text(encoding="utf-8"))


def imported(layer):
    for _, tree in sources(layer):
        for node in ast.walk(tree):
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


def test_no_files_import_each_other():
    modules = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): tree
        for path, tree in sources()
    }
    graph = {name: set() for name in modules}
    for name, tree in modules.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    member = f"{node.module}.{alias.name}"
                    graph[name].add(member if member in modules else node.module)
    assert "dimred.results.results" in graph["dimred.results.ols_results"]
    TopologicalSorter(graph).prepare()


def test_no_two_files_or_classes_share_a_name():
    names = Counter(path.name for path, _ in sources() if path.stem != "__init__")
    for _, tree in sources():
        names.update(node.name for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_results_are_at_most_three_deep():
    def depth(cls):
        return 1 + max(map(depth, cls.__subclasses__()), default=0)

    assert 2 <= depth(Results) <= 3


def test_import_loads_no_heavy_library():
    code = "import sys, dimred; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    loaded = set(run.stdout.split())
    assert "dimred.models.pcr" in loaded
    assert not loaded & {"matplotlib", "statsmodels", "sklearn", "scipy.stats"}
