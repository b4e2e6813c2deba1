"""The names of levels, the order of rows and columns, and units change nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from refit import simulated

from dimred import OLS, PCR, PLSR, SPCR

quick = settings(max_examples=8, deadline=None, derandomize=True, database=None)
CHANGES = {
    "seed": st.integers(0, 10_000),
    "names": st.permutations(["a", "b", "c", "d"]),
    "units": st.lists(st.sampled_from([1e-9, 0.37, 1, 1e6]), min_size=6, max_size=6),
}


def survey(seed):
    """Items with tied values, a site that one row has, and classes of three rows."""
    data = simulated(36, 6, seed).round({f"x{j}": 0 for j in range(6)})
    sites = ["a", *np.resize(["b", "c", "d"], 35)]
    sexes = np.resize(["a", "a", "a", "b", "b"], 36)
    return data.assign(site=sites, sex=sexes, room=np.arange(36) // 3)


def changed(data, seed, names, units):
    rng, relabel = np.random.default_rng(seed), dict(zip("abcd", names, strict=True))
    return (
        data.assign(
            site=data.site.map(relabel),
            sex=data.sex.map(relabel),
            room=rng.permutation(12)[data.room],
            **{f"x{j}": unit * data[f"x{j}"] for j, unit in enumerate(units)},
        )
        .sample(frac=1, random_state=seed)
        .sample(frac=1, axis=1, random_state=seed)
    )


@pytest.mark.parametrize("model", [PCR, PLSR, SPCR])
@pytest.mark.parametrize("groups", [None, "room"])
@quick
@given(**CHANGES)
def test_component_fits(model, groups, seed, names, units):
    def numbers(data):
        built = model.from_formula("y ~ . - room", data, covariates="site + sex")
        res = built.fit(groups=groups)
        table = res.summary_frame().filter(regex=r"^x\d", axis=0).sort_index()
        rows = res.get_prediction().summary_frame().sort_index()
        whole = [res.n_components, res.rsquared_cv, res.rsquared_adj, res.f_pvalue]
        return np.r_[table.pvalue, table.std_coef, rows.to_numpy().ravel(), whole]

    data = survey(seed)
    assert_allclose(numbers(changed(data, seed, names, units)), numbers(data), 1e-6)


@pytest.mark.parametrize("options", [{}, {"cov_type": "HC3"}, {"groups": "room"}])
@quick
@given(**CHANGES)
def test_tests_of_terms(options, seed, names, units):
    def numbers(data):
        res = OLS.from_formula("y ~ site + sex * x0 + x1", data).fit(**options)
        return [res.anova(typ)["PR(>F)"] for typ in (1, 2, 3)]

    data = survey(seed)
    assert_allclose(numbers(changed(data, seed, names, units)), numbers(data), 1e-6)
