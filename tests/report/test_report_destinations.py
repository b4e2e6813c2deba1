"""Summaries survive spreadsheets and narrow encodings."""

import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest

import dimred
from dimred.report import Facts, Summary, Table

NAMES = ["=1+1", "+ve affect", "-1", "@home", " =A1", "\t=A2", "a\r=A3"]
KBIT = dimred.datasets.load_kbit()
FEW = "kbit ~ Def1 + Def2 + Def3"
REPORTS = {
    "OLS": lambda: dimred.OLS.from_formula(FEW, KBIT).fit(),
    "PCR": lambda: dimred.PCR.from_formula("kbit ~ .", KBIT).fit(),
    "PLSR": lambda: dimred.PLSR.from_formula(FEW, KBIT).fit(),
    "SPCR": lambda: dimred.SPCR.from_formula(FEW, KBIT).fit(),
    "collinearity": lambda: dimred.collinearity(FEW, KBIT),
    "commonality": lambda: dimred.commonality(FEW, KBIT),
    "best_subsets": lambda: dimred.best_subsets(FEW, KBIT),
    "stepwise": lambda: dimred.stepwise(FEW, KBIT),
    "compare_methods": lambda: dimred.compare_methods(FEW, KBIT),
    "parallel_analysis": lambda: dimred.parallel_analysis(KBIT),
}


def cells(text):
    return [cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row]


@pytest.mark.parametrize("name", NAMES)
def test_no_text_in_any_place_starts_a_formula(name):
    frame = pd.DataFrame({name: [-2.5], "with": ["=B1"]}, pd.Index([name], name=name))
    nested = frame.set_index("with", append=True)
    blocks = [Facts({name: "@y", "F": -2.5}), Table(frame, name), Table(nested)]
    summary = Summary(name, blocks, [name])
    for part in [summary, *summary.tables]:
        found = cells(part.as_csv())
        live = [c for c in found if c.strip().startswith(("=", "+", "-", "@"))]
        assert {float(cell) for cell in live} == {-2.5}
    assert frame.index[0] == name


def test_escaped_names_can_be_read_back():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)))
    data.columns = ["y", "=1+1", "@home"]
    summary = dimred.OLS.from_formula("y ~ .", data).fit().summary()
    assert {"'=1+1", "'@home"} <= set(cells(summary.as_csv()))


@pytest.mark.parametrize("report", REPORTS)
def test_our_own_words_are_ascii(report):
    assert REPORTS[report]().summary().as_text().isascii()


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "cp437", "cp932", "utf-8"])
def test_any_name_prints_under_any_code_page(monkeypatch, encoding):
    data = KBIT.rename(columns={"Def1": "größe", "Def2": "Δ年"})
    report = dimred.collinearity(data[["größe", "Δ年", "Def3"]])
    summary = report.summary()
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    print(report, summary, *summary.tables)
    printed = stream.buffer.getvalue().decode(encoding)
    assert printed.count("Δ年" if encoding in ("cp932", "utf-8") else "\\u5e74") >= 3
    assert "Δ年" in summary.as_text()


def test_parallel_analysis_reports_its_seed():
    found = dimred.parallel_analysis(KBIT, 20, seed=4321)
    assert found.seed == 4321
    assert found.summary().frames[0].loc["Seed", "value"] == 4321
