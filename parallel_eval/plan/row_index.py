"""Whether an index that counts the first rows goes on counting to the end of its input."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from parallel_eval.data.columns import whole_numbers
from parallel_eval.read.parts import Batch, Selection
from parallel_eval.read.passes import Reading, read
from parallel_eval.read.source import RowNumbers, Source
from parallel_eval.runtime.job import Job


def with_index_checked(job: Job, source: Source) -> Source:
    """Reads the index, if it seems to count the rows, and takes that back if it does not. All ranks call it."""
    if not source.counts_rows or source.leaves_are_numbers:
        return source
    index = replace(source.reselected(lambda old: Selection(id=old.id)), rules=(), levels=0)
    reading, counter = read(job, index, _Counter, number_rows=True)
    everyone = job.ranks.gather(counter)
    if job.ranks.from_master(lambda: _counts_throughout(reading, everyone, job.ranks.threads)):
        return source
    return replace(source, row_numbers=RowNumbers(counts_from=None))


class _Counter:
    def __init__(self) -> None:
        self.is_broken = False
        self.leads: dict[int, int] = {}  # by a batch's first row: how far the index is ahead of that row's number

    def take(self, batch: Batch, first_row: int) -> bool:
        assert batch.ids is not None
        if batch.rows and not self.is_broken:
            numbers = whole_numbers(batch.ids)
            self.is_broken = bool(numbers[0] < 0 or (np.diff(numbers) != 1).any())
            self.leads[first_row] = int(numbers[0]) - first_row
        return False

    def settle(self, share_read: float) -> None:
        pass


def _counts_throughout(reading: Reading, counters: list[_Counter], threads: int) -> bool:
    """Each shard may start afresh, and so may each process's part of a frame in memory."""
    if any(counter.is_broken for counter in counters):
        return False
    starts = [chunk.first_row for chunk in reading.chunks]
    lead_of_piece: dict[int, int] = {}
    for counter in counters:
        for row, lead in counter.leads.items():
            chunk = reading.chunks[bisect_right(starts, row) - 1]
            piece = chunk.shard if reading.source.files else (chunk.rank or 0) // threads
            if lead_of_piece.setdefault(piece, lead) != lead:
                return False
    return True
