"""Plots of labelled pandas objects. Each takes ``ax=`` and returns its figure.

matplotlib is loaded by the first plot, not by this import.
"""

from dimred.report.plots.collinearity import correlation, variance_proportions, vif
from dimred.report.plots.selection import subsets_path

__all__ = ["correlation", "subsets_path", "variance_proportions", "vif"]
