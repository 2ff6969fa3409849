"""The sizes in a Parquet file that pyarrow does not tell until it has taken the memory: of pages, and of the footer."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from parallel_eval.read import magics

_TAIL_BYTES = 8  # the footer's length, and the magic
_SMALL_FOOTER_BYTES = 1 << 20
_PIECE_BYTES = 1 << 20
_PARSED_BYTES_PER_CHUNK = 880  # as measured
_CHUNK_ENTRY = re.compile(rb"\x1c\x15[\0-\x0e]\x19")  # how the entry for a column of a row group starts
_HEADER_GUESSES = (256, 1 << 14, 1 << 22)  # a page's header may hold its least and greatest value

# The numbers of parquet.thrift: the fields of a PageHeader, and some encodings.
_UNCOMPRESSED_SIZE, _COMPRESSED_SIZE, _DATA_HEADER, _DICTIONARY_HEADER, _DATA_HEADER_V2 = 2, 3, 5, 7, 8
_VALUES, _ENCODING, _ENCODING_V2 = 1, 2, 4
_CODE_ENCODINGS, _PREFIX_ENCODING = (2, 8), 7
# The types of Thrift's compact protocol that a page's header has.
_BOOLEANS, _INTEGERS, _BINARY, _STRUCT = (1, 2), (4, 5, 6), 8, 12


class Page(NamedTuple):
    values: int
    size: int  # decompressed
    is_dictionary: bool = False
    holds_codes: bool = False  # into the dictionary
    shares_prefixes: bool = False  # so that its values may be far longer than the page


class _Unreadable(io.RawIOBase):
    """Stands in for a file of some size, and notes any attempt to read it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.was_read = False

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._size

    def read(self, size: int = -1) -> bytes:
        self.was_read = True
        raise EOFError


class ChunkEntries:
    """The footer's entry for each column of each row group.

    pyarrow's accessor aborts the process on a damaged entry, whereas its reader raises. So a reader meets each entry
    first, and is stopped when it turns to the pages.
    """

    def __init__(self, metadata: Any, file_size: int) -> None:
        import pyarrow.parquet as pq

        self._metadata = metadata
        self._stand_in = _Unreadable(file_size)
        self._reader = pq.ParquetFile(self._stand_in, metadata=metadata, pre_buffer=False).reader

    def get(self, group: int, leaf: int) -> Any:
        self._stand_in.was_read = False
        try:
            self._reader.read_row_group(group, [leaf], use_threads=False)
        except Exception:
            if not self._stand_in.was_read:
                raise
        return self._metadata.row_group(group).column(leaf)


def pages(source: Any, column_chunk: Any) -> Iterator[Page]:
    """Those of one column of a row group, from their headers. `source` is an open file."""
    at, unread = _first_byte(column_chunk), column_chunk.num_values
    while unread > 0:
        header, header_bytes = _page_header(source.fileno(), at)
        if header[_COMPRESSED_SIZE] < 0:
            raise ValueError("a page has a negative size")
        at += header_bytes + header[_COMPRESSED_SIZE]
        size = header[_UNCOMPRESSED_SIZE]
        if _DICTIONARY_HEADER in header:
            yield Page(header[_DICTIONARY_HEADER][_VALUES], size, is_dictionary=True)
        elif data := header.get(_DATA_HEADER) or header.get(_DATA_HEADER_V2):
            encoding = data[_ENCODING if _DATA_HEADER in header else _ENCODING_V2]
            unread -= data[_VALUES]
            yield Page(data[_VALUES], size, False, encoding in _CODE_ENCODINGS, encoding == _PREFIX_ENCODING)


def _first_byte(column_chunk: Any) -> int:
    dictionary_at, data_at = column_chunk.dictionary_page_offset or 0, column_chunk.data_page_offset
    return int(dictionary_at if 0 < dictionary_at < data_at else data_at)


def _page_header(descriptor: int, at: int) -> tuple[dict[int, Any], int]:
    for length in _HEADER_GUESSES:
        try:
            return _struct(os.pread(descriptor, length, at), 0)
        except IndexError:
            continue
    raise ValueError("a page's header has no end")


def _struct(data: bytes, at: int) -> tuple[dict[int, Any], int]:
    """The integers and structs in one, by their field numbers, and where it ends."""
    fields: dict[int, Any] = {}
    number = 0
    while data[at]:
        step, kind = divmod(data[at], 16)
        number, at = number + step, at + 1
        if not step:
            number, at = read_signed(data, at)
        if kind in _INTEGERS:
            fields[number], at = read_signed(data, at)
        elif kind == _STRUCT:
            fields[number], at = _struct(data, at)
        elif kind == _BINARY:
            length, at = read_varint(data, at)
            at += length
        elif kind not in _BOOLEANS:
            raise ValueError("a page's header has an unknown field")
    return fields, at + 1


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """A number in Thrift's compact protocol, and where it ends."""
    value = 0
    for place in range(10):
        value |= (data[at + place] & 0x7F) << (7 * place)
        if data[at + place] < 0x80:
            return value, at + place + 1
    raise ValueError("a number in a page's header has no end")


def read_signed(data: bytes, at: int) -> tuple[int, int]:
    zigzag, at = read_varint(data, at)
    return (zigzag >> 1) ^ -(zigzag & 1), at


def footer_bytes(source: Any) -> int:
    """The memory that pyarrow takes for the footer, where that is worth counting."""
    end = source.size() - _TAIL_BYTES
    tail = os.pread(source.fileno(), _TAIL_BYTES, max(end, 0))
    length = int.from_bytes(tail[:4], "little")
    if not tail.endswith(magics.PARQUET) or not _SMALL_FOOTER_BYTES < length < end:
        return 0
    pieces = (os.pread(source.fileno(), _PIECE_BYTES, at) for at in range(end - length, end, _PIECE_BYTES))
    return 2 * length + _PARSED_BYTES_PER_CHUNK * sum(len(_CHUNK_ENTRY.findall(piece)) for piece in pieces)


def is_joined(source: Any, metadata: Any, entries: ChunkEntries) -> bool:
    """Whether `cat` joined several files. The last one's footer is then applied to the first one's pages."""
    if not (metadata.num_row_groups and metadata.num_columns):
        return False
    last = entries.get(metadata.num_row_groups - 1, metadata.num_columns - 1)
    data_end = _first_byte(last) + last.total_compressed_size
    unexplained = source.size() - _TAIL_BYTES - metadata.serialized_size - data_end  # indexes, in one file
    if unexplained < metadata.serialized_size:
        return False
    return magics.PARQUET + magics.PARQUET in os.pread(
        source.fileno(), min(unexplained, metadata.serialized_size + _PIECE_BYTES), data_end
    )
