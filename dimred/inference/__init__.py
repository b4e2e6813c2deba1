"""Covariances, permutation tests, hypotheses and the choice of a count."""
