"""Opens a dendrogram. The master holds it, and its leaves are joined like any clustering."""

from __future__ import annotations

import numpy as np

from parallel_eval.errors import InputError
from parallel_eval.read.io.files import File
from parallel_eval.read.registry import TREE_FORMATS, recognise
from parallel_eval.read.source import Source
from parallel_eval.read.trees.dendrogram import BYTES_PER_LEAF, Dendrogram
from parallel_eval.read.trees.merges import from_array
from parallel_eval.request.inputs import Data, InMemory
from parallel_eval.request.kinds import TreeRequest
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.allocation import MasterBudget


def open_tree(job: Job, request: TreeRequest, gold: Source, *, start_only: bool) -> tuple[Dendrogram | None, Source]:
    """The tree on the master, and its leaves on all ranks."""
    ranks = job.ranks
    tree = leaves = None
    if ranks.is_master:
        tree, file = _read(request.tree.data, request.resources.memory)
        leaves = tree.leaf_source(file)
    leaves = ranks.broadcast(leaves)
    assert leaves is not None
    if leaves.leaves_are_numbers and not gold.has_ids:
        leaves = leaves.without_ids()
    return tree, leaves


def _read(data: Data, memory: int | None) -> tuple[Dendrogram, File | None]:
    if isinstance(data, InMemory):
        return from_array(data.name, np.asarray(data.value)), None
    if len(data.paths) > 1:
        raise InputError("--tree takes one file.")
    file = File.open(data.paths[0])
    budget = MasterBudget(file.name, memory)
    read_tree = recognise(file, TREE_FORMATS).read_tree
    assert read_tree is not None
    tree = read_tree(file, budget)
    budget.require(BYTES_PER_LEAF * tree.leaves - tree.parent.nbytes - tree.height.nbytes)
    return tree, file
