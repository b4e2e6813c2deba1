"""Named groups of terms, and the R² of every subset of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np
from scipy import special

from dimred.design import Design
from dimred.diagnostics.bootstrap import resamples
from dimred.diagnostics.predictors import check_regression, term_positions
from dimred.numerics.arrays import BLOCK_SIZE, Floats, Ints
from dimred.numerics.sample import Sample
from dimred.numerics.search.all_subsets import all_rsquared
from dimred.options import check_level
from dimred.results.summaries import constant_notes

# Subsets x columns x bootstrap draws, and the values that an interval must store.
MAX_WORK = 2**32
MAX_STORED = 2**25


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
    ) -> Groups:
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
