"""Other programs' results on real data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import pca_weights, pls_weights, refit

import dimred
from dimred import OLS, PCR, PLSR, SPCR, GramSchmidt


def close(found, wanted, rtol=1e-7, atol=0.0):
    if isinstance(wanted, dict):
        assert list(found.index) == list(wanted)
        wanted = list(wanted.values())
    assert_allclose(found, wanted, rtol=rtol, atol=atol)


@pytest.mark.parametrize(
    "name",
    ["anchovy_pcr", "hitters_pcr", "tecator_pcr", "hitters_plsr", "gasoline_plsr"],
)
def test_coefficients_jackknife_and_cross_validation(name, shared, expected):
    entry = expected[name]
    method = PCR if name.endswith("_pcr") else PLSR
    model = method.from_formula(
        entry["formula"], shared(entry["data"]), standardize=entry["standardize"]
    )
    res = model.fit(entry["n_components"])
    close(res.params, entry["params"])
    close(res.raw_bse, entry["jackknife_bse"])
    most = len(entry["x_share"])
    variance = model.fit(most).components.variance
    close(variance["x_share"], entry["x_share"])
    close(variance["y_cumulative"], entry["rsquared_by_count"])
    close(model.cross_validate(most).rmsep, entry["loo_rmsep_from_0"])


def test_anchovy_components(shared, expected):
    entry = expected["anchovy_pcr"]
    model = PCR.from_formula("anchovy ~ .", shared("anchovy"))
    res = model.fit(2, cov_type="nonrobust")
    parts = res.components
    close(parts.params.abs(), np.abs(entry["alpha"]))
    close(parts.bse, entry["alpha_se"])
    close(parts.tvalues.abs(), np.abs(entry["alpha_t"]))
    close(parts.pvalues, entry["alpha_p"])
    for name in ("rsquared", "rsquared_adj", "fvalue", "std_params", "vif"):
        close(getattr(res, name), entry[name])
    close(res.std_bse, entry["textbook_std_bse"])


def test_effective_degrees_of_freedom(shared, expected):
    model = PLSR.from_formula("Salary ~ . - Player", shared("hitters"))
    wanted = expected["hitters_plsr"]["effective_df_with_intercept_from_0"][1:]
    close([model.fit(k + 1).effective_df for k in range(len(wanted))], wanted)


@pytest.mark.parametrize("algorithm", ["nipals", "simpls"])
def test_three_responses(algorithm, shared, expected):
    entry = expected[f"tecator_three_responses_{algorithm}"]
    res = PLSR.from_formula(
        entry["formula"], shared("tecator"), algorithm=algorithm
    ).fit(5)
    for name, wanted in entry["std_params"].items():
        close(res[name].std_params, wanted)


def test_supervised_components(shared, expected):
    entry = expected["eyedata_spcr"]
    res = SPCR.from_formula(entry["formula"], shared("eyedata")).fit(2, threshold=0.65)
    assert res.selected == entry["selected"]
    close(res.rsquared, entry["rsquared"])
    close(res.fittedvalues, entry["fittedvalues"])


def test_varimax(shared, expected):
    entry, data = expected["holzinger_varimax"], shared("holzinger_swineford")
    res = PCR(data[entry["response"]], data[entry["predictors"]]).fit()
    assert res.n_components == 4
    close(res.eigenvalues, entry["eigenvalues"])
    wanted, found = (
        np.array(entry["loadings"]),
        res.components.rotated_loadings().to_numpy(),
    )
    wanted = wanted[:, np.argmax(np.abs(found.T @ wanted), axis=1)]
    close(found * np.sign(np.sum(found * wanted, axis=0)), wanted, rtol=1e-5)


def test_bodyfat_to_its_printed_digits(shared, expected):
    entry = expected["bodyfat_collinearity"]
    res = OLS.from_formula(entry["model"], shared("bodyfat_kutner")).fit()
    for found, name, atol in [
        (res.params, "coefficients", 5e-7),
        (res.bse, "standard_errors", 5e-7),
        (res.tvalues, "t", 5e-6),
        (res.pvalues, "p", 5e-6),
        (res.conf_int()[0], "ci95_lower", 2e-6),
        (res.conf_int()[1], "ci95_upper", 2e-6),
        (res.std_params, "standardized_coefficients", 5e-7),
        (res.tolerance, "tolerance", 5e-7),
        (res.rsquared, "r_squared", 5e-7),
        (res.rsquared_adj, "adj_r_squared", 5e-7),
        (res.scale**0.5, "residual_sd", 5e-7),
        (res.ess, "ss_regression", 5e-7),
        (res.fvalue, "f", 5e-7),
    ]:
        close(found, entry[name], rtol=0, atol=atol)


def test_gram_schmidt(shared, expected):
    entry = expected["anchovy_gram_schmidt"]
    res = GramSchmidt.from_formula(entry["formula"], shared("anchovy")).fit()
    close(res.tvalues.iloc[1:] ** 2, entry["f"])
    close(res.anova()["sum_sq"], list(entry["sequential_ss"].values()))


def test_prestige_blocks(shared, expected):
    entry = expected["prestige_blocks"]
    steps = dimred.hierarchical(
        "prestige",
        entry["blocks"],
        shared("prestige"),
    )
    assert [res.nobs for res in steps.results] == [entry["nobs"]] * 3
    close(steps.table["rsquared"], entry["rsquared"])
    close(steps.table["f_change"].iloc[1:], entry["f_change_from_block_2"])
    close(steps.table["df_num"].iloc[1:], entry["df_change_from_block_2"])
    close(steps.table["pvalue"].iloc[1:], entry["p_from_block_2"])
    close(
        steps.results[-1].model.fit(cov_type="HC3").bse, list(entry["hc3_bse"].values())
    )


def test_hald_constraints(shared, expected):
    entry = expected["hald_constraints"]
    model = OLS.from_formula("y ~ .", shared("hald_cement"))
    hypothesis = entry["hypothesis"]
    for test in (
        model.fit().f_test(hypothesis),
        model.fit_constrained(hypothesis).constraint_test,
    ):
        close([test.fvalue, test.pvalue], [entry["fvalue"], entry["pvalue"]])


@pytest.mark.parametrize(
    ("name", "digits"),
    [
        ("Filip", 7),
        *((name, 12) for name in ("Longley", "Pontius", "Norris", "NoInt1", "NoInt2")),
    ]
    + [(f"Wampler{i}", 6.5) for i in range(1, 6)],
)
def test_nist_digits(name, digits, shared, nist):
    entry = nist[name]
    powers = range(2, (entry["polynomial_degree"] or 1) + 1)
    formula = (
        "y ~ ."
        + "".join(f" + I(x**{d})" for d in powers)
        + " - 1" * (not entry["intercept"])
    )
    res = OLS.from_formula(formula, shared(entry["file"])).fit()
    close(res.params, entry["coefficients"], rtol=10.0**-digits)
    close(res.rsquared, entry["r_squared"])
    if entry["residual_sd"]:
        close(res.bse, entry["standard_deviations"], rtol=1e-6)
        assert res.f_pvalue <= 1


@pytest.mark.parametrize(("method", "rule"), [(PCR, pca_weights), (PLSR, pls_weights)])
def test_thirty_components_of_ill_conditioned_spectra(method, rule, shared):
    data = shared("tecator")
    x, y = data.filter(like="x_").to_numpy(), data["fat"].to_numpy()
    close(method(y, x).fit(30).params, refit(rule, x, y, 30))


@pytest.mark.parametrize("method", [PCR, PLSR])
def test_count_is_held_to_the_rank(method, shared):
    model = method.from_formula("log_RAI ~ . - obsnam - set", shared("penta").head(15))
    with pytest.raises(ValueError, match="rank of the predictors, which is 11"):
        model.fit(12)
    x = model.design.x
    least = min(
        np.linalg.matrix_rank(np.delete(x, i, 0) - np.delete(x, i, 0)[0])
        for i in range(15)
    )
    assert model.cross_validate(14).rmsep.index[-1] == least < 11
    with pytest.raises(
        ValueError, match=r"rank, \d+, that the predictors have in one fold"
    ):
        model.fit(11).summary()


@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
def test_thousands_of_genes_form_no_square_matrix(method, shared):
    import tracemalloc

    data = shared("riboflavin")
    tracemalloc.start()
    text = str(method.from_formula("y ~ . - sample", data).fit().summary())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "of 4,088 predictors" in " ".join(text.split())
    assert peak < 8 * 4088**2
