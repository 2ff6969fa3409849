"""The two indices whose cost is not linear in the cells."""

from __future__ import annotations

import numpy as np

from parallel_eval.count.matrix import COUNT, measure_of, rows_and_columns
from parallel_eval.data.codes import UNLABELLED
from parallel_eval.kernels.chance import expected_information
from parallel_eval.kernels.matching import best_matching
from parallel_eval.score.statistics import Statistics


def adjusted_information(s: Statistics) -> float:
    """AMI with the arithmetic mean. The cost is the product of the two sides' numbers of distinct sizes."""
    clusters, classes = s.clusters, s.classes
    if {clusters.count, classes.count} & {1, s.objects}:
        return 0.0  # every arrangement then has the same mutual information
    expected = expected_information(clusters.sizes, clusters.repeats, classes.sizes, classes.repeats, s.objects)
    return (s.information - expected) / ((clusters.entropy + classes.entropy) / 2 - expected)


def best_matching_size(s: Statistics) -> int:
    """The most objects that a one-to-one matching of clusters to classes covers. The master holds all cells for it."""
    s.workspace.require(56 * s.cells + 24 * s.clusters.count + 36 * s.matrix.class_limit, "the cells for the matching")
    lengths, columns, weights = [], [], []
    for block in s.matrix.blocks():
        rows = rows_and_columns(block)[0]
        block = block[(block[:, s.measure] > 0) & ((rows < UNLABELLED) | (s.mode != "drop"))]
        (rows, classes), amounts = rows_and_columns(block), measure_of(block, s.measure)
        starts_row = np.ones(len(block), bool)
        starts_row[1:] = rows[1:] != rows[:-1]
        if s.mode == "singletons" and s.measure == COUNT:
            # A class can be matched with only one of its singletons.
            starts_row |= rows >= UNLABELLED
            amounts[rows >= UNLABELLED] = 1
        lengths.append(np.diff(np.flatnonzero(starts_row), append=len(block)))
        columns.append(classes.copy())
        weights.append(amounts)
    starts = np.concatenate([[0], np.cumsum(np.concatenate(lengths))])
    return best_matching(starts, np.concatenate(columns), np.concatenate(weights), s.matrix.class_limit)
