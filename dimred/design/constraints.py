"""Read linear hypotheses about the coefficients."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, repeat
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.design.formula.syntax import NUMBER, STRING
from dimred.design.names import closest

GROUP = 100
Equations = tuple[Floats, Floats]
# The coefficients involved in an equation, their weights and the constant.
Row = tuple[list[int], Any, float]


def linear_constraint(hypothesis: Any, names: Sequence[str]) -> Equations:
    """Return R of shape (m, len(names)) and q of shape (m,), for ``R @ params = q``.

    A hypothesis is text, a list of texts, a dict of names and values, R or ``(R, q)``.
    Names are written as they stand, or quoted as in a formula. A number that is also a
    name means the name, except in ``= 0``; it is refused where it could mean either.

    >>> linear_constraint("Oral: 1 = 2 * b + 1", ["Oral: 1", "b"])
    (array([[ 1., -2.]]), array([1.]))
    """
    position = {name: at for at, name in enumerate(names)}
    if isinstance(hypothesis, str):
        hypothesis = [hypothesis]
    if hasattr(hypothesis, "coefs") and hasattr(hypothesis, "constants"):
        hypothesis = (hypothesis.coefs, hypothesis.constants)
    listlike = isinstance(hypothesis, list | tuple | pd.Index | np.ndarray)
    if listlike and len(hypothesis) and all(isinstance(h, str) for h in hypothesis):
        matrix, values = _from_text(list(hypothesis), position)
    elif isinstance(hypothesis, Mapping):
        matrix = np.zeros((len(hypothesis), len(names)))
        matrix[np.arange(len(matrix)), [_find(k, position) for k in hypothesis]] = 1.0
        values = _floats(list(hypothesis.values()))
    else:
        matrix, values = _from_matrix(hypothesis, position)
    if not len(matrix):
        raise ValueError("The hypothesis is empty. Write one such as 'a = b'.")
    if not (np.isfinite(matrix).all() and np.isfinite(values).all()):
        raise ValueError("The hypothesis holds NaN or infinity.")
    if not matrix.any(axis=1).all():
        raise ValueError("Each equation of the hypothesis must involve a coefficient.")
    return matrix, values


def _find(key: Any, position: dict[str, int]) -> int:
    """Find a coefficient by name, or else by position."""
    if (name := str(key)) in position:
        return position[name]
    if isinstance(key, Integral) and 0 <= int(key) < len(position):
        return int(key)
    raise ValueError(f"There is no coefficient {name!r}. {closest(name, [*position])}")


def _floats(values: Any) -> Floats:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(
            "A hypothesis is text such as 'a = b', a list of such texts, a dict of "
            "numbers by name, a numeric matrix R, or a tuple (R, q)."
        ) from None


def _from_matrix(hypothesis: Any, position: dict[str, int]) -> Equations:
    paired = isinstance(hypothesis, tuple) and len(hypothesis) == 2
    given, constants = hypothesis if paired else (hypothesis, 0.0)
    matrix = np.atleast_2d(_floats(given))
    labelled = isinstance(given, pd.Series | pd.DataFrame)
    if labelled and not isinstance(labels := given.axes[-1], pd.RangeIndex):
        weights, matrix = matrix, np.zeros((len(matrix), len(position)))
        matrix[:, [_find(label, position) for label in labels]] = weights
    if matrix.ndim != 2 or matrix.shape[1] != len(position):
        raise ValueError(
            f"The hypothesis matrix has shape {matrix.shape}, but needs a column for "
            f"each of the {len(position):,} coefficients, the intercept included."
        )
    values = _floats(constants).ravel()
    if len(values) not in (1, len(matrix)):
        raise ValueError(f"q has {len(values)} values for {len(matrix)} rows of R.")
    return matrix, np.broadcast_to(values, len(matrix)).copy()


def _from_text(texts: list[str], position: dict[str, int]) -> Equations:
    # A bare name, as in the list for a joint test, needs no parsing.
    pattern = _scanner("\n".join(t for t in texts if t not in position), position)
    rows: list[Row] = []
    for text in texts:
        if text in position:
            rows.append(([position[text]], 1.0, 0.0))
            continue
        for equation in _equations(pattern.sub(lambda m: _alias(m, position), text)):
            rows += _solved(equation, text)
    matrix = np.zeros((len(rows), len(position)))
    for row, (columns, weights, _) in zip(matrix, rows, strict=True):
        row[columns] = weights
    return matrix, np.array([constant for _, _, constant in rows])


def _equations(text: str) -> list[str]:
    """Cut at the commas, without the brackets that hold several equations."""
    if text.count("(") != text.count(")"):
        return [text]
    equations = []
    for part in text.split(","):
        unclosed = part.count("(") - part.count(")")
        strays = r"^(\s*\(){%d}" if unclosed > 0 else r"(\)\s*){%d}$"
        equations.append(re.sub(strays % abs(unclosed), "", part))
    return equations


def _scanner(text: str, names: Iterable[str]) -> re.Pattern[str]:
    """Match the names that occur in the text, longest first, and everything else."""
    present = sorted((n for n in names if n and n in text), key=len, reverse=True)
    choices = "|".join(map(re.escape, present)) or "(?!)"
    return re.compile(
        rf"(?P<zero>=\s*0\s*(?=[\s)]*(?:,|$)))|(?P<name>{choices})(?![\w.\[])"
        rf"|(?:Q\((?P<quoted>{STRING})\)|`(?P<ticked>[^`]+)`)(?P<suffix>\[[^\]]*\])?"
        rf"|(?P<number>{NUMBER})(?![\w.])|[^\s=,+\-*/()]+"
    )


def _alias(match: re.Match[str], position: dict[str, int]) -> str:
    """Replace a name by one that patsy cannot mistake for an operator or a number."""
    if match["zero"] or match["number"]:
        return match[0]
    name = match[0]
    if match["quoted"] or match["ticked"]:
        name = match["ticked"] or ast.literal_eval(match["quoted"])
        name += match["suffix"] or ""
    elif name.isdecimal() and _could_be_a_number(match):
        raise ValueError(
            f"In the hypothesis, {name} could be a number or the coefficient of that "
            f"name. Write {name}.0 for the number, or Q('{name}') for the coefficient."
        )
    return f" v{_find(name, position)}_ "


def _could_be_a_number(match: re.Match[str]) -> bool:
    """Doubt a bare numeral beside quoted names, and one digit as a side or a weight."""
    before = match.string[: match.start()].strip()
    after = match.string[match.end() :].strip()
    alone = before.rstrip("- ").endswith("=") and after.lstrip(") ")[:1] in ("", ",")
    weighs = bool(re.match(r"\*\s*[^\d.\s]", after))
    quotes = "Q(" in match.string or "`" in match.string
    return quotes or (len(match[0]) == 1 and (alone or weighs))


def _regrouped(equation: str) -> str:
    """Bracket a long sum in parts, because patsy recurses once for each term."""
    if equation.count("v") <= GROUP:
        return equation
    # With every bracket doubled, the inner one can be closed and reopened at a sign.
    doubled = equation.replace("(", "((").replace(")", "))").replace("=", ")=(")
    signs = count(1)
    return re.sub(
        r"(?<=[_\d)])\s*[-+]",
        lambda sign: sign[0] if next(signs) % GROUP else f")+(0{sign[0]}",
        f"({doubled})",
    )


def _solved(equation: str, text: str) -> list[Row]:
    import patsy

    columns = sorted({int(at) for at in re.findall(r"v(\d+)_", equation)})
    reason = "an equation names no coefficient"
    if columns:
        try:
            info = patsy.DesignInfo([f"v{column}_" for column in columns])
            with np.errstate(all="ignore"):
                parsed = info.linear_constraint(_regrouped(equation))
            return list(zip(repeat(columns), parsed.coefs, parsed.constants.ravel()))
        except patsy.PatsyError as error:
            reason = re.sub(r"'?v\d+_'?", "a name", error.message)
        except RecursionError:
            reason = "it is too long, so give it as a matrix"
    raise ValueError(
        f"Cannot read the hypothesis {text[:80]!r}: {reason}. Write linear equations "
        "such as 'a = b, a + 2 * c = 1'."
    )
