"""Dendrograms: SciPy linkages, R hclust merges, HDBSCAN tables, Newick and parent tables. The master reads them."""
