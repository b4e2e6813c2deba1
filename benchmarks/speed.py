"""Time dimred beside its peers on the same simulated data, and check that they agree.

Each job runs in a process of its own, under a memory cap. One that fails is marked in
its table, and the rest still run. benchmarks/run installs the peers first.
"""

from __future__ import annotations

import argparse
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from timing import peak_megabytes, simulated, timed

CHECKOUT = Path(__file__).resolve().parents[1]
AGREEMENT = 1e-6


def measure(name, peer):
    """Return a figure and an answer for each row of a job: a peer's, or dimred's."""
    from jobs import JOBS

    job, found = JOBS[name], []
    for shape in job.shapes:
        x, y = simulated(*shape)
        if job.workers:
            call = job.prepare(x, y)
            found += [(peak_megabytes(call, count), None) for count in job.workers]
            continue
        seconds, answer = job.peers[peer](x, y) if peer else timed(job.prepare(x, y))
        compared = job.peers and job.same_answer
        found.append((seconds, np.asarray(answer, float) if compared else None))
    return found


def enter(checkout, gigabytes):
    resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)
    sys.path.insert(0, str(checkout))
    os.environ.update(PYTHONPATH=str(checkout), TQDM_DISABLE="1")


def isolated(name, gigabytes, checkout=CHECKOUT, peer=None):
    """Measure in a new process; return nothing if it fails."""
    with ProcessPoolExecutor(
        1, get_context("spawn"), enter, (checkout, gigabytes)
    ) as process:
        future = process.submit(measure, name, peer)
        if error := future.exception():
            print(f"{name}, {peer or checkout}: {error!r}", file=sys.stderr)
            return None
        return future.result()


def rounded(value):
    """Round to three digits, without the exponent that "g" gives from 1,000 up."""
    return f"{float(f'{value:.3g}'):,g}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def beside(ours, theirs, at):
    """Return the cells of another's figure and of its ratio to ours."""
    if theirs is None:
        return "failed", ""
    return rounded(theirs[at][0]), rounded(theirs[at][0] / ours[at][0]) + "×"


def agree(ours, theirs):
    return all(
        mine is None or np.abs(mine - other).max() <= AGREEMENT * np.abs(other).max()
        for (_, mine), (_, other) in zip(ours, theirs, strict=True)
    )


def report(name, job, run, against):
    """Print a job's rows; return whether it and its peers ran, and agreed."""
    ours = run(name)
    if ours is None:
        row(job.title, "", "failed")
        return False
    other = against and run(name, checkout=against)
    sizes = [f"{n:,} × {p:,}" if n else "" for n, p in job.shapes]
    labels = [[size, str(count)] for size in sizes for count in job.workers]
    sound = True
    for peer in job.peers or [None]:
        theirs = peer and run(name, peer=peer)
        if theirs and not agree(ours, theirs):
            print(f"{name}: the answer differs from {peer}'s", file=sys.stderr)
            theirs = None
        sound &= not peer or theirs is not None
        for at, label in enumerate(labels or [[size] for size in sizes]):
            cells = [job.title, *label, rounded(ours[at][0])]
            cells += [peer, *beside(ours, theirs, at)] if peer else []
            row(*cells, *(beside(ours, other, at) if against else []))
        if theirs and len(ours) > 2:
            ratios = [b[0] / a[0] for a, b in zip(ours, theirs, strict=True)]
            mean = rounded(np.exp(np.log(ratios).mean()))
            row(job.title, "geometric mean", "", peer, "", f"**{mean}×**")
    return sound


def header(job, against):
    unit = "MB" if job.workers else "s"
    cells = ["job", "n × p", *["threads"] * bool(job.workers), f"dimred ({unit})"]
    cells += ["peer", "peer (s)", "peer ÷ dimred"] if job.peers else []
    cells += [f"other ({unit})", "other ÷ dimred"] if against else []
    print()
    row(*cells)
    row(*["---"] * len(cells))


def main():
    sys.path.insert(0, str(CHECKOUT))
    from jobs import GROUPS, JOBS

    names = ", ".join([*GROUPS, *JOBS])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"groups or jobs, among: {names}")
    parser.add_argument("--against", type=Path, help="another checkout to time as well")
    parser.add_argument("--gigabytes", type=float, default=8, help="the memory cap")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*GROUPS, *JOBS}:
        parser.error(f"no job is called {unknown.pop()!r}; choose among: {names}")
    against = options.against and options.against.resolve()
    if against and not (against / "dimred").is_dir():
        parser.error(f"{against} is not a checkout of dimred")

    run = partial(isolated, gigabytes=options.gigabytes)
    asked = {*options.jobs} or {*GROUPS} - {"crowded"}
    sound = True
    for group, jobs in GROUPS.items():
        chosen = [name for name in jobs if asked & {group, name}]
        if chosen:
            header(jobs[chosen[0]], against)
        for name in chosen:
            sound &= report(name, jobs[name], run, against)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
