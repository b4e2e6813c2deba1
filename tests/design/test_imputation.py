"""impute keeps what was observed, and draws what was not from the right place."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dimred


def with_gaps(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(1)
    f = rng.normal(size=80)
    grades = pd.cut(f, [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"])
    frame = pd.DataFrame(
        {
            "score: 1": f + rng.normal(size=80),
            900: np.exp(2 * f).astype("float32"),
            "age": pd.array(rng.integers(18, 80, 80), "Int64"),
            "died": (f + rng.normal(size=80) > 0) * 1.0,
            "smokes": pd.array(f > 0.3, "boolean"),
            "site": rng.choice(["north", "south", "west"], 80),
            "arm": pd.Categorical(rng.choice(["a", "b"], 80), ["b", "unused", "a"]),
            "grade": grades,
            "constant": 7.0,
            "country": "Peru",
        }
    )
    frame = with_gaps(frame, 0.1).assign(
        name=[f"child {i}" for i in range(80)], seen=pd.date_range("2020", periods=80)
    )
    return frame.set_axis(np.arange(80)[::-1] // 2)


def test_index_dtypes_and_observed_values_are_kept(mixed):
    before, state = mixed.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    frames = dimred.impute(mixed, 3)
    pd.testing.assert_frame_equal(mixed, before)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert len(frames) == 3
    for frame in frames:
        assert frame.notna().all(axis=None)
        pd.testing.assert_frame_equal(frame.mask(mixed.isna()), mixed, check_exact=True)
        assert (frame[900] > 0).all()
        for name in "died", "site", "arm", "grade", "constant", "country":
            assert set(frame[name]) == set(mixed[name].dropna())


def test_the_seed_decides_the_draws(mixed):
    first, second = dimred.impute(mixed, 2)
    assert first.equals(dimred.impute(mixed, 2)[0])
    assert not first.equals(second)
    assert not first.equals(dimred.impute(mixed, 2, seed=1)[0])


def test_draws_follow_the_conditional_distribution():
    rng = np.random.default_rng(2)
    x = rng.normal(size=4000)
    y = 5 + 2 * x + 0.5 * rng.normal(size=4000)
    gaps = rng.random(4000) < 0.6 * (x > 0)
    frames = dimred.impute({"x": x, "y": np.where(gaps, np.nan, y)}, 5)
    errors = np.array([(frame.y - 5 - 2 * x)[gaps] for frame in frames])
    assert errors.mean() == pytest.approx(0, abs=0.05)
    assert errors.std() == pytest.approx(0.5, rel=0.06)


def test_factors_keep_their_shares_and_relations():
    rng = np.random.default_rng(3)
    level = pd.Series(rng.choice(list("abc"), 4000, p=[0.7, 0.2, 0.1]))
    x = rng.normal(size=4000) + (level == "b")
    frames = dimred.impute({"x": x, "level": level.mask(level.index < 1000)}, 5)
    drawn = pd.concat([frame[:1000] for frame in frames])
    shares = drawn.level.value_counts(normalize=True)
    assert shares.tolist() == pytest.approx([0.7, 0.2, 0.1], abs=0.03)
    means = drawn.groupby("level").x.mean()
    assert means.tolist() == pytest.approx([0, 1, 0], abs=0.2)


def test_patterns_whose_column_numbers_have_one_product_stay_apart():
    frame = pd.DataFrame(np.random.default_rng(4).normal(size=(30, 6)))
    frame.iloc[0, [1, 5]] = frame.iloc[1, [2, 3]] = np.nan
    assert np.isfinite(dimred.impute(frame, 2)[0]).all(axis=None)


def test_an_exact_dependency_gives_the_missing_value():
    frame = pd.DataFrame(np.random.default_rng(5).normal(size=(60, 3)))
    frame["total"] = frame.sum(axis=1)
    holed = frame.copy()
    holed.iloc[:5, 0] = np.nan
    np.testing.assert_allclose(dimred.impute(holed, 2)[0], frame, atol=1e-12)


def slope(frames, x, y):
    return np.mean([np.polyfit(x(frame), frame[y], 1)[0] for frame in frames])


def test_a_skewed_column_keeps_its_range_and_its_slope_when_logged():
    rng = np.random.default_rng(9)
    z = rng.normal(size=3000)
    full = pd.DataFrame({"marker": np.exp(1.2 * z), "y": z + rng.normal(size=3000)})
    holed = full.assign(marker=full.marker.mask(rng.random(3000) < 0.6 * (full.y > 0)))
    frames = dimred.impute(holed, 10)
    assert frames[0].marker.between(holed.marker.min(), holed.marker.max()).all()
    found, right = (slope(f, lambda d: np.log(d.marker), "y") for f in (frames, [full]))
    assert found == pytest.approx(right, rel=0.04)


def test_zeros_and_ceilings_keep_their_shares():
    rng = np.random.default_rng(10)
    z = rng.normal(size=2000)
    frame = pd.DataFrame({"z": z, "spent": (z + rng.normal(size=2000)).clip(0)})
    frame["pct"] = 100 / (1 + np.exp(-2.5 - 1.5 * z - 0.1 * rng.normal(size=2000)))
    zeros = (frame.spent[:600] == 0).mean()
    frame.iloc[:600, 1:] = np.nan
    drawn = pd.concat([done[:600] for done in dimred.impute(frame, 5)])
    assert (drawn.spent == 0).mean() == pytest.approx(zeros, abs=0.05)
    assert drawn.spent.min() == 0
    assert drawn.pct.max() < 100


@pytest.mark.parametrize("coding", ["numbers", "dummies", "all dummies"])
def test_categories_however_coded(coding):
    rng = np.random.default_rng(11)
    region = rng.integers(1, 4, 3000)
    levels = {"numbers": [], "dummies": [2, 3], "all dummies": [1, 2, 3]}[coding]
    frame = pd.DataFrame({k: 1.0 * (region == k) for k in levels} or {0: 1.0 * region})
    frame.iloc[:1000] = np.nan
    frame["y"] = (region == 2) + rng.normal(size=3000)
    frames = dimred.impute(frame, 5)
    found = slope(frames, lambda d: d[2] if levels else 1.0 * (d[0] == 2), "y")
    assert found == pytest.approx(1, abs=0.1)
    assert frames[0][levels].sum(axis=1).isin([1] if 1 in levels else [0, 1]).all()


@pytest.mark.parametrize("together", [True, False])
def test_shares_keep_their_total(together):
    rng = np.random.default_rng(12)
    shares = pd.DataFrame(100 * rng.dirichlet([4, 3, 2, 1], 200))
    holed = (
        shares.iloc[40:].reindex(shares.index) if together else with_gaps(shares, 0.3)
    )
    for frame in dimred.impute(holed, 3):
        np.testing.assert_allclose(frame.sum(axis=1), 100, atol=1e-7)
        assert (frame >= 0).all(axis=None)


def test_totals_of_items_hold_when_no_row_is_complete():
    rng = np.random.default_rng(13)
    items = pd.DataFrame(rng.integers(1, 6, (300, 40)).astype(float))
    holed = with_gaps(items, 0.15)
    holed["sum"] = holed.iloc[:, :5].sum(axis=1, skipna=False)
    holed["known"] = items.iloc[:, 5:10].sum(axis=1)
    for frame in dimred.impute(holed, 2):
        assert frame["sum"].equals(frame.iloc[:, :5].sum(axis=1))
        assert frame["known"].equals(frame.iloc[:, 5:10].sum(axis=1))
        assert frame.iloc[:, :40].isin([1, 2, 3, 4, 5]).all(axis=None)


def test_near_twins_that_go_missing_together_follow_the_other_columns():
    rng = np.random.default_rng(14)
    a, noise, y = rng.normal(size=(3, 1000))
    frame = pd.DataFrame({"a": a, "b": a + 0.01 * noise, "y": a + y})
    frame.iloc[:400, :2] = np.nan
    frames = dimred.impute(with_gaps(frame, 0.02), 10)
    assert slope(frames, lambda d: d.a, "y") == pytest.approx(1, abs=0.1)
    assert (frames[0].a - frames[0].b).std() < 0.02


@pytest.mark.parametrize("label", [str, int])
def test_a_school_has_one_value_of_its_own_variable(label):
    rng = np.random.default_rng(15)
    school = np.repeat(rng.permutation(40), 15)
    size, level = rng.normal(size=(2, 40))[:, school]
    score = 2 * level + rng.normal(size=600)
    holed = with_gaps(pd.DataFrame({"size": size, "score": score}), 0.3)
    holed.loc[:59, "size"] = np.nan
    holed["school"] = [f"S{s}" if label is str else s for s in school]
    frames, gaps = dimred.impute(holed, 5), holed.score.isna()
    for frame in frames:
        assert frame.groupby("school")["size"].nunique().max() == 1
        np.testing.assert_array_equal(frame["size"][60:], size[60:])
        assert (frame.score - 2 * level)[gaps].std() < 1.3
    assert frames[0]["size"][0] != frames[1]["size"][0]


@pytest.mark.parametrize("transform", [np.exp, lambda z: 10 + z])
def test_values_below_a_limit(transform):
    rng = np.random.default_rng(16)
    z = rng.normal(size=2000)
    full = pd.DataFrame({"lead": transform(z), "y": z + rng.normal(size=2000)})
    holed = full.assign(lead=full.lead.mask(z < -0.4))
    frames = dimred.impute(holed, 10, below="lead")
    assert frames[0].lead[z < -0.4].between(0, holed.lead.min(), "neither").all()
    found, right = (slope(f, lambda d: np.log(d.lead), "y") for f in (frames, [full]))
    assert found == pytest.approx(right, rel=0.05)


def test_more_columns_than_rows():
    rng = np.random.default_rng(6)
    signal = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 300))
    frame = pd.DataFrame(signal + 0.1 * rng.normal(size=signal.shape))
    holed = with_gaps(frame, 0.01)
    gaps = holed.isna().to_numpy()
    draws = np.array([done.to_numpy()[gaps] for done in dimred.impute(holed, 10)])
    errors = draws.mean(axis=0) - frame.to_numpy()[gaps]
    assert errors.std() < 0.2
    assert np.mean(np.abs(errors) < 2.4 * draws.std(axis=0, ddof=1)) > 0.9


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(-1e6, 1e6), st.sampled_from([1e-9, 3.7, 1e9]))
def test_units_do_not_matter(shift, factor):
    frame = with_gaps(pd.DataFrame(np.random.default_rng(7).normal(size=(25, 3))), 0.1)
    moved = frame.copy()
    moved[1] = (frame[1] + shift) * factor
    back = dimred.impute(moved, 2)[0]
    back[1] = back[1] / factor - shift
    np.testing.assert_allclose(back, dimred.impute(frame, 2)[0], atol=1e-6)


def test_draws_stay_within_an_integer_dtype():
    values = pd.array([*range(240, 256)] * 2 + [255] * 20 + [None] * 20, "UInt8")
    assert dimred.impute({"a": values}, 2)[0]["a"].min() > 200


def test_a_complete_frame_is_copied():
    frame = dimred.datasets.load_kbit()
    assert all(done.equals(frame) for done in dimred.impute(frame, 2))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([np.nan] * 6, "No values at all in 'b'"),
        ([1, 2, np.inf, 4, None, 3], "Infinite values in 'b'"),
        ([1e200, 2e200, 3, 4, None, 3], "outside the limits"),
        (["1,5", "2,5", "3,1", None, "7,2", "1,1"], "numbers stored as text"),
        ([52, 47, -999, 55, None, 41], "'b' holds -999"),
        (["a", "A", "a", None, "a", "A"], "differ only in case"),
    ],
)
def test_bad_columns_are_named(column, message):
    with pytest.raises(ValueError, match=message):
        dimred.impute({"a": [1.0, 4, 2, 8, 5, 7], "b": column})


def test_limits():
    with pytest.raises(ValueError, match="m must be from 2"):
        dimred.impute(dimred.datasets.load_kbit(), 1)
    large = pd.DataFrame(np.random.default_rng(8).normal(size=(2200, 260)))
    with pytest.raises(ValueError, match="Pass only the columns"):
        dimred.impute(with_gaps(large, 0.001), 1000)
    with pytest.raises(ValueError, match="below= names 'site'"):
        dimred.impute({"a": [1, 2, None], "site": list("xyx")}, below="site")


@pytest.mark.parametrize(("lost", "advised"), [(10, False), (11, True)])
def test_the_summary_points_here_when_over_a_tenth_is_dropped(lost, advised):
    frame = dimred.datasets.load_kbit(nobs=100)
    frame.loc[frame.index[:lost], "Def1"] = np.nan
    text = dimred.OLS.from_formula("kbit ~ Def1", frame).fit().summary().as_text()
    assert ("impute" in text) == advised
