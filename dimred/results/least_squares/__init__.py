"""The results of OLS, with or without constraints, and of Gram-Schmidt."""
