"""The labels, summaries and plots of what a fit found."""
