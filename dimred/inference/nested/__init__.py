"""What a larger model adds to a smaller one: its tests and intervals."""
