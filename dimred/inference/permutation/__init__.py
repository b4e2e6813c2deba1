"""What the data would give if the response were unrelated to the predictors."""
