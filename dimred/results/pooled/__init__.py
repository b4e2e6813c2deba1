"""The results of one model fitted to several imputations."""
