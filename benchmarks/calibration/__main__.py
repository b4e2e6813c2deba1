"""Run the calibration study. It resumes where it was stopped."""

from __future__ import annotations

import argparse
import pkgutil
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from benchmarks.calibration import page, runner, studies

FOLDER = Path(__file__).parent
PAGE = FOLDER.parents[1] / "docs" / "calibration.md"
STUDIES = [module.name for module in pkgutil.iter_modules(studies.__path__)]


def arguments():
    parser = argparse.ArgumentParser("python -m benchmarks.calibration", None, __doc__)
    add = parser.add_argument
    add("studies", nargs="*", default=STUDIES, help=f"of {', '.join(STUDIES)}")
    add("--tuning", action="store_true", help="use the tuning populations")
    add("--only", default="", help="a pattern in 'population | shape | method'")
    add("--data-sets", type=int, help="how many in every cell, for a quick look")
    add("--forget", action="store_true", help="remove these cells' results, and stop")
    add("--output", type=Path, default=FOLDER / "results", help="the CSV files' folder")
    add("--publish", action="store_true", help="rewrite the manual's tables, and stop")
    return parser.parse_args()


def main():
    asked = arguments()
    purpose = "tuning" if asked.tuning else "reporting"
    asked.output.mkdir(parents=True, exist_ok=True)
    for name in asked.studies:
        study = import_module(f"{studies.__name__}.{name}")
        path = asked.output / f"{name}.{purpose}.csv"
        cells = [
            replace(cell, data_sets=asked.data_sets or cell.data_sets)
            for cell in study.cells(purpose)
            if re.search(asked.only, " | ".join(cell.key))
        ]
        if asked.forget:
            runner.forget(cells, path)
        elif asked.publish:
            table = page.table(study.PROMISES, FOLDER / f"results/{name}.reporting.csv")
            text = page.with_table(PAGE.read_text(encoding="utf-8"), name, table)
            PAGE.write_text(text, encoding="utf-8")
        else:
            runner.run(cells, purpose, path)


if __name__ == "__main__":
    main()
