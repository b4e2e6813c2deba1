"""Terms taken whole: their bases, their clusters, and the lasso's choice of them."""
