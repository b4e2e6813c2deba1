"""The class of our figures. It loads pyplot, so it is imported on first use."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure


class ShownOnce(Figure):
    """A figure that does not appear twice when it ends a notebook cell.

    The inline backend shows every open figure after a cell has run, even one just
    shown as the cell's value. So being shown closes it; it can still be saved.
    """

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        if "inline" in plt.get_backend():
            plt.close(self)
        return {}
