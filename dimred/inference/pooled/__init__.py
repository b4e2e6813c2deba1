"""Inference from fits to several imputations of the same rows."""
