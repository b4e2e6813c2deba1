"""Read an outcome other than plain numbers: events, classes, counts and times."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dimred.arrays import EPS, Floats, Ints
from dimred.design.input import columns
from dimred.design.names import abridged, folded, listed

# The label of the other rows, then that of the event.
Classes = tuple[Any, Any]
Labels = tuple[Any, ...]

# These words settle which label of a status is the event.
_EVENT = (
    r"dead|death|died|deceased|event|fail(ed|ure)|relapsed?|recurr(ed|ence)|yes|true"
)
_NO_EVENT = r"alive|living|survived|censored|no?|none|noevent|false"
# These only cast doubt on a reading.
_LIKE_EVENT = re.compile(
    rf"{_EVENT}|fail|success|pass(ed)?|cases?|patients?|disease[ds]?|cancer|tumou?r"
    r"|malignant|ill|sick|affected|positive|pos|present|bad|fraud|progress\w+|ja|\+"
)
_LIKE_NO_EVENT = re.compile(
    rf"{_NO_EVENT}|\w*(alive|censor|cnsr)\w*|\w*cens|surviv(es?|ors?|ing)|lived?|lost"
    r"|stayed|retained|[ck]ontroll?[es]?|ctr?l|hc|cn|nc|td|healthy|well|normal|benign"
    r"|negative|neg|absent|placebo|sham|vehicle|mock|wt|wild(type)?|reference|baseline"
    r"|volunteers?|typical|low|stable|legit\w*|other|nein|nee|gesund|-"
)
_NEGATIONS = {"no", "non", "not", "never", "without", "free"}
_PREFIX = re.compile(r"^(non|not|no|un|in|ab)(?=...)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|[-+]$")
# Times that differ by less than this share are one time, as for R's coxph.
SAME_TIME = 1.5e-8


def _leaning(text: Any, beside: Any = "") -> int:
    """Return 1 for words that suggest an event, -1 for those that deny one, or 0."""
    words, others = ([*map(folded, _WORD.findall(str(t)))] for t in (text, beside))
    leaning, negated = 0, not _NEGATIONS.isdisjoint(words)
    for word in set(words) - _NEGATIONS:
        stem = _PREFIX.sub("", word)
        known = _LIKE_EVENT.fullmatch(stem) or _LIKE_NO_EVENT.fullmatch(stem)
        if stem != word and (known or stem in others):
            word, negated = stem, True
        if _LIKE_NO_EVENT.fullmatch(word):
            leaning = -1
        elif _LIKE_EVENT.fullmatch(word):
            leaning = leaning or 1
    return -(leaning or 1) if negated else leaning


def _in_doubt(classes: Classes, title: str, is_status: bool) -> bool:
    """Tell whether the labels, or their column's title, belie this reading.

    A response called "survived" asks for the odds of surviving, but a status of that
    name marks the rows without the event. With 1 and 2, either may mean yes.
    """
    other, event = classes
    if classes == (1, 2):
        return _leaning(title) != 0
    says_yes = event == 1 or folded(str(event)) in ("yes", "y", "true")
    if is_status and says_yes and _leaning(title) < 0:
        return True
    words = all(isinstance(label, str) for label in classes)
    return words and _leaning(event, other) < _leaning(other, event)


def _which_event(name: str, labels: Sequence[Any], default: Any) -> ValueError:
    ordered = sorted(labels, key=lambda label: (label == default, str(label)))
    choices = " or ".join(f"event={label!r}" for label in ordered[:6])
    fault = f"Cannot tell which rows had the event: {name!r} holds {listed(labels)}"
    return ValueError(f"{fault}. Pass the value that marks it: {choices}.")


def _chosen(labels: Sequence[Any], event: Any, name: str) -> Classes:
    """Set the label that ``event`` names against the rest."""
    if np.ndim(event) or event not in labels:
        fault = f"event={event!r} is not a value of {name!r} in the rows used"
        raise ValueError(f"{fault}. Pass one of {listed(labels)}.")
    event = labels[labels.index(event)]
    others = [label for label in labels if label != event]
    return others[0] if len(others) == 1 else f"not {event}", event


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def constant_error(name: str, value: str, nobs: int) -> ValueError:
    fault = f"The response {name!r} is constant ({value} in all {nobs:,} rows used)"
    mend = "Check the column and any subset."
    return ValueError(f"{fault}, so there is nothing to explain. {mend}")


def class_labels(levels: Sequence[Any], name: str, nobs: int) -> Labels:
    labels = tuple(map(_whole, levels))
    if len(labels) < 2:
        raise constant_error(name, listed(labels), nobs)
    if len(labels) > max(columns.FEW_LEVELS, nobs / 2):
        raise ValueError(
            f"{name!r} has {len(labels):,} values in {nobs:,} rows, so it does not "
            "hold two classes, or a few. For a measurement, leave family= out."
        )
    if len(labels) > 2 and not name.startswith("C("):
        columns.refuse_missing_codes(labels, name)
    return labels


def binary_classes(labels: Labels, name: str, event: Any, in_order: bool) -> Classes:
    """As in R, the second is the event; ``in_order`` says the formula lists them."""
    if event is not None:
        return _chosen(labels, event, name)
    if len(labels) > 2:
        raise ValueError(
            f"A binary response has two classes, but {name!r} has {len(labels):,}: "
            f"{listed(labels)}. Pass event={labels[-1]!r} to set that one against the "
            'rest, or family="multinomial", as to PLSR or associations, for them all.'
        )
    classes = labels[0], labels[1]
    if not in_order and _in_doubt(classes, name, is_status=False):
        raise _which_event(name, labels, classes[1])
    return classes


def status_classes(
    given: pd.Series, rows: Ints, name: str, title: str, event: Any
) -> tuple[Labels, Classes]:
    """Return the labels that a status may hold, and its classes.

    Unlike a binary response, a status read the wrong way round gives another
    analysis, so the alphabet does not decide.
    """
    used = given.iloc[rows]
    columns.refuse_unusable(used, name)
    columns.refuse_lookalikes(used, name)
    labels = [_whole(label) for label in columns.distinct(used, name)[1]]
    if labels == [1] and (given == 2).any() and not (given == 0).any():
        labels.append(2)
    classes = _ordered(labels, used)
    known = tuple(labels) if classes is None else classes
    if event is not None:
        if len(labels) > 2:
            columns.refuse_missing_codes(labels, name, term=False)
        classes = _chosen(known, event, name)
    elif classes is None or _in_doubt(classes, title, is_status=True):
        raise _which_event(name, labels, classes and classes[1])
    if not (used == classes[1]).any():
        raise ValueError(f"No row used has an event: {name!r} is always {labels[0]!r}.")
    return known, classes


def _ordered(labels: list[Any], column: pd.Series) -> Classes | None:
    if len(labels) > 2:
        return None
    if all(isinstance(label, bool) for label in labels):
        return False, True
    for coding in ((0, 1), (1, 2)):
        if set(labels) <= set(coding):
            return coding
    score = {}
    for label in labels:
        says = partial(re.fullmatch, string=folded(str(label)))
        score[label] = 1 if says(f"{_EVENT}|y") else -1 if says(_NO_EVENT) else 0
    if len(labels) == 1:
        return {1: (None, labels[0]), -1: (labels[0], None)}.get(score[labels[0]])
    if len(set(score.values())) == 1:
        if not columns.is_ordered(column):
            return None
        score = {label: column.cat.categories.get_loc(label) for label in labels}
    return min(labels, key=score.__getitem__), max(labels, key=score.__getitem__)


def coded_status(column: pd.Series, labels: Labels, event: Any, name: str) -> Floats:
    """Return 1 for an event, 0 for a censored row and NaN where it is missing."""
    if columns.kind_of(column) == "booleans" and set(labels) != {0, 1}:
        labels, event = (False, True), True
    codes = columns.level_codes(column, labels, name)
    return np.where(codes < 0, np.nan, codes == labels.index(event))


def refuse_negative(values: Floats, what: str, index: pd.Index) -> None:
    if (negative := values < 0).any():
        at = f"at index {listed(index[negative])} ({values[negative][0]:g})"
        mend = "If that is a code for a missing value, replace it with NaN."
        raise ValueError(f"{what} is negative {at}. {mend}")


def checked_counts(y: Floats, name: str, index: pd.Index) -> Floats:
    refuse_negative(y, f"The count {name!r}", index)
    if (broken := np.abs(y - np.rint(y)) > 1e-9 * (1 + y)).any():
        raise ValueError(
            f"Counts are whole numbers, but {name!r} is {y[broken][0]:g} at index "
            f"{listed(index[broken][:1])}. For a rate, make the count the response and "
            "pass its time or size as exposure=."
        )
    return np.rint(y)


def refuse_dated_times(column: pd.Series, name: str) -> None:
    """Refuse dates as survival times: each column would get an origin of its own."""
    if columns.kind_of(column) == "dates":
        dated = not infer_dtype(column).startswith("timedelta")
    else:
        dated = columns.looks_like_dates(columns.distinct(column.head(50), name)[1])
    if dated:
        raise ValueError(
            f"{name!r} holds dates, but survival times count from each row's own "
            "start, such as diagnosis, and entry= from the same one. Run: "
            f"data[{name!r}] = (pandas.to_datetime(data[{name!r}]) - start).dt.days"
        )


def checked_times(
    y: Floats, entry: Floats | None, name: str, index: pd.Index
) -> tuple[Floats, Floats | None]:
    """Return the times and any entry times, tied where only rounding parts them."""
    if entry is None:
        refuse_negative(y, f"The time {name!r}", index)
        return _tied(y), None
    early = np.unique(entry[entry < 0])
    if len(early) == 1 and columns.is_missing_code(_whole(early.item())):
        refuse_negative(entry, "entry", index)
    y, entry = np.split(_tied(np.append(y, entry)), 2)
    if (late := entry >= y).any():
        rule = f"entry must come before the time {name!r}, on the same clock"
        mend = "Mend those rows or leave them out."
        raise ValueError(f"{rule}, but does not at index {listed(index[late])}. {mend}")
    return y, entry


def _tied(times: Floats) -> Floats:
    values, codes = np.unique(times, return_inverse=True)
    if len(values) < 2:
        return times
    # The tolerance follows neither the unit of time nor its origin.
    since = values[1:] - values[0] + 0.01 * (np.nanmean(times) - values[0])
    is_near = np.diff(values) <= SAME_TIME * since + 8 * EPS * np.abs(values[1:])
    is_first = np.append(True, ~is_near)
    return values[is_first][is_first.cumsum() - 1][codes]


def count_notes(y: Floats, names: Sequence[str]) -> Iterator[str]:
    if y.shape[1] != 1 or len(y) < 20 or (y[:20] % 1).any():
        return
    low, mean, high = y.min(), y.mean(), y.max()
    # Within 0 to 10, only a crowd at the bottom tells counts from ratings.
    is_rating = high in (10, 100) or (high < 10 and (low > 0 or mean > 2.5))
    # Counts trail off to the right and vary as much as their mean.
    spread_out = y.var() > 0.7 * mean and np.mean((y - mean) ** 3) > 0
    if spread_out and not is_rating and 0 <= low <= 2 < high and not (y % 1).any():
        yield f'If {names[0]} counts events, fit their rate with family="poisson".'


def empty_level_note(levels: Sequence[str], kind: str) -> str:
    lack = "No row, or every row, has" if kind == "binary" else "No row has"
    return (
        f"{lack} the event where {abridged(levels)}. The data bound such a level's "
        "ratio on one side only, so do not report its size. Merging levels helps."
    )
