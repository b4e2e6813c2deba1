"""What a kind of outcome declares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import pandas as pd

from dimred.arrays import Bools, Floats
from dimred.design import Design
from dimred.numerics.outcomes.likelihood import Likelihood
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.outcomes.outcome import Outcome
from dimred.results.family_measures import LikelihoodMeasures, Measures
from dimred.results.multi_response import MultiResponseResults
from dimred.results.pooled.pooling import PooledResponses

# The held-out measures fit without two blocks of rows, each of which holds an event.
FEWEST_EVENTS = 3


class Family(str, ABC):
    """A kind of outcome. It holds no data, and is equal to its name."""

    name: ClassVar[str]
    link: ClassVar[str]
    response: ClassVar[str] = "numbers"  # how the design reads the formula's left side
    measures: ClassVar[type[Measures]]  # holds the names that its results have
    has_intercept: ClassVar[bool] = True
    # What the regression is called in a sentence, and in a summary's head.
    method: ClassVar[str]
    label: ClassVar[str]
    # What a coefficient is in, what its exponential is, and what rises with it.
    unit: ClassVar[str | None] = None
    ratio: ClassVar[str | None] = None
    risk: ClassVar[str | None] = None
    # The held-out measures' labels by name, the chief first, and its value in noise.
    held_out: ClassVar[dict[str, str]]
    chance: ClassVar[float] = 0.0
    loss: ClassVar[str]  # what cross-validation minimizes
    seen_as: ClassVar[tuple[str, ...]] = ()  # what the rule sees, if not the responses
    # The defaults of an unweighted fit of the columns, without groups and with them.
    cov_type: ClassVar[str] = "nonrobust"
    group_cov_type: ClassVar[str] = "CR2"

    def __new__(cls, name: str = "") -> Self:
        return super().__new__(cls, name or cls.name)

    @abstractmethod
    def outcome(self, design: Design) -> Outcome:
        """Return what fits the design's response, or say why nothing can."""

    def events(self, design: Design) -> Floats | None:
        """Return 1 for each event, or each row's class, if folds must share those."""
        return None

    def event_column(self, design: Design, response: str) -> str:
        """Name the variable of which the event is a value."""
        return response

    def sample_size(self, outcome: Any, nobs: int) -> int:
        """Return the size by which the BIC charges for a coefficient."""
        return nobs

    def data_notes(self, y: Floats) -> list[str]:
        """Say if a response (n,) looks like one of another family."""
        return []

    def combined(self, each: Sequence[Any]) -> Any:
        """Gather the results, pooled or not, of one working response or several."""
        several = PooledResponses if hasattr(each[0], "fits") else MultiResponseResults
        return several(each) if len(each) > 1 else each[0]


class LikelihoodFamily(Family):
    """A family that is fitted by its likelihood, and tuned by its deviance."""

    measures: ClassVar[type[Measures]] = LikelihoodMeasures
    loss, group_cov_type = "deviance", "jackknife"
    # What makes a separated fit finite, for a sentence.
    penalty: ClassVar[str] = "Firth's penalty (Firth, 1993)"

    @abstractmethod
    def likelihood(self, design: Design) -> Likelihood:
        """Return the likelihood of the design's response."""

    def events(self, design: Design) -> Floats:
        # Of two classes these are the events, and of rare counts the rows with any.
        return 1.0 * (design.y[:, 0] > design.y.mean())

    def outcome(self, design: Design) -> LikelihoodOutcome:
        return LikelihoodOutcome(self.likelihood(design))


def require_events(label: str, rows: Floats | Bools) -> None:
    """Refuse an outcome that happens, as 1 in ``rows`` says, too rarely to fit."""
    if (count := int(rows.sum())) < FEWEST_EVENTS:
        raise ValueError(
            f"Too few events: {label} occurs in {count} of the {len(rows):,} rows "
            f"used, and at least {FEWEST_EVENTS} are needed."
        )


def observed_classes(design: Design) -> pd.Series:
    labels = pd.Categorical.from_codes(design.y[:, 0].astype(int), design.classes)
    return pd.Series(labels, design.index, name=design.response_names[0])
