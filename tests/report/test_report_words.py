"""Figures in APA style, and what reaches Word."""

import io
import re

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.image import imread

import dimred
from dimred.report import Paragraph, Summary, Table, apa

quick = settings(max_examples=200, deadline=None, derandomize=True)
DATA = dimred.datasets.load_kbit(100)


def in_word(*reports):
    file = io.BytesIO()
    dimred.to_docx(file, *reports)
    return docx.Document(file)


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


@quick
@given(st.floats(1e-5, 1e8), st.sampled_from([-1, 1]))
def test_a_number_reads_back_and_is_never_zero(size, sign):
    for style, tolerance in (apa.number, 0.05), (apa.statistic, 0.34):
        shown = float(style(sign * size).replace(",", ""))
        assert shown == pytest.approx(sign * size, rel=tolerance)


@quick
@given(st.floats(0.045, 0.055) | st.floats(0, 1))
def test_a_p_value_stays_on_its_side_of_the_level(pvalue):
    text = apa.p(pvalue)
    assert re.fullmatch(r"p [=<>] \.\d{3,4}", text)
    assert (float(text[4:]) < 0.05) == (pvalue < 0.05)


def test_figures_follow_apa():
    assert apa.test("t", -2.345, [11.0], 1e-9) == "t(11) = -2.35, p < .001"
    assert apa.test("F", 0.004, [1, np.inf], 0.9999) == "F(1, ∞) = 0.004, p > .999"
    assert [apa.percent(x) for x in (0, 0.0004, 0.5, 0.9991, 1)] == [
        *("0%", "0.04%", "50%", "99.9%", "100%")
    ]
    assert apa.listing([*"abc"], 2) == "a, b and c"


def test_each_reference_is_found_by_its_citation():
    text = Paragraph(
        "(Wang et al., 2020; Cox, 1972) (van Buuren & Groothuis-Oudshoorn, 2011) "
        "(Wold et al., 2001), but not Firth, 1993"
    )
    assert [entry[:4] for entry in text.references] == ["Cox,", "van ", "Wang", "Wold"]


def test_a_table_has_apas_columns_and_stars():
    rows = [[1.234, 0.5, 0.0312, 0.25, 2.22, -0.351], [-2, 1, 0.07, -4, 0.1, np.nan]]
    names = ["coef", "std err", "P>|t|", "[0.05", "0.95]", "r"]
    frame = pd.DataFrame(rows, ["a", "b"], names)
    starred = frame[["P>|t|"]].set_axis(["coef"], axis=1)
    paper = in_word(Table(frame, "Fit", ["P>|t|"], shares=["r"], starred=starred))
    assert cells(paper.tables[0]) == [
        ["", "B", "SE", "p", "90% CI", "r"],
        ["a", "1.23*", "0.50", ".031", "[0.25, 2.22]", "−.35"],
        ["b", "−2.00", "1.00", ".070", "[−4.00, 0.10]", ""],
    ]
    assert [p.text for p in paper.paragraphs] == [
        *("Table 1", "Fit", "Note. *p < .05. **p < .01. ***p < .001.")
    ]


def test_a_frames_intervals_claim_no_level():
    frame = dimred.OLS.from_formula("kbit ~ Def1", DATA).fit().summary_frame(0.1)
    assert cells(in_word(frame).tables[0])[0][5] == "CI"


@pytest.mark.parametrize("names", [["[1", "2]"], ["[e", "f]"]])
def test_brackets_in_users_headings_make_no_interval(names):
    paper = in_word(pd.DataFrame([[1.5, 2.5]], ["a"], names))
    assert cells(paper.tables[0]) == [["", *names], ["a", "1.50", "2.50"]]


def test_text_figures_and_frames_come_in_order_with_their_references():
    res = dimred.PCR.from_formula("kbit ~ .", DATA).fit()
    text = "As before (Horn, 1965), F(2, 9) = 3.1, p = .09."
    paper = in_word(text, {"Scree": res.plot_scree(), "All": res.summary_frame()})
    texts = [p.text for p in paper.paragraphs if p.text]
    assert texts[:-1] == [text, "Figure 1", "Scree", "Table 1", "All", "References"]
    assert texts[-1].startswith("Horn, J. L. (1965)")
    assert [run.text for run in paper.paragraphs[0].runs if run.italic] == ["F", "p"]
    assert len(paper.inline_shapes) == 1
    assert cells(paper.tables[0])[2][4] == apa.probability(res.pvalues.iloc[1])


@pytest.mark.parametrize("name", ["<w:b/>&amp;", "*a* _b_", "=1+1 {PAGE}", "größe β²"])
def test_users_text_stays_text(name):
    frame = pd.DataFrame({name: [1.5], "bell\x07": [2.5]}, [name])
    paper = in_word(Summary(name, [Table(frame)], [name], [name]))
    assert [p.text for p in paper.paragraphs] == [name, "Table 1", name, name]
    assert cells(paper.tables[0]) == [["", name, "bell "], [name, "1.50", "2.50"]]


def test_a_wide_table_is_split_and_loses_no_column():
    frame = pd.DataFrame(np.ones((2, 40)), columns=[f"item{j}" for j in range(40)])
    tables = in_word(frame).tables
    assert len(tables) > 1
    assert [name for t in tables for name in cells(t)[0][1:]] == list(frame)


def test_what_cannot_be_written_is_refused_before_the_file_is(tmp_path):
    path = tmp_path / "paper.docx"
    with pytest.raises(TypeError, match="file's name and then"):
        dimred.to_docx(DATA, path)
    with pytest.raises(TypeError, match="not a PCR"):
        dimred.to_docx(path, dimred.PCR.from_formula("kbit ~ .", DATA))
    with pytest.raises(ValueError, match="too large for Word"):
        dimred.to_docx(path, pd.DataFrame(np.ones((3000, 10))))
    assert not path.exists()


