"""Dendrograms: tables of merges, Newick, NEXUS and parent tables. The master reads them."""
