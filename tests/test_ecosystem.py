"""Results in the regression tables of statsmodels and maketables."""

import docx
import pytest
import statsmodels.formula.api as smf
from maketables import ETable
from statsmodels.iolib.summary2 import summary_col

import dimred

DATA = dimred.datasets.load_kbit(60)
FORMULA = "kbit ~ Def1 + Def3 + Oral2 + Act_Eng"
METHODS = ["OLS", "PCR", "PLSR", "SPCR", "GramSchmidt"]


def fit(method, formula=FORMULA, **options):
    return getattr(dimred, method).from_formula(formula, DATA).fit(**options)


def stars(pvalue, levels=(0.05, 0.01, 0.001)):
    return "*" * sum(pvalue < level for level in levels)


@pytest.mark.parametrize("method", METHODS)
def test_summary_col_shows_each_method_beside_statsmodels(method):
    res, theirs = fit(method), smf.ols("kbit ~ Def3 + Samp1", DATA).fit()
    both = summary_col([theirs, res], stars=True, model_names=["theirs", "ours"])
    table = both.tables[0]
    for name, coef in res.params.items():
        row = table.index.tolist().index(name)
        starred = stars(res.pvalues[name], (0.1, 0.05, 0.01))  # fixed in statsmodels
        cells = [f"{coef:.4f}{starred}", f"({res.bse[name]:.4f})"]
        assert table["ours"].iloc[row : row + 2].tolist() == cells
    assert table.loc["Samp1", "ours"] == ""
    assert table.loc["R-squared Adj.", "ours"] == f"{res.rsquared_adj:.4f}"
    assert table.loc["R-squared", "ours"] in both.as_latex()


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_ols_columns_equal_statsmodels_in_both_tables(cov_type):
    theirs = smf.ols(FORMULA, DATA).fit(cov_type=cov_type, use_t=True)
    fits = [theirs, fit("OLS", cov_type=cov_type)]
    stats = ["N", "r2", "adj_r2", "aic", "bic", "fvalue", "se_type"]
    for table in (
        summary_col(fits, stars=True).tables[0],
        ETable(fits, model_stats=stats, coef_fmt="b* (se) t [ci95l, ci95u]").df,
    ):
        assert table.iloc[:, 0].tolist() == table.iloc[:, 1].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_maketables_shows_each_method(method):
    res = fit(method)
    table = ETable([res], coef_fmt="b:.4f* (se:.4f)", model_stats=["N", "se_type"])
    column = table.df.iloc[:, 0]
    assert column.name[0] == "kbit"
    assert column["stats"].tolist() == ["60", res.cov_type]
    for name, error in res.bse.dropna().items():
        cell = f"{res.params[name]:.4f}{stars(res.pvalues[name])} ({error:.4f})"
        assert column["coef", name] == cell
    assert "Oral2" in table.make(type="tex")
    assert "Oral2" in table.make(type="gt").as_raw_html()


def test_a_screened_predictor_has_no_error_and_no_stars():
    res = fit("SPCR", n_components=1, n_features=2)
    assert (
        ETable([res], coef_fmt="b:.1f* (se)").df.loc["coef", "Def1"].item() == "0.0 (-)"
    )
    assert summary_col([res], stars=True).tables[0].loc["Def1"].item() == "0.0000"


def test_maketables_names_each_of_several_responses():
    res = fit("PLSR", "kbit + Samp1 ~ Def1 + Def3")
    table = ETable(res).df
    assert table.columns.get_level_values(0).tolist() == ["kbit", "Samp1"]


def in_word(table, folder):
    """Save a table, and read back each row's cells."""
    table.save(type="docx", file_name=str(folder / "table.docx"), show=False)
    rows = docx.Document(folder / "table.docx").tables[0].rows
    return [[cell.text.strip() for cell in row.cells] for row in rows]


