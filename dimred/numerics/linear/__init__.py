"""Linear equations, and least squares."""
