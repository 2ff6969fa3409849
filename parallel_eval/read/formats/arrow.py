"""Parquet and Arrow IPC, split at row groups and record batches."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

import pyarrow as pa
import pyarrow.parquet as pq

from parallel_eval.data.columns import Text
from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import ColumnarPart
from parallel_eval.read.io.files import File
from parallel_eval.read.sniff.names import IDS, bearing
from parallel_eval.read.source import Chunk, even_ranges

_BATCH_BYTES = 2 << 20


class ParquetPart(ColumnarPart):
    format = "parquet"
    uses_arrow = True

    def __init__(self, file: File) -> None:
        self.file: File = file
        self.name, self.size = file.name, file.size
        with file.reading(), self._open() as parquet:
            self.names, self.metadata = parquet.schema_arrow.names, parquet.metadata.metadata or {}
            groups = [parquet.metadata.row_group(at) for at in range(parquet.num_row_groups)]
            self.group_rows: dict[int, int] = {at: group.num_rows for at, group in enumerate(groups)}
        self._constants: dict[str, bytes] = {}
        self.width, self.estimated_rows = len(self.names), sum(self.group_rows.values())
        with file.reading():
            index = json.loads(self.metadata.get(b"pandas", b"{}")).get("index_columns", [])
        self.row_names = self.names.index(index[0]) if len(index) == 1 and index[0] in self.names else None
        self.metadata = {key: value for key, value in self.metadata.items() if key.startswith(b"parallel_eval")}

    def add_partition_keys(self, asked: list[str]) -> None:
        """Spark and pandas keep a column that they partition by in the folders' names only, as key=value."""
        assert self.names is not None
        is_only_ids = self.width == 1 and bool(bearing(self.names, IDS, [0]))
        for key, _, value in (folder.partition("=") for folder in Path(self.file.path).parent.parts):
            if value and key not in self.names and (key in asked or (not asked and is_only_ids)):
                self._constants[key] = b"" if value == "__HIVE_DEFAULT_PARTITION__" else unquote_to_bytes(value)
        self.names += self._constants
        self.width = len(self.names)

    @property
    def is_streamed(self) -> bool:
        return len(self.group_rows) == 1

    def _open(self) -> Any:
        # Without both of the first two, a whole row group is read into memory at once.
        return pq.ParquetFile(
            pa.OSFile(self.file.path), pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        )

    def chunks(self, size: int) -> list[Chunk]:
        """Runs of whole row groups: pyarrow cannot start inside one."""
        chunks: list[Chunk] = []
        for group, rows in self.group_rows.items():
            share = rows * self.size // max(self.estimated_rows, 1)
            if chunks and chunks[-1].size + share <= size // 4:
                chunks[-1] = Chunk(chunks[-1].start, group + 1, chunks[-1].size + share, (chunks[-1].rows or 0) + rows)
            else:
                chunks.append(Chunk(group, group + 1, share, rows))
        return chunks

    def arrays(self, chunk: Chunk, columns: list[int], most_rows: int) -> Iterator[list[Any]]:
        assert self.names is not None
        names = [self.names[column] for column in columns]
        if twice := [name for name in names if self.names.count(name) > 1]:
            raise InputError(f"{self.name}: two columns are named {quoted(twice[0])}. Rename one.")
        with self.file.reading(), self._open() as parquet:
            stored = [name for name in names if name not in self._constants] or self.names[:1]
            groups, rows = range(chunk.start, chunk.stop), min(most_rows, 1024)
            for group in groups:
                # A dictionary hides how long the values are, so the first batch is small and sets the size.
                batches = parquet.iter_batches(rows, [group], stored, use_threads=False)
                for batch in batches:
                    yield [
                        batch.column(name) if name in stored else Text.repeated(self._constants[name], len(batch))
                        for name in names
                    ]
                    rows = max(1, min(most_rows, _BATCH_BYTES * len(batch) // max(batch.get_total_buffer_size(), 1)))
                    parquet.reader.set_batch_size(rows)


class IpcPart(ColumnarPart):
    """The file form (Feather) splits at record batches; the stream form is read by one rank."""

    format = "arrow"
    uses_arrow = True

    def __init__(self, file: File) -> None:
        self.file: File = file
        self.name, self.size = file.name, file.size
        self._is_stream = file.head(6) != b"ARROW1"
        with file.reading(), pa.OSFile(file.path) as source:
            reader = self._reader(source, [])
            self.names = reader.schema.names
            self._batches = 1 if self._is_stream else reader.num_record_batches
        self.width = len(self.names)
        self.estimated_rows = file.size // (4 * self.width or 1)
        if not self._batches:
            self.estimated_rows = 0

    @property
    def is_streamed(self) -> bool:
        return self._batches == 1

    def _reader(self, source: Any, columns: list[int]) -> Any:
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=columns)
        return (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(source, options=options)

    def chunks(self, size: int) -> list[Chunk]:
        ranges = even_ranges(0, self._batches, self._batches * size // self.size)
        return [Chunk(start, stop, (stop - start) * self.size // max(self._batches, 1)) for start, stop in ranges]

    def arrays(self, chunk: Chunk, columns: list[int], most_rows: int) -> Iterator[list[Any]]:
        with self.file.reading(), pa.OSFile(self.file.path) as source:
            reader = self._reader(source, columns)
            for batch in reader if self._is_stream else map(reader.get_batch, range(chunk.start, chunk.stop)):
                batch.validate()
                for start in range(0, len(batch), most_rows):
                    yield batch.slice(start, most_rows).columns
