"""Expand a formula into terms, by patsy's rules with ``.`` added.

patsy's own parser recurses once per ``+`` and compares terms pairwise, so it cannot
take thousands of terms. Here a sum is an ordered set.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import NoReturn

from dimred.design.names import quoted

# Interactions that one formula may form, counted before duplicates are merged.
MAX_PRODUCTS = 250_000
MAX_DEPTH = 50

STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(rf"{STRING}|`[^`]*`|\*\*|{NUMBER}(?![\w.])|[\w.]+|\s+|.", re.DOTALL)
OPERATORS = frozenset(["~", "+", "-", "*", "/", ":", "**", ")"])
_QUOTED = re.compile(rf"{STRING}|`[^`]*`")
_SPACED_OPERATOR = re.compile(r"\s*([*/:])\s*")


class Interaction(frozenset[str]):
    """A set of two or more factors that remembers their written order."""

    order: tuple[str, ...]


# A main effect is just its factor's name, so that ``.`` costs no object per column.
Key = str | Interaction
Terms = dict[Key, None]
# The tokens left and right of the tilde.
Sides = tuple[list[str], list[str]]
Resolve = Callable[[str], str]


def factors_of(key: Key) -> tuple[str, ...]:
    return (key,) if isinstance(key, str) else key.order


def name_of(key: Key) -> str:
    return ":".join(factors_of(key))


def _product(factors: Iterable[str]) -> Key:
    key = Interaction(order := tuple(dict.fromkeys(factors)))
    key.order = order
    return order[0] if len(order) == 1 else key


@dataclass
class Sum:
    """Terms in written order; ``intercept`` is None unless it was added or removed."""

    terms: Terms = field(default_factory=dict)
    intercept: bool | None = None

    @property
    def factors(self) -> list[str]:
        return [factor for key in self.terms for factor in factors_of(key)]


def tokens_of(text: str) -> list[str]:
    """Cut a formula into operators, parentheses and the Python text between them."""
    tokens: list[str] = []
    atom, depth = "", 0
    for piece in _TOKEN.findall(text):
        if depth == 0 and (piece in OPERATORS or (piece == "(" and not atom)):
            tokens += [atom.rstrip(), piece] if atom else [piece]
            atom = ""
        elif atom or not piece.isspace():
            backticked = len(piece) > 1 and piece[0] == "`"
            atom += f"Q({piece[1:-1]!r})" if backticked else piece
            depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
    if depth:
        raise ValueError(f"The brackets in {atom[:60]!r} do not match.")
    return [*tokens, atom.rstrip()] if atom else tokens


def summands_of(text: str) -> list[str]:
    groups = groupby(tokens_of(text), key="+".__eq__)
    return ["".join(tokens) for is_plus, tokens in groups if not is_plus]


def written_out(tokens: Iterable[str]) -> str:
    return "".join(f" {t} " if t in ("+", "-") else t for t in tokens).strip()


def python_tree(text: str) -> ast.expr | None:
    try:
        return ast.parse(f"({text})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None


def sides_of(formula: str) -> Sides:
    if not isinstance(formula, str):
        wanted = "The formula comes first, before the data. It must be a string"
        raise TypeError(f"{wanted} such as 'y ~ a + b', not {type(formula).__name__}.")
    tokens = tokens_of(formula)
    if tokens.count("~") > 1:
        raise ValueError("A formula has one '~', as in 'y ~ a + b'.")
    if "~" not in tokens[1:]:
        right = formula[:40].lstrip("~ ")
        raise ValueError(f"The formula needs a response, as in 'y ~ {right}'.")
    tilde = tokens.index("~")
    return tokens[:tilde], tokens[tilde + 1 :]


class Parser:
    """Expand the tokens of one side of a formula.

    ``resolve`` turns Python text into a factor's name, and ``dot`` holds the columns
    that ``.`` stands for. ``written`` collects the factors that were asked for by name,
    and ``quotients`` the text and the factors of each use of ``/``.

    An operator that would change nothing was meant as arithmetic, and is refused.
    """

    def __init__(self, tokens: list[str], resolve: Resolve, dot: Terms | None) -> None:
        self.written: set[str] = set()
        self.quotients: dict[str, list[str]] = {}
        self._tokens, self._resolve, self._dot = [*tokens, ""], resolve, dot
        self._at = self._products = self._removing = 0

    def parse(self) -> Sum:
        if max(accumulate((t == "(") - (t == ")") for t in self._tokens)) > MAX_DEPTH:
            raise ValueError(f"Parentheses may be nested at most {MAX_DEPTH} deep.")
        result = self._sum()
        if rest := self._tokens[self._at]:
            self._fail("** for a power" if rest[0] == "^" else "an operator such as +")
        return result

    def _take(self, *choices: str) -> str:
        if (token := self._tokens[self._at]) not in choices:
            return ""
        self._at += 1
        return token

    def _fail(self, expected: str) -> NoReturn:
        token = self._tokens[self._at]
        before = " ".join(self._tokens[max(0, self._at - 5) : self._at])
        raise ValueError(
            f"Cannot read the formula: expected {expected} "
            f"{f'after {before!r}' if before else 'at the start'}, but found "
            f"{repr(token) if token else 'nothing'}. Write a name that holds "
            "operators or brackets as Q('name')."
        )

    def _since(self, start: int) -> list[str]:
        return self._tokens[start : self._at]

    def _refuse_idle(self, start: int, problem: str) -> None:
        """Refuse an operator without effect, unless that depends on what ``.`` is."""
        if "." not in (tokens := self._since(start)):
            text = written_out(tokens)
            python = written_out("*" if token == ":" else token for token in tokens)
            raise ValueError(
                f"In {text[-80:]}, {problem}: in a formula, operators combine terms. "
                f"For arithmetic, write I({python if len(text) < 80 else '...'})."
            )

    def _sum(self) -> Sum:
        first = last = self._at
        total = self._crossing()
        while sign := self._take("+", "-"):
            removing = sign == "-"
            zero = self._tokens[self._at] == "0"
            before, last = last, self._at
            self._removing += removing
            part = self._crossing()
            self._removing -= removing
            if zero or part.intercept:
                total.intercept = zero == removing
            if removing:
                idle = part.terms and total.terms.keys().isdisjoint(part.terms)
                if idle and "." not in self._since(first):
                    self._refuse_idle(before, "there is no such term to remove")
                for key in part.terms:
                    total.terms.pop(key, None)
            else:
                total.terms.update(part.terms)
        return total

    def _crossing(self, tight: bool = False) -> Sum:
        """Read operands joined by ``*`` and ``/`` or, if ``tight``, by ``:``."""
        operand = self._power if tight else lambda: self._crossing(tight=True)
        start = self._at
        left = operand()
        while operator := self._take(":") if tight else self._take("*", "/"):
            right = operand()
            single = len(left.terms) == len(right.terms) == 1
            if single and set(left.factors).issuperset(right.factors):
                self._refuse_idle(start, "a term crossed with itself is not its square")
            if operator == ":":
                left = self._cross(left, right)
            elif operator == "*":
                left = Sum(left.terms | right.terms | self._cross(left, right).terms)
            else:
                whole = Sum({_product(left.factors): None}, left.intercept)
                left = Sum(left.terms | self._cross(whole, right).terms)
                self.quotients[written_out(self._since(start))] = left.factors
        return left

    def _power(self) -> Sum:
        start = self._at
        base = self._operand()
        while self._take("**"):
            exponent = self._tokens[self._at]
            if not exponent.isdecimal() or int(exponent) < 1:
                self._fail("a positive whole number (a power of x is I(x**0.5))")
            self._at += 1
            if len(base.terms) == 1 and int(exponent) > 1:
                self._refuse_idle(start, "the power would be ignored")
            terms, highest = dict(base.terms), base
            for _ in range(1, min(int(exponent), len(base.terms))):
                highest = self._cross(base, highest)
                terms.update(highest.terms)
            base = Sum(terms)
        return base

    def _operand(self) -> Sum:
        while self._take("+"):
            pass
        negated = bool(self._take("-"))
        if constant := self._take("0", "1"):
            return Sum(intercept=(constant == "1") != negated)
        if negated:
            self._fail("0 or 1 (write '. - x' to leave x out, or I(-x) to negate it)")
        if self._take("("):
            inside = self._sum()
            return inside if self._take(")") else self._fail("')'")
        if self._dot is not None and self._take("."):
            return Sum(dict(self._dot))
        if (token := self._tokens[self._at]) in OPERATORS or token in ("", "."):
            self._fail("a column or an expression")
        self._at += 1
        factor = self._resolve(token)
        if not self._removing:
            self.written.add(factor)
        return Sum({factor: None})

    def _cross(self, left: Sum, right: Sum) -> Sum:
        if left.intercept or right.intercept:
            mend = "For arithmetic, write I(...), as in I(1 / x)."
            raise ValueError(f"The intercept, 1, cannot be in an interaction. {mend}")
        self._products += len(left.terms) * len(right.terms)
        if self._products > MAX_PRODUCTS:
            raise ValueError(
                f"Crossing {len(left.terms):,} terms with {len(right.terms):,} takes "
                f"the formula past the limit of {MAX_PRODUCTS:,} products. Write the "
                "interactions of fewer columns, as in '. + (a + b + c)**2'."
            )
        pairs = (factors_of(a) + factors_of(b) for a in left.terms for b in right.terms)
        return Sum(dict.fromkeys(map(_product, pairs)))


def refuse_spelled_names(text: str, names: Collection[str]) -> None:
    """Refuse text that holds a column's name and would be cut up at its operators."""
    if not re.search(r"[-+*/:(]", text):
        return
    text = _SPACED_OPERATOR.sub(r"\1", _QUOTED.sub("''", text))
    awkward = [name for name in names if not name.isidentifier()]
    for name in sorted(awkward, key=len, reverse=True):
        spelling = _SPACED_OPERATOR.sub(r"\1", name)
        if spelling not in text or not re.search(r"\w", name):
            continue
        pattern = rf"(?<![\w.]){re.escape(spelling)}(?![\w.(\[])"
        # I(...) around the whole of it says that arithmetic is meant.
        if not re.search(pattern, text.replace(f"I({spelling})", "")):
            continue
        try:
            tokens = tokens_of(name)
        except ValueError:
            tokens = []
        if len(tokens) < 2:
            text = re.sub(pattern, "_", text)
            continue
        apart = written_out([t if t in OPERATORS else f"({t})" for t in tokens])
        raise ValueError(
            f"{name} is the name of a column, but a formula would cut it at its "
            f"operators. Write {quoted(name)} for the column, I({name}) for "
            f"arithmetic, or {apart} for the formula's own operators."
        )


