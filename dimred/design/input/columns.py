"""Decide what one column holds: numbers, categories, or a mistake."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dimred.arrays import Bools, Floats, Ints
from dimred.design.names import abridged, closest, folded, listed, printed, quoted

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_FIGURE = (
    r"[\s'<>=~≤≥($€£¥+\-−–]*(?:\d[\d.,'’\s]*|[.,]\d+)(?:[eE][-+]?\d+)?[\s%‰$€£¥)*\-]*"
)
_NUMBER_TEXT = re.compile(_FIGURE)
_MEASUREMENT_TEXT = re.compile(rf"{_FIGURE}[^\d\s]{{0,5}}")
_BAND = re.compile(r"[<>≤≥].*\d.*|.*\d\s*(?:\+|(?:[-–]|to)\s*\D?\d.*|(?:or|and) .+)")
_PLAIN_FIGURE = re.compile(r"\s*[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?\s*")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d[.\d]*)?(?: ?[ap]m)?"
_DATE_TEXT = re.compile(
    r"\s*(?:(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/. ])(?:\d\d?|[a-z]{3,9})\2\d{2,4}"
    rf"|\d\d?{_MONTH}\d{{2,4}}|(?:[a-z]+, )?{_MONTH} \d\d?,? \d{{4}})"
    rf"(?:[ T:,]+{_TIME}.*)?|{_TIME})\s*",
    re.IGNORECASE,
)
# SAS and Stata write "." and ".a", spreadsheets "#NULL!", and surveys "-99".
_MISSING_CODE = re.compile(r"\s*(?:\.[a-zA-Z_]?|#[A-Z/0]+[!?]|\?|-9+)\s*")
# Up to this many labels such as "10 mg" are doses or classes, not measurements.
FEW_LEVELS = 10
# Code in a message lists at most this many names or values.
MAX_NAMED = 30
MAX_LEVELS = 5_000


def is_plain(dtype: Any) -> bool:
    """Tell whether a dtype converts to float64 without a look at the values."""
    return dtype.kind in "fiu"


def is_declared(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_ordered(column: pd.Series) -> bool:
    return is_declared(column) and bool(column.cat.ordered)


def kind_of(column: pd.Series) -> str:
    if is_declared(column):
        return "labels"
    by_dtype = {"b": "booleans", "M": "dates", "m": "dates", "c": "complex"}
    if is_plain(column.dtype) or column.dtype.kind in by_dtype:
        return by_dtype.get(column.dtype.kind, "numbers")
    present = column.dropna()
    inferred = infer_dtype(present)
    mixed = inferred.startswith("mixed")
    if inferred in _NUMBERS or (mixed and all(map(_is_number, present))):
        return "numbers"
    if inferred.startswith(("date", "time", "period")):
        return "dates"
    return {"boolean": "booleans", "complex": "complex"}.get(inferred, "labels")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal)


def is_text(column: pd.Series) -> bool:
    """Tell whether a column holds labels that nobody has declared to be categories."""
    return not is_declared(column) and kind_of(column) == "labels"


def distinct(column: pd.Series, name: str) -> tuple[Any, list[Any]]:
    """Return a code for each row, -1 where missing, and the value of each code."""
    is_bare = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"
    try:
        codes, values = pd.factorize(column.to_numpy() if is_bare else column)
    except (TypeError, NotImplementedError):
        held, mend = "lists or other containers", "Give each value a column."
        if any(type(value).__name__ == "StataMissingValue" for value in column):
            held = "Stata's objects for missing values"
            mend = "Read the file with convert_missing=False, which makes them NaN."
        raise ValueError(f"{name!r} holds {held}. {mend}") from None
    return codes, values.tolist()


def levels_of(column: pd.Series, name: str, limit: int, meant: bool) -> tuple[Any, ...]:
    """Return the levels in use: in the dtype's order, or else sorted."""
    present = distinct(column, name)[1]
    if len(present) > limit:
        fault = f"{name!r} has {len(present):,} levels, past the limit of {limit:,}"
        raise ValueError(f"{fault}. Merge levels or leave it out.")
    _refuse_twins(present, name, meant or is_declared(column))
    if is_declared(column):
        return tuple(column.cat.remove_unused_categories().cat.categories.tolist())
    if kind_of(column) == "booleans":
        return (False, True)
    try:
        return tuple(sorted(present))
    except TypeError:
        return tuple(sorted(present, key=str))


