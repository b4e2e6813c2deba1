"""The best subsets of each size."""

from functools import cached_property
from typing import Any

import pandas as pd

from dimred.arrays import Bools
from dimred.diagnostics.selection import CRITERIA, Pool, Selection
from dimred.numerics.progress import progress
from dimred.numerics.search.candidates import Candidates
from dimred.numerics.search.leaderboard import Leaderboard
from dimred.numerics.search.subset_search import TooLarge, search
from dimred.options import check_choice, check_count, own_methods
from dimred.report import Summary, plots
from dimred.report.plots.canvas import Figure, Panel

MAX_N_BEST = 1_000
MOST_ROWS_SHOWN = 60


def best_subsets(
    formula: str,
    data: Any,
    *,
    criterion: str = "bic",
    n_best: int = 1,
    max_size: int | None = None,
    force: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
) -> "BestSubsets":
    """Find the best-fitting models with each number of terms, exactly.

    A factor is one term, and an interaction comes only with its main effects.

    Parameters
    ----------
    formula, data, force, weights, subset, missing
        As in `stepwise`.
    criterion : {"bic", "aic", "cp", "rsquared_adj"}
        Chooses among models of different sizes.
    n_best : int
        How many models of each size to list.
    max_size : int, optional
        The most terms in a model, forced ones included. It is needed with more
        than 50 candidates, and with many more candidates than rows.

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> search = dimred.best_subsets("TOTEMP ~ .", longley.load_pandas().data)
    >>> search.formula
    'TOTEMP ~ GNP + UNEMP + ARMED + YEAR'
    >>> search.table.loc[2, "terms"]
    ('UNEMP', 'YEAR')
    """
    check_choice("criterion", criterion, list(CRITERIA))
    check_count("n_best", n_best, 1, MAX_N_BEST)
    pool = Pool(locals())
    candidates = pool.candidates
    if criterion == "cp" and candidates.full.rank == candidates.sample.df:
        raise ValueError(
            "Cp needs the residual variance of the model with every term, which has no "
            "residual degrees of freedom here. Use criterion='bic'."
        )
    board = Leaderboard(candidates, criterion, n_best, pool.size_limit(max_size))
    with progress(None, "subsets fitted") as bar:
        search(board, bar.update)
    return BestSubsets(pool, board)


@own_methods
class BestSubsets(Selection):
    """The result of :func:`best_subsets`.

    Attributes
    ----------
    criterion : str
        What chose the best model of all, which ``terms`` and ``formula`` give.
    """

    def __init__(self, pool: Pool, board: Leaderboard) -> None:
        super().__init__(pool, board.winner)
        self.criterion, self._max_size = board.criterion, board.max_size
        self._search = f"comparing all subsets on {CRITERIA[self.criterion]}"
        self._masks = [m for k in range(1, board.max_size + 1) for m in board.best(k)]
        self._sizes = [int(mask.sum()) for mask in self._masks]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The models found, indexed by their number of terms; best R² first."""
        subset = self._pool.candidates.subset
        table = self._pool.fit_table([subset(mask).figures for mask in self._masks])
        table.insert(0, "terms", [self._pool.names(mask) for mask in self._masks])
        return table.set_axis(pd.Index(self._sizes, name="size"))

    def formula_for(self, size: int) -> str:
        """Return the formula of the best-fitting model with ``size`` terms."""
        if size not in (found := self._sizes):
            raise ValueError(f"size must be one of {sorted(set(found))}, not {size!r}.")
        return self._pool.formula(self._masks[found.index(size)])

    def summary(self) -> Summary:
        """Show the chosen model and the best of each size."""
        name, table = CRITERIA[self.criterion], self.table
        facts, notes = {f"Best by {name}": self.formula}, self._notes()
        if self.terms and self.terms not in set(table["terms"]):
            notes.append(
                f"The best model by {name} is not listed: others with as many terms "
                "fit better, but spend more degrees of freedom."
            )
        if len(table) > MOST_ROWS_SHOWN:
            per_size = max(1, MOST_ROWS_SHOWN // table.index.nunique())
            table = table.groupby("size").head(per_size)
            notes.append(f"The best {per_size} of each size are shown; .table has all.")
        table = table[[*table.columns[1:], "terms"]]
        if table["cp"].isna().all():
            table = table.drop(columns="cp")
        if (table["df_model"] == table.index).all():
            table = table.drop(columns="df_model")
        return self._summary("Best Subsets", facts, table, notes)

    def plot_path(self, criterion: str | None = None, *, ax: Panel = None) -> Figure:
        """Plot a column of ``table`` against size; by default, the one that chose."""
        criterion = criterion or self.criterion
        chosen = len(self.terms) if criterion == self.criterion else 0
        return plots.subsets_path(self.table, criterion, chosen=chosen, ax=ax)

    def _choose(self, candidates: Candidates) -> Bools:
        board = Leaderboard(candidates, self.criterion, 0, self._max_size)
        try:
            search(board, lambda count: None)
        except TooLarge as error:
            raise TooLarge(
                f"A bootstrap sample holds about 63% of the rows, too few here. {error}"
            ) from None
        return board.winner
