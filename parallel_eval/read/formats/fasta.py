"""FASTA files as bins: a file's sequences are the members of one cluster."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from parallel_eval.data.columns import Text
from parallel_eval.data.wording import listed, printable
from parallel_eval.errors import InputError
from parallel_eval.kernels.scanner import MarkedLineScanner, Scanner
from parallel_eval.read.formats.text import MembersPart
from parallel_eval.read.io.files import File
from parallel_eval.read.io.window import Window
from parallel_eval.read.opening import Opened, Opening, Start
from parallel_eval.read.parts import BadRow, Batch, Chunk, Part, Schema, Selection
from parallel_eval.runtime.tuning import Tuning

SEQUENCE_LINE = re.compile(rb"[A-Za-z*.-]+\s*$")
_SUFFIXES = (".fa", ".fasta", ".fna", ".faa", ".fas", ".ffn", ".fsa")
# MetaBAT's and MaxBin's leftovers.
_NOT_A_BIN = re.compile(r"(^|[._-])(unbinned|tooshort|lowdepth|noclass)([._-]|$)", re.IGNORECASE)
_MOST_NAMED_FILES = 6


def is_fasta(start: Start) -> bool:
    has_mark = start.line(0).startswith(b">")
    if start.is_named(*_SUFFIXES):
        return has_mark or not start.lines
    return has_mark and bool(SEQUENCE_LINE.match(start.line(1)))


def open_bins(files: Sequence[File], opening: Opening) -> Opened:
    """Logs and the like lie beside the bins, and are left out. If no file looks like FASTA, the option said so."""
    fasta_files = [file for file in files if is_fasta(Start.of(file))] or files
    bins = {file.path: file for file in fasta_files if not _NOT_A_BIN.search(file.plain_name)}
    if not bins:
        raise InputError(
            f"{files[0].name}: no FASTA file here is a bin; unbinned, tooShort and lowDepth files are not."
        )
    # Two samples' folders may each hold a bin.1.fa.
    stems_differ = len(set(map(_stem, bins.values()))) == len(bins)
    parts: list[Part] = [FastaPart(file, _stem(file) if stems_differ else path) for path, file in bins.items()]
    others = [printable(Path(file.path).name) for file in files if file.path not in bins]
    return Opened(parts, [f"not read as bins: {listed(others, _MOST_NAMED_FILES)}"] if others else [])


def _stem(file: File) -> str:
    name = Path(file.plain_name)
    return name.stem if name.suffix.lower() in _SUFFIXES else name.name


class FastaPart(MembersPart):
    """One bin. An id is a sequence's name up to the first blank."""

    def __init__(self, file: File, label: str) -> None:
        super().__init__(file, Schema("fasta"), member_marks=b">")
        self._label = os.fsencode(label)

    def scanner(self, chunk: Chunk, selection: Selection, tuning: Tuning) -> Scanner:
        return MarkedLineScanner(ord(">"), tuning.batch_rows)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk, selection: Selection) -> Batch:
        (names,) = scanner.spans[:, :rows]
        ids = Text(window.data, names).cut_at(b" \t")
        if not ids.lengths().all():
            raise BadRow(int(scanner.lines[ids.lengths().argmin()]), "this sequence has no name.")
        return selection.batch({0: ids, 1: Text.repeated(self._label, rows)}, scanner.lines[:rows])
