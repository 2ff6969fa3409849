"""BGZF is gzip in blocks that state their own size, so a rank can start in the middle of the file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

_MAGIC = b"\x1f\x8b\x08\x04"
HEADER_BYTES = 18
_LARGEST_BLOCK = 1 << 16
_END_BYTES = 28


def is_block(header: bytes) -> bool:
    return header.startswith(_MAGIC) and header[10:16] == b"\x06\0BC\x02\0" and len(header) >= HEADER_BYTES


def is_complete(path: str) -> bool:
    """A file cut between two blocks decompresses without an error; only the empty last block shows that it is whole."""
    with Path(path).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        end = file.read()
    return is_block(end) and end.endswith(bytes(4))


def blocks(path: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The offset and decompressed length of each block that starts in start..stop."""
    with Path(path).open("rb", buffering=0) as file:
        at = start
        if start:
            near = os.pread(file.fileno(), _LARGEST_BLOCK + HEADER_BYTES, start)
            found = near.find(_MAGIC)
            while found >= 0 and not is_block(near[found : found + HEADER_BYTES]):
                found = near.find(_MAGIC, found + 1)
            at = start + (found if found >= 0 else len(near))
        while at < stop:
            header = os.pread(file.fileno(), HEADER_BYTES, at)
            if not is_block(header):
                raise ValueError(f"no BGZF block at byte {at}")
            following = at + int.from_bytes(header[16:], "little") + 1
            yield at, int.from_bytes(os.pread(file.fileno(), 4, following - 4), "little")
            at = following
