"""Run a study's cells, keeping every finished one and the draws of the current one."""

from __future__ import annotations

import gc
import json
import time

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.calibration.cell import KEYS


def run(cells, purpose, path):
    """Add to the CSV file at ``path`` each of the cells that it lacks."""
    for cell in cells:
        tables = [pd.read_csv(path)] if path.exists() else []
        if tables and (tables[0][KEYS] == list(cell.key)).all(axis=1).any():
            continue
        journal, start = _journal(path), time.process_time()
        with threadpool_limits(1):
            draws = _draws(cell, purpose, journal)
        pd.concat([*tables, cell.averages(draws)]).to_csv(path, index=False)
        journal.unlink()
        print(*cell.key, f"{time.process_time() - start:.1f} s", sep=" | ", flush=True)


def forget(cells, path):
    """Remove the cells' results, so that they are measured again."""
    _journal(path).unlink(missing_ok=True)
    if path.exists():
        table = pd.read_csv(path)
        stale = pd.MultiIndex.from_frame(table[KEYS]).isin([c.key for c in cells])
        table[~stale].to_csv(path, index=False)


def _journal(path):
    return path.with_suffix(".partial")


def _draws(cell, purpose, journal):
    lines = journal.read_text().splitlines() if journal.exists() else []
    draws = [draw for key, draw in map(json.loads, lines) if tuple(key) == cell.key]
    with journal.open("a", buffering=1) as file:
        for number in range(len(draws), cell.data_sets):
            draws.append(cell.draw(number, purpose))
            if number == 0:
                # Holm's adjustment collects garbage, slowly if it scans the modules.
                gc.collect()
                gc.freeze()
            file.write(json.dumps([cell.key, draws[-1]]) + "\n")
    return draws
