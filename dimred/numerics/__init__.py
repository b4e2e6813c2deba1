"""Arrays in, arrays out: factorizations, component rules, folds and searches."""
