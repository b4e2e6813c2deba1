"""Finding the credible sets, beside susieR."""

from __future__ import annotations

from functools import partial

import peers

import dimred
from jobs.core import Job, on_frame

JOBS = {
    "credible_sets": Job(
        "credible sets, with their summary",
        [(13, 13), (71, 4088), (1000, 50), (200, 20_000)],
        on_frame(lambda df: str(dimred.credible_sets("y ~ .", df).summary())),
        {"susieR": partial(peers.in_r, "susie")},
        same_answer=False,
    ),
}
