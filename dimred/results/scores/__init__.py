"""A fit's components, rotated or not, with their loadings and effects."""
