import csv
import io
import pickle
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from statsmodels.iolib.table import SimpleTable

from dimred.report import Displayed, Facts, PValue, Summary, Table

AWKWARD = ["<b>x</b>", "a_b%{^}", "$5 & $6", r"\(z\) ~#", "[1]", "*", "größe β²"]


class Page(HTMLParser):
    """The tags of some HTML and its runs of text, as a browser would see them."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.runs = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.runs.append(data)


def numbers(rows, columns):
    values = np.random.default_rng(0).normal(size=(len(rows), len(columns)))
    return pd.DataFrame(values, rows, columns)


def everywhere(name):
    frame = pd.DataFrame({name: [(name,)]}, pd.Index([name], name=name))
    return Summary(name, [Facts({name: name}), Table(frame, name)], [name])


@pytest.fixture
def summary():
    frame = pd.DataFrame({"coef": [1.23456, -20.0], "p": [1e-9, 0.25]}, ["a", "b"])
    facts = Facts({"R-squared": 0.72814, "Prob": PValue(2e-7), "Rows": 13})
    table = Table(frame, "Predictors", ["p"], frame[["coef"]] > 0)
    return Summary("Fit", [facts, table], ["A note."])


def test_text(summary):
    assert [line.split() for line in str(summary).splitlines() if "==" not in line] == [
        ["Fit"],
        ["R-squared:", "0.728", "Rows:", "13"],
        ["Prob:", "<0.001"],
        ["Predictors"],
        ["coef", "p"],
        ["-" * 78],
        ["a", "1.235#", "<0.001"],
        ["b", "-20.000", "0.250"],
        [],
        ["Notes:"],
        ["[1]", "A", "note."],
    ]


def test_decimal_points_line_up_despite_stars(summary):
    a, b = (line for line in str(summary).splitlines() if line[:2] in ("a ", "b "))
    assert (a.index("."), a.rindex(".")) == (b.index("."), b.rindex("."))


def test_marked_cells_are_bold(summary):
    assert summary.as_html().count("<strong>") == 1
    assert "<strong>1.235</strong>" in summary.as_html()
    assert r"a & \textbf{1.235} & \textless{}0.001 \\" in summary.as_latex()
    assert r"b & $-$20.000 & 0.250 \\" in summary.as_latex()


def test_frames_and_csv_are_unrounded(summary):
    assert summary.frames[0].loc["Prob", "value"] == 2e-7
    edited = summary.frames[1]
    edited.iloc[0, 0] = 0
    assert summary.frames[1].iloc[0, 0] == 1.23456
    rows = list(csv.reader(io.StringIO(summary.as_csv())))
    assert ["a", "1.23456", "1e-09"] in rows
    assert ["Prob", "2e-07"] in rows


def test_tables_are_statsmodels_tables(summary):
    facts, table = summary.tables
    assert isinstance(table, SimpleTable)
    assert facts.data[0] == ["R-squared:", "0.728", "Rows:", "13"]
    assert table.data[1] == ["a", "1.235", "<0.001"]
    assert table.as_csv().splitlines()[1] == "a,1.235,<0.001"
    assert "&lt;0.001" in table.as_html()
    assert r"\textless{}0.001" in table.as_latex_tabular()
    assert "1.235#" in str(table)


def test_displayed_objects_show_their_summary(summary):
    class Report(Displayed):
        def summary(self):
            return summary

    assert repr(Report()) == str(Report()) == summary.as_text()
    assert Report()._repr_html_() == summary.as_html()


def test_pickle(summary):
    assert str(pickle.loads(pickle.dumps(summary))) == str(summary)


@pytest.mark.parametrize("n_columns", [1, 8, 40])
def test_long_names_and_many_columns_fit_the_page_and_lose_no_number(n_columns):
    names = [f"{'long ' * 12}{i} {'name ' * 12}" for i in range(40)]
    frame = numbers(names[:5], names[:n_columns]).abs() + 1
    terms = pd.DataFrame({"terms": [tuple(names)], "cp": [3.5]})
    blocks = [Facts({"Formula": " + ".join(names), names[0]: 1}), Table(terms)]
    text = str(Summary(names[0], [*blocks, Table(frame, names[1])], ["word " * 90]))
    assert max(map(len, text.splitlines())) <= 100
    assert {f"{value:.3f}" for value in frame.to_numpy().flat} <= set(text.split())
    assert text.count("word") == 90


def test_loadings_share_one_format():
    frame = pd.DataFrame({"PC1": [0.9, 1e-5], "PC2": [0.04, -1e-17]})
    assert Summary("", [Table(frame)]).tables[0].data[1:] == [
        ["0", "0.900", "0.040"],
        ["1", "1e-05", "0.000"],
    ]


def test_a_column_of_small_coefficients_keeps_its_digits():
    frame = pd.DataFrame({"PCR": [2.5e-4], "SPCR": [0.3]})
    assert Summary("", [Table(frame)]).tables[0].data[1] == ["0", "0.000250", "0.300"]


def test_pandas_features():
    index = pd.MultiIndex.from_tuples([(1, "a"), (1, "a")], names=["size", "term"])
    columns = {"n": pd.array([1, None], "Int64"), 900: pd.array([2.5, None], "Float64")}
    frame = pd.DataFrame(columns, index)
    summary = Summary("", [Table(frame, marked=frame > 2), Table(frame.iloc[:0])])
    assert summary.tables[0].data == [
        ["size", "term", "n", "900"],
        ["1", "a", "1", "2.500"],
        ["1", "a", "-", "-"],
    ]
    assert str(summary).count("#") == 1


@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text_in_html(name):
    page = Page(everywhere(name).as_html())
    assert "b" not in page.tags
    assert "".join(page.runs).count(name) >= 9
    # MathJax needs a delimiter and its contents in one run.
    assert all(len(run) == 1 for run in page.runs if "$" in run or "\\" in run)


def test_names_stay_text_in_latex():
    latex = everywhere("a_b%{^}$\\").as_latex()
    assert latex.count(r"a\_b\%\{\textasciicircum{}\}\$\textbackslash{}") == 9


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path, summary):
    wide = Summary("Wide", [Table(numbers(AWKWARD, range(30)))])
    body = "\n".join(s.as_latex() for s in [summary, wide, *map(everywhere, AWKWARD)])
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}"
        rf"\begin{{document}}{body}\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 0, run.stdout[-800:]


def test_latex_keeps_long_names_whole_and_can_be_a_numbered_table():
    name = "reading" * 20
    summary = Summary("A fit", [Table(pd.DataFrame({"coef": [1.5]}, [name]))])
    code = summary.as_latex(caption="50% of R", label="tab:fit")
    assert name in code
    assert code.startswith("\\begin{table}\n\\caption{50\\% of R}\n\\label{tab:fit}")
    with pytest.raises(ValueError, match="label"):
        summary.as_latex(label="a}b")


def test_a_long_fact_leaves_the_others_in_their_columns():
    sheet = Facts({"a": "x" * 60, "b": 1, "c": 2, "d": 3}).formatted()
    assert [name for name, _ in sheet.rows[0]] == ["b:", "c:"]
