"""Run notebooks and store their outputs: ``python notebooks/refresh.py [PATH ...]``."""

import os
import sys
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parent


def executed(path: Path) -> nbformat.NotebookNode:
    """Run a notebook in this interpreter's environment, without progress bars."""
    client = NotebookClient(
        nbformat.read(path, as_version=4),
        timeout=600,
        record_timing=False,
        coalesce_streams=True,
    )
    # With no folders to search, the only kernel is that of the running interpreter.
    manager = client.create_kernel_manager()
    manager.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    environment = {**os.environ, "TQDM_DISABLE": "1"}
    environment.pop("MPLBACKEND", None)
    return client.execute(cwd=FOLDER.parent, env=environment)


if __name__ == "__main__":
    for path in [Path(name) for name in sys.argv[1:]] or sorted(FOLDER.glob("*.ipynb")):
        nbformat.write(executed(path), path)
