"""Draws for the missing cells of a matrix."""
