"""What the observed cells show to be certain: totals, groups' own values, categories.

Every function takes values (columns, rows) with NaN in the gaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from dimred.arrays import Bools, Floats, Ints, dots, ratio
from dimred.numerics.gaps.donors import FEW_VALUES, Variable, group_means
from dimred.numerics.partition import Partition

# In standard deviations; it allows for single precision.
EXACT = 1e-5
# So many more rows than coefficients must fit exactly.
SPARE_ROWS = 5
# The share of a column's variance that numbered levels may explain off a straight line.
BENT = 0.02


def standardized(values: Floats) -> Floats:
    centred = values - np.nanmean(values, axis=1, keepdims=True)
    return np.nan_to_num(ratio(centred, np.nanstd(centred, axis=1, keepdims=True)))


@dataclass(frozen=True)
class Total:
    """Columns whose weighted sum is constant. The first is computed from the others."""

    members: Ints
    weights: Floats
    centre: Floats

    def shortfall(self, values: Floats) -> Floats:
        """Return what each row's sum lacks, counting its gaps as at the centre."""
        return self.weights @ np.nan_to_num(self.centre[:, None] - values[self.members])

    def deduce(self, values: Floats) -> None:
        """Fill the gaps of the rows that lack just one member."""
        gaps = np.isnan(values[self.members])
        own, rows = np.nonzero(gaps & (gaps.sum(axis=0) == 1))
        found = self.centre[own] + self.shortfall(values)[rows] / self.weights[own]
        values[self.members[own], rows] = _tidied(found)

    def restore(self, values: Floats, gaps: Bools, columns: Sequence[Variable]) -> None:
        """Move the filled members until the sums hold, within their ranges if they can.

        The first takes all that it can, and the others share what is left.
        """
        own = gaps[self.members]
        sharing = own[::-1].cumsum(axis=0)[::-1].clip(1)
        sharing[0] = 1
        for turn in ("shared", "greedy", "natural", "forced"):
            for at, member in enumerate(self.members):
                column, rows = columns[member], own[at]
                least = EXACT**2 * column.unit
                step = self.shortfall(values[:, rows]) / self.weights[at]
                if turn == "shared":
                    step /= sharing[at, rows]
                    step = np.round(step) if column.is_whole else step
                limits = {"natural": column.natural_limits, "forced": (None, np.inf)}
                low, high = limits.get(turn, column.levels[[0, -1]])
                moved = values[member, rows] + step * (abs(step) > least)
                values[member, rows] = _tidied(moved).clip(low, high)


def _tidied(values: Floats) -> Floats:
    """Take rounding error off whole numbers."""
    whole = np.round(values)
    has_size = np.abs(values).max(initial=0) > 0.5
    return np.where(has_size & (np.abs(values - whole) < 1e-9), whole + 0.0, values)


def exact_totals(values: Floats, candidates: Ints) -> list[Total]:
    """Find the linear dependencies that hold an incomplete one of the candidates.

    Few rows may be complete, so each column is regressed on as many of its best
    predictors as leave enough rows.
    """
    candidates = candidates[np.nanstd(values[candidates], axis=1) > 0]
    seen, z = ~np.isnan(values[candidates]), standardized(values[candidates])
    axes, lengths, _ = np.linalg.svd(z, full_matrices=False)
    shrunk = axes * (lengths**2 / (lengths**2 + 0.01 * z.shape[1]))
    in_use, totals = np.ones(len(z), dtype=bool), []
    for at in np.flatnonzero(~seen.all(axis=1)):
        if not in_use[at]:
            continue
        order = np.argsort(-np.abs(shrunk @ axes[at]))
        order = np.append(at, order[in_use[order] & (order != at)][: z.shape[1]])
        complete = np.logical_and.accumulate(seen[order]).sum(axis=1)
        members = order[complete > np.arange(len(order)) + SPARE_ROWS]
        rows = np.flatnonzero(seen[members].all(axis=0))[: 5 * len(members) + 100]
        if (weights := _vanishing(z[np.ix_(members, rows)])) is None:
            continue
        members = members[np.abs(weights) > 100 * EXACT]
        rows = np.flatnonzero(seen[members].all(axis=0))
        if (weights := _vanishing(z[np.ix_(members, rows)])) is not None:
            order = np.lexsort((-np.abs(weights), seen[members].sum(axis=1)))
            in_use[members[order[0]]] = False
            own = values[candidates[members[order]]]
            weights = weights[order] / np.nanstd(own, axis=1)
            totals.append(Total(candidates[members[order]], weights, own[:, rows[0]]))
    return totals


