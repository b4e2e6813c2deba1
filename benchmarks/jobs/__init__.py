"""What is timed, in groups that share a table."""

from jobs import (
    core,
    credible_sets,
    imputation,
    likelihoods,
    ridge,
    several_classes,
    term_tests,
)

_MODULES = credible_sets, imputation, likelihoods, ridge, several_classes, term_tests
_MORE = {name: job for module in _MODULES for name, job in module.JOBS.items()}

GROUPS = {
    "peers": core.AGAINST_PEERS | {n: job for n, job in _MORE.items() if job.peers},
    "summaries": core.SUMMARIES,
    "others": core.OTHERS,
    "features": core.FEATURES | {n: job for n, job in _MORE.items() if not job.peers},
    "memory": core.MEMORY,
    "crowded": core.CROWDED,
}
JOBS = {name: job for group in GROUPS.values() for name, job in group.items()}
