"""What all text formats share: byte ranges, and a sliding window that feeds a scanner.

A chunk owns the lines that start after its first byte and no later than just past its last.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from parallel_eval.data.wording import quoted
from parallel_eval.kernels.scanner import Scanner, find_line_end
from parallel_eval.read.io import bgzf
from parallel_eval.read.io.files import UTF8_BOM, File, Stream
from parallel_eval.read.source import BadRow, Batch, Chunk, Misplaced, Part, Tally, even_ranges
from parallel_eval.runtime.tuning import Tuning

MAX_ROW = 16 << 20
RAGGED, UNCLOSED_QUOTE, LONG_FIELD, NO_ID, STRADDLE, MALFORMED = range(1, 7)  # as in kernels/scanner.pxd
_ENDLESS = 1 << 62


class RowTooLong(Exception):
    pass


class Window:
    """The unread text in data[position:end]."""

    def __init__(self, stream: Stream, length: int, available: int, block_bytes: int) -> None:
        """The chunk is `length` bytes long, and its last row may reach up to `available`."""
        self.stream, self.length, self._available = stream, length, available
        self.data = np.empty(max(min(block_bytes, available + 1), 2), np.uint8)
        self.position = self.end = self._origin = 0
        self.at_end = False
        self.refill()

    @property
    def offset(self) -> int:
        return self._origin + self.position

    @property
    def limit(self) -> int:
        """The last position at which a line that the chunk owns can start."""
        return self.length - self._origin

    def refill(self) -> None:
        rest = self.data[self.position : self.end]
        if len(rest) == len(self.data):
            if len(rest) >= MAX_ROW:
                raise RowTooLong
            self.data = np.empty(2 * len(rest), np.uint8)
        self.data[: len(rest)] = rest
        self._origin, self.position, self.end = self.offset, 0, len(rest)
        while self.end < len(self.data) and not self.at_end:
            wanted = min(len(self.data), self._available - self._origin)
            count = self.stream.readinto(self.data[self.end : wanted].data) if wanted > self.end else 0
            self.end += count
            self.at_end = count == 0

    def line_pieces(self) -> Iterator[memoryview]:
        """Passes the rest of the current line, however long, and yields its text."""
        while True:
            stop, following = find_line_end(self.data, self.position, self.end, self.at_end)
            yield self.data[self.position : stop].data
            if following >= 0:
                self.position = following
                return
            self.position = stop
            self.refill()

    def skip_line(self) -> None:
        for _ in self.line_pieces():
            if self.position > self.limit:
                return


class TextPart(Part):
    """The text of a file from byte `start`, to `stop` or to its end."""

    unit = "line"
    splittable = True

    def __init__(self, file: File, start: int, stop: int | None = None) -> None:
        self.file: File = file
        self.name, self.start, self.stop = file.name, start, stop
        self.size = file.size if stop is None else stop - start
        self.uses_arrow = file.is_encoded

    @property
    def in_blocks(self) -> bool:
        return self.file.compression == "BGZF" and not self.file.utf16 and self.stop is None and self.splittable

    @property
    def is_streamed(self) -> bool:
        return not self.splittable or (self.file.is_encoded and not self.in_blocks)

    def chunks(self, size: int) -> list[Chunk]:
        if self.is_streamed:
            # The samples of one stream go to one rank, which can then carry on where it stopped.
            return [Chunk(self.start, self.start, self.size, rank=None if self.stop is None else 0, in_quotes=False)]
        if self.in_blocks:
            ranges = even_ranges(self._first_free_block(), self.file.size, size)
            ranges[0] = (0, ranges[0][1])
        else:
            ranges = even_ranges(self.start, self.file.size if self.stop is None else self.stop, size)
        return [
            Chunk(start, stop, stop - start, in_quotes=False if len(ranges) == 1 else None) for start, stop in ranges
        ]

    def _first_free_block(self) -> int:
        """Where a second chunk may start: after the blocks that hold the header."""
        passed = 0
        with self.file.reading():
            for offset, length in bgzf.blocks(self.file.path, 0, self.file.size):
                if passed > self.start:
                    return offset
                passed += length
        return self.file.size

    def is_first(self, chunk: Chunk) -> bool:
        return chunk.start == (0 if self.in_blocks else self.start)

    @contextmanager
    def window(self, chunk: Chunk, tuning: Tuning) -> Iterator[Window]:
        """A window at the start of the first line that the chunk owns."""
        if self.in_blocks:
            with self.file.reading():
                blocks = list(bgzf.blocks(self.file.path, chunk.start, chunk.stop))
            header = self.start if self.is_first(chunk) else 0
            opened = closing(Stream(self.file, blocks[0][0] if blocks else 0))
            length, available = sum(length for _, length in blocks) - header, _ENDLESS if blocks else 0
        else:
            header, stop = 0, self.stop if self.stop is not None or self.file.is_encoded else self.file.size
            opened = self.file.stream_from(chunk.start, keep=self.stop is not None)  # type: ignore[assignment]
            available = _ENDLESS if stop is None else stop - chunk.start
            length = available if self.is_streamed else chunk.stop - chunk.start
        with opened as stream:
            stream.skip_to(header)
            window = Window(stream, length, available, tuning.block_bytes)
            if not self.is_first(chunk):
                window.skip_line()
            yield window

    def batches(self, chunk: Chunk, tally: Tally, tuning: Tuning) -> Iterator[Batch]:
        with self.window(chunk, tuning) as window:
            self.skip_foreign_lines(window, chunk)
            scanner, first = self.scanner(chunk, tuning), window.offset
            while not scanner.finished:
                rows = scanner.scan(window.data, window.position, window.end, window.limit, window.at_end)
                window.position, tally.places = scanner.position, scanner.line
                if window.length < _ENDLESS:
                    tally.done = min(window.offset / max(window.length, 1), 1)
                else:
                    tally.done = window.stream.raw_offset() / self.file.size
                if rows:
                    yield self.batch(scanner, window, rows, chunk)
                if scanner.fault == STRADDLE:
                    raise Misplaced
                if scanner.fault:
                    raise self.fault(scanner, window.data[window.position : window.end][:400].tobytes())
                if rows < len(scanner.lines) and not scanner.finished:
                    try:
                        window.refill()
                    except RowTooLong:
                        raise BadRow(scanner.line, "this row is longer than 16 MiB, the limit.") from None
            if window.length < _ENDLESS:
                tally.bytes_owed = window.length - (window.offset - first - scanner.skipped)

    def skip_foreign_lines(self, window: Window, chunk: Chunk) -> None:
        """Passes lines that belong to a row of an earlier chunk."""

    def fault(self, scanner: Scanner, text: bytes) -> BadRow:
        return BadRow(scanner.line, self.explain(scanner, quoted(text.splitlines()[0] if text else b"")))

    def explain(self, scanner: Scanner, line: str) -> str:
        if scanner.fault == LONG_FIELD:
            return f"a value is longer than 1 MiB, the limit: {line}. Is this the right file and format?"
        return f"{line} is not a line of the {self.format} format. Is the file damaged, or of another format?"

    @abstractmethod
    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner: ...

    @abstractmethod
    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch: ...


def text_start(head: bytes) -> int:
    return len(UTF8_BOM) if head.startswith(UTF8_BOM) else 0
