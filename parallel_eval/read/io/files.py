"""Input files: what they are, whether they stay the same, and their bytes as a stream."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from parallel_eval.data.wording import shown_path
from parallel_eval.errors import InputError
from parallel_eval.read.io import bgzf

_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd", b"\xfd7zXZ\0": "xz"}
_MAGIC.update({b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)})
_MOST_PARKED_STREAMS = 3
HEAD_BYTES = 1 << 20
UTF8_BOM = b"\xef\xbb\xbf"


class Stream:
    """A file's text from some offset on, decompressed and in UTF-8."""

    def __init__(self, file: File, raw_offset: int = 0) -> None:
        self.file = file
        self.offset = 0 if file.is_encoded else raw_offset
        with file.reading():
            self._raw: IO[bytes] = Path(file.path).open("rb", buffering=0)  # noqa: SIM115
            self._raw.seek(raw_offset)
            self._text = _decoded(self._raw, file)

    def readinto(self, buffer: memoryview) -> int:
        with self.file.reading():
            count = int(self._text.readinto(buffer))
        self.offset += count
        return count

    def read(self, count: int) -> bytes:
        buffer, done = memoryview(bytearray(count)), 0
        while done < count and (got := self.readinto(buffer[done:])):
            done += got
        return bytes(buffer[:done])

    def skip_to(self, offset: int) -> None:
        while self.offset < offset:
            if not self.read(min(offset - self.offset, HEAD_BYTES)):
                raise self.file.changed()

    def raw_offset(self) -> int:
        return self._raw.tell()

    def close(self) -> None:
        self._text.close()
        self._raw.close()


def _decoded(raw: IO[bytes], file: File) -> Any:
    stream: Any = raw
    if file.compression == "xz":
        import lzma

        stream = lzma.open(raw)  # noqa: SIM115
    elif file.compression:
        import pyarrow as pa

        stream = pa.CompressedInputStream(raw, {"BGZF": "gzip", "bzip2": "bz2"}.get(file.compression, file.compression))
    if file.utf16:
        import pyarrow as pa

        stream = pa.transcoding_input_stream(pa.input_stream(stream, compression=None), "utf-16", "utf-8")
    return stream


@dataclass
class File:
    """An input file as it was when it was opened."""

    path: str
    size: int
    modified_ns: int
    identity: tuple[int, int]
    compression: str | None = None
    utf16: bool = False
    _parked: list[Stream] = field(default_factory=list, repr=False, compare=False)

    @classmethod
    def open(cls, path: str) -> File:
        try:
            status = Path(path).stat()
        except OSError as error:
            raise InputError(f"{shown_path(path)}: {error.strerror}. Check the path.") from None
        if not stat.S_ISREG(status.st_mode):
            raise InputError(
                f"{shown_path(path)} is a pipe or a device, not a regular file. Each rank reads its own part, "
                "so save it to a file first; compressed files are read as they are."
            )
        file = cls(path, status.st_size, status.st_mtime_ns, (status.st_dev, status.st_ino))
        start = file.head(bgzf.HEADER_BYTES)
        file.compression = next((name for magic, name in _MAGIC.items() if start.startswith(magic)), None)
        if bgzf.is_block(start):
            file.compression = "BGZF"
            if not bgzf.is_complete(path):
                raise InputError(f"{file.name} is truncated: it lacks the block that ends a BGZF file. Copy it again.")
        file.utf16 = file.head(2) in (b"\xff\xfe", b"\xfe\xff")
        return file

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_parked": []}

    @property
    def name(self) -> str:
        return shown_path(self.path)

    @property
    def is_encoded(self) -> bool:
        return bool(self.compression or self.utf16)

    @property
    def encodings(self) -> list[str]:
        names = [self.compression] if self.compression else []
        return [*names, "UTF-16"] if self.utf16 else names

    @property
    def plain_name(self) -> str:
        """The file's name without a compression's extension."""
        path = Path(self.path)
        return path.stem if path.suffix.lower() in (".gz", ".bgz", ".bz2", ".xz", ".zst") else path.name

    def head(self, count: int = HEAD_BYTES) -> bytes:
        return self.head_and_length(count)[0]

    def head_and_length(self, count: int = HEAD_BYTES) -> tuple[bytes, int]:
        """The start of the text, and an estimate of its whole length."""
        stream = Stream(self)
        try:
            head = stream.read(count if self.is_encoded else min(count, self.size))
            if len(head) < count:
                return head, len(head)
            return head, self.size * count // max(stream.raw_offset(), 1)
        finally:
            stream.close()

    def read_from(self, offset: int) -> bytes:
        """All the rest of its text."""
        with self.stream_from(offset) as stream:
            return b"".join(iter(lambda: stream.read(HEAD_BYTES), b""))

    @contextmanager
    def stream_from(self, offset: int, *, keep: bool = False) -> Iterator[Stream]:
        """With `keep`, a compressed stream stays open, so that the next sample need not start from the top."""
        usable = [stream for stream in self._parked if stream.offset <= offset]
        if usable:
            stream = max(usable, key=lambda parked: parked.offset)
            self._parked.remove(stream)
        else:
            stream = Stream(self, 0 if self.is_encoded else offset)
        try:
            stream.skip_to(offset)
            yield stream
        finally:
            if keep and self.is_encoded and len(self._parked) < _MOST_PARKED_STREAMS:
                self._parked.append(stream)
            else:
                stream.close()

    def close(self) -> None:
        while self._parked:
            self._parked.pop().close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns whatever a decoding library raises into a message about this file."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno and error.strerror:
                raise InputError(f"{self.name}: {error.strerror}.") from None
            self.check_unchanged()
            cause = shown_path(" ".join(str(error).split()))[:200]
            raise InputError(f"{self.name} is truncated or damaged ({cause}). Write or copy it again.") from None

    def changed(self) -> InputError:
        return InputError(f"{self.name} changed while it was read. Wait until its writer is done, and run again.")

    def check_unchanged(self) -> None:
        try:
            status = Path(self.path).stat()
        except OSError:
            raise self.changed() from None
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified_ns):
            raise self.changed()

    def check_visible(self, rank: int) -> None:
        path = Path(self.path)
        if not (os.access(path, os.R_OK) and path.is_file() and path.stat().st_size == self.size):
            raise InputError(
                f"{self.name} is missing or of another size on {os.uname().nodename}, where rank {rank} runs. "
                "Put the inputs, complete, on a file system that all nodes share."
            )
