"""Trees as a list of merges: SciPy's linkage, and R's hclust, which writes its leaves as negative numbers."""

from __future__ import annotations

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.errors import InputError
from parallel_eval.read.trees.dendrogram import NO_PARENT, Dendrogram, check_size


def from_array(name: str, array: Array) -> Dendrogram:
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not 2 <= array.shape[1] <= 4:
        raise InputError(f"{name} has shape {array.shape}, but a linkage has a row of 2 to 4 numbers for each merge.")
    return from_merges(name, array[:, 0], array[:, 1], array[:, 2] if array.shape[1] > 2 else None)


def from_merges(name: str, left: Array, right: Array, height: Array | None) -> Dendrogram:
    merges = len(left)
    leaves = merges + 1
    check_size(name, nodes=leaves + merges, leaves=leaves)
    is_hclust = bool(left.min() < 0 or right.min() < 0)
    made_nodes = np.arange(leaves, leaves + merges, dtype=np.int32)
    children = [_children(name, written, made_nodes, is_hclust=is_hclust) for written in (left, right)]
    parent = np.full(leaves + merges, NO_PARENT, np.int32)
    for side in children:
        parent[side] = made_nodes
    if np.count_nonzero(parent != NO_PARENT) < 2 * merges:
        raise _two_parents(name, np.stack(children, axis=1), np.stack([left, right], axis=1))

    details: tuple[str, ...] = ()
    if height is None:
        height, details = np.arange(1.0, merges + 1), ("no heights, so merge order",)
    if np.isnan(height).any():
        raise InputError(f"{name}, merge {int(np.isnan(height).argmax()) + 1}: the height is NaN or not a number.")
    first_id = 1 if is_hclust else 0
    ids = np.arange(first_id, first_id + leaves, dtype=np.int32)
    return Dendrogram(name, "hclust" if is_hclust else "linkage", parent, np.array(height, np.float64), ids, details)


def _children(name: str, written: Array, made_nodes: Array, *, is_hclust: bool) -> Array:
    """One side of every merge, as node numbers."""
    leaves = len(written) + 1
    child = np.where(written < 0, -written - 1, written + (leaves - 1)) if is_hclust else written
    is_wrong = ~((child >= 0) & (child < made_nodes) & (child == np.floor(child)))
    if is_hclust:
        is_wrong |= (written == 0) | (written < -leaves)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise InputError(
            f"{name}, merge {row + 1}: {written[row]:g} is neither one of the {leaves:,} leaves "
            "nor an earlier merge, so the tree has a cycle or lacks rows."
        )
    return np.asarray(child, np.int32)


def _two_parents(name: str, children: Array, written: Array) -> InputError:
    """Both arrays have a row of two for each merge."""
    children, written = children.reshape(-1), written.reshape(-1)
    order = np.argsort(children, kind="stable")
    repeat = np.flatnonzero(children[order[1:]] == children[order[:-1]])[0]
    first, second = order[repeat : repeat + 2]
    return InputError(
        f"{name}, merge {second // 2 + 1}: node {written[second]:g} has two parents; "
        f"merge {first // 2 + 1} took it already."
    )
