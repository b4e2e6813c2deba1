"""Formulas, frames and arrays in; matrices, names, terms and the rows kept out."""

from dimred.design.constraints import linear_constraint
from dimred.design.correlation import correlation_design
from dimred.design.design import Design
from dimred.design.formula.terms import Term
from dimred.design.from_arrays import array_design, frame_design
from dimred.design.from_formula import formula_design

__all__ = [
    "Design",
    "Term",
    "array_design",
    "correlation_design",
    "formula_design",
    "frame_design",
    "linear_constraint",
]
