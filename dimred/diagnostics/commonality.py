"""Two ways to divide R² among correlated predictors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats, Ints, ratio
from dimred.design import Design
from dimred.design.imputed_designs import formula_designs
from dimred.diagnostics.predictors import check_regression, reading_of, term_positions
from dimred.inference.resampling import resamples
from dimred.numerics.memory import BLOCK_SIZE
from dimred.numerics.sample import Sample
from dimred.numerics.search.sweep import (
    all_rsquared,
    commonalities,
    shapley_shares,
    subset_sizes,
)
from dimred.options import check_count, check_level
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa
from dimred.results.summaries import constant_notes, row_facts

# k groups have 2**k subsets, and for commonality as many rows of output.
MAX_COMMONALITY_GROUPS = 16
MAX_IMPORTANCE_GROUPS = 24
# Subsets x columns x bootstrap draws, and the values that an interval must store.
MAX_WORK = 2**32
MAX_STORED = 2**25
MOST_PARTS_SHOWN = 31
# A negative part is remarked on if it exceeds this share of R².
NOTABLE_SHARE = 0.01


def commonality(
    formula: str,
    data: Any,
    *,
    groups: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
) -> "Commonality":
    """Split R² into the parts unique to each term and common to each set of terms.

    Parameters
    ----------
    formula : str
        At most 16 terms, or groups of them.
    data : DataFrame
    groups : dict, optional
        A name for each set of terms that should count as one, as in
        ``{"oral": ["Oral1", "Oral2"]}``. Other terms stand alone.
    covariates : str or list of str, optional
        Held in every model. What the terms add to their R² is then split.
    clusters : str or array_like, optional
        A column's name, or a label for each row. Rows with one label, such as the
        pupils of a school, are drawn together in the bootstrap.
    weights, subset, missing
        As in ``from_formula``.

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> parts = dimred.commonality("TOTEMP ~ GNP + POP", longley.load_pandas().data)
    >>> parts.table["commonality"].round(3).to_dict()
    {'GNP': 0.057, 'POP': 0.012, 'GNP & POP': 0.911}
    >>> parts.conf_int(n_draws=200).shape
    (3, 2)
    """
    designs = formula_designs(formula, data, **reading_of(locals()))
    return Commonality(Groups.of(designs, groups, MAX_COMMONALITY_GROUPS, clusters))


def relative_importance(
    formula: str,
    data: Any,
    *,
    groups: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    n_draws: int = 0,
    alpha: float = 0.05,
    seed: int = 0,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
) -> pd.Series | pd.DataFrame:
    """Share R² among the terms: each one's gain, averaged over all orders of entry.

    These are the Shapley values of R², also called LMG or general dominance
    weights. They are never negative, and they sum to R².

    Parameters
    ----------
    formula : str
        At most 24 terms, or groups of them.
    data : DataFrame
    groups, covariates, clusters, weights, subset, missing
        As in :func:`commonality`.
    n_draws, alpha, seed
        As in `Commonality.conf_int`. With no draws, there are no intervals.

    Returns
    -------
    Series or DataFrame
        The shares; with ``n_draws``, columns ``importance``, ``lower`` and ``upper``.

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> data = longley.load_pandas().data
    >>> dimred.relative_importance("TOTEMP ~ GNP + POP", data).round(2).to_dict()
    {'GNP': 0.51, 'POP': 0.47}
    """
    check_count("n_draws", n_draws, 0)
    designs = formula_designs(formula, data, **reading_of(locals()))
    found = Groups.of(designs, groups, MAX_IMPORTANCE_GROUPS, clusters)
    # The intervals come first, so that too many draws are refused at once.
    limits = found.interval(shapley_shares, alpha, n_draws, seed) if n_draws else None
    shares = shapley_shares(found.rsquared)[0]
    importance = pd.Series(shares, found.names, name="importance")
    if limits is None:
        return importance
    return importance.to_frame().assign(lower=limits[0], upper=limits[1])


class Commonality(Displayed):
    """The result of :func:`commonality`.

    Attributes
    ----------
    rsquared : float
        The sum of the parts: R², less that of any covariates.
    nobs : int
    """

    def __init__(self, groups: "Groups") -> None:
        self._groups, self.nobs = groups, groups.design.nobs
        self.rsquared = float(groups.rsquared[0, -1])
        k = len(groups.names)
        self._members = np.arange(2**k)[:, None] >> np.arange(k) & 1 == 1
        # By size, and then as a dictionary would list them; the empty set goes.
        self._order = np.lexsort([*~self._members.T[::-1], subset_sizes(k)])[1:]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each set of terms, labelled ``"a & b"``.

        ``commonality`` is the part of R² that those terms share and no other term
        has, ``share`` is that over R², and ``order`` counts the terms.
        """
        names = np.array(self._groups.names, dtype=object)
        members = self._members[self._order]
        parts = self._parts(self._groups.rsquared)[0]
        table = {"commonality": parts, "share": ratio(parts, self.rsquared, np.nan)}
        labels = [" & ".join(names[row]) for row in members]
        return pd.DataFrame(table | {"order": members.sum(axis=1)}, labels)

    @cached_property
    def by_term(self) -> pd.DataFrame:
        """Each term's ``unique`` and ``common`` parts, their ``total``, and more.

        ``structure`` is its correlation with the fitted values: for several
        columns, their multiple correlation. ``importance`` is its Shapley share.
        """
        groups = self._groups
        alone = 2 ** np.arange(len(groups.names))
        total = groups.rsquared[0, alone]
        unique = self.rsquared - groups.rsquared[0, -1 - alone]
        size = np.sqrt(np.clip(ratio(total, self.rsquared, np.nan), 0, 1))
        products = groups.sample.y_root[:, 0] @ groups.sample.x_root
        last = np.sign(products[np.cumsum(groups.widths) - 1])
        signs = np.where(groups.widths == 1, last, 1)
        columns = {"unique": unique, "common": total - unique, "total": total}
        columns["structure"] = signs * size
        columns["importance"] = shapley_shares(groups.rsquared)[0]
        return pd.DataFrame(columns, index=groups.names)

    @property
    def structure_coefficients(self) -> pd.Series:
        """Each term's correlation with the fitted values."""
        return self.by_term["structure"]

    def conf_int(
        self, alpha: float = 0.05, *, n_draws: int = 1000, seed: int = 0
    ) -> pd.DataFrame:
        """Return bootstrap percentile intervals for the parts in ``table``.

        Rows, or any clusters, are drawn ``n_draws`` times. The level is 1 - ``alpha``.
        """
        limits = self._groups.interval(self._parts, alpha, n_draws, seed)
        return pd.DataFrame(limits.T, self.table.index, ["lower", "upper"])

    def summary(self) -> Summary:
        """Show each term's totals and the largest parts."""
        design, sample, table = self._groups.design, self._groups.sample, self.table
        facts = {"Dep. Variable": design.response_names[0], **row_facts(sample)}
        if covariates := [term.name for term in design.covariate_terms]:
            facts["R-squared added"] = self.rsquared
            facts["Covariates"] = apa.listing(covariates)
        else:
            facts["R-squared"] = self.rsquared
        notes = self._groups.notes
        if (table["share"] < -NOTABLE_SHARE).any():
            notes.append(
                "A negative part means suppression: those terms predict better "
                "together than their separate fits suggest."
            )
        if len(table) > MOST_PARTS_SHOWN:
            notes.append(
                f"The {MOST_PARTS_SHOWN} largest of {len(table):,} parts are shown; "
                ".table has all."
            )
            table = table.sort_values("commonality", key=np.abs, ascending=False)
        parts = table.head(MOST_PARTS_SHOWN).drop(columns="order")
        tables = [Table(self.by_term, "Terms"), Table(parts, "Parts of R-squared")]
        findings = self._findings()
        return Summary("Commonality Analysis", [Facts(facts), *tables], notes, findings)

    def paragraph(self) -> Paragraph:
        """Write up the division of R², in APA style."""
        design = self._groups.design
        return Paragraph.of(
            f"We divided the variance explained in {design.response_names[0]} (N = "
            f"{self.nobs:,}) among {apa.listing(self._groups.names)} by commonality "
            "analysis (Seibold & McPhee, 1979), and averaged each term's contribution "
            "over all orders of entry (Grömping, 2006).",
            *self._findings(),
        )

    def _findings(self) -> list[str]:
        terms, design = self.by_term, self._groups.design
        unique = terms["unique"].sum()
        beyond = " beyond the covariates" * bool(design.covariate_names)
        largest = terms["importance"].nlargest(3)
        shares = [f"{name} ({apa.percent(share)})" for name, share in largest.items()]
        return [
            f"The terms explained {apa.percent(self.rsquared)} of the variance in "
            f"{design.response_names[0]}{beyond}: {apa.percent(unique)} was unique to "
            f"single terms, and {apa.percent(self.rsquared - unique)} was shared.",
            f"With shared variance divided among them, most went to "
            f"{apa.listing(shares)}.",
        ]

    def _parts(self, rsquared: Floats) -> Floats:
        return commonalities(rsquared)[:, self._order]


