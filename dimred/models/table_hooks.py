"""What other packages' regression tables read, beyond statsmodels' usual names."""

from __future__ import annotations


class TableHooks:
    """Let maketables head a column with the right response.

    It reads anything with ``params``, ``bse`` and ``pvalues`` as statsmodels results,
    before it looks for its own ``__maketables_*__`` hooks, so those would go unused.
    """

    @property
    def _response_name(self) -> str:
        raise NotImplementedError

    @property
    def endog_names(self) -> str:
        """The name of this response, also when the model has several."""
        return self._response_name
