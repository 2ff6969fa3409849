"""Brings each object's cluster and class together on one rank, and hands them to a sink."""
