"""The words that the reports of `effect_tree` and `credible_sets` share."""

import pandas as pd

from dimred.diagnostics.term_question import TermQuestion
from dimred.options import check_count
from dimred.report import Displayed, Facts, Table, apa

MOST_NAMED, MOST_IN_OPENING = 11, 5
MEANING = (
    "A term matters if it adds something to all the other terms. Those not named may "
    "matter too: the data do not show it."
)


class FoundSets(Displayed):
    """A report whose findings are sets of terms, each with a term that matters."""

    findings: pd.DataFrame

    def __init__(self, frames: list[TermQuestion]) -> None:
        question, resampling = frames[0], frames[0].resampling
        self.nobs = resampling.sample.nobs
        self._facts, self._notes = question.facts(), question.notes()
        self._names = question.names[question.rows.bases.given]
        allowed = question.model.design.covariate_terms.term_names
        if resampling.groups is not None:
            allowed.append(f"the clustering of rows in {resampling.n_units:,} groups")
        if resampling.sample.weights is not None:
            allowed.append("the sampling weights")
        if len(frames) > 1:
            allowed.append(f"missing values, by {len(frames)} imputations")
        sentence = f"The analysis allowed for {apa.listing(allowed)}."
        self._adjusted = sentence if allowed else ""

    def _what_matters(self) -> str:
        first = "; ".join(map(named, self.findings["terms"][:MOST_IN_OPENING]))
        rest = len(self.findings) - MOST_IN_OPENING
        return f"What matters: {first}{f'; and {rest:,} more' if rest > 0 else ''}."

    def _blocks(self, facts: dict, heading: str, top: int) -> list[Facts | Table]:
        check_count("top", top, 1)
        count = len(self.findings)
        head = Facts(self._facts | facts | {"Findings": count}, len(self._facts))
        shown = self.findings.head(top).set_axis(["finding", heading], axis=1)
        shown["finding"] = shown["finding"].map(_sentence)
        shown.index += 1
        title = f"The first {top} of {count:,}" if count > top else "Findings"
        table = Table(shown, title, ["p"] if heading == "p" else [])
        return [head, table] if count else [head]


def named(terms: tuple[str, ...]) -> str:
    names = apa.listing(terms, MOST_NAMED)
    return names if len(terms) == 1 else f"at least one of {names}"


def _sentence(terms: tuple[str, ...]) -> str:
    if len(terms) == 1:
        return f"{terms[0]} matters."
    names = apa.listing(terms, MOST_NAMED)
    return f"At least one of {names} matters; the data cannot tell which."
