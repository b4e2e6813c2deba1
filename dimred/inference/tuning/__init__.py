"""Choosing the number of components, and a rule's own settings."""
