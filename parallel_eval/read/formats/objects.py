"""Python objects as inputs: sequences and arrays by row, mappings and Series by key, and tables."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from parallel_eval.data.convert import to_column
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import SAMPLE_ROWS, MemoryPart
from parallel_eval.read.sniff.columns import Table, choose
from parallel_eval.read.source import RowCounter, Selection
from parallel_eval.request.options import InMemory, Side


def open_object(data: InMemory, side: Side, label_options: tuple[str, ...]) -> MemoryPart:
    value = data.value.collect() if type(data.value).__name__ == "LazyFrame" else data.value
    library = type(value).__module__.partition(".")[0]
    is_table = hasattr(value, "columns") or hasattr(value, "column_names")
    if is_table:
        part = _table(data.name, value, library)
        part.selection, part.row_counter = choose(part.table(), side, label_options)
        if library == "pandas":
            for column in {*part.selection.columns(), *(part.row_counter or ())[:1]}:
                part.columns[column] = as_array(part.columns[column])
        return part
    if side.id or side.weight or any(side.labels):
        raise InputError(f"{data.name} is not a table, so it has no columns to choose from.")
    if isinstance(value, Mapping):
        columns = [as_array(list(value.keys()), are_keys=True), as_array(list(value.values()))]
    elif library == "pandas" and hasattr(value, "index"):
        columns = [as_array(value.index, are_keys=True), as_array(value)]
    elif isinstance(value, Iterable) and not isinstance(value, (set, frozenset, bytes)):
        columns = [as_array(value)]
    else:
        raise InputError(f"{data.name} is a {type(value).__name__}. Give a path, a sequence, a mapping or a table.")
    part = MemoryPart(data.name, columns)
    last, id_column = len(columns) - 1, 0 if len(columns) == 2 else None
    part.selection = Selection(id_column, (), last) if side.role == "weights" else Selection(id_column, (last,))
    if library == "pandas" and id_column is not None and _counts_rows(value.index):
        # Against an array such a Series goes by row, and against other keys by key.
        part.selection, part.row_counter = replace(part.selection, id=None), RowCounter(0, 0)
    if isinstance(value, np.ndarray):
        part.shape = tuple(length for length in value.shape if length != 1)
    return part


def _counts_rows(index: Any) -> bool:
    return index.dtype.kind in "iu" and bool(np.array_equal(index, np.arange(len(index))))


class _PandasPart(MemoryPart):
    """Converts only the columns that are looked at: a frame may hold others that Arrow cannot."""

    def table(self) -> Table:
        return replace(
            super().table(), sample=lambda at: to_column(as_array(self.columns[at][:SAMPLE_ROWS]), is_number=True)
        )


def _table(name: str, table: Any, library: str) -> MemoryPart:
    if library == "pandas":
        names = ["" if table.index.name is None else str(table.index.name), *map(str, table.columns)]
        columns = [table.index, *(table.iloc[:, at].array for at in range(table.shape[1]))]
        if table.index.name is None and table.shape[1] > 1 and _counts_rows(table.index):
            del names[0], columns[0]
        part = _PandasPart(name, columns, names)
        part.row_names = 0 if len(columns) > table.shape[1] else None
        return part
    import pyarrow as pa

    table = table.to_arrow() if library == "polars" else pa.table(table)
    return MemoryPart(name, table.columns, table.column_names)


def as_array(values: Any, *, are_keys: bool = False) -> Any:
    """A numpy array of numbers, or an Arrow array."""
    if isinstance(values, np.ndarray):
        values = values.reshape(-1)
        if values.dtype.kind in "biuf":
            return values
    import pyarrow as pa

    if isinstance(values, (pa.Array, pa.ChunkedArray)):
        return values
    if not hasattr(values, "__len__"):
        values = list(values)
    try:
        array = values.to_arrow() if hasattr(values, "to_arrow") else pa.array(values, from_pandas=True)
        if not pa.types.is_nested(array.type):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array(
        [str(value) if are_keys and isinstance(value, tuple) else _text(value) for value in values],
        pa.large_string(),
        from_pandas=True,
    )


def _text(value: Any) -> Any:
    """One of a list of mixed types, which are Python objects already."""
    if isinstance(value, Collection) and not isinstance(value, (str, bytes)):
        raise InputError(
            f"Labels must be single values, but one is a {type(value).__name__}. "
            "Give each object's label, in a list by row or in a dict by id."
        )
    if isinstance(value, (float, np.floating)) and not math.isnan(value):
        if not float(value).is_integer():
            raise InputError(f"{value} is a measurement, not a label: only whole floats can be.")
        return str(int(value))
    is_missing = value is None or isinstance(value, (float, np.floating)) or type(value).__name__ == "NAType"
    return None if is_missing else value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
