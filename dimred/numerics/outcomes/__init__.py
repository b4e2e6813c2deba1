"""The models that turn scores into coefficients, each with its loss."""
