"""Arrays that are written once and read back later, from memory while the budget lasts and then from scratch."""

from __future__ import annotations

import os
import weakref
from array import array
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.data.layouts import WORD_BYTES, as_rows
from parallel_eval.kernels.routing import scatter
from parallel_eval.runtime.memory.workspace import Workspace

_LARGEST_SLAB = 16 << 20
_MOST_BUCKETS = 4096
_LEAST_BUCKET_ROWS = 256
_SPILLING_BUCKET_ROWS = 8192
OVERFULL = 3  # buckets that hold this many times their intended rows are split


class Store:
    """An append-only run of bytes. Its start is in the scratch file and the rest in slabs of memory."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._file: IO[bytes] | None = None
        self._slabs: list[Array] = []
        self._slab_starts = array("q")
        self._in_file = self._length = 0
        workspace.can_spill(self)

    def append(self, values: Array) -> int:
        """Returns the offset to read them from."""
        data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        if not self._slabs or self._length + len(data) > self._slab_starts[-1] + len(self._slabs[-1]):
            size = max(len(data), min(self._length + 4096, _LARGEST_SLAB))
            if size > self._workspace.free_for_records:
                self.spill()
                self._write(data)
                self._length = self._in_file
                return self._length - len(data)
            self._slabs.append(self._workspace.unchecked_zeros((size,), np.uint8))
            self._slab_starts.append(self._length)
        offset = self._length
        start = offset - self._slab_starts[-1]
        self._slabs[-1][start : start + len(data)] = data
        self._length += len(data)
        return offset

    def read(self, offset: int, length: int) -> Array:
        """The bytes of one append."""
        if not length:
            return np.empty(0, np.uint8)
        if offset >= self._in_file:
            slab = int(np.searchsorted(self._slab_starts, offset, "right")) - 1
            start = offset - self._slab_starts[slab]
            return self._slabs[slab][start : start + length]
        assert self._file is not None
        data, done = np.empty(length, np.uint8), 0
        with self._workspace.using_scratch():
            while done < length:
                got = os.preadv(self._file.fileno(), [data[done:].data], offset + done)
                if not got:
                    raise OSError(0, "a scratch file has shrunk")
                done += got
        return data

    def spill(self) -> None:
        ends = [*self._slab_starts[1:], self._length]
        for slab, start, end in zip(self._slabs, self._slab_starts, ends, strict=False):
            self._write(slab[: end - start])
        self._slabs, self._slab_starts = [], array("q")

    def _write(self, data: Array) -> None:
        if self._file is None:
            self._file = self._workspace.scratch_file()
            weakref.finalize(self, self._file.close)
        self._in_file += len(data)
        self._workspace.count_spill(len(data))
        with self._workspace.using_scratch():
            while len(data):
                data = data[os.write(self._file.fileno(), data.data) :]


class BucketKey(NamedTuple):
    """What decides a row's bucket: the low half of one word, times a multiplier."""

    word: int
    multiplier: int


class Buckets:
    """Records of `width` words, split by a hash. Each bucket fills its own stretch of one array.

    That array is sized to hold everything if the budget allows. A bucket that fills up moves to a Store.
    """

    def __init__(self, workspace: Workspace, count: int, width: int, expected: int, key: BucketKey) -> None:
        """`expected` is the number of rows in all buckets together."""
        self.count, self.width, self.rows = count, width, 0
        self._workspace, self._key = workspace, key
        self._store = Store(workspace)
        self._extents = [array("q") for _ in range(count)]  # offset, length, offset, ...
        self._filled = np.zeros(count, np.int64)
        mean = expected / count
        self._expected = int(1.02 * mean + 5 * mean**0.5) + 8  # five standard deviations to spare
        self._area: Array | None = None
        workspace.can_spill(self)

    @staticmethod
    def most(workspace: Workspace, width: int) -> int:
        """The most buckets whose smallest buffers take no more than an eighth of the budget."""
        return max(1, min(_MOST_BUCKETS, workspace.usable // (8 * WORD_BYTES * width * _LEAST_BUCKET_ROWS)))

    def _new_area(self) -> Array:
        row_bytes = self.count * self.width * WORD_BYTES
        room = self._workspace.free_for_records // row_bytes
        rows = self._expected
        if rows > room or any(self._extents):
            rows = min(rows, max(_LEAST_BUCKET_ROWS, min(room // 2, _SPILLING_BUCKET_ROWS)))
        # An odd number of cache lines apart, so that the buckets' ends do not compete for one cache set.
        return self._workspace.zeros((self.count, rows // 8 * 8 + 12, self.width), np.uint64, "the buckets' buffers")

    def add(self, records: Array) -> None:
        self.rows += len(records)
        while len(records):
            if self._area is None:
                self._area = self._new_area()
            taken, full = scatter(records, self._area, self._filled, *self._key)
            for bucket in full:
                self._flush(bucket)
            records = records[taken:]

    def _flush(self, bucket: int) -> None:
        assert self._area is not None
        records = self._area[bucket, : self._filled[bucket]]
        self._extents[bucket].extend((self._store.append(records), records.nbytes))
        self._filled[bucket] = 0

    def spill(self) -> None:
        for bucket in np.flatnonzero(self._filled).tolist():
            self._flush(bucket)
        self._area = None
        self._store.spill()

    def split_into(self, count: int) -> Buckets:
        """The same records in more buckets, for when far more came than were expected."""
        if self._workspace.free_for_records < self.rows * self.width * WORD_BYTES:
            self.spill()
        finer = Buckets(self._workspace, count, self.width, self.rows, self._key)
        for bucket in range(self.count):
            for records in self.pieces(bucket):
                finer.add(records)
        return finer

    def pieces(self, bucket: int) -> Iterator[Array]:
        # By index, since a spill while the caller works adds an extent.
        extents, at = self._extents[bucket], 0
        while at < len(extents):
            yield as_rows(self._store.read(extents[at], extents[at + 1]), self.width)
            at += 2
        if self._area is not None and self._filled[bucket]:
            yield self._area[bucket, : self._filled[bucket]]