def _vanishing(z: Floats) -> Floats | None:
    """Return weights, the first of them -1, that make the columns' sum constant."""
    if len(z) < 2:
        return None
    z = z - z.mean(axis=1, keepdims=True)
    gram = z[1:] @ z[1:].T + EXACT**2 * z.shape[1] * np.eye(len(z) - 1)
    factor, weights = linalg.cho_factor(gram), -np.eye(len(z))[0]
    # Each pass takes out the last one's error, from the ridge and from rounding.
    for _ in range(3):
        weights[1:] -= linalg.cho_solve(factor, z[1:] @ (weights @ z))
    return weights if np.abs(weights @ z).max() < EXACT < np.abs(z[0]).max() else None


def constant_within(values: Floats, groups: Partition) -> Bools:
    """Mark the columns that have one value in each group, beyond any chance."""
    ordered = values[:, groups.rows]
    low, high = (f.reduceat(ordered, groups.starts, 1) for f in (np.fmin, np.fmax))
    found = ~np.any(low < high, axis=1)
    for at in np.flatnonzero(found):
        counts = np.unique(values[at, ~np.isnan(values[at])], return_counts=True)[1]
        agreement = np.sum((counts / counts.sum()) ** 2)
        repeats = counts.sum() - np.isfinite(low[at]).sum()
        found[at] = agreement**repeats < 1e-3 / len(values) ** 2
    return found


def merge_dummies(values: Floats, candidates: Ints) -> list[Ints]:
    """Find indicators that go missing together and exclude one another.

    Each set becomes one column, in place: the first, which holds 0 or the number of the
    indicator that is on.
    """
    alike: dict[bytes, list[list[int]]] = {}
    for at in candidates.tolist():
        own, gaps = values[at], np.isnan(values[at])
        if gaps.any() and set(own[~gaps]) == {0, 1}:
            sets = alike.setdefault(gaps.tobytes(), [])
            fitting = (s for s in sets if not np.nansum(values[s] * own))
            if (found := next(fitting, None)) is None:
                sets.append(found := [])
            found.append(at)
    merged = [np.array(s) for sets in alike.values() for s in sets if len(s) > 1]
    for own in merged:
        values[own[0]] = np.arange(1, len(own) + 1) @ values[own]
        values[own[1:]] = 0.0
    return merged


def numbered_categories(values: Floats, candidates: Ints) -> list[int]:
    """Find the columns of a few numbers along which another lacks a linear fit."""
    found, scores = [], standardized(values)
    for at in candidates.tolist():
        seen = ~np.isnan(values[at])
        levels, codes = np.unique(values[at, seen], return_inverse=True)
        count, size = len(levels), len(codes)
        if not 2 < count <= min(FEW_VALUES, size / 3):
            continue
        groups, z = Partition.of_labels(codes), scores[:, seen]
        z -= z.mean(axis=1, keepdims=True)
        between, total = group_means(groups, z) ** 2 @ groups.sizes, dots(z, z)
        bent = (between - (z @ z[at]) ** 2 / size).clip(0)
        f = bent / (count - 2) / (total - between).clip(EXACT) * (size - count)
        is_sure = special.fdtrc(count - 2, size - count, f) < 0.05 / len(z)
        if (is_sure & (bent > BENT * total)).any():
            found.append(at)
    return found
