"""What each field calls the figures of a fit to a binary or survival outcome."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Vocabulary:
    """One family's words.

    ``held_out`` labels the attributes that measure the fit. The first is the chief
    one, and ``heading`` is its short label.
    """

    model: str
    unit: str
    ratio: str
    held_out: dict[str, str]
    heading: str


VOCABULARY = {
    "binomial": Vocabulary(
        model="logistic (Firth)",
        unit="log odds",
        ratio="odds ratio",
        held_out={
            "auc_cv": "Cross-validated AUC",
            "brier_cv": "Cross-validated Brier",
            "balanced_accuracy_cv": "CV Balanced Accuracy",
        },
        heading="CV AUC",
    ),
    "cox": Vocabulary(
        model="Cox (Efron ties)",
        unit="log hazard",
        ratio="hazard ratio",
        held_out={"concordance_cv": "Cross-validated Concordance"},
        heading="CV C",
    ),
}
