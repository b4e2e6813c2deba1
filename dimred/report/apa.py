"""Numbers, tests and citations in running text, in APA style."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.resources import files
from numbers import Integral
from typing import Any, Self

from dimred.report.text_width import label

LEVEL = 0.05
STAR_LEVELS = (0.001, 0.01, LEVEL)
MEANINGFUL_LOADING = 0.32
MOST_NAMED = 8
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SURNAME = re.compile(r"(\w[^,&]*), (?:\w\.[ -]?)+")
Style = Callable[[float], str]


class Paragraph(str):
    """The methods and results of an analysis, as text for a paper.

    Examples
    --------
    >>> text = Paragraph.of("We fitted a Cox model (Cox, 1972).", "", "It fitted.")
    >>> text
    We fitted a Cox model (Cox, 1972). It fitted.
    >>> text.references[0][:45]
    'Cox, D. R. (1972). Regression models and life'
    """

    @classmethod
    def of(cls, *sentences: str) -> Self:
        """Join the sentences that are not empty, each once."""
        return cls(label(" ".join(filter(None, dict.fromkeys(sentences)))))

    @property
    def references(self) -> list[str]:
        """The works that the text cites, for the reference list."""
        return [entry.replace("*", "") for entry in cited_in(self)]

    __repr__ = str.__str__


def cited_in(text: str) -> Iterator[str]:
    """Yield the works cited, in alphabetical order, with italics between stars."""
    known = files(__package__).joinpath("references.txt").read_text("utf-8")
    for entry in known.splitlines():
        authors, _, rest = entry.partition(" (")
        names = SURNAME.findall(authors)
        who = f"{names[0]} et al." if len(names) > 2 else " & ".join(names)
        if any(f"{lead}{who}, {rest[:4]}" in text for lead in ("(", "; ")):
            yield entry


def number(value: float, digits: int = 2, decimals: int = 2) -> str:
    """Round to two decimals, or more where those would show 0, 1 or too few digits.

    >>> [number(x) for x in (1234.567, 0.0416, 1.0031, -2.1e-9, 12)]
    ['1,234.57', '0.042', '1.003', '-2.1 × 10⁻⁹', '12']
    """
    if isinstance(value, Integral):
        return f"{value:,}"
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "∞" if value > 0 else "-∞"
    size = abs(value)
    if size and not 1e-5 <= size < 1e9:
        mantissa, exponent = f"{value:.1e}".split("e")
        return f"{mantissa} × 10{str(int(exponent)).translate(SUPERSCRIPTS)}"
    decimals = max(decimals, digits - 1 - math.floor(math.log10(size or 1)))
    while round(size, decimals) == 1 != round(size, 4):
        decimals += 1
    return f"{value:z,.{decimals}f}"


def statistic(value: float) -> str:
    """Round a figure that has no units to two decimals, unless those show nothing."""
    return number(float(value), digits=1)


def share(value: float) -> str:
    """Write a figure that cannot exceed 1, and so has no leading zero.

    >>> share(0.349), share(-0.0021), share(0.9984)
    ('.35', '-.002', '.998')
    """
    return re.sub(r"^(-?)0\.", r"\1.", statistic(value))


def percent(value: float) -> str:
    """Write a share as a percentage, which is 0% or 100% only if the share is."""
    decimals = 0
    while round(value, decimals + 2) in (0, 1) and round(value, 6) not in (0, 1):
        decimals += 1
    return f"{value:z.{decimals}%}"


def probability(pvalue: float) -> str:
    """Write a p-value, with enough digits to show on which side of .05 it lies."""
    if math.isnan(pvalue):
        return "undefined"
    if not 0.001 <= pvalue <= 0.999:
        return "< .001" if pvalue < 0.001 else "> .999"
    if round(pvalue, 3) == LEVEL > pvalue:
        return f"{min(pvalue, 0.0499):.4f}"[1:]
    return f"{pvalue:.3f}"[1:]


def p(pvalue: float) -> str:
    """State a p-value, as "p = .012" or "p < .001"."""
    text = probability(pvalue)
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def interval(
    lower: float, upper: float, level: float = 0.95, style: Style = number
) -> str:
    """State a confidence interval, as "95% CI [0.12, 0.45]"."""
    return f"{100 * level:g}% CI [{style(lower)}, {style(upper)}]"


def degrees(df: float) -> str:
    """Write degrees of freedom, with decimals only if they have any."""
    return f"{df:.2f}".rstrip("0").rstrip(".").replace("inf", "∞")


def test(symbol: str, value: float, df: Sequence[float], pvalue: float) -> str:
    """State a test, as "F(3, 11.5) = 4.12, p = .033"."""
    return f"{symbol}({', '.join(map(degrees, df))}) = {statistic(value)}, {p(pvalue)}"


def effect(symbol: str, row: Any, level: float = 0.95) -> str:
    """State a row of a ``summary_frame``, with its interval and p-value if it has any.

    >>> effect("B", {"coef": 1.5, "ci_lower": 0.25, "ci_upper": 2.75, "pvalue": 0.02})
    'B = 1.50, 95% CI [0.25, 2.75], p = .020'
    """
    if math.isnan(row["pvalue"]):
        return f"{symbol} = {number(row['coef'])}"
    lower, upper = row["ci_lower"], row["ci_upper"]
    # The three share the decimals that show two digits of the interval's width.
    decimals = 2 + sum(upper - lower < 10.0**-power for power in (1, 2, 3))
    style = partial(number, digits=1, decimals=decimals)
    limits = interval(lower, upper, level, style)
    return f"{symbol} = {style(row['coef'])}, {limits}, {p(row['pvalue'])}"


def count(how_many: float, noun: str) -> str:
    """Put a number before a noun, as in "1 row" and "1,200 rows"."""
    return f"{how_many:,.0f} {noun if how_many == 1 else noun + 's'}"


def listing(names: Sequence[str], limit: int = MOST_NAMED) -> str:
    """Join names as prose, counting those past the first few.

    >>> listing(["a", "b", "c"]), listing(["a", "b", "c", "d"], 2), listing([])
    ('a, b and c', 'a, b and 2 more', 'none')
    """
    texts = [str(name) for name in names[: limit + 1]]
    if len(names) > limit + 1:
        texts[limit] = f"{len(names) - limit:,} more"
    *others, last = texts or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
