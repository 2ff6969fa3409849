"""A tree as every tree format gives it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parallel_eval.data.columns import Array, Column, Text
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import MemoryPart
from parallel_eval.read.io.files import File
from parallel_eval.read.parts import ID_AND_LABEL, Schema
from parallel_eval.read.source import Shard, Source
from parallel_eval.request.inputs import Role

BYTES_PER_LEAF = 130  # at the peak of the sweep
NO_PARENT = -1
_MOST_NODES = 2**31 - 2


class Dendrogram(NamedTuple):
    """Leaves are nodes 0..leaves-1, and children come before their parents."""

    name: str
    format: str
    parent: Array
    height: Array  # of the inner nodes
    ids: Column  # of the leaves: names, or the numbers that the format gives them
    details: tuple[str, ...] = ()

    @property
    def leaves(self) -> int:
        return len(self.parent) - len(self.height)

    def leaf_source(self, file: File | None) -> Source:
        """The leaves as a clustering of singletons, so that they are joined like any other."""
        numbers = np.arange(self.leaves, dtype=np.int32)
        if isinstance(self.ids, Text):
            numbers = numbers[self.ids.lengths() > 0]
        schema = Schema(self.format, details=self.details, fixed=ID_AND_LABEL)
        part = MemoryPart(self.name, [self.ids[numbers], numbers], schema, file=file)
        are_numbers = not isinstance(self.ids, Text)
        return Source(self.name, Role.TREE, (Shard(part, ID_AND_LABEL),), (None,), leaves_are_numbers=are_numbers)


def check_size(name: str, *, nodes: int, leaves: int | None = None) -> None:
    if leaves is not None and leaves < 2:
        raise InputError(f"{name} has fewer than two leaves, so there is nothing to cut.")
    if nodes > _MOST_NODES:
        raise InputError(f"{name} has {nodes:,} nodes; the limit is {_MOST_NODES:,}.")


def renumbered(parent: Array, children_first: Array, is_leaf: Array) -> tuple[Array, Array]:
    """The parents with the leaves first, in their own order, and then the others; and each node's old number."""
    old_number = np.concatenate([np.flatnonzero(is_leaf), children_first[~is_leaf[children_first]]]).astype(np.int32)
    new_number = np.full(len(parent) + 1, NO_PARENT, np.int32)  # the last entry is for NO_PARENT itself
    new_number[old_number] = np.arange(len(old_number), dtype=np.int32)
    return new_number[parent[old_number]], old_number
