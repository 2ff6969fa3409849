"""Ready matrices: saved ones, K×S text or .npy, and text with one cell a row. Each is a source of cells."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from parallel_eval.codes import LabelRules
from parallel_eval.columns import Array, Column, Text, real_numbers, value_at, whole_numbers, why_not_whole
from parallel_eval.errors import InputError, quoted
from parallel_eval.options import Data, InMemory, Options, Side
from parallel_eval.read.columnar import MemoryPart
from parallel_eval.read.convert import to_column
from parallel_eval.read.files import File, input_name
from parallel_eval.read.formats import open_binary, open_files
from parallel_eval.read.layout import recognise
from parallel_eval.read.names import is_usual, plain
from parallel_eval.read.source import Part, Selection, Source
from parallel_eval.read.table import TablePart, check_is_text, open_table, read_whole
from parallel_eval.read.text import MAX_ROW, text_start

SAVED_KEY, SAVED_VERSION = b"parallel_eval.matrix", 1
_CELL_COLUMNS = ["cluster", "class", "count"]
_MARGINS = (b"all", b"sum", b"total")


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
    exact = (LabelRules(), LabelRules())
    if isinstance(data, InMemory):
        if not isinstance(data.value, HeldCells):
            part = _from_array(data.name, np.asarray(data.value))
            return [
                ReadyMatrix(data.name, Source(data.name, "matrix", [part], exact), classless=options.unclustered_count)
            ]
        cells, not_in_gold, classless = data.value
        part = MemoryPart(data.name, cells.columns, cells.column_names)
        part.selection = _cell_selection(cells.column_names) or Selection()
        return [ReadyMatrix(data.name, Source(data.name, "matrix", [part], exact), 0, None, not_in_gold, classless)]
    name, usual = input_name(data), (options.gold_side.rules(), options.clustered_side.rules())
    found: dict[tuple[int, str | None], ReadyMatrix] = {}
    for file, kind in open_files(data, Side("matrix")):
        for entry, opened in _open_file(file, kind):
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
    known = [plain(name) for name in names or []]
    if not set(_CELL_COLUMNS) <= set(known):
        return None
    clusters, classes, counts = map(known.index, _CELL_COLUMNS)
    return Selection(None, (classes, clusters), known.index("weight") if "weight" in known else None, counts)


def _open_file(file: File, kind: str) -> list[tuple[dict[str, Any], Part]]:
    """Each matrix in the file, with what a saved one says of itself."""
    if kind == "npy":
        with file.reading():
            return [({}, _from_array(file.name, np.load(file.path)))]
    if kind in ("parquet", "arrow"):
        part = open_binary(file, kind, Side("matrix"))
        selection = _cell_selection(part.names)
        if selection is None:
            raise InputError(f"{file.name} is no matrix: it lacks the columns cluster, class and count.")
        part.selection = selection
        saved = getattr(part, "metadata", {}).get(SAVED_KEY)
        return [({}, part)] if saved is None else _saved_matrices(file, part, saved)
    opened = open_table(file, Side("matrix", labels=tuple(_CELL_COLUMNS))) if _names_cells(file) else None
    if opened and (selection := _cell_selection(opened[0].names)):
        return [({}, opened[0].selecting(selection))]
    return [({}, _open_grid(file))]


def _names_cells(file: File) -> bool:
    head = file.head(1 << 16).lower()
    return all(name.encode() in head for name in _CELL_COLUMNS)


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


def _cells(name: str, counts: Array, clusters: Column, classes: Column, details: tuple[str, ...] = ()) -> Part:
    rows, columns = np.nonzero(counts)
    part = MemoryPart(name, [classes[columns], clusters[rows], counts[rows, columns]])
    part.selection = Selection(None, (0, 1), None, 2)
    part.format, part.details = "matrix", (f"{counts.shape[0]} × {counts.shape[1]}", *details)
    return part


def _from_array(name: str, values: Array) -> Part:
    if values.ndim != 2 or values.dtype.kind not in "iuf":
        raise InputError(f"{name} has shape {values.shape}, but a matrix is a row of counts for each cluster.")
    counts = whole_numbers(to_column(values.reshape(-1), is_number=True)).reshape(values.shape)
    if (counts < 0).any():
        row, column = np.argwhere(counts < 0)[0] + 1
        raise InputError(f"{name}, row {row}, column {column}: a count must be a whole number from 0 up.")
    return _cells(name, counts, np.arange(len(counts)) + 1, np.arange(values.shape[-1]) + 1)


def _is_number(value: bytes) -> bool:
    return not np.isnan(real_numbers(Text.of([value]))[0])


def _open_grid(file: File) -> Part:
    head = file.head(3 * MAX_ROW)
    check_is_text(file, head)
    text, at_end = head[text_start(head) :], len(head) < 3 * MAX_ROW
    layout = recognise(text, at_end, set(), header=False)
    if layout is None:
        raise InputError(f"{file.name} has no rows.")
    # A header of numerals looks like counts, but for its first cell or its missing one.
    named = recognise(text, at_end, set())
    if named is None or named.names is None or (named.header_is_comment and named.names[0]):
        first = text[layout.start :].lstrip(b" ").split(layout.separator or None, 1)[0].strip(b' \t"')
        second_is_labelled = named and not _is_number(first) and layout.width > 1
        named = (
            recognise(text, at_end, set(), header=True) if second_is_labelled and _has_header(file, layout) else layout
        )
    assert named is not None
    part = TablePart(file, named, "matrix")
    part.start += text_start(head)
    columns = read_whole(part, lambda size: None)
    if not len(columns[0]):
        raise InputError(f"{file.name} has no rows of counts.")
    has_row_labels = named.names is not None or np.isnan(real_numbers(columns[0])).all()
    if has_row_labels and named.names is not None:
        _check_corner(file, named.names, columns[0])
    clusters: Column = columns.pop(0) if has_row_labels else np.arange(len(columns[0])) + 1
    if not columns:
        raise InputError(f"{file.name} has labels but no counts. A matrix has a row of counts for each cluster.")
    classes: Column = np.arange(len(columns)) + 1
    if named.names is not None:
        classes = Text.of([name.encode(errors="surrogateescape") for name in named.names[1:]])
    counts = np.stack([whole_numbers(column) for column in columns], axis=1)
    if (counts < 0).any():
        row, column = np.argwhere(counts < 0)[0]
        value = value_at(columns[column], row)
        raise InputError(
            f"{file.name}, row {row + 1} and column {column + 1} of the counts: "
            f"{quoted(value)} {why_not_whole(value)}. "
            "A matrix holds whole numbers from 0 up, in plain digits; for a file of ids and labels, use -c and -g."
        )
    trimmed = _without_margins(counts, clusters, classes)
    details = ["labelled" if has_row_labels else "no labels", *["margins left out"] * (trimmed.shape != counts.shape)]
    return _cells(file.name, trimmed, clusters, classes, tuple(details))


def _has_header(file: File, layout: Any) -> bool:
    """Whether a first row that starts with a word names the classes, or is a labelled row like the others."""
    part = TablePart(file, replace(layout, start=0), "matrix")
    head = file.head(3 * MAX_ROW)
    columns = part.scan_text(
        head[text_start(head) + layout.start :], len(head) < 3 * MAX_ROW, list(range(layout.width))
    )
    rest = [value_at(column, 0) for column in columns[1:]]
    if not all(map(_is_number, rest)) or not np.isnan(real_numbers(columns[0][1:])).all():
        return True
    corner = value_at(columns[0], 0).decode(errors="replace")
    if len(set(rest)) < len(rest):
        return False
    numbers = [float(value) for value in rest]
    return is_usual(corner) or corner == "row_0" or numbers == sorted(numbers)


def _check_corner(file: File, names: list[str], first_column: Text) -> None:
    """Class names above a first column of numbers: crosstab sorts those if they are labels."""
    numbers = real_numbers(first_column)
    numbers = numbers[:-1] if value_at(first_column, len(numbers) - 1).lower() in _MARGINS else numbers
    if names[0] and not is_usual(names[0]) and not np.isnan(numbers).any() and (np.diff(numbers) <= 0).any():
        raise InputError(
            f"{file.name}: cannot tell whether the column {quoted(names[0])} holds cluster labels or counts. "
            "Leave its name empty if it holds labels; otherwise remove the header."
        )


def _without_margins(counts: Array, clusters: Column, classes: Column) -> Array:
    for labels in (clusters, classes):
        if value_at(labels, len(labels) - 1).lower() in _MARGINS and (counts[:-1].sum(axis=0) == counts[-1]).all():
            counts = counts[:-1]
        counts = counts.T
    return counts
