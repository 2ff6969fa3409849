"""Large tables, written batch by batch as Parquet, TSV or CSV."""

from __future__ import annotations

from typing import IO, Any

import numpy as np
import pyarrow as pa

from parallel_eval.data.columns import Array, Column, Columns, Text, as_text, in_pieces
from parallel_eval.kernels.values import join_text, pack_text
from parallel_eval.write.pending import PendingFile
from parallel_eval.write.rows import FORMULA, NUMERAL

BATCH_TEXT_BYTES = 4 << 20
_PAST_THE_END = 1 << 30  # of any value
_MAY_NEED_QUOTES = b'"\r\n\t,;'
_MAY_START_A_FORMULA = np.frombuffer(b"=+-@", np.uint8)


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
    def __init__(self, file: PendingFile, separator: str | None) -> None:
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
        stream.write(_lines([_as_fields(column, separator) for column in columns.values()], separator).data)

    def close(self) -> None:
        if self._parquet:
            with self._file.writing():
                self._parquet.close()


def as_unicode(array: Any) -> Any:
    if array.type != pa.large_binary():
        return array
    try:
        return array.cast(pa.large_string())
    except pa.ArrowInvalid:
        escaped = [None if value is None else value.decode(errors="backslashreplace") for value in array.to_pylist()]
        return pa.array(escaped, pa.large_string())


def _as_fields(column: Column, separator: str) -> Text:
    """Not by pyarrow's CSV writer, which quotes every label and refuses bytes that are not UTF-8."""
    if not isinstance(column, Text):
        return _as_numerals(column) if column.dtype.kind == "f" else as_text(column)
    array = to_arrow(column)
    labels = _from_arrow(array)
    text = labels.data.tobytes()
    if any(byte in text for byte in _MAY_NEED_QUOTES) or np.isin(labels.first_bytes(), _MAY_START_A_FORMULA).any():
        return _from_arrow(_escaped(array, separator))
    return labels


def _as_numerals(numbers: Array) -> Text:
    """Each distinct number is written once: most are ratios of small counts, and writing is slow."""
    coded = to_arrow(numbers).dictionary_encode(null_encoding="encode")
    numerals = _from_arrow(coded.dictionary.cast(pa.large_string()))
    return numerals[np.frombuffer(coded.indices.buffers()[1] or b"", np.int32, len(numbers))]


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


def _lines(fields: list[Text], separator: str) -> Array:
    """The bytes of the rows."""
    text, lengths = join_text([(field.data, field.spans) for field in fields], ord(separator), b"")
    text[np.cumsum(lengths) - 1] = ord("\n")
    return text
