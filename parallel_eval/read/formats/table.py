"""Delimited text, and vsearch's .uc, which is a table with rows to leave out."""

from __future__ import annotations

import re
from functools import cache

import numpy as np

from parallel_eval.data.codes import MISSING_WORDS
from parallel_eval.data.columns import Column, Text
from parallel_eval.data.wording import plural
from parallel_eval.errors import InputError
from parallel_eval.kernels.scanner import Scanner
from parallel_eval.kernels.table import TableScanner
from parallel_eval.read.formats import quotes
from parallel_eval.read.formats.text import MAX_ROW, NO_ID, RAGGED, UNCLOSED_QUOTE, TextPart, Window, text_start
from parallel_eval.read.io.files import HEAD_BYTES, File
from parallel_eval.read.sniff.columns import Table
from parallel_eval.read.sniff.header import Hints
from parallel_eval.read.sniff.layout import MAX_COLUMNS, SEPARATORS, Layout, recognise
from parallel_eval.read.source import Batch, Chunk, Selection
from parallel_eval.request.options import Side
from parallel_eval.runtime.tuning import Tuning

_LINE_END = re.compile(rb"[\r\n]+")


class TablePart(TextPart):
    format = "table"
    quoting = hash_is_data = True

    def __init__(self, file: File, layout: Layout, role: str, stop: int | None = None) -> None:
        super().__init__(file, layout.start, stop)
        self.layout, self.role = layout, role
        self.width, self.names, self.first_place = layout.width, layout.names, layout.line + 1
        self.selection, self.estimated_rows = Selection(), 0

    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner:
        wanted = self.selection.columns()
        return TableScanner(
            self.layout.separator,
            self.width,
            wanted,
            max(1, min(tuning.batch_rows, tuning.block_bytes // (2 * self.width))),
            id_column=-1 if self.selection.id is None else self.selection.id,
            # Shards joined by `cat` repeat their header.
            header=self.layout.header if self.width > 1 else b"",
            quoting=self.quoting,
            hash_is_data=self.hash_is_data,
            watch_limit=chunk.in_quotes is None,
            method="vector" if tuning.vector_scan else "portable",
        )

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch:
        spans = zip(self.selection.columns(), scanner.spans, strict=True)
        return self.selection.batch(
            {at: Text(window.data, column[:rows]) for at, column in spans}, scanner.lines[:rows]
        )

    def skip_foreign_lines(self, window: Window, chunk: Chunk) -> None:
        if chunk.in_quotes:
            quotes.skip_open_row(window, self.layout.separator)

    def ends_in_quotes(self, chunk: Chunk, tuning: Tuning) -> tuple[bool, bool]:
        with self.window(chunk, tuning) as window:
            return quotes.ends_in_quotes(window, self.layout.separator) if self.quoting else (False, False)

    def explain(self, scanner: Scanner, line: str) -> str:
        if scanner.fault == RAGGED:
            remedy = "Mend or remove the row"
            if scanner.fields > self.width and self.quoting:
                remedy += ", and put quotes around values that hold the separator"
            if self.format == "table" and self.role in ("clustered", "gold") and not self.names:
                remedy += f". If each line is a cluster, give --{self.role}-format groups"
            return f"{plural(scanner.fields, 'field')} where the table has {self.width}: {line}. {remedy}."
        if scanner.fault == UNCLOSED_QUOTE:
            return f"a quote in {line} is not closed within 1 MiB, or not at the end of a field. Close or remove it."
        if scanner.fault == NO_ID:
            return f"the id is empty in {line}. Mend or remove the row."
        return super().explain(scanner, line)

    def scan_text(self, text: bytes, at_end: bool, columns: list[int]) -> list[Text]:
        """Whole columns of `text`, which starts at the first data row. A fault in it is reported at once."""
        data = np.frombuffer(bytearray(text + b"\n"), np.uint8)
        capacity = text.count(b"\n") + (0 if b"\n" in text[:4096] else text.count(b"\r")) + 2
        scanner = TableScanner(self.layout.separator, self.width, columns, capacity, header=self.layout.header)
        rows = scanner.scan(data, 0, len(text), len(text), at_end)
        if scanner.fault:
            fault = self.fault(scanner, text[scanner.position :][:400])
            raise InputError(f"{self.name}, line {self.first_place + fault.place}: {fault.problem}")
        return [Text(data, spans[:rows]) for spans in scanner.spans]


def check_is_text(file: File, head: bytes) -> None:
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{file.name} is a zip archive or a spreadsheet. Unpack it, or save the sheet as CSV.")
    if b"\0" in head[:4096]:
        raise InputError(
            f"{file.name} holds NUL bytes, so it is neither a text table nor a binary format that is known here. "
            "Save it as UTF-8 text, Parquet or .npy (the last two without further compression)."
        )


def _hints(side: Side, first_shard: TablePart | None) -> Hints:
    asked = [name for name in (side.id, side.weight, *side.labels) if name]
    names = [name for name in asked if not name.isdecimal()] + ((first_shard and first_shard.names) or [])
    rules = side.rules()
    return Hints(
        frozenset(name.casefold() for name in names if name),
        side.header,
        side.separator_byte(),
        missing=MISSING_WORDS + rules.words,
        has_columns=side.role not in ("clustered", "gold") or len(asked) > 1 or any(map(str.isdecimal, asked)),
        has_lineages=bool(side.depth),
        guess_header=first_shard is None and side.role != "matrix",
    )


def open_table(file: File, side: Side, first_shard: TablePart | None = None) -> tuple[TablePart, Table] | None:
    """The table with no columns selected yet, or None if the file holds no row."""
    hints = _hints(side, first_shard)
    # A short shard may show too little for its separator to be recognised.
    if first_shard and hints.separator is None and first_shard.layout.separator in file.head(1 << 16):
        hints = hints._replace(separator=first_shard.layout.separator)
    for limit in (HEAD_BYTES, 3 * MAX_ROW):
        head, length = file.head_and_length(limit)
        check_is_text(file, head)
        skipped, at_end = text_start(head), len(head) < limit
        layout = recognise(head[skipped:], at_end, hints)
        if at_end or (layout and len(_LINE_END.split(head[layout.start :], 4)) > 4):
            break
    if layout is None:
        if not any(line.strip(b' \t,;|"') and not line.startswith(b"#") for line in head[skipped:].splitlines()):
            if at_end:
                return None
            raise InputError(f"{file.name} has only comments and empty rows in its first 48 MiB.")
        layout = Layout(b"", 1, 0, 0)  # its first row is faulty, which the sample's scan reports
    if layout.width > MAX_COLUMNS:
        raise InputError(
            f"{file.name} has more than {MAX_COLUMNS:,} columns, the limit. "
            f"If each line is a cluster, give {side.option('format')} groups."
        )
    part = TablePart(file, layout, side.role)
    part.start += skipped
    text = head[part.start :]

    @cache
    def sample(column: int) -> Column:
        return part.scan_text(text, at_end, [column])[0]

    rows = len(sample(0))
    if at_end and not rows:
        return None
    part.estimated_rows = rows if at_end else (rows + 1) * (length - part.start) // max(len(text), 1)
    name = SEPARATORS.get(layout.separator, layout.separator.decode(errors="replace"))
    part.details = (
        f"{name}-separated" if layout.separator else "one column",
        f"header {'in a comment' if layout.header_is_comment else 'row'}" if layout.names else "no header",
        *[f"{plural(layout.titles, 'title or comment line')} skipped"] * bool(layout.titles),
    )
    return part, Table(file.name, layout.width, layout.names, sample, layout.header_is_comment)


def read_whole(part: TablePart) -> list[Text]:
    """Every column of a table that the master needs whole: a tree or a K×S matrix."""
    with part.file.stream_from(part.start) as stream:
        text = b"".join(iter(lambda: stream.read(MAX_ROW), b""))
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return part.scan_text(text, True, list(range(part.width)))


class UcPart(TablePart):
    """S and H rows are members. C rows repeat the centroids, and N rows found no cluster."""

    format = "uc"
    quoting = hash_is_data = False
    numbered_labels = True
    _KIND, _CLUSTER, _ID = 0, 1, 8

    def __init__(self, file: File, role: str) -> None:
        head, length = file.head_and_length()
        super().__init__(file, Layout(b"\t", 10, text_start(head), 0), role)
        self.selection = Selection(self._ID, (self._CLUSTER,))
        self.estimated_rows = head.count(b"\n") * length // max(len(head), 1)

    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner:
        return TablePart.scanner(self.selecting(Selection(self._ID, (self._KIND, self._CLUSTER))), chunk, tuning)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch:
        kinds, clusters, ids = (Text(window.data, spans[:rows]) for spans in scanner.spans)
        kind = kinds.first_bytes()
        keep = kind != ord("C")
        columns: dict[int, Column] = {
            self._ID: ids[keep].cut_at(b" "),
            self._CLUSTER: clusters.only(kind != ord("N"))[keep],
        }
        return self.selection.batch(columns, scanner.lines[:rows][keep])
