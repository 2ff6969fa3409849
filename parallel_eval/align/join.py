"""Pairs objects by id, or by row number where the inputs cannot be cut at the same rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from parallel_eval.align import diagnose
from parallel_eval.align.counted import Counted, Counting
from parallel_eval.align.labels import LabelCodes
from parallel_eval.align.partition import partition
from parallel_eval.data.codes import MISSING
from parallel_eval.data.columns import Array
from parallel_eval.kernels.records import Join
from parallel_eval.plan.model import Comparison, Group
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.store import Buckets

_GOLD, _CLUSTERING, _WEIGHTS = range(3)
_CANDIDATES = 1024
_BUCKETS_BETWEEN_CHECKS = 256


class _Smallest:
    """The smallest fingerprints offered: a sample that is the same at any rank count."""

    def __init__(self) -> None:
        self.values, self.below = np.empty(0, np.uint64), diagnose.NONE

    def offer(self, values: Array) -> None:
        if len(values):
            self.values = np.concatenate([self.values, values])
        if len(self.values) > 2 * _CANDIDATES:
            self.values = np.sort(self.values)[:_CANDIDATES]
            self.below = int(self.values[-1])

    def of_all_ranks(self, job: Job) -> Array:
        parts = job.ranks.gather(np.sort(self.values)[:_CANDIDATES])
        return job.ranks.broadcast(np.sort(np.concatenate(parts))[:_CANDIDATES] if parts else self.values)


def bucket_count(job: Job, group: Group) -> int:
    rows = max(source.estimated_rows for source in group.sources()) // job.ranks.size
    return min(rows // job.tuning.bucket_rows + 1, Buckets.most(job.workspace, 3))


def count_joined(counting: Counting, group: Group) -> Iterator[Counted]:
    """Collective. The gold standard is read once, and its buckets serve every clustering."""
    job, gold = counting.job, group.gold
    count = bucket_count(job, group)
    sides: dict[int, Buckets] = {}
    sides[_GOLD], classes = partition(job, gold, lambda: counting.class_codes(gold.rules[0]), count)
    if group.weights:
        sides[_WEIGHTS], _ = partition(job, group.weights, lambda: counting.cluster_codes(None), count)
        diagnose.check_lengths(gold, group.weights)
    for comparison in group.comparisons:
        yield _count_one(counting, group, comparison, sides, classes)


def _count_one(
    counting: Counting, group: Group, comparison: Comparison, sides: dict[int, Buckets], classes: LabelCodes
) -> Counted:
    job, source = counting.job, comparison.source
    if source is None:
        clusters = counting.cluster_codes(None)
    else:
        sides[_CLUSTERING], clusters = partition(
            job, source, lambda: counting.cluster_codes(source.rules[0]), sides[_GOLD].count
        )
        diagnose.check_lengths(group.gold, source)
    with job.meter.stage("join"):
        job.activity.begin("joining and counting", sides[_GOLD].count)
        partial = counting.partial_matrix(max(group.gold.rows or 0, (source and source.rows) or 0))
        partial.fit(clusters.limit, classes.limit)
        join = Join(counting.weighted, lambda shape, dtype: job.workspace.zeros(shape, dtype, "a bucket of ids"))
        unclustered, not_in_gold, weightless = _Smallest(), _Smallest(), diagnose.NONE
        for bucket in range(sides[_GOLD].count):
            join.clear()
            for side, buckets in sides.items():
                for records in buckets.pieces(bucket):
                    join.add(records, side)
            class_codes, weights = join.classes[: join.count], None
            if join.weights is not None:
                weights = join.weights[: join.count]
                lacking = join.keys[: join.count, 0][(weights < 0) & (class_codes < MISSING)]
                weightless = min(weightless, int(lacking.min(initial=diagnose.NONE)))
                np.maximum(weights, 0, out=weights)
                counting.drop_short(class_codes, weights)
            unclustered.offer(join.one_sided(True, unclustered.below))
            not_in_gold.offer(join.one_sided(False, not_in_gold.below))
            partial.add(join.clusters[: join.count], class_codes, weights)
            job.activity.done = bucket
            if bucket % _BUCKETS_BETWEEN_CHECKS == _BUCKETS_BETWEEN_CHECKS - 1:
                job.ranks.share()  # so that a failure elsewhere is heard of soon
        sides.pop(_CLUSTERING, None)
        if comparison is group.comparisons[-1]:
            sides.clear()
    with job.meter.stage("look up"):
        faults = [min(found) for found in zip(*job.ranks.allgather((*join.conflicts, weightless)), strict=True)]
        diagnose.check_faults(counting, group, comparison, *faults)
        counted = Counted(comparison, partial, clusters, classes, partial.census())
        diagnose.explain_matches(job, group, counted, unclustered.of_all_ranks(job), not_in_gold.of_all_ranks(job))
    return counted
