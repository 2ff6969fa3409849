"""A cluster's name and then its members on each line, as OrthoFinder, Roary, QIIME, mothur and SNAP write it.

A table of ids and labels can look like any of these. What tells them apart is that labels repeat, and members do not.
"""