def level_codes(column: pd.Series, levels: tuple[Any, ...], name: str) -> Ints:
    """Return each row's position among known levels, -1 where missing or blank."""
    codes, present = distinct(column, name)
    number = {level: code for code, level in enumerate(levels)}
    if unseen := [v for v in present if v not in number and str(v).strip()]:
        known = [printed(level) for level in levels]
        advice = f"The levels are {listed(levels)}."
        if isinstance(unseen[0], str) and folded(unseen[0]) in map(folded, known):
            words = all(isinstance(level, str) for level in levels)
            advice += " They are not text."
            advice = closest(unseen[0], levels) if words else advice
        raise ValueError(
            f"{name!r} has values that are not among the model's levels: "
            f"{listed(unseen)}. {advice} Recode those values or leave their rows out."
        )
    return np.array([*(number.get(v, -1) for v in present), -1], dtype=np.intp)[codes]


def group_codes(labels: pd.Series, what: str, index: pd.Index) -> Ints:
    """Number labels from 0 as they appear, refusing any gap or look-alike."""
    refuse_lookalikes(labels, str(labels.name or what))
    if len(gaps := index[missing_in(labels, what)]):
        mend = "Fill it in, or leave those rows out."
        raise ValueError(f"{what} is missing at index {listed(gaps)}. {mend}")
    return distinct(labels, what)[0]


def missing_in(column: pd.Series, name: str) -> Bools:
    """Mark missing values. SPSS and Stata store missing text as blanks."""
    if column.dtype.kind in "fiub":
        return np.isnan(as_numbers(column, name))
    codes, values = distinct(column, name)
    blank = [isinstance(value, str) and not value.strip() for value in values]
    return np.array([*blank, True])[codes]


def as_numbers(column: pd.Series, name: str, *, response: bool = False) -> Floats:
    if is_declared(column):
        column = column.astype(object)
    if kind_of(column) in ("numbers", "booleans"):
        if column.dtype == object:
            column = column.where(column.notna(), np.nan)
        return column.to_numpy(dtype=float, na_value=np.nan)
    refuse_unusable(column, name)
    refuse_numbers_as_text(column, name)
    labels = distinct(column[~missing_in(column, name)], name)[1]
    if looks_like_dates(labels):
        raise _dates_error(column, name)
    advice = class_advice(len(labels)) if response else ""
    fault = f"{name!r} must be numeric, but it holds text such as {listed(labels[:3])}"
    raise ValueError(f"{fault}. Recode it as numbers.{advice}")


def is_ones(column: pd.Series) -> bool:
    return is_plain(column.dtype) and bool((as_numbers(column, "") == 1).all())


def class_advice(count: int) -> str:
    family = "binomial" if count == 2 else "multinomial"
    return f' For classes, pass family="{family}", as to PLSR or associations.'


def refuse_unusable(column: pd.Series, name: str) -> None:
    if (kind := kind_of(column)) == "dates":
        raise _dates_error(column, name)
    if kind == "complex":
        raise ValueError(f"{name!r} holds complex numbers. Take .real or abs() of it.")


def _dates_error(column: pd.Series, name: str) -> ValueError:
    mend = f"For a level per date, write C({quoted(name)}). {days_advice(column)}"
    return ValueError(f"{name!r} holds dates or times. {mend}")


def days_advice(column: pd.Series) -> str:
    own, present = f"data[{column.name!r}]", column.dropna()
    days, order = "/ pandas.Timedelta(days=1)", ""
    if isinstance(present.iloc[0], timedelta | np.timedelta64):
        return f"To count days, run: {own} = pandas.to_timedelta({own}) {days}"
    source = f"{own}.astype('string')"
    if isinstance(present.iloc[0], pd.Period):
        source = f"{own}.dt.start_time"
    fields = present.astype(str).str.extract(r"^\s*(\d\d?)[-/. ](\d\d?)[-/. ]")
    first, second = fields.astype(float).max()
    if first > 12:
        source += ", dayfirst=True"
    elif second <= 12:
        order = " (add dayfirst=True if the day comes before the month)"
    return (
        f"To count days{order}, run: dates = pandas.to_datetime({source}, "
        f"format='mixed', utc=True); {own} = (dates - dates.min()) {days}"
    )


def looks_like_dates(values: list[Any]) -> bool:
    return 2 * sum(bool(_DATE_TEXT.fullmatch(str(v))) for v in values) > len(values)


def is_figure(value: Any) -> bool:
    return bool(_NUMBER_TEXT.fullmatch(str(value)))


def is_missing_code(value: Any) -> bool:
    return bool(_MISSING_CODE.fullmatch(str(value)))


def refuse_misread_labels(column: pd.Series, name: str) -> None:
    """Refuse labels that stand for numbers, dates or missing values."""
    if kind_of(column) != "labels":
        return
    values = distinct(column, name)[1]
    if not is_declared(column):
        refuse_numbers_as_text(column, name)
        if len(values) > FEW_LEVELS and looks_like_dates(values):
            raise _dates_error(column, name)
        refuse_missing_codes(values, name)
    # A measurement is read as categorical if a few of its values have labels.
    elif FEW_LEVELS < sum(map(_is_number, values)) < len(values):
        labels = listed(value for value in values if not _is_number(value))
        raise ValueError(
            f"{name!r} holds numbers mixed with the labels {labels}. Read the file "
            "with convert_categoricals=False and set any codes for missing answers "
            f"to NaN. If they are categories, write C({quoted(name)})."
        )


