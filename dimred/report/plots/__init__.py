"""Plots of labelled pandas objects. Each takes ``ax`` and returns its figure."""

# ruff: noqa: F401
from dimred.report.plots.component_maps import biplot, loadings, s_plot, scores
from dimred.report.plots.fit_checks import (
    excess,
    outliers,
    permutation,
    predictions,
    residuals,
    time_course,
)
from dimred.report.plots.heat_map import correlation, variance_proportions
from dimred.report.plots.outcomes import by_class, calibration, roc, survival
from dimred.report.plots.rankings import importance, vif, vip
from dimred.report.plots.slopes import coefficients, compared_coefficients
from dimred.report.plots.tuning_curves import (
    cross_validation,
    scree,
    subsets_path,
    threshold_curve,
    trace,
)
