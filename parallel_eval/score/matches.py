"""Each cluster's main class and each class's main cluster, for the tables, the binning scores and the report."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from parallel_eval.count.matrix import Matrix
from parallel_eval.data.columns import Array, Text
from parallel_eval.data.layouts import Measure
from parallel_eval.kernels.fold import add_matches
from parallel_eval.kernels.ordering import sort_ranks
from parallel_eval.runtime.memory.workspace import Workspace

_SORTING_BYTES_PER_LABEL = 40  # with the room for what the tables derive from the labels
_ORDERING_BYTES_PER_LINE = 32


class Lines(NamedTuple):
    """The clusters or the classes, by code. Sizes are in the measure that was asked for, objects always counts."""

    size: Array
    objects: Array
    parts: Array  # the lines of the other side that it meets
    best: Array  # the code of the one that it shares most with
    best_size: Array
    best_objects: Array
    unclustered_size: Array
    unclustered_objects: Array

    @property
    def full_size(self) -> Array:
        return np.asarray(self.size + self.unclustered_size)

    @property
    def full_objects(self) -> Array:
        return np.asarray(self.objects + self.unclustered_objects)


class Matches(NamedTuple):
    clusters: Lines
    classes: Lines
    entropy: Array  # of each cluster, in nats


class SortedLabels(NamedTuple):
    """One side's labels by code, and their places in byte order, which break ties."""

    text: Text
    order: Array

    def largest_first(self, sizes: Array) -> Array:
        """The codes whose size is not 0."""
        present = np.flatnonzero(sizes)
        largest, labels = int(sizes.max(initial=0)), len(self.order)
        if largest * labels >= 1 << 62:
            return np.asarray(present[np.lexsort((self.order[present], -sizes[present]))])
        # One key sorts many times as fast as two.
        return np.asarray(present[np.argsort((largest - sizes[present]) * labels + self.order[present])])


class Details:
    """A matrix with its labels and matches, which are worked out when they are first asked for."""

    def __init__(self, matrix: Matrix, workspace: Workspace) -> None:
        self.matrix = matrix
        self.workspace = workspace
        self._matches: dict[Measure, Matches] = {}

    @cached_property
    def clusters(self) -> SortedLabels:
        return self._sorted(self.matrix.cluster_labels())

    @cached_property
    def classes(self) -> SortedLabels:
        return self._sorted(self.matrix.class_labels())

    def _sorted(self, text: Text) -> SortedLabels:
        self.workspace.require(_SORTING_BYTES_PER_LABEL * len(text), "the labels in order")
        return SortedLabels(text, sort_ranks(text.data, text.spans))

    def matches(self, measure: Measure) -> Matches:
        if measure not in self._matches:
            self._matches[measure] = self._find_matches(measure)
        return self._matches[measure]

    def _find_matches(self, measure: Measure) -> Matches:
        matrix, purpose = self.matrix, "the tables of clusters and classes"
        cluster_order, class_order = self.clusters.order, self.classes.order
        clusters = self.workspace.zeros((matrix.cluster_limit, len(Lines._fields)), np.int64, purpose)
        classes = self.workspace.zeros((matrix.class_limit, len(Lines._fields)), np.int64, purpose)
        entropy = self.workspace.zeros((matrix.cluster_limit,), np.float64, purpose)
        most_lines = max(matrix.cluster_limit, matrix.class_limit)
        self.workspace.require(_ORDERING_BYTES_PER_LINE * most_lines, "the order of the tables")
        for block in matrix.row_blocks():
            add_matches(block, measure, clusters, classes, entropy, cluster_order, class_order)
        return Matches(Lines(*clusters.T), Lines(*classes.T), entropy)


def shares(parts: Array, wholes: Array) -> Array:
    """Each part over its whole, and 0 where the whole is 0."""
    return np.asarray(np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0))
