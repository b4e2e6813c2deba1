"""What a design is to be built of, and the checks of those columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from dimred.arrays import Ints
from dimred.design.formula.resolver import Resolver
from dimred.design.formula.syntax import Key, factors_of
from dimred.design.input import accidents, columns, events
from dimred.design.input.row_variables import Origin, RowVariable
from dimred.design.input.table import InputTable

ROW_VARIABLES = ("weights", "groups", "status", "strata", "entry", "exposure")
# The response that an option needs, its family, and the option in R's formulas.
_FAMILY_OPTIONS = {
    "status": ("times", "cox", "Surv()"),
    "entry": ("times", "cox", "Surv()"),
    "strata": ("times", "cox", "strata()"),
    "exposure": ("counts", "poisson", "offset()"),
}


class Side:
    """The terms of one matrix, sorted into plain columns and the rest."""

    def __init__(self, keys: list[Key], table: InputTable, coded: bool = False) -> None:
        self.keys = keys
        self.positions = table.positions(keys)
        plain = table.plain[self.positions] & (not coded)
        self.plain_positions = self.positions[plain]
        self.special = {int(at): keys[at] for at in np.flatnonzero(~plain)}
        self.factors = [*dict.fromkeys(chain(*map(factors_of, self.special.values())))]
        # The columns among them that are not stored as numbers.
        named = [name for name in self.factors if name in table.position]
        self.irregular = [n for n in named if not table.plain[table.position[n]]]


@dataclass(frozen=True)
class Recipe:
    """What to build: the data, the options that say how to read them, and the terms.

    ``variables`` holds the row variables by option, and `Design` lists the kinds of
    ``response``. With ``score_ordered``, ordered predictors count as 1, 2, ...
    ``written`` holds the predictors that were asked for by name.
    """

    table: InputTable
    origin: Origin
    resolver: Resolver
    variables: Mapping[str, RowVariable]
    missing: str = "drop"
    response: str = "numbers"
    event: Any = None
    score_ordered: bool = False
    # The terms of the response, the covariates and the predictors.
    terms: tuple[list[Key], ...] = ()
    intercept: bool = True
    formula: str | None = None
    written: Collection[str] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: InputTable, origin: Origin, options: dict[str, Any]) -> Self:
        """Begin one without terms. The options are row variables or its own fields."""
        own = {o: v for o, v in options.items() if o not in ROW_VARIABLES}
        given = {o: v for o, v in options.items() if o not in own and v is not None}
        _refuse_stray_options(own.get("response", "numbers"), own.get("event"), given)
        variables = {o: RowVariable.read(v, o, table, origin) for o, v in given.items()}
        return cls(table, origin, Resolver(table), variables, **own)

    @property
    def reserved(self) -> list[str]:
        return [name for own in self.variables.values() for name in own.reserved]

    def others(self, used: list[Key]) -> dict[Key, None]:
        """Return the columns that neither these terms nor the row variables read."""
        others: dict[Key, None] = dict.fromkeys(self.table.position)
        for factor in chain(self.reserved, *map(factors_of, used)):
            for name in self.resolver.expression(factor).columns:
                others.pop(name, None)
        return others

    @property
    def has_classes(self) -> bool:
        return self.response in ("binary", "classes")

    @cached_property
    def sides(self) -> list[Side]:
        others = (Side(keys, self.table) for keys in self.terms[1:])
        return [Side(self.terms[0], self.table, coded=self.has_classes), *others]

    @cached_property
    def plain(self) -> Ints:
        """The positions in the table of the terms that are its numeric columns."""
        return np.concatenate([side.plain_positions for side in self.sides])

    @cached_property
    def factors(self) -> list[str]:
        """Those of the terms that are not plain columns."""
        return list(dict.fromkeys(chain(*(side.factors for side in self.sides))))

    @cached_property
    def scored(self) -> set[str]:
        """The predictors to score: dummies would form components of their own."""
        (_, covariates, predictors), column = self.sides, self.table.column
        names = predictors.irregular if self.score_ordered else []
        names = [name for name in names if name not in covariates.factors]
        names = [name for name in names if columns.kind_of(column(name)) == "labels"]
        unordered = [name for name in names if not columns.is_ordered(column(name))]
        accidents.refuse_unordered_items(self.table, unordered)
        return set(names).difference(unordered)


def _refuse_stray_options(kind: str, event: Any, options: Collection[str]) -> None:
    """Refuse the options that do not go with this kind of response."""
    if event is not None and kind not in ("binary", "times"):
        raise ValueError("event= goes with family='binomial' or family='cox'.")
    for option in options:
        needed, family, in_r = _FAMILY_OPTIONS.get(option, (kind, "", ""))
        if needed != kind:
            rule = f"{option}= goes with family={family!r}, as does {in_r} in a formula"
            as_offset = option == "exposure" and kind == "numbers"
            mend = " In least squares, write I(y - x) ~ ..." * as_offset
            raise ValueError(f"{rule}.{mend}")
    if kind == "times" and "status" not in options:
        raise ValueError(
            "family='cox' needs status=, the column that is 1 where the event happened "
            "and 0 where the time is censored, or Surv(time, status) in the formula."
        )


def vet_columns(recipe: Recipe) -> None:
    table, (response, covariates, predictors) = recipe.table, recipe.sides
    accidents.refuse_correlations(table)
    if recipe.factors and not (table.bare or table.plain[:-1].all()):
        accidents.refuse_header_rows(table)
    for option in filter(recipe.variables.__contains__, ("status", "strata")):
        # A factor may interact with the strata, though it has no effect of its own.
        terms = covariates.keys + predictors.keys
        if option == "status":
            terms += [*response.keys, *recipe.factors]
        if (source := recipe.variables[option].source) and source.column in terms:
            both = f"both the {option} and a term"
            raise ValueError(f"{source.text!r} cannot be {both}. Keep one.")
    if entry := recipe.variables.get("entry"):
        events.refuse_dated_times(entry.values, entry.name)
    for name in () if recipe.has_classes else response.irregular:
        if recipe.response == "times":
            events.refuse_dated_times(table.column(name), name)
        columns.as_numbers(table.column(name), name, response=True)
    if suspects := accidents.suspicious_names(table):
        swept = {*predictors.keys, *predictors.factors}
        suspects = [name for name in suspects if name in swept]
    unasked = [n for n in suspects + predictors.irregular if n not in recipe.written]
    accidents.refuse_accidental(table, unasked, recipe.formula is not None)
    for name in covariates.irregular + predictors.irregular:
        columns.refuse_misread_labels(table.column(name), name)
