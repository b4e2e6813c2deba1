"""Rotations of the loadings, in the whole sample and in each fold."""