@pytest.mark.parametrize("covariates", [None, "CALPEng"])
def test_reliability_is_cronbachs_alpha_of_the_keyed_items(covariates):
    res = dimred.PCR.from_formula("kbit ~ .", DATA, covariates=covariates).fit(3)
    parts = res.components.rotated()
    loadings, home = parts.loadings, parts.loadings.abs().idxmax(axis=1)
    assert (loadings.min() < -0.5).any()  # one item must be reversed
    for name, alpha in parts.reliability.items():
        items = home.index[home == name]
        keyed, k = DATA[items] * np.sign(loadings.loc[items, name]), len(items)
        expected = k / (k - 1) * (1 - keyed.var().sum() / keyed.sum(axis=1).var())
        assert alpha == pytest.approx(expected)
        assert f"{apa.share(expected)} for {name}" in parts.paragraph()


def test_the_hierarchical_table_has_each_steps_coefficients_and_change():
    small, large = (
        smf.ols(f, DATA).fit() for f in ("kbit ~ Def3", "kbit ~ Def3 + Oral2")
    )
    beta = large.params["Oral2"] * DATA["Oral2"].std() / DATA["kbit"].std()
    figures = [
        large.params["Oral2"],
        large.bse["Oral2"],
        *large.conf_int().loc["Oral2"],
    ]
    for steps in (
        dimred.hierarchical("kbit", ["Def3", "Oral2"], DATA),
        dimred.compare(small, large),
    ):
        head, *rows = cells(in_word(steps).tables[0])
        assert head == ["", "B", "SE", "95% CI", "β", "p", "R²", "ΔR²"]
        assert [row[0].strip() for row in rows] == [
            *("Step 1", "Intercept", "Def3", "Step 2", "Intercept", "Def3", "Oral2")
        ]
        shown = re.findall(r"-?[\d.]+", " ".join(rows[-1][1:5]).replace("−", "-"))
        assert list(map(float, shown)) == pytest.approx([*figures, beta], abs=0.005)
        shares = [large.rsquared, large.rsquared - small.rsquared]
        assert list(map(float, rows[3][-2:])) == pytest.approx(shares, abs=0.005)


def test_a_label_past_the_edge_of_a_figure_reaches_word():
    figure = Figure(figsize=(2, 2))
    figure.subplots().set_yticks([0.5], ["a name far longer than the margin"])
    (image,) = in_word(figure).part.package.image_parts
    pixels = imread(io.BytesIO(image.blob))
    assert pixels.shape[1] > 1.5 * pixels.shape[0]


def column(table, heading):
    head, *rows = cells(table)
    return [row[head.index(heading)] for row in rows]


def test_each_t_has_its_degrees_of_freedom():
    df = DATA.assign(site=np.arange(100) // 9, half=np.arange(100) % 2)
    model = dimred.OLS.from_formula("kbit ~ Def3 + Oral2", df)
    assert column(in_word(model.fit()).tables[0], "df") == ["97"] * 3
    res = model.fit(groups="site")
    assert res.df_inference.round(1).nunique() == 3
    for table in in_word(res, res.summary(xname=["a", "b", "b"])).tables[::2]:
        shown = list(map(float, column(table, "df")))
        assert shown == pytest.approx(res.df_inference.tolist(), abs=0.005)
    parts = dimred.PCR.from_formula("kbit ~ .", DATA).fit(2).components.rotated()
    assert column(in_word(parts).tables[0], "df") == ["99"] * 2
    slopes = in_word(parts.moderation(df["half"])).tables[1]
    assert column(slopes, "df") == ["", "99", "99"] * 2


def test_a_coefficient_fixed_at_zero_keeps_its_row():
    res = dimred.OLS.from_formula("kbit ~ Def1 + Def3", DATA)
    paper = in_word(res.fit_constrained("Def1 = 0"))
    assert column(paper.tables[0], "") == ["Intercept", "Def1", "Def3"]
    assert column(paper.tables[0], "df") == ["98", "", "98"]


def test_a_fit_and_its_components_repeat_no_sentence():
    def text(*reports):
        return " ".join(p.text for p in in_word(*reports).paragraphs)

    df = DATA.assign(w=np.linspace(1, 3, 100))
    res, other = (
        dimred.PCR.from_formula(f"{y} ~ Def1 + Def3 + Oral1", df, weights="w").fit(2)
        for y in ("kbit", "Act_Eng")
    )
    parts = res.components.rotated()
    for start in "We specified 2", "They held", "Cases were weighted":
        assert text(res, parts).count(start) == text(parts, res).count(start) == 1
        assert text(other, parts).count(start) == 2


def test_performance_has_a_title_and_the_level_of_its_intervals():
    res = dimred.PCR.from_formula("kbit ~ .", DATA, covariates="Act_Eng").fit(2)
    paper = in_word(res.performance(0.1), {"Mine": res.validate(DATA).performance()})
    assert [p.text for p in paper.paragraphs] == [
        *("Table 1", "Prediction of Held-Out Cases", "Table 2", "Mine")
    ]
    heads = [cells(table)[0][2::3] for table in paper.tables]
    assert heads == [["90% CI"] * 2, ["95% CI"] * 2]
    head, *rows = cells(paper.tables[0])
    assert [head[3], *(row[0] for row in rows)] == ["covariates only", "R²", "RMSE"]


def test_p_values_that_are_not_those_of_t_are_said_to_be_permuted():
    parts = dimred.PCR.from_formula("kbit ~ .", DATA).fit(2).components
    for report in parts, parts.rotated():
        note = next(p.text for p in in_word(report).paragraphs if p.text[:4] == "Note")
        assert ("come from permutations" in note) == (report is parts)
