"""Real data: matrices with a simulated response, and subsamples of whole studies."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

# The data sets are not ours to distribute; docs/calibration.md names their sources.
DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
COLUMNS = {"riboflavin": "_at$", "eyedata": "^probe_", "tecator": "^x_"}
# Each study's response, and a pattern for its predictors.
STUDIES = {
    "holzinger_swineford": ("t6_paragraph_comprehension", r"^t(1[0-3]|[1-57-9])_"),
    "mtcars": ("mpg", "^(?!mpg|model)"),
    "anchovy": ("anchovy", "^(?!anchovy)"),
    "prestige": ("prestige", "education|income|women"),
    "eyedata": ("TRIM32", "^probe_"),
}


@dataclass(frozen=True)
class RealPredictors:
    """Rows drawn without replacement from a real matrix.

    The response depends on the first principal component of the first tenth of the
    columns. The other columns come from rows in another order, which keeps their
    correlations with each other and makes them null. With no ``effect``, the rows
    are left whole and every column is null.
    """

    name: str
    effect: float = 0.7
    noise: float = 0.7

    @property
    def path(self):
        return DATA / f"{self.name}.csv"

    @cached_property
    def _matrix(self):
        table = pd.read_csv(self.path).filter(regex=COLUMNS[self.name])
        return ((table - table.mean()) / table.std()).drop_duplicates().to_numpy()

    @property
    def p(self):
        return self._matrix.shape[1]

    @cached_property
    def null(self):
        return np.arange(self.p) >= (self.p // 10 if self.effect else 0)

    @cached_property
    def _mean(self):
        scores = np.linalg.svd(self._matrix[:, : self.p // 10], full_matrices=False)[0]
        return self.effect * scores[:, 0] / scores[:, 0].std()

    def groups(self, n):
        return None

    def sample(self, n, n_new, rng):
        """Return the rows to fit, and up to ``n_new`` of the others."""
        rows, others = (rng.permutation(len(self._matrix)) for _ in range(2))
        x = np.where(self.null, self._matrix[others], self._matrix[rows])
        y = self._mean[rows] + self.noise * rng.normal(size=len(rows))
        return (x[:n], y[:n]), (x[n:][:n_new], y[n:][:n_new])


@dataclass(frozen=True)
class RealRows:
    """Rows drawn without replacement from a study; if ``shuffled``, with no signal."""

    name: str
    shuffled: bool = False

    @property
    def path(self):
        return DATA / f"{self.name}.csv"

    @cached_property
    def _columns(self):
        (response, pattern), table = STUDIES[self.name], pd.read_csv(self.path)
        return table.filter(regex=pattern).to_numpy(float), table[response].to_numpy()

    @property
    def p(self):
        return self._columns[0].shape[1]

    def groups(self, n):
        return None

    def draw(self, n, rng):
        """Return the predictors (n, p) and the response (n,)."""
        x, y = self._columns
        rows, others = (rng.permutation(len(y))[:n] for _ in range(2))
        return x[rows], y[others if self.shuffled else rows]
