"""Brings each object's cluster and class together on one rank, and counts them there."""
