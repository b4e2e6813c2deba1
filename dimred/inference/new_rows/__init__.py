"""Rows that were not fitted: their intervals, and their distance from the model."""
