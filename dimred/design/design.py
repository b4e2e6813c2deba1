"""The matrices of a model, with their names, terms and rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.design.formula.factors import Values
from dimred.design.formula.syntax import factors_of, summands_of
from dimred.design.formula.terms import Layout, Term
from dimred.design.input import accidents, columns, events, leaks
from dimred.design.input.new_data import new_table
from dimred.design.input.row_variables import Origin, RowVariable, Source
from dimred.design.input.rows import missing_cells
from dimred.design.input.table import InputTable
from dimred.design.names import as_names, closest, listed, quoted
from dimred.numerics.sample import Sample
from dimred.numerics.sample.levels import Levels
from dimred.options import forwarded


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """Data ready for a model, and the means to code new data in the same way.

    ``y``, ``x`` and ``covariates`` are read-only float64 copies, (n, q), (n, p) and
    (n, c), with no column for the intercept. ``response`` says how ``y`` was read:
    "numbers", "binary", "classes", "counts" or "times". Classes are numbered from 0 and
    the event is 1; ``classes`` has their labels, or those of the status's 0 and 1.

    The row variables are (n,) or None: positive ``weights`` on the scale given, the
    ``status``, the time of ``entry`` to risk, ``strata`` as positions in their levels,
    and the log exposure or ``offset``. ``row_sources`` finds each in new data, if that
    is known. ``groups``, a name or a Series, is the default for a fit's.
    """

    y: Floats
    covariates: Floats
    x: Floats
    response_terms: Layout
    covariate_terms: Layout
    terms: Layout
    origin: Origin
    formula: str | None
    intercept: bool = True
    remarks: tuple[str, ...] = ()  # What was dropped or recoded; ``notes`` begins so.
    n_dropped: int = 0
    written: frozenset[str] = frozenset()  # The factors named, not swept in by ``.``.
    # Kept so that the terms can be coded in another way.
    factor_values: Mapping[str, Values] = field(default_factory=dict)
    weights: Floats | None = None
    status: Floats | None = None
    status_labels: tuple[Any, ...] = ()
    response: str = "numbers"
    classes: tuple[Any, ...] | None = None
    entry: Floats | None = None
    strata: Ints | None = None
    strata_levels: tuple[Any, ...] = ()
    offset: Floats | None = None
    groups: Any = None
    usual: "Design | None" = None  # What `with_all_levels` made this of, if it did.
    row_sources: Mapping[str, Source | None] = field(default_factory=dict)
    surv: str = ""  # The formula's ``Surv(...)``.
    specials: tuple[str, ...] = ()  # Its terms such as ``offset(...)``.

    names = forwarded("terms.names", "The names of the columns of ``x``.")
    covariate_names = forwarded("covariate_terms.names", "Those of ``covariates``.")
    response_names = forwarded("response_terms.names", "Those of ``y``.")
    index = forwarded("origin.index", "The labels of the rows kept.")
    rows = forwarded("origin.rows", "Their positions in the data given.")

    def __post_init__(self) -> None:
        for value in (self.rows, *vars(self).values()):
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come back from pickle and deepcopy writeable.
        vars(self).update(state)
        self.__post_init__()

    @property
    def _parts(self) -> list[tuple[Layout, Floats]]:
        layouts = self.response_terms, self.covariate_terms, self.terms
        return list(zip(layouts, (self.y, self.covariates, self.x), strict=True))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a summary should say of the data. It takes a pass over them."""
        if not self.nobs:
            return self.remarks
        notes = list(self.remarks)
        if self.response == "numbers":
            notes += events.count_notes(self.y, self.response_names)
        elif self.response != "classes" and (levels := self.levels_without_events):
            notes.append(events.empty_level_note(levels, self.response))
        found = (leaks.copies_of(y, self.x) for y in self.y.T[: leaks.MAX_RESPONSES])
        if copies := [self.names[at] for at in dict.fromkeys(chain(*found))]:
            notes.append(leaks.copy_note(copies))
        raw = [(layout.plain_names, matrix) for layout, matrix in self._parts]
        factors = [f for layout, _ in self._parts for f in layout.factors.values()]
        transformed = {name for f in factors if f.levels is None for name in f.columns}
        for names, frame in self.origin.spare if transformed else ():
            for name in filter(transformed.__contains__, names):
                if columns.is_plain((own := frame.iloc[:, names.index(name)]).dtype):
                    raw.append(([name], columns.as_numbers(own, name)[:, None]))
        return (*notes, *accidents.extreme_notes(raw))

    @cached_property
    def levels_without_events(self) -> list[str]:
        """The levels, of factors or two-valued columns, that lack events or a class."""
        had = (self.y[:, 0] if self.status is None else self.status) > 0
        found: list[str] = []
        for rows in (had, ~had) if self.response == "binary" else (had,):
            for layout, x in self._parts[1:]:
                found += layout.levels_outside(rows, x, self.factor_values)
        return found

    @property
    def sources(self) -> dict[str, str]:
        """The columns that give the row variables, by option."""
        return {option: s.text for option, s in self.row_sources.items() if s}

    @property
    def status_column(self) -> str | None:
        source = self.row_sources.get("status")
        return source.column if source else None

    @cached_property
    def intercept_at(self) -> int:
        """Where the intercept stood among the covariates' and predictors' columns."""
        before = self.origin.before_ones
        count = sum(key in before for key in self.terms.keys) if before else 0
        return len(self.covariate_names) + int(self.terms.starts[count]) if count else 0

    @property
    def fitted_names(self) -> list[str]:
        """The names of the responses or, with classes, of each one's indicator."""
        if self.response != "classes":
            return self.response_names
        return [f"{self.response_names[0]}[{label}]" for label in self.classes or ()]

    @property
    def event(self) -> Any:
        return self.classes[1] if self.classes and self.response != "classes" else None

    @property
    def nobs(self) -> int:
        return len(self.x)

    def compressed(self, x: Floats, y: Floats | None = None) -> Sample:
        """Compress predictors for these rows; ``y`` replaces the responses."""
        parts = x, self.y if y is None else y, self.covariates
        sample = Sample.of(*parts, intercept=self.intercept, weights=self.weights)
        if self.usual is None or x is not self.x:
            return sample
        return replace(sample, levels=Levels.of(self.terms.level_columns, sample.root))

    def with_all_levels(self) -> Self:
        """Return the design for components, in which no level is special."""
        if self.usual or not self.terms.coded:
            return self
        terms, x = self.terms.with_all_levels(self.x, self.factor_values)
        return self if x is self.x else replace(self, terms=terms, x=x, usual=self)

    def encode(
        self, new: Any, needed: Ints | None = None
    ) -> tuple[Floats, Floats, pd.Index]:
        """Code new data as the predictors and covariates were; return its index too.

        Missing and undefined values give NaN. If only some columns of ``x`` are
        ``needed``, the data may lack the others, which take the first row's values.
        """
        table = self._table(new)
        if needed is None or set(table.names).issuperset(self.terms.inputs):
            x = encoded(self.terms, table)
        else:
            chosen = np.unique(np.digitize(needed, self.terms.starts[1:])).tolist()
            first = self.x[:1] if self.nobs else np.zeros(len(self.names))
            x = np.tile(first, (table.nobs, 1))
            places = [column for at in chosen for column in self.terms[at].columns]
            x[:, places] = encoded(self.terms.subset(chosen), table)
        return x, encoded(self.covariate_terms, table), table.index

    def observed(self, new: Any, status: Any = None) -> tuple[Floats, Floats | None]:
        """Code new data's responses as ``y`` was, and any status; NaN where missing.

        ``new`` is read by name, or else holds just the responses.
        """
        table = new_table(new, self.response_terms.inputs)
        y = encoded(self.response_terms, table)
        if self.response == "counts":
            events.checked_counts(y[:, 0], self.response_names[0], table.index)
        if self.status is None:
            return y, None
        given = self._new_variable("status", status, new, table)
        if self.entry is None:
            name = self.response_names[0]
            y = events.checked_times(y[:, 0], None, name, table.index)[0][:, None]
        labels = self.status_labels
        return y, events.coded_status(given.values, labels, self.event, given.name)

    def new_offset(self, new: Any, exposure: Any = None) -> Floats | None:
        """Return the log exposure of new rows, or of these if ``new`` is None."""
        if exposure is not None and self.response != "counts":
            raise ValueError("exposure= goes with family='poisson'.")
        if exposure is not None and new is None:
            raise ValueError("exposure= needs the rows: predict(data, exposure=...).")
        if new is None or (self.offset is None and exposure is None):
            return self.offset
        return self._new_variable("exposure", exposure, new).logarithms()

    def new_entry(self, new: Any, entry: Any = None) -> Floats | None:
        if self.entry is None and entry is None:
            return None
        return self._new_variable("entry", entry, new).numbers()

    def new_weights(self, new: Any, weights: Any = None) -> Floats | None:
        """Like ``new_offset``, but None if the new rows lack the model's weights."""
        table = self._table(new)
        own = self.row_sources.get("weights")
        if weights is None and not (own and set(own.inputs) <= set(table.names)):
            return None
        return self._new_variable("weights", weights, new, table).sizes("weight")

    def new_strata(self, new: Any, strata: Any = None) -> Ints | None:
        """Like ``new_offset``, for the strata's numbers; -1 where missing."""
        if self.strata is None:
            return None
        given = self._new_variable("strata", strata, new)
        return columns.level_codes(given.values, self.strata_levels, given.name)

    def _new_variable(
        self, option: str, given: Any, new: Any, table: InputTable | None = None
    ) -> RowVariable:
        """Read a column's name, one value, or one for each row; None is the model's."""
        table = table or self._table(new)
        if given is None:
            given = self.row_sources[option]
            if given is None or not set(given.inputs) <= set(table.names):
                lack = listed(given.inputs) if given else "its column"
                fault = f"The model has {option}=, and the new rows lack {lack}."
                raise ValueError(f"{fault} Pass theirs as {option}=.")
        is_label = isinstance(given, str) and given not in table.position
        if isinstance(given, Real) or (is_label and option == "strata"):
            given = np.full(table.nobs, given)
        labelled = isinstance(new, pd.DataFrame)
        origin = Origin(table.index, np.arange(table.nobs), labelled, array_columns=[])
        return RowVariable.read(given, option, table, origin)

    def _table(self, new: Any) -> InputTable:
        return new_table(new, self._array_columns, self.origin.ones_at or 0)

    @cached_property
    def _array_columns(self) -> list[str]:
        if self.origin.array_columns is not None:
            return self.origin.array_columns
        return list(dict.fromkeys(self.terms.inputs + self.covariate_terms.inputs))

    def row_values(self, values: Any, what: str) -> np.ndarray:
        """Like ``row_series``, as an array whose labels have been checked."""
        found = self.row_series(values, what)
        if found.dtype.kind != "f":
            columns.refuse_lookalikes(found, str(found.name or what))
        return found.to_numpy(copy=True)

    def row_codes(self, values: Any, what: str) -> Ints:
        """Like ``row_values``, with the labels numbered from 0 as they appear."""
        codes = columns.group_codes(self.row_series(values, what), what, self.index)
        if codes.max() == 0:
            raise ValueError(f"{what} has one label; at least two are needed.")
        return codes

    def row_series(self, values: Any, what: str) -> pd.Series:
        """Read the option ``what``: a column's name, or a value for each row."""
        if not isinstance(values, str):
            return self.origin.matched(values, what)
        held = [(t.names, pd.DataFrame(x, copy=False)) for t, x in self._parts]
        known: list[str] = []
        for names, frame in (*self.origin.spare, *held):
            if values in names:
                return frame.iloc[:, names.index(values)].copy().rename(values)
            known += names
        mend = f"{closest(values, known)} The values themselves can be passed instead."
        raise ValueError(f"{what}={values!r} is not a column the model holds. {mend}")

    def formula_for(self, terms: Iterable[Term]) -> str:
        left = self.surv or " + ".join(term.code for term in self.response_terms)
        codes = [*(term.code for term in terms), *self.specials]
        right = " + ".join(codes if self.intercept else ["0", *codes]) or "1"
        return f"{left} ~ {right}".lstrip()

    def of_rows(self, rows: Ints) -> Self:
        own = vars(self).items()
        cut: Any = {k: v[rows] for k, v in own if isinstance(v, np.ndarray)}
        values = {name: v[rows] for name, v in self.factor_values.items()}
        spare = tuple((names, frame.take(rows)) for names, frame in self.origin.spare)
        origin = replace(self.origin, rows=self.rows[rows], spare=spare)
        usual = self.usual and self.usual.of_rows(rows)
        return replace(self, factor_values=values, origin=origin, usual=usual, **cut)

    def without_covariates(self) -> Self:
        if not self.covariate_terms:
            return self
        terms = self.covariate_terms.followed_by(self.terms)
        joined = replace(self, x=np.hstack([self.covariates, self.x]), terms=terms)
        joined = replace(joined, covariates=joined.x[:, :0], covariate_terms=Layout([]))
        formula = self.formula and self.formula_for(terms)
        origin = replace(self.origin, array_columns=self._array_columns)
        return replace(joined, formula=formula, origin=origin)

    def without_labels(self, labels: Any, what: str) -> "Design":
        """Leave out the column that an option such as groups= gives, if swept in."""
        if labels is None:
            return self
        if self.usual:
            left = self.usual.without_labels(labels, what)
            return self if left is self.usual else left
        name = labels
        if not isinstance(labels, str):
            name = str(getattr(labels, "name", None)) if self.formula else ""
        unwanted = np.array([name in factors_of(key) for key in self.terms.keys], bool)
        if name in self.written or not unwanted.any():
            return self
        column = self.row_series(name, what)
        if not np.array_equal(column.to_numpy(), self.row_values(labels, what)):
            return self
        if self.terms.spans_constant(name):
            raise ValueError(f"{what} names {name!r}. Leave it out of the formula.")
        spare = (*self.origin.spare, ([name], column.to_frame()))
        note = f"{name} gives the {what} labels, so it is no predictor."
        note += " To make it one, write it as a term of a formula."
        terms = self.terms.subset(np.flatnonzero(~unwanted).tolist())
        formula = f"{self.formula} - {quoted(name)}"
        if unwanted.sum() > 1:
            formula = self.formula_for(terms)
        x = self.x[:, np.repeat(~unwanted, np.diff(self.terms.starts))]
        left = replace(self, x=x, terms=terms, formula=self.formula and formula)
        origin = replace(self.origin, spare=spare)
        return replace(left, origin=origin, remarks=(*self.remarks, note))

    def find_term(self, name: str) -> Term:
        name = str(name)
        for factors in ([name], [part.strip() for part in name.split(":")]):
            if (at := self.terms.place.get(frozenset(factors))) is not None:
                return self.terms[at]
        for term in self.terms:
            if name == term.name or "".join(name.split()) == "".join(term.code.split()):
                return term
        advice = closest(name, self.terms.term_names)
        raise ValueError(f"The model has no term {name!r}. {advice}")

    def find_terms(self, names: Any) -> list[Term]:
        """Return the terms in a list or a sum such as "a + b", in the model's order."""
        is_sum = isinstance(names, str) and frozenset([names]) not in self.terms.place
        names = summands_of(names) if is_sum else as_names(names)
        return sorted(set(map(self.find_term, names)), key=lambda t: t.columns.start)


def encoded(layout: Layout, table: InputTable) -> Floats:
    positions = table.positions(layout.keys)
    for at in np.flatnonzero(positions < 0).tolist():
        if at not in layout.coded:
            raise table.absent(str(layout.keys[at]))
    values = {name: factor.read(table) for name, factor in layout.factors.items()}
    matrix = layout.matrix(table, positions, np.arange(table.nobs), values)
    missing_cells(matrix, layout.names, table.index)
    return matrix