def response_tokens(tokens: list[str], names: Collection[str]) -> list[str]:
    """Check that the left side only lists responses; there, 0 and 1 are names."""
    tokens = [f"Q({t!r})" if t in ("0", "1") and t in names else t for t in tokens]
    if len(tokens) > 1 and not {"-", "*", "/", "**", "0", "1"}.isdisjoint(tokens):
        raise ValueError(
            f"Operators do no arithmetic in a formula. Write I({written_out(tokens)}) "
            "~ ... to compute the response, or join several responses with '+'."
        )
    return tokens


def refuse_numerals(tokens: list[str], names: Collection[str]) -> None:
    """Refuse a 0 or a 1 that could be the intercept or the column of that name."""
    numerals = [b for a, b in pairwise(["", *tokens]) if b.isdecimal() and a != "**"]
    only_zero = tokens[:2] == ["0", "+"] and len(numerals) == 1
    conventional = tokens == ["1"] or tokens[:2] == ["-", "1"] or only_zero
    for numeral in numerals[conventional:]:
        if numeral in ("0", "1") and numeral in names:
            raise ValueError(
                f"In the formula, {numeral} could be the intercept or the column of "
                f"that name. Write Q('{numeral}') for the column. The intercept is "
                "there by default; to remove it, begin the right side with '-1 +'."
            )
