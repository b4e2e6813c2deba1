"""The notebooks run, and their stored outputs are clean and agree with the prose."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
DECIMAL = re.compile(r"\d+\.\d+")
CONVENTIONS = {"0.05"}
LARGEST_FILE = 300_000

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def printed(notebook):
    return "\n".join(
        output.get("text") or output.data["text/plain"] for output in outputs(notebook)
    )


def kinds(notebook):
    return [output.get("name") or sorted(output.data) for output in outputs(notebook)]


def test_it_runs_without_warnings_and_shows_what_is_stored(path):
    fresh = runpy.run_path(str(FOLDER / "refresh.py"))["executed"](path)
    assert [out.text for out in outputs(fresh) if out.get("name") == "stderr"] == []
    assert kinds(fresh) == kinds(nbformat.read(path, as_version=4))


def test_the_stored_copy_is_small_and_free_of_paths(path):
    assert path.stat().st_size < LARGEST_FILE
    text = printed(nbformat.read(path, as_version=4))
    assert not re.search(r"site-packages|(/\w+){3}|it/s|\bat 0x", text)


def test_every_decimal_in_the_prose_is_printed(path):
    notebook = nbformat.read(path, as_version=4)
    prose = " ".join(c.source for c in notebook.cells if c.cell_type == "markdown")
    quoted = set(DECIMAL.findall(prose)) - CONVENTIONS
    assert quoted
    assert quoted - set(DECIMAL.findall(printed(notebook))) == set()
