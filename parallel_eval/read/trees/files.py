"""Trees in the formats that hold any table or array. Their columns say what kind of tree it is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parallel_eval.data.columns import Text, as_text, real_numbers, value_at
from parallel_eval.data.convert import to_column
from parallel_eval.errors import InputError
from parallel_eval.read.formats.arrow import IpcPart, ParquetPart
from parallel_eval.read.formats.columnar import ColumnarPart
from parallel_eval.read.formats.npy import NpyPart
from parallel_eval.read.formats.table import open_table
from parallel_eval.read.io.files import File
from parallel_eval.read.sniff.header import Hints
from parallel_eval.read.sniff.names import ROW_NAMES, plain
from parallel_eval.read.trees.dendrogram import Dendrogram
from parallel_eval.read.trees.merges import from_array, from_merges
from parallel_eval.read.trees.parents import from_parents
from parallel_eval.request.inputs import Role
from parallel_eval.runtime.memory.allocation import MasterBudget

_HINTS = Hints(frozenset(("node", "parent", "child", "height", "left_child", "distance")), has_columns=True)
_CHILD_COLUMNS = (("leftchild", "rightchild"), ("left", "right"), ("child1", "child2"))
_HEIGHT_COLUMNS = ("distance", "height", "dist")
_BYTES_PER_TEXT_FIELD, _BYTES_PER_BINARY_FIELD = 10, 32
_BATCH_ROWS = 1 << 20


def from_npy(file: File, budget: MasterBudget) -> Dendrogram:
    part = NpyPart(file)
    budget.require(2 * part.size)
    return from_array(file.name, part.read_whole())


def from_parquet(file: File, budget: MasterBudget) -> Dendrogram:
    return _from_columnar(ParquetPart(file), budget)


def from_ipc(file: File, budget: MasterBudget) -> Dendrogram:
    return _from_columnar(IpcPart(file), budget)


def _from_columnar(part: ColumnarPart, budget: MasterBudget) -> Dendrogram:
    import pyarrow as pa

    budget.require(_BYTES_PER_BINARY_FIELD * part.estimated_rows * part.schema.width)
    everything = list(range(part.schema.width))
    batches = [arrays for chunk in part.chunks(part.size) for arrays in part.arrays(chunk, everything, _BATCH_ROWS)]
    if not batches:
        raise InputError(f"{part.name} has no rows.")
    columns = [pa.chunked_array(pieces) for pieces in zip(*batches, strict=True)]
    if any(pa.types.is_nested(column.type) for column in columns):
        raise InputError(f"{part.name} has a column of lists or records, which no table of a tree has.")
    texts = [as_text(to_column(column.cast(pa.large_string()))) for column in columns]
    return _from_table(part.name, part.schema.names, texts)


def from_text(file: File, budget: MasterBudget) -> Dendrogram:
    table = open_table(file, _HINTS, Role.TREE)
    if table is None:
        raise InputError(f"{file.name} has no rows.")
    budget.require(2 * table.size + _BYTES_PER_TEXT_FIELD * table.estimated_rows * (table.schema.width + 1))
    names, columns = table.schema.names, table.read_whole()
    if names is None and _opens_with_names(columns):
        names = tuple(value_at(column, 0).decode(errors="replace") for column in columns)
        columns = [column[1:] for column in columns]
    return _from_table(file.name, names, columns)


def _opens_with_names(columns: list[Text]) -> bool:
    """Column names with digits in them, or those that pandas makes up, pass for a row of any other table."""
    if len(columns[0]) < 2:
        return False
    top = [value_at(column, 0) for column in columns]
    is_words = np.isnan(real_numbers(Text.of(top))).all()
    has_numbers_below = not any(np.isnan(real_numbers(column[1:3])).any() for column in columns)
    return bool(is_words and has_numbers_below) or top == [b"0", b"1", b"2", b"3"]


def _from_table(name: str, titles: Sequence[str] | None, columns: list[Text]) -> Dendrogram:
    names = [plain(title) for title in titles or ()]
    # Row names are dropped, unless they are the nodes of a parent table.
    if len(names) > 2 and names[0] in ROW_NAMES and (names[1] != "parent" or len(names) > 3):
        names, columns = names[1:], columns[1:]
    named = dict(zip(names, columns, strict=False))
    if "lambdaval" in named:
        raise InputError(f"{name} is HDBSCAN's condensed tree. Save single_linkage_tree_.to_pandas() instead.")
    for left, right in _CHILD_COLUMNS:
        if left in named and right in named:
            return _from_named_merges(name, named[left], named[right], named)
    if len(columns) < 2:
        raise InputError(f"{name} is neither Newick nor a table of merges or of nodes and parents.")
    if "parent" in named:
        first_other = next(column for title, column in zip(names, columns, strict=True) if title != "parent")
        nodes = named.get("node", named.get("child", first_other))
        return from_parents(name, nodes, named["parent"], named.get("height", named.get("distance")))
    return _from_unnamed_columns(name, columns)


def _from_named_merges(name: str, left: Text, right: Text, named: dict[str, Text]) -> Dendrogram:
    leaves = len(left) + 1
    if "parent" in named and (real_numbers(named["parent"]) != np.arange(leaves, 2 * leaves - 1)).any():
        raise InputError(f"{name}: the parents must count up from {leaves}, as the merges of a linkage do.")
    height = next((real_numbers(named[title]) for title in _HEIGHT_COLUMNS if title in named), None)
    return from_merges(name, real_numbers(left), real_numbers(right), height)


def _from_unnamed_columns(name: str, columns: list[Text]) -> Dendrogram:
    """In a parent table some parent comes twice, or a root has none; a merge table names every node once."""
    left, right = real_numbers(columns[0]), real_numbers(columns[1])
    third = columns[2] if len(columns) > 2 else None
    are_numbers = not (np.isnan(left).any() or np.isnan(right).any())
    if are_numbers and (len(columns) > 3 or (left < 0).any() or _are_distinct_nodes(right)):
        return from_merges(name, left, right, None if third is None else real_numbers(third))
    return from_parents(name, columns[0], columns[1], third, may_be_labels=True)


def _are_distinct_nodes(numbers: np.ndarray) -> bool:
    return bool((numbers >= 0).all()) and len(np.unique(numbers)) == len(numbers)
