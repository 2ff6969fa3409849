"""From the plan to one summed matrix after another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from parallel_eval.align.join import align_by_join
from parallel_eval.align.objects import Alignment
from parallel_eval.align.remarks import Remarks, examine
from parallel_eval.align.rows import align_by_row
from parallel_eval.count.matrix import DistributedMatrix, Matrix
from parallel_eval.count.partial import PartialMatrix
from parallel_eval.count.total import SummedBlocks
from parallel_eval.data.census import Census, LeftOut
from parallel_eval.plan.model import Comparison, Group, Plan
from parallel_eval.read.source import SourceKey
from parallel_eval.request.kinds import Unclustered
from parallel_eval.runtime.job import Job


class Summed(NamedTuple):
    """One comparison, counted and summed."""

    comparison: Comparison
    matrix: Matrix
    census: Census
    remarks: Remarks
    rows_read: dict[SourceKey, int]


def summed_matrices(job: Job, plan: Plan, unclustered_as: Unclustered, *, with_labels: bool) -> Iterator[Summed]:
    """All ranks count and sum each comparison in turn, and the master alone gets it.

    Its matrix can be read until the next is asked for; `with_labels` says whether all labels will be read too.
    """
    for group in plan.groups:
        new_partial = partial(
            PartialMatrix, weighted=group.weighted, unclustered_as=unclustered_as, keep_classless=group.has_levels
        )
        align = align_by_join if group.paired is None else align_by_row
        for alignment in align(job, group, new_partial, with_labels=with_labels or group.weighted):
            yield from _sum(job, group, alignment)
            del alignment  # so that its memory is free while the next one is counted


def _sum(job: Job, group: Group, alignment: Alignment[PartialMatrix]) -> Iterator[Summed]:
    comparison = alignment.comparison
    with job.meter.stage("look up"):
        census = alignment.sink.census()
        remarks = examine(job, group, alignment, census)
    with job.meter.stage("sum"):
        job.activity.begin("summing the partial matrices", 1)
        left_out = comparison.left_out.plus(LeftOut(census.not_in_gold))
        matrix = DistributedMatrix(
            job.ranks, SummedBlocks(job, alignment.sink), alignment.clusters, alignment.classes, left_out
        )
    with job.meter.stage("score"):
        job.activity.begin("scoring")
        if job.ranks.is_master:
            yield Summed(comparison, matrix, census, remarks, alignment.rows_read)
            matrix.release()
        else:
            matrix.serve()
