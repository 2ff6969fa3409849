"""The readers of the formats in `read.registry`, and of Python objects."""
