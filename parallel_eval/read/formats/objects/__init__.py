"""Python objects as inputs: sequences and arrays by row, mappings and Series by key, and tables."""
