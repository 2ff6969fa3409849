"""The two indices whose cost is not linear in the cells."""

from __future__ import annotations

import numpy as np

from parallel_eval.data.codes import UNLABELLED
from parallel_eval.data.layouts import Measure, cell_amounts, cell_classes, cell_clusters
from parallel_eval.kernels.chance import expected_information
from parallel_eval.kernels.matching import best_matching
from parallel_eval.request.kinds import Unclustered
from parallel_eval.score.statistics import Statistics

_MATCHING_BYTES_PER_CELL, _MATCHING_BYTES_PER_CLUSTER, _MATCHING_BYTES_PER_CLASS = 56, 24, 36


def adjusted_information(statistics: Statistics) -> float:
    """AMI with the arithmetic mean. The cost is the product of the two sides' numbers of distinct sizes."""
    clusters, classes, objects = statistics.clusters, statistics.classes, statistics.objects
    if clusters.count in (1, objects) or classes.count in (1, objects):
        return 0.0  # every arrangement then has the same mutual information
    expected = expected_information(clusters.sizes, clusters.repeats, classes.sizes, classes.repeats, objects)
    entropies = statistics.sums.entropies
    return float((entropies.mutual - expected) / (entropies.both / 2 - expected))


def matching_accuracy(statistics: Statistics) -> float:
    """The share of the objects that the best one-to-one matching covers. The master holds all cells for it."""
    matrix, measure = statistics.matrix, statistics.measure
    statistics.workspace.require(
        _MATCHING_BYTES_PER_CELL * statistics.cells
        + _MATCHING_BYTES_PER_CLUSTER * statistics.clusters.count
        + _MATCHING_BYTES_PER_CLASS * matrix.class_limit,
        "the cells for the matching",
    )
    row_lengths, columns, weights = [], [], []
    for block in matrix.row_blocks():
        counts = block[:, measure] > 0
        if statistics.unclustered_as is Unclustered.DROP:
            counts &= cell_clusters(block) < UNLABELLED
        cells = block[counts]
        rows, amounts = cell_clusters(cells), cell_amounts(cells, measure)
        starts_row = np.ones(len(cells), bool)
        starts_row[1:] = rows[1:] != rows[:-1]
        if statistics.unclustered_as is Unclustered.SINGLETONS and measure is Measure.COUNT:
            # A class can be matched with only one of its singletons.
            starts_row |= rows >= UNLABELLED
            amounts[rows >= UNLABELLED] = 1
        row_lengths.append(np.diff(np.flatnonzero(starts_row), append=len(cells)))
        columns.append(cell_classes(cells).copy())
        weights.append(amounts)
    starts = np.concatenate([[0], np.cumsum(np.concatenate(row_lengths))])
    matched = best_matching(starts, np.concatenate(columns), np.concatenate(weights), matrix.class_limit)
    return matched / statistics.objects
