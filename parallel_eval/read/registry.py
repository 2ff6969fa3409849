"""Recognises a file's format and opens it. A new format needs a line in `recognise` and one in `_open_part`."""

from __future__ import annotations

import re

from parallel_eval.data.wording import plural
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import ColumnarPart
from parallel_eval.read.formats.members import FASTA_SUFFIXES, ClstrPart, GroupsPart, open_bins
from parallel_eval.read.formats.npy import NpyPart
from parallel_eval.read.formats.table import TablePart, UcPart, check_is_text, open_table
from parallel_eval.read.io.files import UTF8_BOM, File, list_files
from parallel_eval.read.sniff.columns import Table, choose
from parallel_eval.read.source import Part, RowCounter, Selection
from parallel_eval.request.options import Side

_MAGIC = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow", b"\x93NUMPY": "npy", b"\x89HDF": "h5ad"}
_FIRST_LINES = {
    "bioboxes": re.compile(rb"@@SEQUENCEID|@(Version|SampleID|TaxonomyID|_\w+)\s*:", re.IGNORECASE),
    "clstr": re.compile(rb">Cluster \d+\s*$"),
    "uc": re.compile(rb"[SHCN]\t[\d*]+\t[\d*]+\t[\d.*]+\t[-+.*]\t([^\t]*\t){4}[^\t]*$"),
    "groups": re.compile(rb"swarm_\d+\t\d+\t"),
}
_SEQUENCE = re.compile(rb"[A-Za-z*.-]+\s*$")


def recognise(file: File) -> str:
    head = file.head(1 << 16)
    for magic, name in _MAGIC.items():
        if head.startswith(magic) and not file.is_encoded and (name != "parquet" or b"\0" in head or len(head) < 12):
            return name
    lines = [line for line in head.removeprefix(UTF8_BOM).splitlines()[:1000] if line.strip() and line[:1] != b"#"]
    first = lines[0] if lines else b""
    for name, pattern in _FIRST_LINES.items():
        if pattern.match(first) and (name != "clstr" or not lines[1:2] or not _SEQUENCE.match(lines[1])):
            return name
    name = file.plain_name.lower()
    if (first.startswith(b">") and lines[1:2] and _SEQUENCE.match(lines[1])) or (
        name.endswith(FASTA_SUFFIXES) and first[:1] in (b">", b"")
    ):
        return "fasta"
    return "groups" if name.endswith((".cmty.txt", ".swarms", ".mcl")) else "table"


def open_files(paths: tuple[str, ...], side: Side) -> list[tuple[File, str]]:
    files = [File.open(path) for path in list_files(paths)]
    seen: dict[tuple[int, int], File] = {}
    for file in files:
        if seen.setdefault(file.identity, file) is not file:
            raise InputError(f"{file.name} is given twice in one input, so its rows would count twice.")
    found = [(file, recognise(file)) for file in files]
    if side.format == "fasta" and any(name == "fasta" for _, name in found):
        return found
    return [(file, side.format or name) for file, name in found]


def open_parts(
    files: list[tuple[File, str]], side: Side, label_options: tuple[str, ...]
) -> tuple[list[Part], list[str]]:
    """The files as shards of one input, and notes on those that are left out."""
    formats = [name for _, name in files]
    if {"fasta", "clstr", "uc", "groups"} & set(formats) and (side.id or side.weight or any(side.labels)):
        raise InputError(f"{files[0][0].name} lists its clusters' members; it has no columns to choose from.")
    if "fasta" in formats:
        return open_bins([file for file, _ in files], [name == "fasta" for name in formats])
    parts: list[Part] = []
    for file, name in files:
        part, table = _open_part(file, name, side, parts[0] if parts else None)
        if part is None:
            continue
        if table is not None:
            part.selection, part.row_counter = _columns_of(table, side, label_options, parts[0] if parts else None)
        if parts and _kind(part) != _kind(parts[0]):
            raise InputError(
                f"{part.name} is not laid out like {parts[0].name}, so they cannot be shards of one input. "
                "To score several clusterings, repeat -c; to leave a file out, name the others."
            )
        parts.append(part)
    if not parts:
        raise InputError(f"{files[0][0].name} has no rows. Check that the tool that wrote it finished.")
    empty = len(files) - len(parts)
    return parts, [f"{plural(empty, 'file')} without rows"] * bool(empty)


def _kind(part: Part) -> tuple[bool, bool]:
    return part.selection.id is None, part.selection.weight is None


def _columns_of(
    table: Table, side: Side, label_options: tuple[str, ...], first: Part | None
) -> tuple[Selection, RowCounter | None]:
    if first is not None and table.width == first.width and table.names in (None, first.names):
        return first.selection, first.row_counter
    return choose(table, side, label_options)


def _open_part(file: File, name: str, side: Side, first: Part | None) -> tuple[Part | None, Table | None]:
    if name == "table":
        return open_table(file, side, first if isinstance(first, TablePart) else None) or (None, None)
    if name in ("clstr", "uc", "groups"):
        head = file.head(4096)
        check_is_text(file, head)
        if not head.strip():
            return None, None
        if name == "groups":
            return GroupsPart(file, side.separator_byte()), None
        return ClstrPart(file) if name == "clstr" else UcPart(file, side.role), None
    part = open_binary(file, name, side)
    return (part, part.table()) if part.estimated_rows else (None, None)


def open_binary(file: File, name: str, side: Side) -> ColumnarPart:
    if name == "npy":
        return NpyPart(file, as_table=bool(side.id or side.weight or any(side.labels)))
    if name == "h5ad":
        from parallel_eval.read.formats.h5ad import H5adPart

        return H5adPart(file)
    if name not in ("parquet", "arrow"):
        raise InputError(f"{file.name} is in the {name} format, which cannot be mixed with others in one input.")
    from parallel_eval.read.formats.arrow import IpcPart, ParquetPart

    if name == "arrow":
        return IpcPart(file)
    part = ParquetPart(file)
    part.add_partition_keys([label for label in side.labels if label])
    return part
