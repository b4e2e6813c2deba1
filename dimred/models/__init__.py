"""The models and the results they return."""
