"""Compiled loops: arrays in, arrays out. They do no I/O and know nothing of ranks.

The hottest loops load a group of values before they store any. Where speculative store bypass is off, as on many
virtual machines, a load waits until the address of every earlier store is known, and grouping is 2 to 3 times faster.
"""