def refuse_missing_codes(labels: Iterable[Any], name: str, term: bool = True) -> None:
    if codes := list(filter(is_missing_code, labels)):
        keeping = f", or write C({quoted(name)}) to keep them" * term
        fault = f"{name!r} holds codes for missing values among its labels"
        raise ValueError(f"{fault}. Read the file with na_values={codes!r}{keeping}.")


def refuse_numbers_as_text(column: pd.Series, name: str) -> None:
    codes, values = distinct(column, name)
    pattern = _NUMBER_TEXT if len(values) <= FEW_LEVELS else _MEASUREMENT_TEXT
    numeric = np.array([bool(pattern.fullmatch(str(value))) for value in values])
    if not numeric.any() or looks_like_dates(values):
        return
    # Beside bands such as "<25" and "25-29", a number or two are bands as well.
    bands = np.array([bool(_BAND.fullmatch(str(value).strip())) for value in values])
    if bands.sum() >= 2 >= (numeric & ~bands).sum():
        return
    counts = np.bincount(codes[codes >= 0])
    words = ~numeric & ~np.array(list(map(is_missing_code, values)))
    if words.sum() > numeric.sum() and counts[words].sum() > counts[numeric].sum():
        return
    parsed = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce")
    odd = [value for value, bad in zip(values, parsed.isna(), strict=True) if bad]
    raise ValueError(
        f"{name!r} holds numbers stored as text, such as {listed((odd or values)[:5])}"
        f". {_mend_for(odd, name)} If they are categories, write C({quoted(name)}) "
        "or give the column a categorical dtype."
    )


def _mend_for(odd: list[Any], name: str) -> str:
    """Give every step that the column needs: one alone may leave it as text."""
    texts = [str(value) for value in odd]
    if not texts:
        return "Convert the column with pandas.to_numeric."
    if name in texts:
        return "The header is repeated among the rows: remove those rows."
    figures = {text for text in texts if _MEASUREMENT_TEXT.fullmatch(text)}
    words = [t for t in texts if not (t in figures or _BAND.fullmatch(t))][:MAX_NAMED]
    steps = []
    if any(re.search(r"\d,\d", text) for text in figures):
        steps.append("Read the file with decimal=',' or thousands=',', as it needs.")
    if any(re.match(r"[^#]*\d", t) and not _PLAIN_FIGURE.fullmatch(t) for t in texts):
        steps.append("Rewrite them as plain numbers, then use pandas.to_numeric.")
    if words:
        steps.append(f"If they mean missing, read the file with na_values={words!r}.")
    return " ".join(steps) or "Read the file with thousands='.' and decimal=','."


def refuse_lookalikes(column: pd.Series, name: str) -> None:
    if column.dtype.kind not in "iub":
        _refuse_twins(distinct(column, name)[1], name, is_declared(column))


def _refuse_twins(values: list[Any], name: str, meant: bool) -> None:
    """Refuse labels that differ in what cannot be seen or, unless meant, in case."""
    if twins := _clashes(values, printed):
        fault = "has levels that look the same but are stored differently"
        raise ValueError(f"{name!r} {fault}: {_merging(twins, ascii)}")
    if not meant and (twins := _clashes(values, lambda value: folded(printed(value)))):
        raise ValueError(
            f"{name!r} has levels that differ only in case or spaces: "
            f"{_merging(twins, repr)} If they are meant, give the column a categorical "
            "dtype, or write it inside C() in a formula."
        )


def _clashes(values: Iterable[Any], key: Callable[[Any], str]) -> list[list[Any]]:
    spellings = defaultdict(list)
    for value in values:
        spellings[key(value)].append(value)
    return [group for text, group in spellings.items() if text.strip() and group[1:]]


def _merging(twins: list[list[Any]], show: Callable[[Any], str]) -> str:
    """Show the spellings, and the code that keeps the shortest of each."""
    shown = abridged([f"({abridged(list(map(show, group)))})" for group in twins])
    tidy = [sorted(group, key=lambda v: (len(str(v)), str(v))) for group in twins]
    pairs = [f"{show(v)}: {show(best)}" for best, *rest in tidy for v in rest]
    code = f".astype(object).replace({{{', '.join(pairs)}}})"
    if len(pairs) > MAX_NAMED:
        code = ".astype('string').str.normalize('NFKC')"
        code += ".str.replace(' ', '').str.lower()"
    return f"{shown}. Merge them with {code}."
