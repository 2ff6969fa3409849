"""Large tables, written batch by batch as Parquet, TSV or CSV."""

from __future__ import annotations

import io
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

import numpy as np
import pyarrow as pa

from parallel_eval.data.columns import Array, Column, Columns, Text, as_text, in_pieces
from parallel_eval.kernels.delimited import as_lines, count_marks, has_formula, numbered_values
from parallel_eval.kernels.values import pack_text
from parallel_eval.write.pending import Destination
from parallel_eval.write.rows import FORMULA, NUMERAL

BATCH_TEXT_BYTES = 4 << 20
_PAST_THE_END = 1 << 30  # of any value


def to_arrow(column: Column) -> Any:
    """Empty text and NaN become null. Built from buffers, because pa.array() would import pandas."""
    contents: tuple[Array, ...]
    if isinstance(column, Text):
        kind, is_valid = pa.large_binary(), column.lengths() > 0
        contents = pack_text(column.data, column.spans)
    else:
        kind, is_valid = pa.from_numpy_dtype(column.dtype), ~np.isnan(column)
        contents = (np.ascontiguousarray(column),)
    buffers = (np.packbits(is_valid, bitorder="little"), *contents)
    return pa.Array.from_buffers(kind, len(column), [pa.py_buffer(buffer) for buffer in buffers])


class TableWriter:
    def __init__(self, file: Destination, separator: str | None) -> None:
        """Without a separator, it writes Parquet."""
        self._file = file
        self._separator = separator
        self._parquet: Any = None
        self._has_header = False

    def write(self, columns: Columns) -> None:
        with self._file.writing() as stream:
            for piece in in_pieces(columns, BATCH_TEXT_BYTES):
                if self._separator is None:
                    self._write_parquet(stream, {name: to_arrow(column) for name, column in piece.items()})
                else:
                    self._write_text(stream, piece, self._separator)

    def _write_parquet(self, stream: IO[bytes], arrays: dict[str, Any]) -> None:
        import pyarrow.parquet as pq

        table = pa.table({name: as_unicode(array) for name, array in arrays.items()})
        self._parquet = self._parquet or pq.ParquetWriter(stream, table.schema)
        self._parquet.write_table(table)

    def _write_text(self, stream: IO[bytes], columns: Columns, separator: str) -> None:
        if not self._has_header:
            stream.write(f"{separator.join(columns)}\n".encode())
            self._has_header = True
        stream.write(as_delimited_rows(columns, separator).data)

    def close(self) -> None:
        if self._parquet:
            with self._file.writing():
                self._parquet.close()


class TableInMemory:
    """Takes the place of a Parquet file, for a table that goes on the result."""

    def __init__(self) -> None:
        self._stream = io.BytesIO()

    def writing(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(self._stream)

    def to_arrow(self) -> Any:
        import pyarrow.parquet as pq

        return pq.ParquetFile(pa.py_buffer(self._stream.getvalue())).read()


def as_unicode(array: Any) -> Any:
    if array.type != pa.large_binary():
        return array
    try:
        return array.cast(pa.large_string())
    except pa.ArrowInvalid:
        escaped = [None if value is None else value.decode(errors="backslashreplace") for value in array.to_pylist()]
        return pa.array(escaped, pa.large_string())


def as_delimited_rows(columns: Columns, separator: str) -> Array:
    """Their bytes. Not by pyarrow's CSV writer, which quotes every label and refuses bytes that are not UTF-8."""
    fields = {name: _as_fields(column) for name, column in columns.items()}
    labels = {name: column for name, column in columns.items() if isinstance(column, Text)}
    text = _lines(fields, separator)
    # Few tables need escaping, and the finished text shows most cheaply that one does.
    are_marks_in_labels = count_marks(text, ord(separator)) > sum(map(len, fields.values()))
    if are_marks_in_labels or any(has_formula(label.data, label.spans) for label in labels.values()):
        escaped = {name: _from_arrow(_escaped(to_arrow(label), separator)) for name, label in labels.items()}
        return _lines(fields | escaped, separator)
    return text


def _as_fields(column: Column) -> Text:
    if isinstance(column, Text) or column.dtype.kind != "f":
        return as_text(column)
    # Most are the same few ratios of small counts, and writing a fraction is slow.
    values, places = numbered_values(np.ascontiguousarray(column, np.float64).view(np.uint64))
    return _from_arrow(to_arrow(values.view(np.float64)).cast(pa.large_string()))[places]


def _from_arrow(array: Any) -> Text:
    """A null is empty."""
    _, offsets, data = array.buffers()
    lengths = np.diff(np.frombuffer(offsets, np.int64, len(array) + 1))
    return Text.packed(np.frombuffer(data or b"\0", np.uint8), lengths)


def _escaped(array: Any, separator: str) -> Any:
    import pyarrow.compute as pc

    is_formula = pc.and_not(pc.match_substring_regex(array, FORMULA), pc.match_substring_regex(array, NUMERAL))
    if pc.any(is_formula).as_py():
        array = pc.if_else(is_formula, _enclosed(array, "'", ""), array)
    needs_quotes = pc.match_substring_regex(array, '["\r\n\t,;]' if separator == "," else '["\r\n\t]')
    if pc.any(needs_quotes).as_py():
        array = pc.if_else(needs_quotes, _enclosed(pc.replace_substring(array, '"', '""'), '"', '"'), array)
    return array


def _enclosed(array: Any, before: str, after: str) -> Any:
    import pyarrow.compute as pc

    if before:
        array = pc.binary_replace_slice(array, 0, 0, before)
    if after:
        array = pc.binary_replace_slice(array, _PAST_THE_END, _PAST_THE_END, after)
    return array


def _lines(fields: dict[str, Text], separator: str) -> Array:
    return as_lines([(field.data, field.spans) for field in fields.values()], ord(separator))
