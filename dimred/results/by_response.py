"""Reports that hold a part for each of several responses."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dimred.design.names import closest
from dimred.report import Displayed, Paragraph


class ByResponse(Displayed):
    """``report["y"]`` is one response's part, and other names gather all of theirs."""

    _each: dict[Any, Any]
    _kind, _kinds = "response", "responses"

    def __getitem__(self, response: str) -> Any:
        each = {str(name): one for name, one in self._each.items()}
        if str(response) not in each:
            advice = closest(str(response), list(each))
            raise KeyError(f"There is no {self._kind} {response!r}. {advice}")
        return each[str(response)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._each)

    def __len__(self) -> int:
        return len(self._each)

    def _gathered(self, name: str) -> Any:
        """Return an attribute of every part; of a method, one that calls each."""
        found = {y: getattr(one, name) for y, one in self._each.items()}
        if not callable(next(iter(found.values()))):
            return _joined(found)
        return lambda *a, **k: _joined({y: f(*a, **k) for y, f in found.items()})

    def paragraph(self) -> Paragraph:
        """Write up each response in turn, in APA style."""
        return Paragraph.of(*(one.paragraph() for one in self._each.values()))


def _joined(found: dict[str, Any]) -> Any:
    """Make numbers a Series, set Series side by side, and stack frames."""
    first = next(iter(found.values()))
    if isinstance(first, pd.Series | pd.DataFrame):
        return pd.concat(found, axis=int(first.ndim == 1))
    return pd.Series(found) if pd.api.types.is_scalar(first) else found
