import inspect
import subprocess
import sys
from itertools import combinations
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import stats

from dimred.numerics.outcomes.measures import calibration_curve, roc_curve
from dimred.numerics.outcomes.risk_sets import Lifetimes
from dimred.report import plots as bare_plots

# Drawing the first as mathematics would raise an error.
NAMES = [r"$\nothing{$", "_hidden", "<b>x</b> " + "and a very long name " * 5]
PCS = ["PC1", "PC2"]

# What results would pass; any other option that a test leaves out is None.
USUAL = {
    "criterion": "bic",
    "label": "Value",
    "level": 0.95,
    "limits": np.full(2, np.inf),
    "response_loadings": pd.DataFrame(columns=PCS, dtype=float),
    "shares": pd.Series(0.25, [*PCS, 0, 1]),
    "top": 10,
}


def with_usual_options(plot):
    def draw(*args, **options):
        rest = list(inspect.signature(plot).parameters.values())[len(args) :]
        usual = {p.name: USUAL.get(p.name) for p in rest if p.default is p.empty}
        return plot(*args, **usual | options)

    return draw


PLOTS = dict(inspect.getmembers(bare_plots, inspect.isfunction))
plots = SimpleNamespace(**{name: with_usual_options(PLOTS[name]) for name in PLOTS})


@pytest.fixture(autouse=True)
def close_figures():
    plt.close("all")
    yield
    plt.close("all")


def table(rows, columns):
    values = np.random.default_rng(0).uniform(-1, 1, (len(rows), len(columns)))
    return pd.DataFrame(values, rows, columns)


def arguments(n_predictors):
    """Give each plot's positional and keyword arguments."""
    names = [*NAMES, *(f"x{i}" for i in range(n_predictors - len(NAMES)))]
    loadings, scores = table(names, PCS), table(NAMES * 4, PCS)
    b, curve = loadings["PC1"], pd.Series([4.0, 2, 1])
    groups = pd.Series(NAMES * 4, name=NAMES[0])
    subsets = pd.DataFrame({"terms": [NAMES[:1], NAMES[1:]], "bic": [2, 1]}, [1, 2])
    distances = table(NAMES, ["score_distance", "residual_distance", "excess"]).abs()
    event, risk = scores["PC1"].to_numpy() > 0, scores["PC2"].abs().to_numpy()
    return {
        "biplot": ((scores, loadings), {"color": groups}),
        "by_class": ((scores["PC1"], groups), {}),
        "calibration": ((calibration_curve(event, risk, 1 + 0 * risk),), {}),
        "predictions": ((scores["PC1"].rename(NAMES[0]), scores["PC2"]), {}),
        "roc": (
            (roc_curve(event, risk, 1 + 0 * risk),),
            {"auc": 0.5, "label": NAMES[0]},
        ),
        "time_course": ((scores["PC1"].set_axis(risk).rename(NAMES[0]), risk), {}),
        "survival": (
            (Lifetimes(risk, event).by_risk(-risk, np.ones(len(risk)), 2),),
            {"label": NAMES[0]},
        ),
        "coefficients": ((b, pd.concat([b - 1, b + 1], axis=1)), {}),
        "compared_coefficients": (
            (dict.fromkeys(NAMES, (b[:9], pd.concat([b - 1, b + 1], axis=1)[:9])),),
            {},
        ),
        "correlation": ((table(names, names),), {}),
        "cross_validation": ((table(range(4), NAMES),), {"chosen": 1}),
        "excess": ((distances.assign(outlier=True),), {}),
        "importance": ((loadings,), {}),
        "loadings": ((loadings,), {}),
        "outliers": ((distances.assign(outlier=True),), {"fitted": distances}),
        "permutation": ((b, 2.0), {"pvalue": 0.01, "label": NAMES[0]}),
        "residuals": ((scores["PC1"], scores["PC2"]), {}),
        "s_plot": ((table(names, ["covariance", "correlation"]),), {}),
        "scores": ((scores,), {"color": scores["PC1"].rename(NAMES[0])}),
        "scree": ((curve, curve / 2), {"n_components": 1}),
        "subsets_path": ((subsets,), {}),
        "threshold_curve": ((curve.to_frame(1), 1, 1, curve), {}),
        "trace": ((table([1, 10, 100], names), b, 10), {}),
        "variance_proportions": ((table([1, 2, 4], names).abs(),), {}),
        "vif": ((1 / b.abs(),), {}),
        "vip": ((b.abs(),), {}),
    }


