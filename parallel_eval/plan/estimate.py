"""What a run will need, from the starts of its inputs: for --check, and to fail early on scratch."""

from __future__ import annotations

from typing import NamedTuple

from parallel_eval.data.wording import shown_path, shown_size
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Plan
from parallel_eval.request.options import Options
from parallel_eval.runtime.job import Job

_BYTES_A_RANK = 1 << 30  # less input than this is not worth another rank
_PROCESS_BYTES = 256 << 20
_MOST_ADVISED_BYTES = 4 << 30


def record_bytes(plan: Plan) -> int:
    """The most that the join's records take at one time, over all ranks."""
    needs = [0]
    for group in plan.groups:
        if group.paired is None:
            clusterings = [comparison.source.estimated_rows for comparison in group.comparisons if comparison.source]
            held = [source for source in (group.gold, group.weights) if source]
            needs.append(
                16 * max(clusterings, default=0) + sum((16 + 8 * s.has_weights) * s.estimated_rows for s in held)
            )
    return max(needs)


def check_scratch(job: Job, plan: Plan, options: Options) -> None:
    spill = record_bytes(plan) // job.ranks.size - job.workspace.usable
    if spill <= 0 and options.scratch is None:
        return
    room, needed = job.workspace.scratch_room(), spill * job.ranks.on_this_host
    # Row counts are estimates, so only a clear shortfall is refused.
    if needed > 1.25 * room:
        raise InputError(
            f"The run would spill about {shown_size(needed)} on this node, but {shown_path(job.workspace.scratch)} has "
            f"{shown_size(room)} free. Choose another --scratch, or give it more memory or nodes."
        )


class Advice(NamedTuple):
    ranks: int
    memory: int  # a rank
    records: int
    scratch: int  # over all ranks


def advise(plan: Plan, options: Options) -> Advice:
    parts = {(part.name, source.sample): part for source in plan.sources() for part in source.parts}.values()
    useful = len(parts) if all(part.is_streamed for part in parts) else 1024
    ranks, records = max(1, min(-(-sum(part.size for part in parts) // _BYTES_A_RANK), useful)), record_bytes(plan)
    tree = 150 * plan.tree.leaves if plan.tree else 0
    memory = options.memory_bytes() or _PROCESS_BYTES + tree + min(records * 3 // (2 * ranks), _MOST_ADVISED_BYTES)
    in_memory = ranks * max(memory - _PROCESS_BYTES * 3 // 4, 0) * 3 // 4
    return Advice(ranks, memory, records, 0 if records <= in_memory else records)
