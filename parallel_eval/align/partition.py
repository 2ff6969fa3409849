"""Turns an input into records and sends each to the rank and bucket that its id's hash names.

A record is two words, the id's 96-bit fingerprint and the label's code, and a third for a weight.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from parallel_eval.align import passes
from parallel_eval.align.labels import LabelCodes
from parallel_eval.align.numbers import checked_numbers
from parallel_eval.data.codes import MISSING
from parallel_eval.data.columns import write_fingerprints
from parallel_eval.errors import Failure
from parallel_eval.kernels.records import route
from parallel_eval.read.source import Batch, Source
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.store import Buckets


class Partitioner:
    def __init__(self, job: Job, source: Source, labels: LabelCodes, bucket_count: int) -> None:
        self._job, self.labels = job, labels
        ranks, width = job.ranks.size, 2 + source.has_weights
        # The bits below those that chose the rank choose the bucket.
        self.buckets = Buckets(job.workspace, bucket_count, width, source.estimated_rows // ranks, (1, ranks))
        room = job.tuning.round_rows + job.tuning.batch_rows
        self._records, self._outbox = np.empty((2, room, width), np.uint64)
        self._used = 0

    def take(self, batch: Batch, first_row: int) -> bool:
        records = self._records[self._used : self._used + batch.rows]
        ids = batch.ids
        if ids is None:
            ids = first_row + (np.arange(batch.rows) if batch.numbers is None else batch.numbers)
        write_fingerprints(ids, records)
        numbers = records.view(np.uint32)[:, 3]
        if batch.labels:
            self.labels.encode(batch.labels[0], numbers)
        if batch.weights is not None:
            needed = (lambda: self.labels.resolve(numbers) < MISSING) if batch.labels else None
            records[:, 2] = checked_numbers(batch.weights, "weight", batch.ids, needed).view(np.uint64)
        self._used += batch.rows
        return self._used >= self._job.tuning.round_rows or self.labels.is_full

    def settle(self, share_read: float) -> None:
        ranks = self._job.ranks
        with self._job.meter.stage("exchange"):
            self.labels.agree(share_read)
            outbox = self._outbox[: self._used]
            counts = route(self._records[: self._used], self.labels.codes, outbox, ranks.size)
            self.labels.end_round()
            self._used = 0
            for records in ranks.exchange(outbox, counts):
                self.buckets.add(records)


def partition(
    job: Job, source: Source, new_labels: Callable[[], LabelCodes], bucket_count: int
) -> tuple[Buckets, LabelCodes]:
    """Collective."""
    with job.meter.stage("read"):
        done = passes.read(
            job, source, lambda: Partitioner(job, source, new_labels(), bucket_count), number_rows=not source.has_ids
        )
    done.labels.end_reading()
    if (received := int(job.ranks.share(done.buckets.rows).sum())) != source.rows:
        raise Failure(f"{source.rows:,} rows were read from {source.name}, but {received:,} reached their ranks.")
    return done.buckets, done.labels
