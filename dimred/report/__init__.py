"""Summaries and plots. This layer formats results and computes none."""

from dimred.report.blocks import Facts, Table
from dimred.report.rounding import PValue
from dimred.report.summary import Displayed, Summary

__all__ = ["Displayed", "Facts", "PValue", "Summary", "Table"]
