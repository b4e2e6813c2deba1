"""Frames as pandas reads them from the files that people save."""

import ast
import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dimred.design import formula_design, frame_design

CLEAN = pd.DataFrame(
    {
        "kbit": [1.5, 2.25, 4.0, 3.5, 6.75, 5.0],
        "oral": [0.5, 1.5, 1.25, 3.0, 2.5, 4.5],
        "age": [7, 9, 8, 12, 11, 10],
        "sex": list("fmfmmf"),
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


def fitted(text):
    return formula_design("kbit ~ .", pd.read_csv(io.BytesIO(text.encode())))


def assert_clean(design):
    assert [name.strip() for name in design.names] == ["oral", "age", "sex[T.m]"]
    assert_allclose(
        design.x, np.column_stack([CLEAN.oral, CLEAN.age, CLEAN.sex == "m"])
    )
    assert_allclose(design.y[:, 0], CLEAN.kbit)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT + ",,,\n,,,\n\n",
        TEXT.replace("oral", " oral "),
    ],
    ids=["byte-order mark", "windows", "empty rows", "padded predictor"],
)
def test_harmless_variants_give_the_clean_result(text):
    assert_clean(fitted(text))


CAUSES = {
    "semicolons": (CLEAN.to_csv(index=False, sep=";"), "sep=';'"),
    "decimal commas": (CLEAN.to_csv(index=False, sep=";", decimal=","), "sep=';'"),
    "tabs": (CLEAN.to_csv(index=False, sep="\t"), r"sep='\\t'"),
    "spaces": (CLEAN.to_csv(index=False, sep=" "), "sep=' '"),
    "quoted commas": (CLEAN.to_csv(index=False, decimal=","), "decimal=','"),
    "title row": ("Study 1,,,\n" + TEXT, "header="),
    "short title row": ("Study 1\n" + TEXT, "header="),
    "no header": (BODY, "header"),
    "repeated header": (TEXT + TEXT, "header is repeated"),
    "empty column": (TEXT.replace("\n", ",\n"), "No values at all in 'Unnamed: 4'"),
    "padded": (TEXT.replace("kbit", "kbit "), "Did you mean 'kbit '"),
    "upper case": (HEADER.upper() + "\n" + BODY, "Did you mean 'KBIT'"),
    "misspelt": (TEXT.replace("kbit", "kbt"), "closest names are 'kbt'"),
    "saved index": (CLEAN.to_csv(), "index_col=0"),
}


@pytest.mark.parametrize("variant", CAUSES)
def test_other_variants_name_their_cause(variant):
    text, cause = CAUSES[variant]
    with pytest.raises(ValueError, match=cause):
        fitted(text)


def with_rows_under_the_header(*rows):
    return "\n".join([HEADER, *rows, BODY])


@pytest.mark.parametrize(
    "text",
    [
        with_rows_under_the_header(
            "Score,How often?,Age,Sex", '"{""ImportId"":1}",a,b,c'
        ),
        with_rows_under_the_header("Response,Response,Open-Ended Response,Response"),
        with_rows_under_the_header("points,,years,"),
        TEXT + "".join(f"1,.{code},1,f\n" for code in "abcdefgh"),
        TEXT + "1,#NULL!,1,f\n1,1,1,.\n1,1,-9 (refused),m\n",
        " ,1,1,f\n".join([HEADER + "\n", BODY]),
    ],
    ids=["qualtrics", "two headers", "units", "stata", "three codes", "first row"],
)
def test_following_the_advice_gives_the_clean_result(text):
    options = {"skiprows": [], "na_values": []}
    for _ in range(3):
        try:
            formula_design("kbit ~ .", pd.read_csv(io.StringIO(text), **options))
        except ValueError as error:
            name, value = re.search(r"(\w+)=(\[.*?\])", str(error)).groups()
            options[name] += ast.literal_eval(value)
    assert_clean(formula_design("kbit ~ .", pd.read_csv(io.StringIO(text), **options)))


def test_decimal_commas_and_a_missing_code_get_both_steps():
    with pytest.raises(ValueError, match=r"decimal=','.*na_values=\['.'\]"):
        formula_design("y ~ a", {"y": [1, 2, 4], "a": ["1,5", "2,5", "."]})


def test_the_wrong_separator_without_a_formula():
    with pytest.raises(ValueError, match="sep=';'"):
        frame_design(pd.read_csv(io.StringIO(CAUSES["decimal commas"][0])))


def test_excel(tmp_path):
    pytest.importorskip("openpyxl")
    CLEAN.to_excel(tmp_path / "data.xlsx", index=False)
    assert_clean(formula_design("kbit ~ .", pd.read_excel(tmp_path / "data.xlsx")))


def test_stata_with_blank_text_as_missing(tmp_path):
    blank = pd.concat([CLEAN, CLEAN.head(1).assign(sex="")]).astype({"age": "int8"})
    blank.to_stata(tmp_path / "data.dta", write_index=False)
    design = formula_design("kbit ~ .", pd.read_stata(tmp_path / "data.dta"))
    assert_clean(design)
    assert "sex (1)" in design.notes[0]


def test_spss_with_value_labels(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    coded = CLEAN.assign(sex=1.0 + (CLEAN.sex == "m"))
    labels = {"sex": {1.0: "f", 2.0: "m", 9.0: "not given"}}
    pyreadstat.write_sav(coded, str(tmp_path / "a.sav"), variable_value_labels=labels)
    assert_clean(formula_design("kbit ~ .", pd.read_spss(tmp_path / "a.sav")))
