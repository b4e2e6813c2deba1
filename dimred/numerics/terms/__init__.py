"""Terms taken whole: their bases, their clusters, and the posterior over them."""
