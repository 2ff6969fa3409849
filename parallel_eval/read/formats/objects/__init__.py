"""Python objects as inputs: sequences and arrays by row, mappings and Series by key, and tables."""

from parallel_eval.read.formats.objects.opening import open_object

__all__ = ["open_object"]
