"""The named populations: one set to choose constants on, and one to report on.

Each entry takes the number of predictors.
"""

from __future__ import annotations

from functools import partial

from benchmarks.calibration.populations import Factor, Population


def _kind(*factors, **settings):
    return partial(Population, factors=factors, **settings)


def _variants(strong):
    """The populations that differ from that of strong factors in one way."""
    idle = [Factor(factor.share, factor.loading, 0.0) for factor in strong]
    return {
        "strong factors": _kind(*strong),
        "skewed": _kind(*strong, tails="skewed", errors="skewed"),
        "heavy tails": _kind(*strong, tails="heavy", errors="heavy"),
        "unequal variances": _kind(*strong, errors="unequal"),
        "groups": _kind(*strong, group_size=4),
        "noise": _kind(),
        "noise, factors": _kind(*idle, errors="skewed"),
        "noise, unequal variances": _kind(*idle, errors="unequal"),
        "noise, lognormal": _kind(*idle, tails="lognormal", errors="lognormal"),
        "noise, rising spread": _kind(*idle, errors="rising"),
        "noise, V-shaped spread": _kind(*idle, errors="V-shaped"),
        "noise, groups": _kind(*idle, group_size=4),
    }


_TUNING_FACTORS = Factor(0.35, 0.8, 0.5), Factor(0.25, 0.9, 0.5)
_REPORTING_FACTORS = Factor(4 / 9, 0.85, 0.6), Factor(2 / 9, 0.85, 0.4)

POPULATIONS = {
    "tuning": _variants(_TUNING_FACTORS)
    | {
        "sparse": _kind(effects=(0.5, -0.4, 0.3, 0.3)),
        "one effect": _kind(effects=(1.2,)),
        "weak factor": _kind(Factor(0.12, 0.55, 0.8, 4)),
        "autoregressive": _kind(effects=(0.6, 0.4), spacing=3, autocorrelation=0.8),
        "two classes": _kind(Factor(0.04, 0.65, 1.0, 4), classes=True, noise=0.0),
        "few features": _kind(Factor(0.04, 0.75, 0.8, 4), tails="skewed"),
        "binary items": _kind(*_TUNING_FACTORS, cuts=(0.8,)),
        "five-point items": _kind(*_TUNING_FACTORS, cuts=(-1.0, -0.2, 0.6, 1.4)),
        "second component": _kind(Factor(0.55, 0.8, 0.55), Factor(0.15, 0.8, 0.6)),
    },
    "reporting": _variants(_REPORTING_FACTORS)
    | {
        "sparse": _kind(effects=(0.4, 0.4, 0.4)),
        "one effect": _kind(effects=(1.0,)),
        "weak factor": _kind(Factor(0.1, 0.6, 0.7, 4)),
        "autoregressive": _kind(effects=(0.5, 0.5), spacing=4, autocorrelation=0.7),
        "two classes": _kind(Factor(0.03, 0.7, 1.0, 4), classes=True, noise=0.0),
        "few features": _kind(Factor(0.03, 0.8, 0.7, 4), tails="skewed"),
        "binary items": _kind(*_REPORTING_FACTORS, cuts=(0.5,)),
        "five-point items": _kind(*_REPORTING_FACTORS, cuts=(-1.6, -0.9, -0.2, 0.7)),
        "second component": _kind(Factor(0.5, 0.85, 0.6), Factor(1 / 6, 0.85, 0.63)),
    },
}
