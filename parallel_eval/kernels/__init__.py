"""Compiled loops: arrays in, arrays out. They do no I/O and know nothing of ranks."""
