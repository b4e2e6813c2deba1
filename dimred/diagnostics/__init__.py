"""Collinearity, nested comparisons, selection and importance."""
