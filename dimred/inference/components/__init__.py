"""Inference for regression on components, and the choice among its kinds."""
