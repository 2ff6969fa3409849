"""Counts two columns of small integers by their values, before any label has a code: the path for arrays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.kernels.by_value import count_values, counted_values
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.tuning import worthwhile_dense_cells

_BYTES_PER_CELL = 2
_WRAPS_AT = 1 << 16
_INT64 = np.iinfo(np.int64)


class CountedPairs(NamedTuple):
    clusters: Array  # the values themselves
    classes: Array
    counts: Array


class ValuePairs:
    """A dense table over a window of cluster values and one of class values. Both widen as needed."""

    def __init__(self, job: Job, expected_rows: int) -> None:
        self._job = job
        worthwhile = worthwhile_dense_cells(expected_rows // job.ranks.size)
        quarter_of_budget = job.workspace.usable // (4 * _BYTES_PER_CELL)
        self._most_cells = min(2 * job.tuning.dense_cells, worthwhile, quarter_of_budget)
        self._clusters = self._classes = range(0)
        self._table = np.zeros((0, 0), np.uint16)
        self._wraps: Counter[tuple[int, int]] = Counter()  # how often each pair's count has wrapped round

    def add(self, clusters: Array, classes: Array) -> int:
        """Returns how many rows it took; the rest lie too far apart."""
        taken = self._count(clusters, classes)
        if taken < len(clusters) and self._widen(_widened(self._clusters, clusters), _widened(self._classes, classes)):
            taken += self._count(clusters[taken:], classes[taken:])
        return taken

    def _count(self, clusters: Array, classes: Array) -> int:
        wrapped = np.empty(len(clusters), np.uint32)
        taken, wraps = count_values(clusters, classes, self._table, self._clusters.start, self._classes.start, wrapped)
        for offset in wrapped[:wraps].tolist():
            row, column = divmod(offset, len(self._classes))
            self._wraps[self._clusters[row], self._classes[column]] += 1
        return taken

    def _widen(self, clusters: range, classes: range) -> bool:
        """Moves the counts into a table for these windows, if they are new and not too wide."""
        shape = (clusters.stop - clusters.start, classes.stop - classes.start)  # len() overflows at 2^63
        if shape[0] * shape[1] > self._most_cells or shape == self._table.shape:
            return False
        table = self._job.workspace.zeros(shape, self._table.dtype, "the matrix")
        if self._table.size:
            top, left = self._clusters.start - clusters.start, self._classes.start - classes.start
            table[top : top + len(self._clusters), left : left + len(self._classes)] = self._table
        self._table = table
        self._clusters, self._classes = clusters, classes
        return True

    def pairs(self) -> Iterator[CountedPairs]:
        """The pairs that occurred, in batches. A pair may come twice."""
        if not self._table.size:
            return
        batch_rows, table_rows = self._job.tuning.batch_rows, len(self._clusters)
        step = max(1, batch_rows // len(self._classes))
        for start in range(0, table_rows, step):
            rows, columns, counts = counted_values(self._table, start, min(start + step, table_rows))
            for first in range(0, len(rows), batch_rows):
                batch = slice(first, first + batch_rows)
                yield CountedPairs(
                    rows[batch] + self._clusters.start, columns[batch] + self._classes.start, counts[batch]
                )
        wrapped = [(*pair, wraps * _WRAPS_AT) for pair, wraps in self._wraps.items()]
        for first in range(0, len(wrapped), batch_rows):
            yield CountedPairs(*np.array(wrapped[first : first + batch_rows], np.int64).T.copy())


def _widened(window: range, values: Array) -> range:
    start, stop = int(values.min()), int(values.max()) + 1
    if not window:
        return range(start, stop)
    # With room to spare, since sorted labels would otherwise widen it at every batch.
    spare = len(window) // 8
    start = window.start if start >= window.start else max(start - spare, _INT64.min)
    stop = window.stop if stop <= window.stop else min(stop + spare, _INT64.max + 1)
    return range(start, stop)
