"""Formats that list each cluster's members: CD-HIT's .clstr, one cluster a line, and FASTA files as bins."""

from __future__ import annotations

import os
import re
from pathlib import Path

import numpy as np

from parallel_eval.data.columns import Text
from parallel_eval.data.wording import printable
from parallel_eval.errors import InputError
from parallel_eval.kernels.scanner import ClstrScanner, GroupScanner, MarkedLineScanner, Scanner
from parallel_eval.read.formats.text import TextPart, Window, text_start
from parallel_eval.read.io.files import File
from parallel_eval.read.source import BadRow, Batch, Chunk, Part, Selection
from parallel_eval.runtime.tuning import Tuning

FASTA_SUFFIXES = (".fa", ".fasta", ".fna", ".faa", ".fas", ".ffn", ".fsa")
# MetaBAT's and MaxBin's leftovers.
_NOT_A_BIN = re.compile(r"(^|[._-])(unbinned|tooshort|lowdepth|noclass)([._-]|$)", re.IGNORECASE)
_MOTHUR = re.compile(rb"swarm_\d+\t\d+\t")


class _Members(TextPart):
    """A file whose scanner gives an id and a cluster for each member."""

    selection = Selection(0, (1,))

    def __init__(self, file: File, once_a_member: bytes) -> None:
        head, length = file.head_and_length(1 << 16)
        super().__init__(file, text_start(head))
        self.estimated_rows = (sum(head.count(byte) for byte in once_a_member) + 1) * length // max(len(head), 1)


class ClstrPart(_Members):
    format = "clstr"
    numbered_labels = True

    def __init__(self, file: File) -> None:
        super().__init__(file, b",")

    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner:
        return ClstrScanner(self.is_first(chunk), tuning.batch_rows)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch:
        ids, clusters = scanner.spans[:, :rows]
        return self.selection.batch({0: Text(window.data, ids), 1: clusters.view(np.int64)}, scanner.lines[:rows])


class GroupsPart(_Members):
    """A cluster's label is its line number."""

    format = "groups"
    numbered_labels = needs_line_numbers = True

    def __init__(self, file: File, separator: bytes | None) -> None:
        text = b"\n".join(line.strip() for line in file.head().splitlines() if not line.startswith(b"#"))
        mothur = _MOTHUR.match(text)
        # Ids may hold blanks in a file with tabs, and commas in a file with blanks.
        separator = separator or (b"\t" if b"\t" in text else b"," if b"," in text and b" " not in text else b" ")
        if separator == b" " and b", " in text:
            separator = b","
        self._separators = (b",", b"\t") if mothur else (b" \t" if separator == b" " else separator, b"")
        super().__init__(file, b"".join(self._separators) + b"\n")
        self.details = ("swarm's mothur layout" if mothur else "one cluster a line",)
        if mothur:
            self.start += mothur.end()
            self.splittable = False

    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner:
        return GroupScanner(*self._separators, tuning.batch_rows)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch:
        ids, groups = scanner.spans[:, :rows]
        labels = groups.view(np.int64) + (chunk.first_place + 1)
        return self.selection.batch({0: Text(window.data, ids), 1: labels}, scanner.lines[:rows])


class FastaPart(_Members):
    """One bin. An id is a sequence's name up to the first blank."""

    format = "fasta"

    def __init__(self, file: File, label: str) -> None:
        super().__init__(file, b">")
        self._label = os.fsencode(label)

    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner:
        return MarkedLineScanner(ord(">"), tuning.batch_rows)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch:
        ids = Text(window.data, scanner.spans[0, :rows]).cut_at(b" \t")
        if not ids.lengths().all():
            raise BadRow(int(scanner.lines[ids.lengths().argmin()]), "this sequence has no name.")
        return self.selection.batch({0: ids, 1: Text.repeated(self._label, rows)}, scanner.lines[:rows])


def open_bins(files: list[File], is_fasta: list[bool]) -> tuple[list[Part], list[str]]:
    """The bins among the files, and notes on those that are left out."""
    stems = [_stem(file) for file in files]
    leftover = [bool(_NOT_A_BIN.search(file.plain_name)) for file in files]
    bins = [at for at in range(len(files)) if is_fasta[at] and not leftover[at]]
    if not bins:
        raise InputError(
            f"{files[0].name}: no FASTA file here is a bin; unbinned, tooShort and lowDepth files are not."
        )
    # Two samples' folders may each hold a bin.1.fa.
    distinct = len({stems[at] for at in bins}) == len(bins)
    parts: list[Part] = [FastaPart(files[at], stems[at] if distinct else files[at].path) for at in bins]
    others = [printable(Path(file.path).name) for at, file in enumerate(files) if leftover[at] or not is_fasta[at]]
    return parts, [f"not read as bins: {', '.join(others[:6])}{', ...' * (len(others) > 6)}"] * bool(others)


def _stem(file: File) -> str:
    name = Path(file.plain_name)
    return name.stem if name.suffix.lower() in FASTA_SUFFIXES else name.name
