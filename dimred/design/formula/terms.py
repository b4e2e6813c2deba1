"""Terms, and the columns of the matrix that each one fills."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from dimred.arrays import Bools, Floats, Ints
from dimred.design.formula.coding import ByFactor, FactorCoding, Product
from dimred.design.formula.factors import Factor
from dimred.design.formula.syntax import Key, factors_of, name_of
from dimred.design.input.table import InputTable
from dimred.design.names import quoted
from dimred.numerics.sample.levels import LevelColumns


@dataclass(frozen=True)
class Term:
    """One term of a formula, whose columns enter and leave a model together.

    Results show ``name``, and ``code`` is formula text that rebuilds it.
    ``a.factors < b.factors`` means that ``a`` is marginal to ``b``.
    """

    name: str
    code: str
    columns: range
    factors: frozenset[str]


@dataclass(eq=False, repr=False)
class Layout(Sequence[Term]):
    """The terms of one matrix. A ``Term`` object is made only when asked for.

    ``coded`` holds, by position, the terms that are not plain numeric columns, and
    ``factors`` holds what those are made of.
    """

    keys: list[Key]
    coded: dict[int, list[Product]] = field(default_factory=dict)
    factors: dict[str, Factor] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.factors = {f.name: f for at in self.coded for f in self._of(at)}

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: Any) -> Any:
        at = range(len(self))[at]
        factors = factors_of(self.keys[at])
        built = [f.name for f in map(self.factors.get, factors) if f and f.source]
        code = ":".join(name if name in built else quoted(name) for name in factors)
        columns = range(self.starts[at], self.starts[at + 1])
        return Term(name_of(self.keys[at]), code, columns, frozenset(factors))

    @cached_property
    def starts(self) -> Ints:
        """Each term's first column, and then the number of columns."""
        widths = np.ones(len(self), dtype=np.intp)
        for at, products in self.coded.items():
            widths[at] = sum(product.width for product in products)
        return np.concatenate([[0], widths.cumsum()])

    @cached_property
    def names(self) -> list[str]:
        return self._spliced(lambda at: (n for p in self.coded[at] for n in p.names()))

    @property
    def term_names(self) -> list[str]:
        return list(map(name_of, self.keys))

    @cached_property
    def inputs(self) -> list[str]:
        """The columns of the data that the terms read, in order of appearance."""
        read = self._spliced(lambda at: (c for f in self._of(at) for c in f.columns))
        return list(dict.fromkeys(read))

    def _of(self, at: int) -> list[Factor]:
        return [self.factors[name] for name in factors_of(self.keys[at])]

    @property
    def plain_names(self) -> list[str]:
        """The names of the columns, empty for those that are not the data's own."""
        return self._spliced(lambda at: [""] * (self.starts[at + 1] - self.starts[at]))

    @property
    def crossed(self) -> list[int]:
        interactions = (at for at in self.coded if not isinstance(self.keys[at], str))
        return [at for at in interactions if any(f.levels for f in self._of(at))]

    @property
    def _categorical(self) -> Iterator[FactorCoding]:
        products = chain(*self.coded.values())
        return (coding for coding in chain(*products) if coding.matrix is not None)

    @property
    def reference_levels(self) -> dict[str, Any]:
        """The level that each factor's others are compared with, where there is one."""
        return {
            c.factor: level
            for c in self._categorical
            if c.suffixes[0].startswith("[T.")
            for level in self.factors[c.factor].levels or ()
            if f"[T.{level}]" not in c.suffixes
        }

    def _recoded(self, change: Callable[[int, FactorCoding], FactorCoding]) -> Self:
        coded = {
            at: [Product(change(at, coding) for coding in p) for p in products]
            for at, products in self.coded.items()
        }
        return replace(self, coded=coded)

    def sum_coded(self, matrix: Floats, values: ByFactor) -> Floats:
        """Return a copy of the matrix with contrasts that sum to zero."""
        return self._recoded(lambda _, c: c.centred())._filled(matrix.copy(), values)

    def with_all_levels(self, matrix: Floats, values: ByFactor) -> tuple[Self, Floats]:
        """Give every level a column, wherever the reference would matter otherwise."""

        def completed(at: int, coding: FactorCoding) -> FactorCoding:
            levels = self.factors[coding.factor].levels or ()
            matters = len(levels) > 2 or not isinstance(self.keys[at], str)
            return coding.completed(levels) if matters else coding

        if not (layout := self._recoded(completed)).level_columns:
            return self, matrix
        firsts = np.repeat(self.starts[:-1], np.diff(layout.starts))
        return layout, layout._filled(matrix[:, firsts], values)

    @cached_property
    def level_columns(self) -> list[LevelColumns]:
        """Describe the terms that `with_all_levels` has completed."""
        added = np.zeros(self.starts[-1], dtype=bool)
        categorical = {name for name, factor in self.factors.items() if factor.levels}
        families: dict[frozenset[str], list[Term]] = {}
        for at in range(len(self)) if self.crossed else self.coded:
            term, products = self[at], self.coded.get(at, ())
            added[term.columns] = [m for p in products for m in p.references()] or False
            families.setdefault(term.factors - categorical, []).append(term)
        found = []
        # Only terms with the same numeric factors can span each other's columns.
        for numeric, terms in families.items():
            for term in (term for term in terms if added[term.columns].any()):
                kin = terms if len(term.factors) > 1 else [term]
                own = np.array(term.columns)
                kin = [t for t in kin if numeric or t.factors & term.factors]
                near = np.concatenate([t.columns for t in kin])
                extra, usual = own[added[own]], near[~added[near]]
                found.append(LevelColumns(own, extra, usual, not numeric))
        return found

    def levels_outside(self, rows: Bools, x: Floats, values: ByFactor) -> Iterator[str]:
        """Name the levels, of factors or two-valued columns, in none of these rows."""
        for name, factor in self.factors.items():
            if factor.levels:
                for code in np.setdiff1d(values[name], values[name][rows]):
                    yield f"{name} is {factor.levels[code]}"
        first = x[np.flatnonzero(rows)[:8]]
        suspects = np.flatnonzero((first == first[0]).all(axis=0))
        names = self.plain_names if len(suspects) else []
        for at in filter(names.__getitem__, suspects):
            levels, column = np.unique(x[:, at]), x[rows, at]
            if len(levels) == 2 and not np.ptp(column):
                yield f"{names[at]} is {levels[levels != column[0]][0]:g}"

    def spans_constant(self, name: str) -> bool:
        """Tell whether a factor has a column for every level, which others rely on."""
        widths = (len(c.suffixes) for c in self._categorical if c.factor == name)
        return any(1 < width == self.factors[name].width for width in widths)

    def _spliced(self, replacement: Callable[[int], Iterable[str]]) -> list[str]:
        """Return the keys, with each coded one replaced by several names."""
        names: list[Any] = list(self.keys)
        for at in reversed(self.coded):
            names[at : at + 1] = replacement(at)
        return names

    @cached_property
    def place(self) -> dict[frozenset[str], int]:
        return {frozenset(factors_of(key)): at for at, key in enumerate(self.keys)}

    def subset(self, chosen: Sequence[int]) -> "Layout":
        coded = {to: self.coded[at] for to, at in enumerate(chosen) if at in self.coded}
        return Layout([self.keys[at] for at in chosen], coded, self.factors)

    def followed_by(self, other: "Layout") -> "Layout":
        shifted = {len(self) + at: products for at, products in other.coded.items()}
        factors = self.factors | other.factors
        return Layout(self.keys + other.keys, self.coded | shifted, factors)

    def matrix(
        self, table: InputTable, sources: Ints, rows: Ints, values: ByFactor
    ) -> Floats:
        """Build the matrix from the keys' places in the table, and factors' values."""
        if len(self.coded) == len(self.keys):
            return self._filled(
                np.empty((len(rows), self.starts[-1]), order="F"), values
            )
        sources = np.repeat(sources, np.diff(self.starts)) if self.coded else sources
        for at in self.coded:
            sources[self.starts[at] : self.starts[at + 1]] = -1
        return self._filled(table.matrix(sources, rows), values)

    def _filled(self, out: Floats, values: ByFactor) -> Floats:
        for at, products in self.coded.items():
            start = self.starts[at]
            for product in products:
                # A product that overflows is reported with the other infinities.
                with np.errstate(all="ignore"):
                    product.write(values, out[:, start : start + product.width])
                start += product.width
        return out
