"""What a fit to a binary or survival outcome reports."""
