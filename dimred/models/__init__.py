"""A file for each method: its options, its rule and its defaults."""
