"""Binary and survival fits on new rows, against plain computations."""

import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from maketables import ETable
from sklearn import metrics

import dimred

DATA = pd.read_csv(Path(__file__).parents[2] / "r_results" / "families.csv")
NAMES = [f"x{j}" for j in range(1, 9)]
TERMS = " + ".join(NAMES)
OLD, NEW = DATA[:-25], DATA[-25:]
METHODS = [dimred.PCR, dimred.PLSR, dimred.SPCR]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def labelled(rows):
    return rows.assign(died=np.where(rows["died"], "yes", "no"))


def binary(method=dimred.PCR, **options):
    formula = f"died ~ {TERMS}"
    return method.from_formula(
        formula, labelled(OLD), family="binomial", **options
    ).fit(2)


def cox(method=dimred.PCR, **options):
    formula = f"time ~ {TERMS}"
    return method.from_formula(
        formula, OLD, family="cox", status="event", **options
    ).fit(2)


@pytest.mark.parametrize("method", METHODS)
def test_binary_measures_equal_scikit_learns(method):
    res = binary(method, covariates="age")
    report, y, p = res.validate(labelled(NEW)), NEW["died"], res.predict(NEW)
    called = p > OLD["died"].mean()
    expected = {
        "n_events": y.sum(),
        "auc": metrics.roc_auc_score(y, p),
        "brier": np.mean((y - p) ** 2),
        "log_loss": metrics.log_loss(y, p),
        "sensitivity": metrics.recall_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "bias": p.mean() - y.mean(),
    }
    assert {name: getattr(report, name) for name in expected} == pytest.approx(expected)
    assert "The event is yes" in str(pickle.loads(pickle.dumps(report)))
    roc = report.plot().axes[0].lines[-1].get_xydata()
    assert metrics.auc(*roc.T) == pytest.approx(report.auc)


def test_new_rows_of_one_class_keep_the_fits_event():
    res, cases = binary(), labelled(NEW).query("died == 'yes'")
    report = res.validate(cases)
    assert report.brier == pytest.approx(np.mean((1 - res.predict(cases)) ** 2))
    assert np.isnan([report.auc, report.specificity]).all()
    with pytest.raises(ValueError, match="maybe"):
        res.validate(cases.assign(died="maybe"))


@pytest.mark.parametrize("method", METHODS)
def test_concordance_equals_a_count_of_pairs(method):
    res, new = (
        cox(method),
        NEW.assign(event=NEW["event"].mask(NEW.index == NEW.index[0])),
    )
    rows = list(new.assign(risk=res.predict(new)).dropna().itertuples())
    agree = [
        (1 + np.sign(a.risk - b.risk)) / 2
        for a in rows
        for b in rows
        if a.event and (b.time, not b.event) > (a.time, False)
    ]
    report = res.validate(new)
    assert report.concordance == pytest.approx(np.mean(agree))
    assert (report.nobs, report.n_dropped) == (24, 1)
    assert report.plot().axes[0].get_xlabel() == "time"


def test_a_cox_fit_to_arrays_takes_the_new_status():
    time, x, event = (OLD[name].to_numpy() for name in ("time", NAMES, "event"))
    res = dimred.PCR(time, x, family="cox", status=event).fit(2)
    given = NEW[NAMES].to_numpy(), NEW["time"].to_numpy()
    report = res.validate(*given, status=NEW["event"].to_numpy())
    assert report.concordance == pytest.approx(cox().validate(NEW).concordance)
    with pytest.raises(ValueError, match="status="):
        res.validate(*given)


def test_the_predictors_may_come_apart_from_the_times():
    report = cox().validate(NEW.drop(columns="time"), NEW["time"])
    assert report.concordance == cox().validate(NEW).concordance


@pytest.mark.parametrize("fit", [binary, cox])
def test_distances_do_not_depend_on_the_outcome(fit):
    linear = dimred.PCR.from_formula(f"time ~ {TERMS}", OLD, covariates="age").fit(2)
    res, new = fit(covariates="age"), labelled(NEW).assign(x1=[99, *NEW["x1"][1:]])
    pd.testing.assert_frame_equal(res.distances(new), linear.distances(new))
    assert res.validate(new).outliers[0] == NEW.index[0]
    with pytest.warns(dimred.OutsideModelWarning):
        res.get_prediction(new)


@pytest.mark.parametrize(("fit", "response"), [(binary, "died"), (cox, "time")])
def test_tables_show_the_events_and_no_rsquared(fit, response):
    res = fit(covariates="age")
    table = ETable([res.components, res], coef_fmt="b:.4f").df
    assert table.columns.get_level_values(0).tolist() == [response] * 2
    assert table.loc["coef", "age"].tolist() == [f"{res.params['age']:.4f}"] * 2
    assert table.loc["stats", "Events"].iloc[0] == str(res.n_events)
    assert table.loc["stats", "Observations"].tolist() == [str(len(OLD))] * 2
    steps = dimred.compare(res.model.fit(1), res)
    stats = ETable(steps).df.loc["stats"]
    assert stats.loc["Events"].tolist() == [str(res.n_events)] * 2
    assert stats.iloc[2].tolist() == [f"{v:.3f}" for v in steps.table.iloc[:, 1]]


def test_a_cox_biplot_points_towards_the_hazard():
    res = cox(dimred.PLSR)
    tips = {text.get_text(): text.xy for text in res.plot_biplot().axes[0].texts}
    assert tips["Hazard"][0] * res.components.params.iloc[0] > 0
