"""Inference for least squares on the columns as they were given."""
