"""Ready matrices: saved ones, K×S text or .npy, and text with one cell a row. Each is a source of cells."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parallel_eval.data.codes import LabelRules
from parallel_eval.errors import InputError
from parallel_eval.read.formats import grid
from parallel_eval.read.formats.columnar import MemoryPart
from parallel_eval.read.formats.npy import NpyPart
from parallel_eval.read.formats.table import open_table
from parallel_eval.read.io.files import File, input_name
from parallel_eval.read.registry import open_binary, open_files
from parallel_eval.read.sniff.names import plain
from parallel_eval.read.source import Part, Selection, Source
from parallel_eval.request.options import Data, InMemory, Options, Side
from parallel_eval.runtime.memory.allocation import check_master_can_hold

SAVED_KEY, SAVED_VERSION = b"parallel_eval.matrix", 1
_BYTES_PER_CELL = 64  # while a K×S matrix is turned into cells
_FROM_R = {"var1": "cluster", "var2": "class", "freq": "count"}  # as.data.frame(table(clusters, classes))
_CELL_COLUMNS = ["cluster", "class", "count"]


class HeldCells(NamedTuple):
    """A ConfusionMatrix's content: an Arrow table in the saved form, whose cells may repeat."""

    cells: Any
    not_in_gold: int
    classless: int


@dataclass
class ReadyMatrix:
    name: str
    source: Source
    position: int = 0
    sample: str | None = None
    not_in_gold: int = 0
    classless: int = 0


def open_matrices(data: Data, options: Options) -> list[ReadyMatrix]:
    """The matrices to score: those of one clustering and sample are summed by label."""
    exact, usual = (LabelRules(), LabelRules()), (options.gold_side.rules(), options.clustered_side.rules())
    if isinstance(data, InMemory):
        if not isinstance(data.value, HeldCells):
            source = Source(data.name, "matrix", [grid.from_object(data.name, data.value)], usual)
            return [ReadyMatrix(data.name, source, classless=options.unclustered_count)]
        cells, not_in_gold, classless = data.value
        part = MemoryPart(data.name, cells.columns, cells.column_names)
        part.selection = _cell_selection(cells.column_names) or Selection()
        return [ReadyMatrix(data.name, Source(data.name, "matrix", [part], exact), 0, None, not_in_gold, classless)]
    name = input_name(data)
    found: dict[tuple[int, str | None], ReadyMatrix] = {}
    for file, kind in open_files(data, Side("matrix")):
        for entry, opened in _open_file(file, kind, options.memory_bytes()):
            rules = exact if entry else usual
            key = entry.get("position", 0), entry.get("sample")
            matrix = found.setdefault(
                key, ReadyMatrix(entry.get("name", name), Source(name, "matrix", [], rules), *key)
            )
            parts = matrix.source.parts
            if parts and (opened.selection.weight is None) == matrix.source.has_weights:
                raise InputError(
                    f"Of {parts[0].name} and {opened.name}, only one has weights, so they cannot be summed."
                )
            if rules != matrix.source.rules:
                raise InputError(f"Of {parts[0].name} and {opened.name}, only one is a saved matrix. Save both first.")
            opened.file = file
            parts.append(opened)
            matrix.name = matrix.name if matrix.name == entry.get("name") else name
            matrix.not_in_gold += entry.get("not_in_gold", 0)
            matrix.classless += entry.get("unclustered_count", 0)
    for matrix in found.values():
        matrix.classless += options.unclustered_count
        if matrix.classless and options.unclustered != "drop":
            raise InputError(f"{name} does not hold the unclustered objects' classes, which --unclustered needs.")
    return list(found.values())


def _cell_selection(names: list[str] | None) -> Selection | None:
    known = [_FROM_R.get(plain(name), plain(name)) for name in names or []]
    if not set(_CELL_COLUMNS) <= set(known):
        return None
    clusters, classes, counts = map(known.index, _CELL_COLUMNS)
    return Selection(None, (classes, clusters), known.index("weight") if "weight" in known else None, counts)


def _open_file(file: File, kind: str, budget: int | None) -> list[tuple[dict[str, Any], Part]]:
    """Each matrix in the file, with what a saved one says of itself."""
    if kind == "npy":
        check_master_can_hold(file.name, budget, _BYTES_PER_CELL * NpyPart(file).estimated_rows)
        with file.reading():
            return [({}, grid.from_array(file.name, np.load(file.path)))]
    if kind in ("parquet", "arrow"):
        part = open_binary(file, kind, Side("matrix"))
        selection = _cell_selection(part.names)
        if selection is None:
            raise InputError(f"{file.name} is no matrix: it lacks the columns cluster, class and count.")
        part.selection = selection
        saved = getattr(part, "metadata", {}).get(SAVED_KEY)
        return [({}, part)] if saved is None else _saved_matrices(file, part, saved)
    opened = open_table(file, Side("matrix", labels=(*_CELL_COLUMNS, *_FROM_R)))
    if opened is None:
        raise InputError(f"{file.name} has no rows of counts.")
    table = opened[0]
    if selection := _cell_selection(table.names):
        return [({}, table.selecting(selection))]
    check_master_can_hold(file.name, budget, 3 * table.size + _BYTES_PER_CELL * table.estimated_rows * table.width)
    return [({}, grid.from_text(table))]


def _saved_matrices(file: File, whole: Any, metadata: bytes) -> list[tuple[dict[str, Any], Part]]:
    with file.reading():
        saved = json.loads(metadata)
        if saved["format_version"] > SAVED_VERSION:
            raise InputError(f"{file.name} has matrix format {saved['format_version']}, from a later release. Upgrade.")
        matrices = []
        for entry in saved["matrices"]:
            part = whole.selecting(whole.selection)
            part.group_rows = {group: whole.group_rows[group] for group in range(*entry["row_groups"])}
            part.estimated_rows, part.details = sum(part.group_rows.values()), ("saved matrix",)
            matrices.append((entry, part))
        if sum(part.estimated_rows for _, part in matrices) != whole.estimated_rows:
            raise ValueError("its row groups were rewritten")
    return matrices
