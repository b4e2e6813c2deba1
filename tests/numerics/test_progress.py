"""Progress bars show to a person, and never to a log."""

import io
import subprocess
import sys
import time

import pytest

from dimred.numerics import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def work_slowly(monkeypatch, stream):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_SHOWN", 0.01)
    monkeypatch.setattr(sys, "stderr", stream)
    with progress.progress(None, "By hand", 1) as bar:
        bar.update()
    return [time.sleep(0.06) or step for step in progress.progress(range(3), "Slow")]


@pytest.mark.parametrize(
    ("kind", "shown"), [(Terminal, True), (Notebook, True), (io.StringIO, False)]
)
def test_where_a_bar_shows(monkeypatch, kind, shown):
    stream = kind()
    work_slowly(monkeypatch, stream)
    assert "Slow" in stream.getvalue() if shown else not stream.getvalue()


def test_work_goes_on_without_a_stream(monkeypatch):
    assert work_slowly(monkeypatch, None) == [0, 1, 2]


def test_a_bar_leaves_no_thread_and_no_start_method():
    code = """
import multiprocessing, threading
from dimred.numerics.progress import progress
list(progress(range(3), "Quick"))
multiprocessing.set_start_method("spawn")
assert threading.active_count() == 1
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
