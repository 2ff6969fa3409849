"""A dendrogram put in order for cutting."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.kernels.tree import effective_heights, highest_joined, round_heights
from parallel_eval.read.trees.dendrogram import Dendrogram
from parallel_eval.score.hierarchy.regroup import Grouping


class OrderedTree(NamedTuple):
    """One root, and inner nodes numbered by heights that never fall towards it."""

    parent: Array
    height: Array  # of the inner nodes
    leaves: int
    inversions: int
    heights_are_rounded: bool

    def cut_at(self, height: float) -> Grouping:
        """Each leaf's cluster, numbered from 0 in the order of the nodes."""
        leaves, threshold = self.leaves, np.array([height], np.float64)
        if self.heights_are_rounded:
            round_heights(threshold)  # or a cut at a node's exact height could pass below it
        merges = 0 if height == -np.inf else int(np.searchsorted(self.height, threshold[0], "right"))
        nodes_below = leaves + merges
        joins_parent = (self.parent >= 0) & (self.parent < nodes_below)
        top_of_inner = highest_joined(self.parent, joins_parent[leaves:].view(np.uint8), leaves) + leaves
        top_of_parent = top_of_inner[self.parent[:leaves] - leaves]
        top_of_leaf = np.where(joins_parent[:leaves], top_of_parent, np.arange(leaves, dtype=np.int32))
        tops_so_far = np.cumsum(~joins_parent[:nodes_below], dtype=np.uint32)
        return Grouping(tops_so_far[top_of_leaf] - 1, int(tops_so_far[-1]))


def in_order(dendrogram: Dendrogram, *, keep_ties: bool) -> OrderedTree:
    """Gives a forest a root, raises inverted nodes, and merges a node at its parent's height into the parent."""
    parent, height, leaves = dendrogram.parent, dendrogram.height, dendrogram.leaves
    if np.count_nonzero(parent < 0) > 1:
        parent = np.append(np.where(parent < 0, len(parent), parent), -1).astype(np.int32)
        height = np.append(height, np.inf)
    effective = effective_heights(parent, height, leaves)
    inversions = int(np.count_nonzero(effective > height))
    is_tied = np.zeros(len(height), bool)
    if not keep_ties:
        is_tied[:-1] = _at_height_of_parent(parent[leaves:-1] - leaves, height, effective)
    if not is_tied.any() and (effective[1:] >= effective[:-1]).all():
        return OrderedTree(parent, effective, leaves, inversions, dendrogram.heights_are_rounded)

    kept = np.flatnonzero(~is_tied).astype(np.int32)
    kept = kept[np.argsort(effective[kept], kind="stable")]
    new_number = np.empty(len(height), np.int32)
    new_number[kept] = np.arange(leaves, leaves + len(kept), dtype=np.int32)
    new_number = new_number[highest_joined(parent, is_tied.view(np.uint8), leaves)]
    old_parents = np.concatenate([parent[:leaves], parent[leaves:][kept[:-1]]])
    new_parents = np.append(new_number[old_parents - leaves], np.int32(-1))
    return OrderedTree(new_parents, effective[kept], leaves, inversions, dendrogram.heights_are_rounded)


def _at_height_of_parent(above: Array, height: Array, effective: Array) -> Array:
    """For each inner node but the root. `above` is its parent, counted among the inner nodes."""
    return np.asarray((height[:-1] == height[above]) & (effective[:-1] == effective[above]))
