"""Measure how often the tests reject and the intervals cover, on simulated data.

A study is one file in ``studies``, which defines two names:

``cells(purpose)``
    Yields each `Cell` of the purpose, "tuning" or "reporting". A method's constants
    are chosen on the first, and only the second is published, so the two must draw
    from different populations.
``PROMISES``
    A `Promise` for each of the study's rows in docs/calibration.md.
"""

from benchmarks.calibration.cell import Cell
from benchmarks.calibration.promise import Promise

__all__ = ["Cell", "Promise"]
