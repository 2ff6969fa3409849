"""The index that samtools makes of a FASTA or FASTQ file, for the lengths in its second column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from parallel_eval.errors import InputError
from parallel_eval.read.formats.delimited import DelimitedPart
from parallel_eval.read.formats.table import open_tables
from parallel_eval.read.formats.text import text_start
from parallel_eval.read.io.files import File
from parallel_eval.read.opening import Opened, Opening, Start, open_each
from parallel_eval.read.parts import Schema, Selection
from parallel_eval.read.sniff.layout import Layout

_ROW = re.compile(rb"[^\t]+\t(\d{1,19})\t(\d{1,19})\t(\d{1,19})\t(\d{1,19})(?:\t\d+)?\s*$")
_COLUMNS = ("NAME", "LENGTH", "OFFSET", "LINEBASES", "LINEWIDTH", "QUALOFFSET")
_COMPARED_ROWS = 20


def is_fai(start: Start) -> bool:
    """By its name, or by numbers that describe sequences lying one after another."""
    if start.is_named(".fai"):
        return bool(_ROW.match(start.line(0)))
    matches = [_ROW.match(line) for line in start.lines[:_COMPARED_ROWS]]
    rows = [tuple(map(int, match.groups())) for match in matches if match]
    if len(rows) < max(len(matches), 2):
        return False
    lines_have_ends = all(width - bases in (1, 2) for _, _, bases, width in rows)
    return lines_have_ends and all(offset + length < after[1] for (length, offset, _, _), after in pairwise(rows))


def open_fai(files: Sequence[File], opening: Opening) -> Opened:
    """Whoever names a column reads it as the table that it is."""
    if opening.side.named_columns:
        return open_tables(files, opening)
    if not opening.wants_weights:
        raise InputError(f"{files[0].name} is a FASTA index, which holds lengths and no labels. Give it to --weights.")
    return open_each(files, FaiPart)


class FaiPart(DelimitedPart):
    def __init__(self, file: File) -> None:
        start = Start.of(file)
        head, length = file.head_and_length()
        names = _COLUMNS[: start.line(0).rstrip().count(b"\t") + 1]
        super().__init__(file, Layout(b"\t", len(names), text_start(head), line=0))
        self.schema = Schema("fai", len(names), names, fixed=Selection(id=0, weight=1))
        self.estimated_rows = (head.count(b"\n") + 1) * length // len(head)
