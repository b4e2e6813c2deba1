"""Two ways to divide R² among correlated predictors."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations, cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats, ratio
from dimred.design import Design, Term
from dimred.diagnostics.arguments import check_regression, designs_of
from dimred.inference.resampling import resamples
from dimred.numerics.memory import BLOCK_SIZE
from dimred.numerics.sample import Sample
from dimred.numerics.search import all_subsets
from dimred.options import check_count, check_level, forwarded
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
    return Commonality(TermGroups(locals(), MAX_COMMONALITY_GROUPS))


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
    found = TermGroups(locals(), MAX_IMPORTANCE_GROUPS)
    table = pd.DataFrame(index=found.names)
    if n_draws:  # first, so that too many draws are refused at once
        limits = found.interval(all_subsets.shapley_shares, alpha, n_draws, seed)
        table[["lower", "upper"]] = limits.T
    table.insert(0, "importance", all_subsets.shapley_shares(found.rsquared)[0])
    return table if n_draws else table["importance"]


class Commonality(Displayed):
    """The result of :func:`commonality`.

    Attributes
    ----------
    rsquared : float
        The sum of the parts: R², less that of any covariates.
    nobs : int
    """

    def __init__(self, groups: "TermGroups") -> None:
        self._groups, self.nobs = groups, groups.design.nobs
        self.rsquared = float(groups.rsquared[0, -1])
        every = range(len(groups.names))
        self._sets = [own for size in every for own in combinations(every, size + 1)]
        self._order = [sum(2**at for at in own) for own in self._sets]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each set of terms, labelled ``"a & b"``.

        ``commonality`` is the part of R² that those terms share and no other term
        has, ``share`` is that over R², and ``order`` counts the terms.
        """
        parts = all_subsets.commonalities(self._groups.rsquared)[0, self._order]
        table = {"commonality": parts, "share": ratio(parts, self.rsquared, np.nan)}
        labels = [" & ".join(self._groups.names[j] for j in own) for own in self._sets]
        return pd.DataFrame(table | {"order": list(map(len, self._sets))}, labels)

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
        signs = np.where(groups.widths == 1, np.sign(products[groups.starts]), 1)
        columns = {"unique": unique, "common": total - unique, "total": total}
        columns["structure"] = signs * size
        columns["importance"] = all_subsets.shapley_shares(groups.rsquared)[0]
        return pd.DataFrame(columns, index=groups.names)

    structure_coefficients = forwarded(
        "by_term.structure", "Each term's correlation with the fitted values."
    )

    def conf_int(
        self, alpha: float = 0.05, *, n_draws: int = 1000, seed: int = 0
    ) -> pd.DataFrame:
        """Return bootstrap percentile intervals for the parts in ``table``.

        Rows, or any clusters, are drawn ``n_draws`` times. The level is 1 - ``alpha``.
        """
        limits = self._groups.interval(all_subsets.commonalities, alpha, n_draws, seed)
        return pd.DataFrame(limits.T[self._order], self.table.index, ["lower", "upper"])

    def summary(self) -> Summary:
        """Show each term's totals and the largest parts."""
        groups, table = self._groups, self.table
        facts = {"Dep. Variable": groups.response, **row_facts(groups.sample)}
        facts["R-squared added" if groups.covariates else "R-squared"] = self.rsquared
        if groups.covariates:
            facts["Covariates"] = apa.listing(groups.covariates)
        constant = np.add.reduceat(groups.sample.norm[:-1], groups.starts) == 0
        notes = [*groups.design.notes, *constant_notes(groups.names, constant)]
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
        return Paragraph.of(
            f"We divided the variance explained in {self._groups.response} (N = "
            f"{self.nobs:,}) among {apa.listing(self._groups.names)} by commonality "
            "analysis (Seibold & McPhee, 1979), and averaged each term's contribution "
            "over all orders of entry (Grömping, 2006).",
            *self._findings(),
        )

    def _findings(self) -> list[str]:
        unique = self.by_term["unique"].sum()
        beyond = " beyond the covariates" * bool(self._groups.covariates)
        largest = self.by_term["importance"].nlargest(3)
        shares = [f"{name} ({apa.percent(share)})" for name, share in largest.items()]
        return [
            f"The terms explained {apa.percent(self.rsquared)} of the variance in "
            f"{self._groups.response}{beyond}: {apa.percent(unique)} was unique to "
            f"single terms, and {apa.percent(self.rsquared - unique)} was shared.",
            f"With shared variance divided among them, most went to "
            f"{apa.listing(shares)}.",
        ]


