"""Parquet and Arrow IPC, split at row groups and record batches. pyarrow is loaded only when one is opened."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from parallel_eval.data.columns import Text
from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import ColumnarPart, with_rows
from parallel_eval.read.io.files import File
from parallel_eval.read.opening import Opened, Opening, Start, open_each
from parallel_eval.read.parts import Chunk, Schema, even_ranges
from parallel_eval.read.sniff.names import is_id_name

_BATCH_BYTES = 2 << 20
_FIRST_BATCH_ROWS = 1024
_SHORTEST_PARQUET_BYTES = 12
_IPC_FILE_MAGIC, _IPC_STREAM_MAGIC = b"ARROW1", b"\xff\xff\xff\xff"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(start: Start) -> bool:
    """Text may start with PAR1 too, which is the name of a gene."""
    return start.has_magic(b"PAR1") and (b"\0" in start.data or len(start.data) < _SHORTEST_PARQUET_BYTES)


def is_ipc(start: Start) -> bool:
    return start.has_magic(_IPC_FILE_MAGIC, _IPC_STREAM_MAGIC)


def open_parquet(files: Sequence[File], opening: Opening) -> Opened:
    named_labels = [label.name for label in opening.side.labels if label.name]
    return open_each(files, lambda file: with_rows(ParquetPart(file, named_labels)))


def open_ipc(files: Sequence[File], opening: Opening) -> Opened:
    return open_each(files, lambda file: with_rows(IpcPart(file)))


def _partition_keys(file: File, stored: list[str], named_labels: Sequence[str]) -> dict[str, bytes]:
    """Spark and pandas keep a column that they partition by in the folders' names only, as key=value."""
    lacks_labels = not named_labels and len(stored) == 1 and is_id_name(stored[0])
    keys = {}
    for folder in Path(file.path).parent.parts:
        key, _, value = folder.partition("=")
        if value and key not in stored and (key in named_labels or lacks_labels):
            keys[key] = b"" if value == _NULL_PARTITION else unquote_to_bytes(value)
    return keys


class ParquetPart(ColumnarPart):
    uses_arrow = True

    def __init__(self, file: File, named_labels: Sequence[str] = ()) -> None:
        self.file: File = file
        self.name = file.name
        self.size = file.size
        with file.reading(), self._open() as parquet:
            stored, metadata = parquet.schema_arrow.names, parquet.metadata.metadata or {}
            self._group_rows = {at: parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)}
            index = json.loads(metadata.get(b"pandas", b"{}")).get("index_columns", [])
        self.estimated_rows = sum(self._group_rows.values())
        self.own_metadata = {key: value for key, value in metadata.items() if key.startswith(b"parallel_eval")}
        self._constants = _partition_keys(file, stored, named_labels)
        self._names = (*stored, *self._constants)
        row_names = stored.index(index[0]) if len(index) == 1 and index[0] in stored else None
        self.schema = Schema("parquet", len(self._names), self._names, row_names=row_names)

    def only(self, row_groups: range, details: tuple[str, ...]) -> ParquetPart:
        """A part for some of its row groups."""
        part = copy(self)
        part._group_rows = {group: self._group_rows[group] for group in row_groups}
        part.estimated_rows = sum(part._group_rows.values())
        part.schema = self.schema._replace(details=details)
        return part

    @property
    def is_streamed(self) -> bool:
        return len(self._group_rows) == 1

    def _open(self) -> Any:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # Without both of the first two, a whole row group is read into memory at once.
        return pq.ParquetFile(
            pa.OSFile(self.file.path), pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        )

    def chunks(self, size: int) -> list[Chunk]:
        """Runs of whole row groups: pyarrow cannot start inside one. Short runs keep the ranks' loads even."""
        chunks: list[Chunk] = []
        for group, rows in self._group_rows.items():
            group_bytes = rows * self.size // max(self.estimated_rows, 1)
            if chunks and chunks[-1].size + group_bytes <= size // 4:
                run = chunks.pop()
                chunks.append(Chunk(run.start, group + 1, run.size + group_bytes, (run.rows or 0) + rows))
            else:
                chunks.append(Chunk(group, group + 1, group_bytes, rows))
        return chunks

    def arrays(self, chunk: Chunk, columns: list[int], most_rows: int) -> Iterator[list[Any]]:
        names = [self._names[column] for column in columns]
        if twice := [name for name in names if self._names.count(name) > 1]:
            raise InputError(f"{self.name}: two columns are named {quoted(twice[0])}. Rename one.")
        # With nothing but partition keys, some stored column must still tell the rows.
        stored = [name for name in names if name not in self._constants] or [self._names[0]]
        # A dictionary hides how long the values are, so the first batch is small and sets the size.
        rows = min(most_rows, _FIRST_BATCH_ROWS)
        with self.file.reading(), self._open() as parquet:
            for group in range(chunk.start, chunk.stop):
                for batch in parquet.iter_batches(rows, [group], stored, use_threads=False):
                    yield [
                        batch.column(name) if name in stored else Text.repeated(self._constants[name], len(batch))
                        for name in names
                    ]
                    rows = max(1, min(most_rows, _BATCH_BYTES * len(batch) // max(batch.get_total_buffer_size(), 1)))
                    parquet.reader.set_batch_size(rows)


class IpcPart(ColumnarPart):
    """The file form (Feather) splits at record batches; the stream form is read by one rank."""

    uses_arrow = True

    def __init__(self, file: File) -> None:
        import pyarrow as pa

        self.file: File = file
        self.name = file.name
        self.size = file.size
        self._is_stream = file.head(len(_IPC_FILE_MAGIC)) != _IPC_FILE_MAGIC
        with file.reading(), pa.OSFile(file.path) as source:
            reader = self._reader(source, [])
            names = tuple(reader.schema.names)
            self._batches = 1 if self._is_stream else reader.num_record_batches
        self.schema = Schema("arrow", len(names), names)
        # The file does not say; this takes four bytes for a value.
        self.estimated_rows = file.size // max(4 * len(names), 1) if self._batches else 0

    @property
    def is_streamed(self) -> bool:
        return self._batches == 1

    def _reader(self, source: Any, columns: list[int]) -> Any:
        import pyarrow as pa

        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=columns)
        open_reader = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
        return open_reader(source, options=options)

    def chunks(self, size: int) -> list[Chunk]:
        ranges = even_ranges(0, self._batches, self._batches * size // self.size)
        return [Chunk(start, stop, (stop - start) * self.size // max(self._batches, 1)) for start, stop in ranges]

    def arrays(self, chunk: Chunk, columns: list[int], most_rows: int) -> Iterator[list[Any]]:
        import pyarrow as pa

        with self.file.reading(), pa.OSFile(self.file.path) as source:
            reader = self._reader(source, columns)
            batches = reader if self._is_stream else map(reader.get_batch, range(chunk.start, chunk.stop))
            for batch in batches:
                batch.validate()
                for start in range(0, len(batch), most_rows):
                    yield batch.slice(start, most_rows).columns
