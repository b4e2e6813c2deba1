"""A hint adds to the subset search's starting points, and replaces none."""

import numpy as np
from refit import simulated

from dimred.numerics.sample import Sample
from dimred.numerics.search.candidates import Candidates
from dimred.numerics.search.leaderboard import Leaderboard
from dimred.numerics.search.subset_search import search


def test_a_poor_hint_costs_no_more_subsets_than_none():
    data, none = simulated(200, 20).to_numpy(), np.zeros(20, dtype=bool)
    sample = Sample.of(data[:, :-1], data[:, -1:])
    candidates = Candidates(sample, np.ones(20, int), none, np.empty((2, 0), int))
    hinted, plain = [], []
    search(Leaderboard(candidates, "bic", 0, 20), hinted.append, hint=none)
    search(Leaderboard(candidates, "bic", 0, 20), plain.append)
    assert sum(hinted) <= sum(plain)
