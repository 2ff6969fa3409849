"""The library: Python values in, a request out, and the result back."""
