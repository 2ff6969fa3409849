"""Scores of a dendrogram or of a table of levels, computed by the master from the summed matrix."""
