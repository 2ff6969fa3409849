"""Counts aligned objects into partial matrices, and sums those for the master."""
