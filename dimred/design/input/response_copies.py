"""Notice a response that is also among the predictors, under another name."""

from __future__ import annotations

from itertools import compress

import numpy as np

from dimred.design.names import abridged
from dimred.numerics.arrays import Bools, Floats, column_squares

MAX_RESPONSES = 10


def copy_notes(x: Floats, y: Floats, names: list[str]) -> tuple[str, ...]:
    """Point out the predictors that are a response, perhaps in other units."""
    copies = np.zeros(len(names), dtype=bool)
    for response in y.T[:MAX_RESPONSES] if len(y) > 3 else ():
        # A few rows, with the extremes among them, rule out the other columns.
        few = np.r_[response.argmin(), response.argmax(), : min(len(y), 10)]
        suspects = np.flatnonzero(_in_line(x[few], response[few]))
        copies[suspects] |= _in_line(x[:, suspects], response)
    if not copies.any():
        return ()
    found = abridged(list(compress(names, copies)))
    return (f"An exact copy of the response is among the predictors: {found}.",)


def _in_line(x: Floats, y: Floats) -> Bools:
    x, y = x - x.mean(axis=0), y - y.mean()
    lengths = np.sqrt(column_squares(x)) * np.linalg.norm(y)
    return np.abs(y @ x) > (1 - 1e-12) * lengths
