"""--check: how the inputs would be read, and what to ask SLURM for."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from parallel_eval.data.wording import shown_size
from parallel_eval.pipeline import prepare
from parallel_eval.plan.estimate import advise
from parallel_eval.request.options import Options
from parallel_eval.results.provenance import describe_inputs
from parallel_eval.results.summary import ROLES, Section, aligned
from parallel_eval.runtime.job import Activity
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.write.outputs import Outputs


def check(ranks: Ranks, options: Options) -> dict[str, Any]:
    """Collective."""
    with closing(Outputs()) as outputs:
        _, plan = prepare(ranks, options, outputs, Activity(), start_only=True)
    inputs, advice = describe_inputs(plan), advise(plan, options)
    for entry in inputs:
        same = {
            source.sample: source
            for source in plan.sources()
            if (source.role, source.name) == (entry["role"], entry["name"])
        }
        entry["estimated_rows"] = sum(source.estimated_rows for source in same.values())
    estimate = {
        "ranks": advice.ranks,
        "memory_bytes": advice.memory,
        "record_bytes": advice.records,
        "scratch_bytes": advice.scratch,
    }
    return {"inputs": inputs, "estimate": estimate, "warnings": plan.warnings}


def check_summary(found: dict[str, Any]) -> str:
    estimate = found["estimate"]
    inputs = [
        [ROLES[entry["role"]], f"{entry['name']}: {entry['description']}; about {entry['estimated_rows']:,} rows"]
        for entry in found["inputs"]
    ]
    # The default budget is four fifths of the allocation.
    request = f"sbatch --ntasks={estimate['ranks']} --mem-per-cpu={shown_size(estimate['memory_bytes'] * 1.25)}"
    needs = [
        ["records", f"{shown_size(estimate['record_bytes'])} over all ranks, in memory or in scratch"],
        [
            "memory",
            f"{shown_size(estimate['memory_bytes'])} a rank; add 50 bytes a label, shared among the ranks",
        ],
        ["scratch", f"{shown_size(estimate['scratch_bytes'])} over all nodes" if estimate["scratch_bytes"] else "none"],
        ["SLURM", request],
    ]
    return "\n\n".join([aligned(Section([["Would read", ""], *inputs])), aligned(Section([["Estimate", ""], *needs]))])
