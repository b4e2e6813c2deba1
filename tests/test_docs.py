"""Run the examples of the README and the manual, and build the manual.

A page's ``python`` blocks run in order, in one namespace. A ``text`` block that
directly follows one must be what it prints.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\s*^```text\n(?P<shown>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
SUMMARY_RULE = "=" * 40


def read(page):
    return page.read_text(encoding="utf-8")


def lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in read(p)], ids=name)
def test_examples_run_and_print_what_is_shown(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")  # pandas abridges frames to fit the terminal
    text, namespace = read(page), {"__name__": "__main__"}
    examples = list(EXAMPLE.finditer(text))
    assert len(examples) == text.count("```python"), "a block is indented or unclosed"
    try:
        for example in examples:
            # Padding makes a traceback give the line's number in the page.
            padding = "\n" * text.count("\n", 0, example.start("code"))
            exec(compile(padding + example["code"], page, "exec"), namespace)
            printed = capsys.readouterr().out
            if example["shown"] is not None:
                assert lines(printed) == lines(example["shown"])
    finally:
        plt.close("all")


def test_no_summary_is_shown_without_its_code():
    unchecked = [name(p) for p in PAGES if SUMMARY_RULE in EXAMPLE.sub("", read(p))]
    assert not unchecked


def test_first_command_prints_a_summary(capsys):
    text = read(README)
    command = re.search(r"^pip install \. && python -c (.*)$", text, re.MULTILINE)
    (code,) = shlex.split(command[1])
    exec(code, {})
    printed = capsys.readouterr().out
    assert "PCR Regression Results" in printed
    assert "3 (parallel analysis)" in printed


def test_readme_links_to_every_page_and_to_nothing_absent():
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", read(README))
    linked = {ROOT / target for target in targets}
    assert not {path for path in linked if not path.exists()}
    pages = {*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")}
    assert not pages - linked - {ROOT / "docs" / "index.md"}


def test_manual_builds_without_warnings(tmp_path):
    build = subprocess.run(
        [sys.executable, "-m", "sphinx", "-W", "-q", "docs", tmp_path],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert build.returncode == 0, build.stderr
    assert 'id="dimred.PCR.fit"' in read(tmp_path / "api" / "models.html")
