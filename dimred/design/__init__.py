"""Formulas, frames and arrays in; matrices, names, terms and the rows kept out."""

from dimred.design.constraints import linear_constraint as linear_constraint
from dimred.design.correlation import correlation_design as correlation_design
from dimred.design.design import Design as Design
from dimred.design.formula.terms import Term as Term
from dimred.design.from_arrays import array_design as array_design
from dimred.design.from_arrays import frame_design as frame_design
from dimred.design.from_formula import formula_design as formula_design