class TermGroups:
    """A formula's terms in at most ``limit`` groups, of ``widths`` columns each.

    Each imputation has one of the ``samples``. ``clusters`` numbers the sets of rows
    that the bootstrap draws whole.
    """

    def __init__(self, arguments: dict[str, Any], limit: int) -> None:
        designs = designs_of(arguments["formula"], arguments)
        labels = arguments["clusters"]
        designs = [one.without_labels(labels, "clusters") for one in designs]
        self.design = design = designs[0]
        check_regression(design)
        columns = _columns_by_group(design, arguments["groups"])
        most = min(limit, (MAX_WORK // len(design.names)).bit_length() - 1)
        if len(columns) > most:
            raise ValueError(
                f"Fitting every subset of {len(columns):,} terms would take too long: "
                f"the limit here is {most}. Combine related terms with "
                "groups={'name': ['a', 'b']}, or hold some fixed as covariates."
            )
        order = np.concatenate(list(columns.values()))
        self.samples = [one.compressed(one.x[:, order]) for one in designs]
        self.sample = sample = self.samples[0]
        if sample.n_predictors >= sample.df and sample.rank == sample.df:
            raise ValueError(
                f"{sample.n_predictors:,} predictors fit any response exactly in "
                f"{sample.nobs:,} rows, so R² is 1 and dividing it means nothing. Use "
                "fewer predictors, or scores that summarize them."
            )
        self.names, self.response = list(columns), design.response_names[0]
        self.covariates = design.covariate_terms.term_names
        self.widths = np.array([len(group) for group in columns.values()])
        self.starts = np.cumsum(self.widths) - self.widths
        self.clusters = None if labels is None else design.row_codes(labels, "clusters")

    @cached_property
    def rsquared(self) -> Floats:
        """What each subset of the groups adds to the covariates' R², (1, 2**k)."""
        each = all_subsets.all_rsquared(self.samples, self.widths)
        return each.mean(axis=0, keepdims=True)

    def interval(
        self, measure: Callable[[Floats], Floats], alpha: float, n_draws: int, seed: int
    ) -> Floats:
        """Return percentile limits, (2, m), of m functions of ``rsquared``."""
        check_level("alpha", alpha)
        rows = resamples(self.sample, n_draws, seed, self.clusters)
        n_subsets = 2 ** len(self.names)
        work = n_subsets * self.sample.n_predictors
        stored = measure(np.zeros((1, n_subsets))).size
        if n_draws > (most := min(MAX_WORK // work, MAX_STORED // stored)):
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
            values.append(measure(all_subsets.all_rsquared(batch, self.widths)))
        tail = alpha / 2
        if self.clusters is not None:
            # Percentiles act like normal limits with a variance that is too small.
            # Clusters are often few, so theirs act like t limits (Hesterberg 2015).
            df = self.clusters.max()
            tail = special.ndtr(np.sqrt(1 + 1 / df) * special.stdtrit(df, tail))
        return np.quantile(np.concatenate(values), [tail, 1 - tail], axis=0)


def _columns_by_group(design: Design, groups: Any) -> dict[str, list[int]]:
    """List each group's columns, in the order of the groups' first terms."""
    if not isinstance(groups, Mapping | None):
        raise TypeError(
            "groups must be a dict from a name to the terms that it covers, as in "
            f"{{'size': ['height', 'weight']}}, not a {type(groups).__name__}. "
            "Rows that belong together are named by clusters=."
        )
    group_of: dict[Term, str] = {}
    for name, asked in (groups or {}).items():
        if not (terms := design.find_terms(asked)):
            raise ValueError(f"The group {name!r} has no terms. Name some, or drop it.")
        for term in terms:
            if group_of.setdefault(term, str(name)) != str(name):
                raise ValueError(
                    f"{term.name!r} is in the groups {group_of[term]!r} and "
                    f"{name!r}. Keep it in one."
                )
    taken = set(group_of.values())
    columns: dict[str, list[int]] = {}
    for term in design.terms:
        if term not in group_of and term.name in taken:
            raise ValueError(
                f"The group {term.name!r} has the name of a term outside it. Rename it."
            )
        columns.setdefault(group_of.get(term, term.name), []).extend(term.columns)
    return columns
