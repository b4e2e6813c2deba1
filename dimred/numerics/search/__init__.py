"""Searches over subsets of terms."""
