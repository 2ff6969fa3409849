"""What --check advises to ask the scheduler for."""

from __future__ import annotations

import math
from typing import NamedTuple

from parallel_eval.plan.estimate import linked_ids, record_bytes
from parallel_eval.plan.model import Plan
from parallel_eval.read.trees.dendrogram import BYTES_PER_LEAF, BYTES_PER_LINKED_ID
from parallel_eval.request.resources import Resources
from parallel_eval.runtime.memory.allocation import MIB

_INPUT_BYTES_A_RANK = 1024 * MIB  # less than this is not worth another rank
_PROCESS_BYTES = 256 * MIB
_MOST_ADVISED_BYTES = 4096 * MIB
_MOST_ADVISED_RANKS = 1024


class Advice(NamedTuple):
    """What to ask the scheduler for."""

    ranks: int
    memory_bytes: int  # a rank
    record_bytes: int
    scratch_bytes: int  # over all ranks


def advise(plan: Plan, resources: Resources, reader_bytes: int) -> Advice:
    """`reader_bytes` is what each rank takes to read, beyond the usual buffers."""
    parts = {(part.name, source.sample): part for source in plan.sources() for part in source.parts}.values()
    most_ranks = len(parts) if all(part.is_streamed for part in parts) else _MOST_ADVISED_RANKS
    ranks = max(1, min(math.ceil(sum(part.size for part in parts) / _INPUT_BYTES_A_RANK), most_ranks))
    records = record_bytes(plan)
    tree = BYTES_PER_LEAF * plan.tree.leaves if plan.tree else 0
    if pair := plan.tree_pair:
        tree, ranks = pair.peak_bytes, 1
    tree += BYTES_PER_LINKED_ID * linked_ids(plan)
    for_records = min(records * 3 // (2 * ranks), _MOST_ADVISED_BYTES)
    memory = resources.memory or _PROCESS_BYTES + reader_bytes + tree + for_records
    # Records may fill three quarters of what the process leaves.
    in_memory = ranks * max(memory - reader_bytes - _PROCESS_BYTES * 3 // 4, 0) * 3 // 4
    return Advice(ranks, memory, records, scratch_bytes=0 if records <= in_memory else records)
