"""CD-HIT's .clstr: a `>Cluster` line, and then a line for each member."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parallel_eval.data.columns import Text
from parallel_eval.kernels.scanner import Scanner
from parallel_eval.kernels.sequences import ClstrScanner
from parallel_eval.read.formats.text import MembersPart, has_text
from parallel_eval.read.io.files import File
from parallel_eval.read.io.window import Window
from parallel_eval.read.opening import Opened, Opening, check_wants_labels, open_each
from parallel_eval.read.parts import Batch, Chunk, Schema, Selection
from parallel_eval.runtime.tuning import Tuning

_CUT_ID_LENGTH = 19


def open_clstr(files: Sequence[File], opening: Opening) -> Opened:
    check_wants_labels(files, opening, "clstr")
    return open_each(files, lambda file: ClstrPart(file) if has_text(file) else None)


class ClstrPart(MembersPart):
    has_numbered_labels = True

    def __init__(self, file: File) -> None:
        super().__init__(file, Schema("clstr"), member_marks=b",")

    def scanner(self, chunk: Chunk, selection: Selection, tuning: Tuning) -> Scanner:
        return ClstrScanner(self.is_first(chunk), tuning.batch_rows)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk, selection: Selection) -> Batch:
        ids, clusters = scanner.spans[:, :rows]
        return selection.batch({0: Text(window.data, ids), 1: clusters.view(np.int64)}, scanner.lines[:rows])

    def hint_about_id(self, name: bytes) -> str | None:
        if len(name) == _CUT_ID_LENGTH:
            return f"CD-HIT cuts ids to {_CUT_ID_LENGTH} characters; run it with -d 0."
        return None
