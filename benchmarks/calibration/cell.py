"""One method on one population, and the averages of what is measured there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd

KEYS = ["population", "shape", "method"]


@dataclass(frozen=True)
class Cell:
    """A simulation to repeat.

    Attributes
    ----------
    shape : (int, int)
        The rows and the predictors.
    measure : callable
        Draws one data set from a random generator, fits it, and returns a dict of
        measures. A number is averaged over the data sets. A pair is a numerator and
        a denominator, which are summed before they are divided. A measure that does
        not apply to a data set is left out.
    """

    population: str
    shape: tuple[int, int]
    method: str
    measure: Callable[[np.random.Generator], dict]
    data_sets: int = 400

    @property
    def key(self):
        return self.population, "{:,} × {:,}".format(*self.shape), self.method

    def draw(self, number, purpose):
        """Measure one data set, which is the same for every method."""
        seed = [crc32(f"{purpose} {self.population}".encode()), *self.shape, number]
        found = self.measure(np.random.default_rng(seed))
        return {
            name: [float(part) for part in (v if isinstance(v, tuple) else (v, 1))]
            for name, v in found.items()
        }

    def averages(self, draws):
        """Return a row for each measure, with its value and standard error."""
        rows = []
        for name in dict.fromkeys(name for draw in draws for name in draw):
            above, below = np.array([d[name] for d in draws if name in d]).T
            if below.any():
                value = above.sum() / below.sum()
                error = np.linalg.norm(above - value * below) / below.sum()
                rows.append([*self.key, name, value, error, len(above)])
        columns = [*KEYS, "measure", "value", "standard_error", "data_sets"]
        return pd.DataFrame(rows, columns=columns).round(5)
