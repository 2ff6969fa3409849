"""Scores from a summed matrix, computed by the master alone."""
