"""Each cluster's main class and each class's main cluster, for the tables, the binning scores and the report."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parallel_eval.count.matrix import SummedMatrix
from parallel_eval.data.columns import Array, Text
from parallel_eval.kernels.fold import add_matches
from parallel_eval.kernels.values import sort_ranks
from parallel_eval.runtime.memory.workspace import Workspace


class Lines(NamedTuple):
    """The clusters or the classes, by code. Sizes are in the measure that was asked for, objects always counts."""

    size: Array
    objects: Array
    parts: Array  # the lines of the other side that it meets
    best: Array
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


@dataclass(frozen=True)
class Labelled:
    """One side's labels by code, and their places in byte order, which break ties."""

    text: Text
    order: Array

    def largest_first(self, sizes: Array) -> Array:
        present = np.flatnonzero(sizes)
        return np.asarray(present[np.lexsort((self.order[present], -sizes[present]))])


class Details:
    """Works out labels and matches when they are first asked for."""

    def __init__(self, matrix: SummedMatrix, workspace: Workspace) -> None:
        self.matrix, self._workspace = matrix, workspace
        self._matches: dict[int, Matches] = {}

    def _labelled(self, text: Text) -> Labelled:
        # Also the room for what the tables derive from them.
        self._workspace.require(40 * len(text), "the labels in order")
        return Labelled(text, sort_ranks(text.data, text.spans))

    @cached_property
    def clusters(self) -> Labelled:
        return self._labelled(self.matrix.cluster_labels())

    @cached_property
    def classes(self) -> Labelled:
        return self._labelled(self.matrix.class_labels())

    def matches(self, measure: int) -> Matches:
        if measure not in self._matches:
            orders, matrix = (self.clusters.order, self.classes.order), self.matrix
            clusters, classes = (
                self._workspace.zeros((len(Lines._fields), limit), np.int64, "the tables of clusters and classes")
                for limit in (matrix.cluster_limit, matrix.class_limit)
            )
            entropy = self._workspace.zeros((matrix.cluster_limit,), np.float64, "the tables of clusters and classes")
            self._workspace.require(32 * max(matrix.cluster_limit, matrix.class_limit), "the order of the tables")
            for block in matrix.blocks():
                add_matches(block, measure, clusters, classes, entropy, *orders)
            self._matches[measure] = Matches(Lines(*clusters), Lines(*classes), entropy)
        return self._matches[measure]


def shares(parts: Array, wholes: Array) -> Array:
    """0 where the whole is."""
    return np.asarray(np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0))
