"""The .uc of vsearch, usearch and swarm: ten fields a row, of which the first says what the row is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from parallel_eval.data.columns import Column, Text
from parallel_eval.kernels.scanner import Scanner
from parallel_eval.read.formats.delimited import DelimitedPart
from parallel_eval.read.formats.text import has_text, text_start
from parallel_eval.read.io.files import File
from parallel_eval.read.io.window import Window
from parallel_eval.read.opening import Opened, Opening, Start, open_each
from parallel_eval.read.parts import ID_AND_LABEL, Batch, Chunk, Schema, Selection
from parallel_eval.read.sniff.layout import Layout
from parallel_eval.runtime.tuning import Tuning

_ROW = re.compile(rb"[SHCN]\t[\d*]+\t[\d*]+\t[\d.*]+\t[-+.*]\t([^\t]*\t){4}[^\t]*$")
_WIDTH = 10
_KIND, _CLUSTER, _ID = 0, 1, 8


def is_uc(start: Start) -> bool:
    return bool(_ROW.match(start.line(0)))


def open_uc(files: Sequence[File], opening: Opening) -> Opened:
    return open_each(files, lambda file: UcPart(file) if has_text(file) else None)


class UcPart(DelimitedPart):
    """S and H rows are members. C rows repeat the centroids, and N rows found no cluster."""

    has_numbered_labels = True

    def __init__(self, file: File) -> None:
        head, length = file.head_and_length()
        super().__init__(file, Layout(b"\t", _WIDTH, text_start(head), line=0))
        self.schema = Schema("uc", fixed=ID_AND_LABEL)
        self.estimated_rows = head.count(b"\n") * length // max(len(head), 1)

    def scanner(self, chunk: Chunk, selection: Selection, tuning: Tuning) -> Scanner:
        return super().scanner(chunk, Selection(_ID, (_KIND, _CLUSTER)), tuning)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk, selection: Selection) -> Batch:
        kinds, clusters, ids = (Text(window.data, spans[:rows]) for spans in scanner.spans)
        kind = kinds.first_bytes()
        is_member = kind != ord("C")
        columns: dict[int, Column] = {0: ids[is_member].cut_at(b" "), 1: clusters.only(kind != ord("N"))[is_member]}
        return selection.batch(columns, scanner.lines[:rows][is_member])
