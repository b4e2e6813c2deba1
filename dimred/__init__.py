"""Regression with many or collinear predictors.

Examples
--------
>>> import dimred
>>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
>>> res.n_components
3
"""

from dimred import datasets
from dimred.design.input.imputation import impute
from dimred.diagnostics.associations import associations
from dimred.diagnostics.collinearity import collinearity
from dimred.diagnostics.commonality import commonality, relative_importance
from dimred.diagnostics.credible_sets import credible_sets
from dimred.diagnostics.effect_tree import effect_tree
from dimred.diagnostics.methods import compare_methods
from dimred.diagnostics.nested_models import compare, hierarchical
from dimred.diagnostics.orthogonal import orthogonalize, residualize
from dimred.diagnostics.parallel_analysis import parallel_analysis
from dimred.diagnostics.stepwise_selection import stepwise
from dimred.diagnostics.subsets import best_subsets
from dimred.models.glm import GLM
from dimred.models.gram_schmidt import GramSchmidt
from dimred.models.ols import OLS
from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.models.ridge import Ridge
from dimred.models.spcr import SPCR
from dimred.report import to_docx
from dimred.results.component_results import OutsideModelWarning
from dimred.results.pooled.pooling import pool

__version__ = "0.3.0"

__all__ = [
    "GLM",
    "OLS",
    "PCR",
    "PLSR",
    "SPCR",
    "GramSchmidt",
    "OutsideModelWarning",
    "Ridge",
    "associations",
    "best_subsets",
    "collinearity",
    "commonality",
    "compare",
    "compare_methods",
    "credible_sets",
    "datasets",
    "effect_tree",
    "hierarchical",
    "impute",
    "orthogonalize",
    "parallel_analysis",
    "pool",
    "relative_importance",
    "residualize",
    "stepwise",
    "to_docx",
]
