"""What --check advises to ask the scheduler for."""

from __future__ import annotations

import math
from typing import NamedTuple

from parallel_eval.plan.estimate import record_bytes
from parallel_eval.plan.model import Panel, Plan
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


def advise(plan: Plan, resources: Resources) -> Advice:
    parts = {(part.name, source.sample): part for source in plan.sources() for part in source.parts}.values()
    most_ranks = len(parts) if all(part.is_streamed for part in parts) else _MOST_ADVISED_RANKS
    ranks = max(1, min(math.ceil(sum(part.size for part in parts) / _INPUT_BYTES_A_RANK), most_ranks))
    records = record_bytes(plan)
    tree = BYTES_PER_LEAF * plan.tree.leaves if plan.tree else 0
    if pair := plan.tree_pair:
        tree, ranks = pair.peak_bytes, 1
    tree += BYTES_PER_LINKED_ID * max(map(_linked_ids, plan.panels), default=0)
    for_records = min(records * 3 // (2 * ranks), _MOST_ADVISED_BYTES)
    memory = resources.memory or _PROCESS_BYTES + tree + for_records
    # Records may fill three quarters of what the process leaves.
    in_memory = ranks * max(memory - _PROCESS_BYTES * 3 // 4, 0) * 3 // 4
    return Advice(ranks, memory, records, scratch_bytes=0 if records <= in_memory else records)


def _linked_ids(panel: Panel) -> int:
    """A guess, since only reading can tell: the ids of the other side, or else as many as there are links."""
    if not panel.has_match_lists:
        return 0
    tables = [source for source in panel.sources() if not source.is_match_list]
    return max(source.estimated_rows for source in tables or panel.sources())
