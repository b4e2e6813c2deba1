"""Regression with many or collinear predictors."""