@pytest.mark.parametrize("rotate", [False, True])
def test_components_reach_word_with_their_outcome_rows_and_rsquared(rotate, tmp_path):
    res = dimred.PCR.from_formula(FORMULA, DATA, covariates="Samp1").fit(2)
    parts = res.components.rotated(names=["a", "b"]) if rotate else res.components
    both = DATA.join(parts.scores).assign(kbit=DATA["kbit"] / DATA["kbit"].std())
    theirs = smf.ols(f"kbit ~ {' + '.join(parts.names)} + Samp1", both).fit()
    rows = in_word(ETable([parts], coef_fmt="b:.3f"), tmp_path)
    assert rows[0][1] == "kbit"
    assert rows[2:7] == [
        *([name, f"{coef:.3f}"] for name, coef in theirs.params.iloc[1:].items()),
        ["Observations", "60"],
        ["R²", f"{theirs.rsquared:.3f}"],
    ]


def test_components_that_the_response_shaped_show_no_textbook_error():
    res = fit("PLSR", "kbit + Samp1 ~ Def1 + Def3", n_components=1)
    table = ETable(res.components, coef_fmt="b:.2f* (se)").df
    assert table.columns.get_level_values(0).tolist() == ["kbit", "Samp1"]
    coefs, pvalues = res.components.params.iloc[0], res.components.pvalues.iloc[0]
    cells = [f"{b:.2f}{stars(p)} (-)" for b, p in zip(coefs, pvalues, strict=True)]
    assert table.loc["coef", "PLS1"].tolist() == cells


def test_hierarchical_steps_reach_word_with_their_changes(tmp_path):
    steps = dimred.hierarchical("kbit", ["Def1", "Def3 + Oral2"], DATA)
    rows = in_word(ETable(steps, coef_fmt="b:.3f"), tmp_path)
    small, large = (
        smf.ols(f"kbit ~ Def1{more}", DATA).fit() for more in ("", " + Def3 + Oral2")
    )
    cells = {label: values for label, *values in rows}
    assert rows[0][1] == "kbit"
    assert cells["Def3"] == ["", f"{large.params['Def3']:.3f}"]
    assert cells["Observations"] == ["60", "60"]
    assert cells["R²"] == [f"{small.rsquared:.3f}", f"{large.rsquared:.3f}"]
    assert cells["R² change"][1] == f"{large.rsquared - small.rsquared:.3f}"
    assert cells["F change"][1] == f"{large.compare_f_test(small)[0]:.3f}"


def test_a_star_means_five_percent_only_in_tables_of_our_fits():
    res, theirs = fit("OLS", "kbit ~ ."), smf.ols(FORMULA, DATA).fit()
    weak = res.pvalues[res.pvalues.between(0.05, 0.1)].index
    assert len(weak)
    for ours in res, fit("PCR").components, fit("PLSR", "kbit + Samp1 ~ Def1 + Def3"):
        assert "* p < 0.05, ** p < 0.01, *** p < 0.001" in ETable(ours).notes
    assert (
        not ETable([res]).df.loc["coef"].loc[weak].iloc[:, 0].str.contains(r"\*").any()
    )
    assert "* p < 0.1," in ETable([theirs]).notes
    assert "* p < 0.2," in ETable([res], signif_code=[0.01, 0.1, 0.2]).notes


def test_maketables_prints_no_small_coefficient_as_zero():
    res = dimred.OLS.from_formula("kbit ~ I(Def3 * 1e4)", DATA).fit()
    cell = ETable([res], coef_fmt="b:.3f").df.iloc[0, 0]
    assert float(cell) == pytest.approx(res.params.iloc[1], rel=0.34)


def test_maketables_shows_events_and_auc():
    df = DATA.assign(kbit=DATA["kbit"] > 100)
    res = dimred.PCR.from_formula(FORMULA, df, family="binomial").fit()
    assert ETable([res]).df.iloc[:, 0]["stats"].to_dict() == {
        "Observations": "60",
        "Events": str(df["kbit"].sum()),
        "Cross-validated AUC": f"{res.auc_cv:.3f}",
    }


def test_components_show_the_measures_of_their_fit():
    df = DATA.assign(kbit=DATA["kbit"] > 100)
    res = dimred.PCR.from_formula(FORMULA, df, family="binomial").fit(2)
    own, whole = (ETable([one]).df.iloc[:, 0]["stats"] for one in (res.components, res))
    assert own.to_dict() == whole.to_dict()
    res = dimred.PCR.from_formula(FORMULA, DATA, covariates="Samp1").fit(2)
    shown = ETable([res.components], model_stats=["r2_change"]).df.iloc[-1, 0]
    assert float(shown) == pytest.approx(res.rsquared_change, abs=0.0005)
