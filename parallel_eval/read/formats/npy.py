"""numpy's .npy. An array of any shape is one label an element, in C order."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from parallel_eval.data.columns import Array
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import SlicedPart, Slicer
from parallel_eval.read.io.files import File
from parallel_eval.read.source import Batch, Chunk, Tally
from parallel_eval.runtime.tuning import Tuning


class NpyPart(SlicedPart):
    format = "npy"

    def __init__(self, file: File, *, as_table: bool = False) -> None:
        """With `as_table`, the second axis of a 2-D array gives columns."""
        self.file: File = file
        self.name, self.size = file.name, file.size
        with file.reading(), Path(file.path).open("rb") as stream:
            version = npy_format.read_magic(stream)
            read_header = npy_format.read_array_header_1_0 if version == (1, 0) else npy_format.read_array_header_2_0
            self.full_shape, fortran, self.dtype = read_header(stream)
            self._start = stream.tell()
        if self.dtype.hasobject:
            raise InputError(f"{self.name} holds pickled objects, which are unsafe to load. Save it with astype(str).")
        expected = self._start + math.prod(self.full_shape) * self.dtype.itemsize
        if file.size < expected:
            raise InputError(f"{self.name} is truncated: it has {file.size:,} of {expected:,} bytes. Copy it again.")
        self.names = list(self.dtype.names) if self.dtype.names else None
        self._in_columns = as_table and len(self.full_shape) == 2 and not self.names
        self._fortran = fortran
        self.shape = self.full_shape[:1] if self._in_columns else tuple(n for n in self.full_shape if n != 1)
        self.order = "F" if fortran and len(self.shape) > 1 else "C"
        self.width = self.full_shape[1] if self._in_columns else len(self.names or [0])
        self.estimated_rows = math.prod(self.shape)
        self.details = (f"{'records' if self.names else self.dtype.name} of shape {self.full_shape}",)
        self.uses_arrow = self.dtype.kind not in "biuf"

    @contextmanager
    def slicer(self) -> Iterator[Slicer]:
        buffers: dict[int, Array] = {}

        def elements(column: int, first: int, count: int) -> Array:
            # Read, not mapped: mapped pages count against the budget, and a file that shrinks kills the process.
            if len(buffers.get(column, ())) < count:
                buffers[column] = np.empty(count, self.dtype)
            buffer = buffers[column][:count]
            target, offset = buffer.view(np.uint8), self._start + first * self.dtype.itemsize
            while len(target):
                with self.file.reading():
                    got = os.preadv(stream.fileno(), [target.data], offset)
                if not got:
                    raise self.file.changed()
                target, offset = target[got:], offset + got
            return buffer

        def read(column: int, start: int, stop: int) -> Array:
            if not self._in_columns:
                values = elements(column, start, stop - start)
                return values[self.names[column]] if self.names else values
            if self._fortran:
                return elements(column, column * self.estimated_rows + start, stop - start)
            return elements(column, start * self.width, (stop - start) * self.width)[column :: self.width]

        with self.file.reading():
            stream = Path(self.file.path).open("rb", buffering=0)  # noqa: SIM115
        with stream:
            yield read

    def batches(self, chunk: Chunk, tally: Tally, tuning: Tuning) -> Iterator[Batch]:
        for batch in super().batches(chunk, tally, tuning):
            if self.order == "F" and self.shape:
                stored = np.arange(batch.rows) + chunk.start + tally.rows
                numbers = np.ravel_multi_index(np.unravel_index(stored, self.shape, order="F"), self.shape)
                batch.numbers = numbers - chunk.start
            yield batch
