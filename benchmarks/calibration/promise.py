"""A claim about a measure, and the cell that comes nearest to breaking it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

HEADINGS = ["promise", "target", "all cells", "missed, and the worst"]


@dataclass(frozen=True)
class Promise:
    """One row of docs/calibration.md.

    Attributes
    ----------
    text : str
        What is measured, in a user's words.
    least, most : float or None
        The target. With neither, the row only informs.
    where : str or None
        A ``DataFrame.query`` that picks cells by ``population``, ``method``, and the
        numbers of rows and predictors, ``n`` and ``p``.
    style : str
        The format of a value.
    """

    text: str
    measure: str
    least: float | None = None
    most: float | None = None
    where: str | None = None
    style: str = ".1%"

    def row(self, results):
        """Return the texts under `HEADINGS`, from a study's results."""
        cells = results[results["measure"] == self.measure]
        sizes = cells["shape"].str.replace(",", "").str.extract(r"(\d+) × (\d+)")
        cells = cells.assign(n=sizes[0].astype(int), p=sizes[1].astype(int))
        cells = cells.query(self.where) if self.where else cells
        values = cells["value"].to_numpy()
        excess = np.maximum(
            -np.inf if self.least is None else self.least - values,
            -np.inf if self.most is None else values - self.most,
        )
        verdict = f"{np.sum(excess > 0)}/{len(cells)}"
        if excess.max() > 0:
            worst = cells.iloc[np.argmax(excess)]
            verdict += (
                f": {worst['method']}, {worst['population']}, "
                f"{worst['shape'].replace(' ', '')} "
                f"(±{worst['standard_error']:{self.style}})"
            )
        return [
            self.text,
            self._target,
            f"{values.min():z{self.style}} to {values.max():z{self.style}}",
            "" if self.least is None and self.most is None else verdict,
        ]

    @property
    def _target(self):
        least, most = (
            end if end is None else f"{end:{self.style}}".replace(".0%", "%")
            for end in (self.least, self.most)
        )
        if least and most:
            return f"{least} to {most}"
        return f"≥{least}" if least else f"≤{most}" if most else ""
