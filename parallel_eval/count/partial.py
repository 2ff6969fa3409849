"""Pairs of label codes to a rank's partial matrix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parallel_eval.data.codes import ABSENT, MISSING, UNLABELLED
from parallel_eval.data.columns import Array
from parallel_eval.errors import InputError
from parallel_eval.kernels.counting import CellCounter, count_values, counted_values, dense_cells
from parallel_eval.kernels.values import exact_integer_sum
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.store import Buckets

_BLOCK_OF_ROW = (0, 0x9E3779B1)
_LARGEST_TOTAL = 1 << 62
_MOST_BUFFERED_CELLS = 1 << 24


@dataclass(frozen=True)
class Census:
    """Where the objects went, over all ranks. The last two count by the low byte of a missing code."""

    objects: int
    in_both: int
    not_in_gold: int
    without_class: Array
    without_cluster: Array

    @property
    def in_gold(self) -> int:
        return self.objects - int(self.without_class[ABSENT & 255])

    @property
    def in_clustering(self) -> int:
        return self.objects - int(self.without_cluster[ABSENT & 255])


def cell_buckets(job: Job, cells: int, width: int) -> Buckets:
    """A bucket for each block of rows, and as many blocks for each rank. `cells` is for the whole job."""
    ranks = job.ranks.size
    per_rank = min(-(-cells // (ranks * job.tuning.block_cells)), Buckets.most(job.workspace, width) // ranks)
    return Buckets(
        job.workspace, ranks * max(per_rank, 1), width, min(cells // ranks, _MOST_BUFFERED_CELLS), _BLOCK_OF_ROW
    )


class PartialMatrix:
    """Dense while the labels are few; otherwise cells gather in buckets, one for each block of rows."""

    def __init__(
        self, job: Job, expected_rows: int, *, weighted: bool, lone_rows: bool = False, keep_classless: bool = False
    ) -> None:
        """`expected_rows` is for the whole job. For the last two, see CellCounter."""
        self._job, self._expected = job, expected_rows
        self.width, self._shift, self._lone_rows = 2 + weighted, int(keep_classless), lone_rows and weighted
        step = job.ranks.size * self._lone_rows
        self._counter = CellCounter(weighted, keep_classless, UNLABELLED + job.ranks.rank, step, job.tuning.cache_cells)
        self._dense: Array | None = None
        self._is_sparse = False
        self._buckets: Buckets | None = None
        self._evicted = np.empty((job.tuning.batch_rows + 1, self.width), np.uint64)
        self._totals = [0, 0]
        self.cluster_limit = self.class_limit = 0

    def fit(self, cluster_limit: int, class_limit: int) -> None:
        """Prepares for codes below these limits."""
        self.cluster_limit, self.class_limit = cluster_limit, class_limit + self._shift
        rows, columns, old = cluster_limit + 1, max(self.class_limit, 1), self._dense
        if self._is_sparse or (old is not None and rows <= old.shape[0] and columns <= old.shape[1]):
            return
        workspace, planes = self._job.workspace, self.width - 1
        worthwhile = 8 * self._expected // self._job.ranks.size + (1 << 16)
        most = min(self._job.tuning.dense_cells // planes, worthwhile, workspace.usable // (32 * planes))
        if old is not None and rows * columns * 25 // 16 <= most:
            rows, columns = rows * 5 // 4, columns * 5 // 4
        if old is not None:
            rows, columns = max(rows, old.shape[0]), max(columns, old.shape[1])
        if rows * columns > most:
            self._is_sparse = True
            self._empty_dense()
            return
        self._dense = workspace.zeros((rows, columns, planes), np.uint64, "the matrix")
        if old is not None:
            self._dense[: old.shape[0], : old.shape[1]] = old
        self._counter.count_in(self._dense)

    def add(self, clusters: Array, classes: Array, weights: Array | None = None, counts: Array | None = None) -> None:
        for at, values in enumerate((counts, weights)):
            self._totals[at] += 0 if values is None else exact_integer_sum(values)
        self._check_totals(self._totals)
        if (
            self._lone_rows
            and counts is not None
            and ((counts > 1) & (clusters >= MISSING) & (classes < MISSING)).any()
        ):
            raise InputError(
                "--unclustered singletons needs each unclustered object's own weight, but here they are already "
                "summed. Use another --unclustered, or leave the weights out."
            )
        step = len(self._evicted) - 1
        for start in range(0, len(clusters), step):
            rows = slice(start, start + step)
            evicted = self._counter.add(
                clusters[rows],
                classes[rows],
                None if weights is None else weights[rows],
                None if counts is None else counts[rows],
                self._evicted,
            )
            self._set_aside(self._evicted[:evicted])
        if self._counter.next_lone_row > ABSENT:
            raise InputError("With weights, --unclustered singletons takes at most 2^31 unclustered objects.")

    @staticmethod
    def _check_totals(totals: list[int]) -> None:
        if max(totals) >= _LARGEST_TOTAL:
            raise InputError("The counts or weights add up to more than 2^62, the limit. Use a larger unit.")

    def _set_aside(self, cells: Array) -> None:
        if len(cells):
            self._buckets_for(self._expected).add(cells)

    def _buckets_for(self, cells: int) -> Buckets:
        if self._buckets is None:
            self._buckets = cell_buckets(self._job, cells, self.width)
        return self._buckets

    def _empty_dense(self) -> None:
        dense, self._dense = self._dense, None
        self._counter.count_in(None)
        if dense is not None:
            for start, stop in _row_ranges(dense, self._job.tuning.batch_rows):
                self._set_aside(dense_cells(dense, start, stop))

    def census(self) -> Census:
        """Collective."""
        counter, ranks = self._counter, self._job.ranks
        parts = ranks.gather((self._totals, counter.objects, counter.in_both, counter.not_in_gold, counter.unlabelled))
        census = None
        if parts:
            totals, objects, in_both, not_in_gold, unlabelled = zip(*parts, strict=True)
            self._check_totals([sum(column) for column in zip(*totals, strict=True)])
            census = Census(sum(objects), sum(in_both), sum(not_in_gold), *np.sum(unlabelled, axis=0))
        census = ranks.broadcast(census)
        assert census is not None
        return census

    def finish(self) -> Buckets:
        """Collective. The cells, in as many buckets as every other rank has."""
        cached = self._counter.cached_cells()
        held = len(cached) + (0 if self._dense is None else np.count_nonzero(self._dense[:, :, 0]))
        state = self._job.ranks.share(self._buckets is not None, int(held))
        buckets = self._buckets_for(self._expected if state[:, 0].any() else int(state[:, 1].sum()))
        self._empty_dense()
        self._set_aside(cached)
        self._buckets = None
        return buckets


def _row_ranges(table: Array, cells: int) -> Iterator[tuple[int, int]]:
    step = max(1, cells // table.shape[1])
    return ((start, min(start + step, len(table))) for start in range(0, len(table), step))


class ValuePairs:
    """Counts two columns of small integers by their values, before any label has a code: the path for arrays."""

    def __init__(self, job: Job, expected_rows: int) -> None:
        self._job = job
        worthwhile = 8 * expected_rows // job.ranks.size + (1 << 16)
        self._most = min(2 * job.tuning.dense_cells, worthwhile, job.workspace.usable // 36)
        self._low, self._high = np.zeros((0, 0), np.uint8), np.zeros((0, 0), np.uint64)
        self._first = (0, 0)

    def add(self, clusters: Array, classes: Array) -> int:
        """Returns how many rows it took; the rest lie too far apart."""
        taken = count_values(clusters, classes, self._low, self._high, *self._first)
        if taken < len(clusters) and self._widen(clusters, classes):
            taken += count_values(clusters[taken:], classes[taken:], self._low, self._high, *self._first)
        return taken

    def _widen(self, *columns: Array) -> bool:
        first, shape = [], []
        for column, low, length in zip(columns, self._first, self._low.shape, strict=True):
            least, stop = int(column.min()), int(column.max()) + 1
            if length:
                # With room to spare, since sorted labels would otherwise widen it at every batch.
                stop = low + length if stop <= low + length else min(stop + length // 8, 1 << 63)
                least = low if least >= low else max(least - length // 8, -(1 << 63))
            first.append(least)
            shape.append(stop - least)
        if shape[0] * shape[1] > self._most or tuple(shape) == self._low.shape:
            return False
        tables = [self._job.workspace.zeros(tuple(shape), old.dtype, "the matrix") for old in (self._low, self._high)]
        if self._low.size:
            top, left = self._first[0] - first[0], self._first[1] - first[1]
            kept = slice(top, top + self._low.shape[0]), slice(left, left + self._low.shape[1])
            tables[0][kept], tables[1][kept] = self._low, self._high
        (self._low, self._high), self._first = tables, (first[0], first[1])
        return True

    def cells(self) -> Iterator[tuple[Array, Array, Array]]:
        """Batches of (cluster values, class values, counts)."""
        step, (top, left) = self._job.tuning.batch_rows, self._first
        for start, stop in _row_ranges(self._low, step) if self._low.size else ():
            rows, columns, counts = counted_values(self._low, self._high, start, stop)
            for at in range(0, len(rows), step):
                yield rows[at : at + step] + top, columns[at : at + step] + left, counts[at : at + step]
