"""Folds and resamples of the rows."""
