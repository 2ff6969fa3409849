"""Trees as a table of nodes and their parents, with or without heights."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parallel_eval.data.codes import MISSING_WORDS, UNLABELLED
from parallel_eval.data.columns import Array, Text, real_numbers, value_at, whole_numbers, write_fingerprints
from parallel_eval.data.layouts import PLAIN_WIDTH
from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.kernels.dictionary import KeyTable
from parallel_eval.kernels.tree import children_first, longest_paths
from parallel_eval.kernels.values import most_of_byte
from parallel_eval.read.trees.dendrogram import NO_PARENT, Dendrogram, check_size, renumbered

_NO_PARENT_WORDS = (b"", b"-1", *MISSING_WORDS)


class _Links(NamedTuple):
    """Each row's node and parent as numbers. Parents with no row of their own come after the `listed` nodes."""

    node: Array
    parent: Array
    listed: int
    nodes: int


def from_parents(
    name: str, nodes: Text, parents: Text, third: Text | None, *, may_be_labels: bool = False
) -> Dendrogram:
    """`may_be_labels`: a third column with no name may be xcluster's gold labels, which only leaves have."""
    check_size(name, nodes=2 * len(nodes))
    links = _links(nodes, _without_decimal_points(parents, nodes))
    parent = np.full(links.nodes, NO_PARENT, np.int32)
    parent[links.node] = links.parent
    row_of = np.zeros(links.nodes, np.int64)
    row_of[links.node] = np.arange(len(nodes))

    def shown(row: int) -> str:
        return quoted(value_at(nodes, row))

    if (is_overruled := parent[links.node] != links.parent).any():
        row = int(is_overruled.argmax())
        raise InputError(
            f"{name}, rows {row + 1} and {row_of[links.node[row]] + 1}: the node {shown(row)} has two parents."
        )
    order = children_first(parent)
    if len(order) < len(parent):
        row = int(row_of[np.setdiff1d(np.arange(len(parent)), order)[0]])
        raise InputError(f"{name}, row {row + 1}: the node {shown(row)} is its own ancestor: a cycle.")

    is_leaf = np.ones(len(parent), bool)
    is_leaf[parent[parent != NO_PARENT]] = False
    leaves = int(is_leaf.sum())
    check_size(name, nodes=len(parent), leaves=leaves)
    parent, old_number = renumbered(parent, order, is_leaf)
    inner_rows, has_row = row_of[old_number[leaves:]], old_number[leaves:] < links.listed
    height = None if third is None else np.where(has_row, real_numbers(third)[inner_rows], np.inf)
    details: tuple[str, ...] = ()
    if height is None or (may_be_labels and np.isnan(height[has_row]).all()):
        height, details = longest_paths(parent, np.ones(len(parent)), leaves), ("no heights, so each edge counts 1",)
    elif np.isnan(height).any():
        row = int(inner_rows[np.isnan(height).argmax()])
        raise InputError(f"{name}, row {row + 1}: the height of {shown(row)} is NaN or not a number.")
    return Dendrogram(name, "parent table", parent, height, nodes[row_of[old_number[:leaves]]], details)


def _without_decimal_points(parents: Text, nodes: Text) -> Text:
    """The root's NaN makes pandas write whole numbers as 4.0."""
    nodes_are_integers = not most_of_byte(nodes.data, nodes.spans, ord(".")) and (whole_numbers(nodes) >= 0).all()
    numbers = real_numbers(parents)
    if nodes_are_integers and (numbers[~np.isnan(numbers)] % 1 == 0).all():
        return parents.cut_at(b".")
    return parents


def _links(nodes: Text, parents: Text) -> _Links:
    table = KeyTable()
    table.move_to(np.zeros((3 * len(nodes) + 64, PLAIN_WIDTH), np.uint64))

    def numbered(names: Text) -> Array:
        records = np.empty((len(names), PLAIN_WIDTH), np.uint64)
        write_fingerprints(names, records)
        return (table.number(records, 1, 0) & (UNLABELLED - 1)).astype(np.int32)

    node = numbered(nodes)
    listed = table.count
    numbered(Text.of(_NO_PARENT_WORDS))
    words = table.count - listed
    parent = numbered(parents)
    # A root's parent is one of those words, or the root itself.
    is_root = ((parent >= listed) & (parent < listed + words)) | (parent == node)
    parent[parent >= listed + words] -= words
    parent[is_root] = NO_PARENT
    return _Links(node, parent, listed, table.count - words)
