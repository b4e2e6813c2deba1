"""Imports run one way, and importing the package stays light."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import dimred
from dimred.families import FAMILIES
from dimred.models.model import Model
from dimred.report import Displayed

PACKAGE = Path(__file__).parents[1] / "dimred"
MAY_USE = {
    "numerics": set(),
    "design": {"numerics", "options"},
    "inference": {"numerics", "options"},
    "report": {"numerics", "options"},
    "results": {"design", "inference", "numerics", "options", "report"},
    "models": {"design", "inference", "numerics", "options", "report", "results"},
}
MAY_USE["families"] = MAY_USE["models"].copy()
MAY_USE["models"].add("families")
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
    used = {parts[1] for parts in modules if parts[0] == "dimred"}
    assert used <= MAY_USE[layer] | {layer, "arrays"}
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


def test_no_class_has_more_than_four_ancestors():
    """Mixins count: a reader must look in each of them for a name."""

    def descendants(cls):
        return [cls, *(c for sub in cls.__subclasses__() for c in descendants(sub))]

    def ancestors(cls):
        ours = [c for c in cls.__mro__[1:] if c.__module__.startswith("dimred")]
        return [c for c in ours if c is not Displayed]

    classes = [c for top in (Displayed, Model) for c in descendants(top)]
    assert len(ancestors(dimred.PLSR.results_class)) >= 2
    assert [c for c in classes if len(ancestors(c)) > 4] == []


def asks_for_the_family(node):
    """Recognize a comparison with a family's name or class, or a look-up by one."""
    classes = {type(f).__name__ for f in FAMILIES.values()}
    classes |= {
        "LikelihoodFamily",
        "Logistic",
        "PartialLikelihood",
        "PoissonLikelihood",
    }
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
        return bool(classes & set(re.findall(r"\w+", ast.unparse(node.args[1]))))
    if isinstance(node, ast.Compare | ast.MatchValue):
        words = {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
        guess = re.search(r"design\.(status|classes) is ", ast.unparse(node))
        return bool(guess or words & set(FAMILIES))
    if isinstance(node, ast.Subscript):
        return bool(re.search(r"family(\.name)?$", ast.unparse(node.slice)))
    return False


@pytest.mark.parametrize(
    "code",
    [
        "model.family == 'cox'",
        "family.name in ('binomial', 'poisson')",
        "isinstance(family, Cox | Binomial)",
        "WORDS[model.family]",
        "design.status is None",
    ],
)
def test_the_ways_to_ask_for_a_family_are_recognized(code):
    assert asks_for_the_family(ast.parse(code).body[0].value)


def test_only_the_families_know_which_family_a_fit_has():
    asking = [
        f"{path.name}: {ast.unparse(node)}"
        for path, tree in sources()
        if path.relative_to(PACKAGE).parts[0] not in ("families", "design")
        for node in ast.walk(tree)
        if asks_for_the_family(node)
    ]
    assert asking == []


def test_import_loads_no_heavy_library():
    code = "import sys, dimred; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    loaded = set(run.stdout.split())
    assert "dimred.models.pcr" in loaded
    assert not loaded & {"matplotlib", "statsmodels", "sklearn", "scipy.stats"}
