import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dimred import best_subsets
from dimred.numerics.search import branch_and_bound, subset_search


def random_problem(seed):
    """Return a frame, each term's columns, and the forced terms."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([9, 14, 40]), rng.integers(3, 6)
    x = rng.normal(size=(n, p)) + rng.choice([0, 1, 5]) * rng.normal(size=(n, 1))
    data = pd.DataFrame(x).add_prefix("x")
    if rng.random() < 0.4:
        data["sum"] = data.x0 - 2 * data.x1 + 1
    if rng.random() < 0.3:
        data["twin"] = 3 * data.x2
    levels = rng.permutation(np.arange(n) % 4)
    if rng.random() < 0.7:
        data["g"] = np.array(list("abcd"))[levels]
        if rng.random() < 0.3:
            data["half"] = np.where(levels < 2, "low", "high")
    columns = {
        name: pd.get_dummies(data[[name]], drop_first=True).to_numpy(float)
        for name in data
    }
    for left, right in [("x0", "x1"), ("x1", "g")]:
        if right in data and rng.random() < 0.4:
            columns[f"{left}:{right}"] = columns[left] * columns[right]
    forced = [str(rng.choice(list(data)))] if rng.random() < 0.4 else []
    every = np.hstack(list(columns.values()))
    slopes = rng.normal(size=every.shape[1]) * (rng.random(every.shape[1]) < 0.5)
    data["y"] = every @ slopes + rng.normal(size=n)
    return data, columns, forced


def brute_force(y, columns, forced, max_size):
    n, rows = len(y), []
    for size in range(max_size + 1):
        for terms in combinations(columns, size):
            needed = {part for term in terms for part in term.split(":")}
            if not needed.union(forced) <= set(terms):
                continue
            x = np.column_stack([np.ones(n), *(columns[term] for term in terms)])
            params, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-11)
            if rank < n:
                ssr = np.sum((y - x @ params) ** 2)
                rows.append((size, terms, 1 - ssr / (n * y.var()), ssr, rank))
    table = pd.DataFrame(rows, columns=["size", "terms", "rsquared", "ssr", "rank"])
    table["bic"] = n * np.log(table.ssr) + np.log(n) * table["rank"]
    table["aic"] = n * np.log(table.ssr) + 2 * table["rank"]
    table["rsquared_adj"] = np.log(table.ssr / (n - table["rank"]))
    return table


@pytest.mark.parametrize("few", [0, 10**9], ids=["bounded", "enumerated"])
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n_best=st.integers(1, 3),
    max_size=st.sampled_from([3, 11]),
    criterion=st.sampled_from(["bic", "aic", "rsquared_adj"]),
)
def test_equals_brute_force(few, seed, n_best, max_size, criterion):
    data, columns, forced = random_problem(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subset_search, "FEW_SUBSETS", few)
        patch.setattr(subset_search, "SWAPS_AFTER", 20 if seed % 3 == 0 else 10**9)
        if seed % 2:
            patch.setattr(branch_and_bound, "WIDE", 3)
            patch.setattr(branch_and_bound, "MUCH_NEEDED", 1)
        found = best_subsets(
            "y ~ " + " + ".join(columns),
            data,
            force=forced,
            n_best=n_best,
            max_size=max_size,
            criterion=criterion,
        )
    every = brute_force(data.y.to_numpy(), columns, forced, max_size)
    best = every[every["size"] > 0].sort_values(["size", "ssr"])
    best = best.groupby("size").head(n_best)
    assert found.table.index.tolist() == best["size"].tolist()
    assert_allclose(found.table["rsquared"], best["rsquared"], atol=1e-9)
    assert found.table["terms"].is_unique
    assert set(found.table["terms"]) <= set(every["terms"])
    scores = dict(zip(every["terms"], every[criterion], strict=True))
    assert scores[found.terms] == pytest.approx(min(scores.values()), abs=1e-6)


@pytest.mark.parametrize("noise", [1.0, 1e-5], ids=["correlated", "nearly singular"])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_lose_nothing_on_larger_problems(seed, noise, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 16))
    x += noise * rng.normal(size=x.shape)
    data = pd.DataFrame(x).assign(y=x[:, :5].sum(axis=1) + rng.normal(size=60))
    bounded = best_subsets("y ~ .", data, n_best=4)
    monkeypatch.setattr(subset_search, "FEW_SUBSETS", 10**9)
    enumerated = best_subsets("y ~ .", data, n_best=4)
    assert bounded.table["terms"].tolist() == enumerated.table["terms"].tolist()
    assert bounded.terms == enumerated.terms


def test_hitters_matches_leaps(shared, expected):
    entry = expected["hitters_best_subsets"]
    found = best_subsets(entry["formula"], shared("hitters"))
    assert_allclose(found.table["rsquared"], entry["rsquared"], rtol=1e-10)
    assert_allclose(found.table["cp"], entry["cp"], rtol=1e-10)
    for size, columns in entry["columns"].items():
        names = {column.split("[")[0] for column in columns}
        assert set(found.table.loc[int(size), "terms"]) == names


@pytest.mark.parametrize("formula", ["y ~ a * g + b + c + d", "y ~ 0 + a + b + c"])
def test_table_matches_statsmodels(frame, formula):
    found = best_subsets(formula, frame)
    for size, row in found.table.iterrows():
        fit = smf.ols(found.formula_for(size), frame).fit()
        for name in ["df_model", "rsquared", "rsquared_adj", "aic", "bic"]:
            assert row[name] == pytest.approx(getattr(fit, name))


def test_cp_chooses_the_lowest_cp(frame):
    found = best_subsets("y ~ .", frame, criterion="cp", n_best=10)
    assert found.terms == found.table.sort_values("cp")["terms"].iloc[0]


def test_winner_need_not_be_the_best_fit_of_its_size():
    rng = np.random.default_rng(0)
    levels = np.arange(60) % 20
    data = pd.DataFrame({"x": levels, "g": pd.Categorical(levels)})
    found = best_subsets("y ~ g + x", data.assign(y=levels + rng.normal(size=60)))
    assert found.table.loc[1, "terms"] == ("g",)
    assert found.terms == ("x",)
    assert "not listed" in str(found)


def test_forced_interaction_brings_its_main_effects(frame):
    found = best_subsets("y ~ a * b + c + d", frame, force="a:b + d")
    assert found.table["terms"].iloc[0] == ("a", "b", "a:b", "d")


def test_more_predictors_than_rows(wide):
    found = best_subsets("y ~ .", wide, max_size=2)
    assert found.terms == ("x3", "x20")
    assert found.table["cp"].isna().all()
    assert "even in noise" in " ".join(found.summary().notes)


def test_exact_fit_chooses_the_smallest_model(frame):
    assert best_subsets("y ~ .", frame.assign(y=frame.a - frame.d)).terms == ("a", "d")


def test_nothing_may_be_chosen():
    data = pd.DataFrame({"y": [1, 1, -1, -1] * 5, "x": [1, -1, 1, -1] * 5})
    assert best_subsets("y ~ x", data).formula == "y ~ 1"


def test_two_rows_allow_no_term(frame):
    found = best_subsets("y ~ a", frame.head(2))
    assert found.table.empty
    assert "y ~ 1" in str(found)


def test_constant_is_left_out_and_noted(frame):
    found = best_subsets("y ~ .", frame.assign(k=2.0))
    pd.testing.assert_frame_equal(found.table, best_subsets("y ~ .", frame).table)
    assert "Constant, and so left out: k." in found.summary().notes


def test_invariant_to_origin_and_units(frame, moved):
    before, after = (best_subsets("y ~ .", data, n_best=2) for data in (frame, moved))
    assert after.table["terms"].tolist() == before.table["terms"].tolist()
    assert_allclose(after.table["rsquared"], before.table["rsquared"], atol=1e-6)
    assert after.terms == before.terms


@pytest.mark.parametrize("few", [0, 10**9], ids=["bounded", "enumerated"])
def test_aliasing_is_judged_alike_in_any_units(frame, moved, few, monkeypatch):
    monkeypatch.setattr(subset_search, "FEW_SUBSETS", few)
    before, after = (
        best_subsets("y ~ .", data.assign(e=data.a + data.c)).table
        for data in (frame, moved)
    )
    assert after["df_model"].iloc[-1] == 6
    assert_allclose(after["rsquared"], before["rsquared"], atol=1e-6)


def test_awkward_names_survive_in_the_formula(frame):
    data = frame.rename(columns={"a": "KMA: Oral 1", "c": "class"})
    found = best_subsets("y ~ .", data, force="KMA: Oral 1")
    assert smf.ols(found.formula, data).fit().bic == pytest.approx(
        found.table.bic.min()
    )


@pytest.mark.parametrize("few", [0, 10**9], ids=["bounded", "enumerated"])
def test_inclusion_frequencies_repeat_the_search(frame, few, monkeypatch):
    monkeypatch.setattr(subset_search, "FEW_SUBSETS", few)
    rng = np.random.default_rng(3)
    draws = [frame.iloc[rng.integers(80, size=80)] for _ in range(15)]
    chosen = [best_subsets("y ~ .", draw).terms for draw in draws]
    frequencies = best_subsets("y ~ .", frame).inclusion_frequencies(15, seed=3)
    for name, frequency in frequencies.items():
        assert frequency == np.mean([name in terms for terms in chosen])


def test_pickles_displays_and_plots(frame):
    found = best_subsets("y ~ .", frame, n_best=2)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert found.formula in found._repr_html_()
    assert found.plot_path().axes[0].get_xlabel() == "BIC"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass max_size=10 or less"),
        ({"max_size": 2, "criterion": "cp"}, "Use criterion='bic'"),
        ({"criterion": "r2"}, "criterion must be one of"),
        ({"n_best": 0}, "n_best must be from 1"),
        ({"force": "x1 + x2", "max_size": 1}, "at least 2"),
        ({"force": "X1"}, "'x1'"),
        ({"force": [f"x{j}" for j in range(11)]}, "Force fewer"),
    ],
)
def test_refusals(wide, options, message):
    with pytest.raises(ValueError, match=message):
        best_subsets("y ~ .", wide, **options)


def test_too_many_terms_are_refused():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 61))).add_prefix("x")
    with pytest.raises(ValueError, match="at most 50 terms"):
        best_subsets("x0 ~ .", data)


def test_a_search_that_will_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr(subset_search, "MAX_SUBSETS", 2_500)
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 31))).add_prefix("x")
    with pytest.raises(ValueError, match="stopped at its limit of 2,500"):
        best_subsets("x0 ~ .", data)


@pytest.mark.parametrize(
    ("terms", "first"), [("g + h + x - 1", "g"), ("x:g + x:h", "x:g")]
)
def test_terms_that_recode_each_other_are_refused_unless_forced(terms, first):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(30, 2)), columns=["x", "y"])
    data = data.assign(g=list("abc") * 10, h=list("uv") * 15)
    with pytest.raises(ValueError, match=f"force {first}"):
        best_subsets(f"y ~ {terms}", data)
    found = best_subsets(f"y ~ {terms}", data, force=first)
    for size, aic in found.table["aic"].items():
        assert_allclose(aic, smf.ols(found.formula_for(size), data).fit().aic)
