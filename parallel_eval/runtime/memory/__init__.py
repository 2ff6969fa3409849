"""Keeps a rank within its memory budget, spilling to scratch."""