@dataclass(frozen=True)
class Groups:
    """A design whose predictors are arranged in groups of ``widths`` columns.

    ``clusters`` numbers the sets of rows that the bootstrap draws whole.
    """

    design: Design
    names: list[str]
    widths: Ints
    samples: list[Sample]
    clusters: Ints | None

    @classmethod
    def of(
        cls, designs: list[Design], groups: Any, limit: int, clusters: Any = None
    ) -> Self:
        """Arrange the terms in at most ``limit`` groups; others stand alone."""
        designs = [one.without_labels(clusters, "clusters") for one in designs]
        design = designs[0]
        check_regression(design)
        columns = _columns_by_group(design, {} if groups is None else groups)
        most = min(limit, (MAX_WORK // len(design.names)).bit_length() - 1)
        if len(columns) > most:
            raise ValueError(
                f"Fitting every subset of {len(columns):,} terms would take too long: "
                f"the limit here is {most}. Combine related terms with "
                "groups={'name': ['a', 'b']}, or hold some fixed as covariates."
            )
        order = np.concatenate(list(columns.values()))
        samples = [one.compressed(one.x[:, order]) for one in designs]
        sample = samples[0]
        if sample.n_predictors >= sample.df and sample.rank == sample.df:
            raise ValueError(
                f"{sample.n_predictors:,} predictors fit any response exactly in "
                f"{sample.nobs:,} rows, so R² is 1 and dividing it means nothing. Use "
                "fewer predictors, or scores that summarize them."
            )
        widths = np.array([len(group) for group in columns.values()])
        codes = None if clusters is None else design.row_codes(clusters, "clusters")

        return cls(design, list(columns), widths, samples, codes)

    @property
    def sample(self) -> Sample:
        """The data, or the first of several imputations."""
        return self.samples[0]

    @cached_property
    def rsquared(self) -> Floats:
        """What each subset of the groups adds to the covariates' R², (1, 2**k)."""
        return all_rsquared(self.samples, self.widths).mean(axis=0, keepdims=True)

    @property
    def notes(self) -> list[str]:
        """Sentences on what was left out."""
        starts = np.cumsum(self.widths) - self.widths
        constant = np.add.reduceat(self.sample.norm[:-1], starts) == 0
        return [*self.design.notes, *constant_notes(self.names, constant)]

    def interval(
        self,
        statistic: Callable[[Floats], Floats],
        alpha: float,
        n_draws: int,
        seed: int,
    ) -> Floats:
        """Return percentile limits, (2, m), of m functions of ``rsquared``."""
        check_level("alpha", alpha)
        rows = resamples(self.sample, n_draws, seed, self.clusters)
        n_subsets = 2 ** len(self.names)
        most = min(
            MAX_WORK // (n_subsets * self.sample.n_predictors),
            MAX_STORED // statistic(np.zeros((1, n_subsets))).size,
        )
        if n_draws > most:
            raise ValueError(
                f"Each draw fits {n_subsets:,} subsets, so the limit is "
                f"n_draws={most}. To allow more, combine terms with groups=."
            )
        # Only the roots are needed, and a batch of whole data sets could be large.
        drawn = map(Sample.refitted, cycle(self.samples), rows)
        samples = (replace(sample, data=None) for sample in drawn)
        step = max(1, BLOCK_SIZE // max(n_subsets, self.sample.root.size))
        values = []
        while batch := list(islice(samples, step)):
            values.append(statistic(all_rsquared(batch, self.widths)))
        tail = alpha / 2
        if self.clusters is not None:
            # Percentiles act like normal limits with a variance that is too small.
            # Clusters are often few, so theirs act like t limits (Hesterberg 2015).
            df = self.clusters.max()
            tail = special.ndtr(np.sqrt(1 + 1 / df) * special.stdtrit(df, tail))
        return np.quantile(np.concatenate(values), [tail, 1 - tail], axis=0)


def _columns_by_group(design: Design, groups: Any) -> dict[str, list[int]]:
    """List each group's columns, in the order of the groups' first terms."""
    if not isinstance(groups, Mapping):
        raise TypeError(
            "groups must be a dict from a name to the terms that it covers, as in "
            f"{{'size': ['height', 'weight']}}, not a {type(groups).__name__}. "
            "Rows that belong together are named by clusters=."
        )
    group_of: dict[int, str] = {}
    for name, terms in groups.items():
        positions = term_positions(design, terms)
        if not positions:
            raise ValueError(f"The group {name!r} has no terms. Name some, or drop it.")
        for at in positions:
            if group_of.setdefault(at, str(name)) != str(name):
                raise ValueError(
                    f"{design.terms[at].name!r} is in the groups {group_of[at]!r} and "
                    f"{name!r}. Keep it in one."
                )
    taken = set(group_of.values())
    columns: dict[str, list[int]] = {}
    for at, term in enumerate(design.terms):
        if at not in group_of and term.name in taken:
            raise ValueError(
                f"The group {term.name!r} has the name of a term outside it. Rename it."
            )
        columns.setdefault(group_of.get(at, term.name), []).extend(term.columns)
    return columns
