"""The messages of an Arrow IPC file, from their headers. pyarrow tells a batch's size only by loading it."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parallel_eval.read import magics

_FILE_TAIL_BYTES = 4 + len(magics.ARROW_FILE)
_PREFIX_BYTES = 8  # of a message: the stream's magic, and the length of its header
_LONGEST_GAP = 72  # between a file's messages: padding, and the mark that ends a stream
_LONGEST_HEADER = 1 << 28
_GREATEST_EXPANSION = 1 << 16  # more than zstd can reach

# The fields of Arrow's Message.fbs and File.fbs, by their numbers.
_MESSAGE_KIND, _MESSAGE_HEADER, _MESSAGE_BODY_BYTES = 1, 2, 3
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3  # kinds of message
_DICTIONARY_ID, _DICTIONARY_DATA, _DICTIONARY_IS_DELTA = 0, 1, 2
_BATCH_ROWS, _BATCH_BUFFERS, _BATCH_COMPRESSION, _BATCH_VIEW_BUFFERS = 0, 2, 3, 4
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3


class UnendedStream(Exception):
    pass


class _Table:
    """A table of a flatbuffer."""

    def __init__(self, data: bytes, pointer_at: int = 0) -> None:
        self._data = data
        self._at = self._follow(pointer_at)
        self._field_list = self._at - self._read("i", self._at)

    def _read(self, code: str, at: int) -> int:
        return int(struct.unpack_from(f"<{code}", self._data, at)[0])

    def _follow(self, at: int) -> int:
        return at + self._read("I", at)

    def offset(self, field: int) -> int:
        """Within the table; 0 if the field is absent."""
        entry = 4 + 2 * field
        return self._read("H", self._field_list + entry) if entry < self._read("H", self._field_list) else 0

    def number(self, field: int, code: str = "q") -> int:
        offset = self.offset(field)
        return self._read(code, self._at + offset) if offset else 0

    def table(self, field: int) -> _Table:
        if not self.offset(field):
            raise ValueError("a message lacks its header")
        return _Table(self._data, self._at + self.offset(field))

    def records(self, field: int, codes: str) -> list[tuple[int, ...]]:
        if not self.offset(field):
            return []
        at = self._follow(self._at + self.offset(field))
        length = self._read("I", at) * struct.calcsize(f"<{codes}")
        return list(struct.iter_unpack(f"<{codes}", self._data[at + 4 : at + 4 + length]))


class Message(NamedTuple):
    """A batch of rows, or a dictionary."""

    batch: _Table
    body_at: int
    body_bytes: int
    dictionary: int | None = None  # its id
    is_delta: bool = False  # it adds to the dictionary, and does not replace it

    @property
    def rows(self) -> int:
        return self.batch.number(_BATCH_ROWS)

    @property
    def is_compressed(self) -> bool:
        return bool(self.batch.offset(_BATCH_COMPRESSION))


class MessageLayout:
    def __init__(self, source: Any, *, is_stream: bool) -> None:
        """`source` is an open file."""
        self._descriptor, self._size = source.fileno(), source.size()
        self._is_stream = is_stream

    def messages(self) -> Iterator[Message]:
        """Raises unless they make up the whole file."""
        for at in self._stream_offsets() if self._is_stream else self._file_offsets():
            header, body_at = self._header(at)
            kind, body_bytes = header.number(_MESSAGE_KIND, "B"), header.number(_MESSAGE_BODY_BYTES)
            if kind == _RECORD_BATCH:
                yield Message(header.table(_MESSAGE_HEADER), body_at, body_bytes)
            elif kind == _DICTIONARY_BATCH:
                entry = header.table(_MESSAGE_HEADER)
                is_delta = bool(entry.number(_DICTIONARY_IS_DELTA, "B"))
                yield Message(
                    entry.table(_DICTIONARY_DATA), body_at, body_bytes, entry.number(_DICTIONARY_ID), is_delta
                )

    def _read(self, at: int, length: int) -> bytes:
        if not (0 <= at <= at + length <= self._size and length < _LONGEST_HEADER):
            raise EOFError("a message reaches past its end")
        return os.pread(self._descriptor, length, at)

    def _header(self, at: int) -> tuple[_Table, int]:
        """With the place of the message's body. Before Arrow 0.15, a message had no magic."""
        if self._read(at, len(magics.ARROW_STREAM)) == magics.ARROW_STREAM:
            at += len(magics.ARROW_STREAM)
        length = int.from_bytes(self._read(at, 4), "little")
        return _Table(self._read(at + 4, length)), at + 4 + length

    def _stream_offsets(self) -> Iterator[int]:
        at = 0
        while at != self._size and self._read(at, _PREFIX_BYTES) != magics.ARROW_STREAM + bytes(4):
            yield at
            header, body_at = self._header(at)
            at = body_at + max(header.number(_MESSAGE_BODY_BYTES), 0)
        if at == self._size:
            raise UnendedStream
        if at + _PREFIX_BYTES < self._size:
            raise ValueError("more follows the end of its stream; give several streams as separate paths")

    def _file_offsets(self) -> list[int]:
        tail_at = self._size - _FILE_TAIL_BYTES
        tail = self._read(tail_at, _FILE_TAIL_BYTES)
        if not tail.endswith(magics.ARROW_FILE):
            raise EOFError("it lacks the footer that ends an Arrow file")
        footer_at = tail_at - int.from_bytes(tail[:4], "little")
        footer = _Table(self._read(footer_at, tail_at - footer_at))
        blocks = footer.records(_FOOTER_DICTIONARIES, "qi4xq") + footer.records(_FOOTER_BATCHES, "qi4xq")
        following = footer_at
        for at, header_bytes, body_bytes in sorted(blocks, reverse=True):
            if not 0 <= following - (at + header_bytes + body_bytes) <= _LONGEST_GAP:
                raise ValueError("its footer does not list all that it holds; give several files as separate paths")
            following = at
        return [at for at, _, _ in blocks]

    def inflated_bytes(self, message: Message, buffers: Sequence[tuple[int, ...]] | None = None) -> int:
        """The memory that some of a message's buffers take when it is loaded, or by default all."""
        total = 0
        for offset, length in message.batch.records(_BATCH_BUFFERS, "qq") if buffers is None else buffers:
            total += length
            if message.is_compressed and length:
                stated = int.from_bytes(self._read(message.body_at + offset, 8), "little", signed=True)
                if stated > length * _GREATEST_EXPANSION:
                    raise ValueError("a buffer states an impossible length")
                total += max(stated, 0)  # -1 marks one that was left as it is
        return total


def buffers_by_column(message: Message, types: Sequence[Any]) -> list[list[tuple[int, ...]]]:
    """The offset and stored length of each of a batch's buffers."""
    import pyarrow as pa

    view_buffers = (count for (count,) in message.batch.records(_BATCH_VIEW_BUFFERS, "q"))

    def count(kind: Any) -> int:
        kind = getattr(kind, "storage_type", kind)
        if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
            return 2 + next(view_buffers, 0)
        lacks_validity = pa.types.is_null(kind) or pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind)
        return int(kind.num_buffers - lacks_validity) + sum(count(kind.field(at).type) for at in range(kind.num_fields))

    buffers, columns, first = message.batch.records(_BATCH_BUFFERS, "qq"), [], 0
    for length in map(count, types):
        columns.append(buffers[first : first + length])
        first += length
    return columns