def ticks(ax):
    return [tick.get_text() for tick in ax.get_yticklabels()]


def key(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def named(ax):
    return [text for text in ax.texts if text.get_text()]


@pytest.mark.parametrize("name", PLOTS)
def test_awkward_names_are_drawn_inside_the_figure(name):
    args, options = arguments(200)[name]
    style = dict(plt.rcParams)
    figure = getattr(plots, name)(*args, **options)
    figure.draw_without_rendering()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0
    assert dict(plt.rcParams) == style


@pytest.mark.parametrize("name", PLOTS)
def test_given_axes_are_used_and_the_data_is_unchanged(name):
    args, options = arguments(3)[name]
    figure, (left, right) = plt.subplots(1, 2)
    assert getattr(plots, name)(*args, **options, ax=right) is figure
    assert right.has_data()
    assert not left.has_data()
    assert len(plt.get_fignums()) == 1
    assert repr(args) == repr(arguments(3)[name][0])


def test_importing_loads_no_matplotlib():
    code = "import sys, dimred.report.plots; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("backend", "left_open"), [("inline", 0), ("qtagg", 1)])
def test_showing_a_figure_inline_closes_it(monkeypatch, backend, left_open):
    figure = plots.vip(pd.Series([1.0]))
    monkeypatch.setattr(plt, "get_backend", lambda: backend)
    figure._repr_mimebundle_(include=None, exclude=None)
    assert len(plt.get_fignums()) == left_open


def test_vifs_are_ranked_with_infinity_first():
    values = pd.Series({"a": 2, "b": np.inf, "c": np.nan, "d": 30, "e": 1})
    (ax,) = plots.vif(values, top=3).axes
    assert ticks(ax) == ["b", "d", "a"]
    assert ax.lines[0].get_xydata().tolist() == [[30, 1], [2, 2]]
    assert ax.get_xlabel().endswith("(3 largest of 4)")
    assert "Infinite: 1 of 4" in key(ax)


@pytest.mark.parametrize("largest", [3, 25, 300, 700, 3000, 1e6, 1e12, np.inf])
def test_vif_labels_stay_apart_in_a_small_panel(largest):
    figure, panels = plt.subplots(1, 2, figsize=(5, 2.3), layout="constrained")
    for ax in panels:
        plots.vif(pd.Series({"weight": largest, "height": 2, "age": 1}), top=2, ax=ax)
    figure.draw_without_rendering()
    texts = [text for ax in panels for text in (ax.xaxis.label, ax.get_legend())]
    low, high = ax.get_xlim()
    texts += [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
    boxes = [text.get_window_extent() for text in texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_intervals_are_matched_by_name():
    intervals = pd.DataFrame([[-9, 9], [1, 3], [0, 2]], ["Intercept", "b", "a"])
    (ax,) = plots.coefficients(pd.Series({"a": 1, "b": 2}), intervals).axes
    assert ticks(ax) == ["a", "b"]
    lines = [line.tolist() for line in ax.collections[0].get_segments()]
    assert lines == [[[0, 0], [2, 0]], [[1, 1], [3, 1]]]


def test_spectra_are_drawn_against_their_wavelengths():
    wavelengths = np.arange(900, 1700, 2)
    b = pd.Series(np.sin(wavelengths / 50), wavelengths.astype(str))
    band = plots.coefficients(b, pd.concat([b - 1, b + 1], axis=1))
    for figure in (band, plots.vip(b), plots.loadings(b.to_frame("PC1"))):
        longest = max(figure.axes[0].lines, key=lambda line: len(line.get_xdata()))
        np.testing.assert_array_equal(longest.get_xydata().T, [wavelengths, b])
    assert key(band.axes[0]) == ["95% interval"]


def test_each_component_gets_its_strongest_loadings_shown():
    values = table([f"x{i}" for i in range(100)], PCS) * [1, 0.01]
    ax = plots.loadings(values, top=2).axes[0]
    assert ticks(ax) == values.abs().idxmax().tolist()


def test_variance_proportions_keep_the_worst_dimensions():
    proportions = table(range(1, 21), ["a", "b"]).abs()
    ax = plots.variance_proportions(proportions).axes[0]
    np.testing.assert_array_equal(ax.images[0].get_array(), proportions[5:].T)
    assert ax.get_xticklabels()[-1].get_text() == "20.0"


@pytest.mark.parametrize(("criterion", "size"), [("bic", 2), ("rsquared_adj", 3)])
def test_the_best_subset_is_marked(criterion, size):
    terms = [("a",), ("b",), ("b", "c"), ("a", "b", "c")]
    columns = {"terms": terms, "bic": [5, 6, 1, 2], "rsquared_adj": [2, 1, 3, 4]}
    (ax,) = plots.subsets_path(pd.DataFrame(columns, [1, 1, 2, 3]), criterion).axes
    assert ticks(ax) == ["+a   1", "+b +c −a   2", "+a   3"]
    assert key(ax) == ["Next best", f"Chosen: {size}"]


@pytest.mark.parametrize(
    ("color", "labels"),
    [
        (["b", "_a", "b", None], ["_a", "b", "Missing"]),
        ([2.0, 1.0, 2.0, np.nan], ["1", "2", "Missing"]),
        (pd.Categorical(list("lhlh"), ["l", "h"]), ["l", "h"]),
        ([True, False, True, True], ["False", "True"]),
        (pd.Categorical([0.25, 0.5, 0.25, 1]), ["0.25", "0.5", "1"]),
    ],
)
def test_groups_get_a_legend(color, labels):
    (ax,) = plots.scores(table(range(4), PCS), color=pd.Series(color)).axes
    assert key(ax) == labels


def test_an_outcome_gets_a_colour_bar():
    color = pd.Series([0.5, 1, 2, 3], name="kbit")
    shares = pd.Series([0.34, 0.24], PCS)
    ax, bar = plots.scores(table(range(4), PCS), color=color, shares=shares).axes
    assert bar.get_ylabel() == "kbit"
    assert ax.get_xlabel() == "PC1 (34.0% of variance)"
    np.testing.assert_array_equal(ax.collections[0].get_array(), color)


def test_one_component_is_plotted_against_the_row():
    values = pd.DataFrame({"PC1": [5.0, 7.0]})
    points = plots.scores(values).axes[0].collections[0].get_offsets()
    assert points.tolist() == [[1, 5], [2, 7]]


def test_names_of_parallel_arrows_do_not_overlap():
    loadings = 0.6 + table([f"predictor {i}" for i in range(8)], PCS) / 100
    figure = plots.biplot(table(range(10), PCS), loadings)
    figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in named(figure.axes[0])]
    assert len(boxes) == 8
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_only_outliers_are_named():
    found = pd.DataFrame({"excess": [0.5, 1.5, 4.5]}, ["near", "far", "off"])
    found["score_distance"], found["residual_distance"] = [1, 3, 1], [1, 1, 9]
    (ax,) = plots.outliers(found.assign(outlier=found["excess"] > 1)).axes
    assert [text.get_text() for text in named(ax)] == ["off", "far"]


def test_the_quantile_plot():
    resid = pd.Series([1.0, -7.0, 5.0, 1.5])
    (ax,) = plots.residuals(resid * 0, resid, kind="qq").axes
    quantiles, scaled = np.asarray(ax.collections[0].get_offsets()).T
    np.testing.assert_allclose(stats.norm.cdf(quantiles) * 8, [3, 1, 7, 5])
    np.testing.assert_allclose(scaled, resid / np.linalg.norm(resid) * 2)


def test_a_perfect_fit_and_a_constant_statistic_can_be_drawn():
    ones = pd.Series(1 - np.arange(50) % 2 * 1e-16)
    assert len(plots.residuals(ones, ones * 0).axes) == 4
    (ax,) = plots.permutation(ones, 1.0, pvalue=1e-4).axes
    assert sum(bar.get_height() for bar in ax.patches) == 50
    assert key(ax)[-1] == "Observed: 1 (p < 0.001)"


ROWS = table(range(30), PCS)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.vif(pd.Series([np.nan])), "no variance inflation"),
        (lambda: plots.vip(ROWS["PC1"], top=0), "top must be"),
        (lambda: plots.biplot(ROWS[["PC1"]], ROWS), "two components"),
        (lambda: plots.scores(ROWS, color=ROWS["PC1"].astype(str)), "30 groups"),
        (lambda: plots.residuals(ROWS["PC1"], ROWS["PC2"], kind="q"), "one of"),
        (lambda: plots.subsets_path(ROWS, "aic"), "one of"),
    ],
)
def test_bad_input_is_explained(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def test_an_array_of_axes_is_refused():
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        plots.vip(ROWS["PC1"], ax=plt.subplots(1, 2)[1])


def test_long_row_names_leave_room_for_the_plot():
    terms = [tuple(f"predictor{i}" for i in range(size)) for size in (1, 9)]
    figure = plots.subsets_path(pd.DataFrame({"terms": terms, "bic": [2, 1]}, [1, 9]))
    figure.draw_without_rendering()
    assert figure.axes[0].bbox.width / figure.dpi > 3


def test_scattered_intervals_are_each_drawn():
    b = pd.Series(0.0, [f"x{i}" for i in range(100)])
    b.iloc[::2] = 3
    intervals = pd.concat([b - 1, b + 1], axis=1)[b != 0]
    (ax,) = plots.coefficients(b, intervals).axes
    lines = [line.tolist() for line in ax.collections[0].get_segments() if len(line)]
    assert lines == [[[at, 2], [at, 4]] for at in range(0, 100, 2)]
    b.iloc[4:] = 0
    (ax,) = plots.coefficients(b, intervals[:2]).axes
    assert ticks(ax) == ["x0", "x2"]


def test_many_aliased_coefficients_are_counted_and_left_out():
    b = table([f"x{i}" for i in range(500)], PCS)["PC1"]
    b.iloc[50:] = np.nan
    (ax,) = plots.coefficients(b).axes
    assert ax.get_ylabel().endswith("(50 estimable of 500)")
    assert ax.get_xlabel() == "Predictor (x0 to x49)"


def test_rounding_error_is_not_shown_as_residuals():
    (ax,) = plots.residuals(ROWS["PC1"], ROWS["PC2"] * 1e-15, kind="fitted").axes
    assert not ax.collections[0].get_offsets()[:, 1].any()
    assert not named(ax)


def test_the_legend_is_clear_of_the_power_of_ten():
    rows = table(range(80), PCS) * 1e8
    (ax,) = plots.residuals(rows["PC1"], rows["PC2"], kind="fitted").axes
    power = ax.yaxis.get_offset_text()
    assert power.get_text() == "1e8"
    assert not power.get_window_extent().overlaps(ax.get_legend().get_window_extent())


@pytest.mark.parametrize(("unit", "drawn"), [(1, [4, 1]), (100, [1, 0.25])])
def test_responses_on_different_scales_share_a_relative_axis(unit, drawn):
    error = pd.DataFrame({"a": [4.0 * unit, unit], "b": [3.0, 2.0]})
    (ax,) = plots.cross_validation(error, chosen=1).axes
    assert ax.lines[0].get_ydata().tolist() == drawn
    assert ax.get_ylabel().endswith("/ first value") == (unit > 1)


@pytest.mark.parametrize(("step", "joined"), [(0.7, True), (2, False)])
def test_coefficients_are_joined_if_neighbours_are_alike(step, joined):
    (ax,) = plots.coefficients(pd.Series(np.sin(step * np.arange(100)))).axes
    assert any(len(line.get_xdata()) == 100 for line in ax.lines) == joined


def test_shared_rows_are_never_relabelled():
    values = pd.Series({"a": 1.0, "b": 2.0})
    _, (left, middle, right) = plt.subplots(1, 3, sharey=True)
    plots.coefficients(values, ax=left)
    plots.coefficients(-values, ax=middle)
    with pytest.raises(ValueError, match="mislabel"):
        plots.coefficients(values[::-1], ax=right)
    assert ticks(left) == ["a", "b"]


def test_a_coefficient_left_out_is_not_drawn_as_a_precise_zero():
    values = pd.Series({"a": 1.0, "b": 0.0})
    limits = pd.DataFrame([[0.5, 1.5], [np.nan, np.nan]], values.index)
    (ax,) = plots.coefficients(values, limits).axes
    assert ax.lines[0].get_xdata().tolist() == [1.0]
    assert [text.get_text().strip() for text in named(ax)] == ["left out"]


@pytest.mark.parametrize("name", ["{}", "nm_{}", "{}.5 nm"])
def test_nothing_is_drawn_across_wavelengths_that_are_not_in_the_model(name):
    wavelengths = np.r_[900:1000:2, 1200:1400:2]
    b = pd.Series(2 + np.sin(wavelengths / 50), map(name.format, wavelengths))
    intervals = pd.concat([b - 1, b + 1], axis=1)
    b.iloc[80:100], intervals.iloc[80:100] = 0, np.nan
    (ax,) = plots.coefficients(b, intervals).axes
    parts = [path.vertices[:, 0] // 1 for path in ax.collections[0].get_paths()]
    spans = [(part.min(), part.max()) for part in parts]
    assert spans == [(900, 998), (1200, 1258), (1300, 1398)]
    line = ax.lines[-1].get_ydata()
    assert np.isnan(line).sum() == 1 + 20


@pytest.mark.parametrize("top", [None, 30])
def test_tick_labels_do_not_overlap_in_subplots(top):
    b = table([f"Y{i}L{i}_at" for i in range(100)], PCS)["PC1"]
    figure, axes = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
    plots.coefficients(b, top=top, ax=axes[0, 0])
    figure.draw_without_rendering()
    labels = axes[0, 0].get_yticklabels() if top else axes[0, 0].get_xticklabels()
    boxes = [label.get_window_extent() for label in labels]
    if top:
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    else:
        assert all(label.get_rotation() == 45 for label in labels)


def test_an_ellipse_holds_its_share_of_new_points():
    rng, ax, inside = np.random.default_rng(0), plt.subplots()[1], []
    for _ in range(150):
        points = rng.normal(size=(210, 2)) @ [[2, 1], [0, 1]] + 5
        plots.scores(pd.DataFrame(points[:10]), ellipse=0.8, ax=ax)
        inside.append(ax.lines[-1].get_path().contains_points(points[10:]).mean())
        for artist in [*ax.lines, *ax.collections]:
            artist.remove()
    assert np.mean(inside) == pytest.approx(0.8, abs=0.03)


def test_each_large_enough_group_gets_an_ellipse():
    groups = pd.Series(list("a" * 14 + "b" * 14 + "cc"))
    (ax,) = plots.scores(ROWS, color=groups, ellipse=0.95).axes
    centres = [line.get_xydata()[:-1].mean(axis=0) for line in ax.lines[2:]]
    np.testing.assert_allclose(centres, ROWS.groupby(groups).mean()[:2])
    assert key(ax) == ["a", "b", "c", "95% ellipse"]
    with pytest.raises(ValueError, match="a level such as"):
        plots.scores(ROWS, ellipse=95)
