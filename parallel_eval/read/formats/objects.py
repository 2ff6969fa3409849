"""Python objects as inputs: sequences and arrays by row, mappings and Series by key, and tables."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import MemoryPart
from parallel_eval.read.parts import RowCounter, Schema, Selection
from parallel_eval.request.inputs import InMemory, Side

_FORMAT = "memory"


def open_object(data: InMemory, side: Side) -> MemoryPart:
    """What this rank holds of it."""
    value = data.value.collect() if type(data.value).__name__ == "LazyFrame" else data.value
    library = type(value).__module__.partition(".")[0]
    if hasattr(value, "columns") or hasattr(value, "column_names"):
        return _from_frame(data.name, value) if library == "pandas" else _from_table(data.name, value, library)
    if side.named_columns:
        raise InputError(f"{data.name} is not a table, so it has no columns to choose from.")
    if isinstance(value, Mapping):
        return _by_key(data.name, side, list(value.keys()), list(value.values()), Selection(id=0))
    if library == "pandas" and hasattr(value, "index"):
        # With the default index, a Series goes by row against an array, and by key against other keys.
        keys = Selection(row_counter=RowCounter(0, 0)) if _counts_rows(value.index) else Selection(id=0)
        return _by_key(data.name, side, value.index, value, keys)
    if isinstance(value, Iterable) and not isinstance(value, (set, frozenset, bytes)):
        shape = tuple(length for length in value.shape if length != 1) if isinstance(value, np.ndarray) else None
        schema = Schema(_FORMAT, width=1, shape=shape, fixed=_with_values(Selection(), 0, side))
        return MemoryPart(data.name, [as_array(value)], schema)
    raise InputError(f"{data.name} is a {type(value).__name__}. Give a path, a sequence, a mapping or a table.")


def _by_key(name: str, side: Side, keys: Any, values: Any, selection: Selection) -> MemoryPart:
    schema = Schema(_FORMAT, fixed=_with_values(selection, 1, side))
    return MemoryPart(name, [as_array(keys, are_keys=True), as_array(values)], schema)


def _with_values(selection: Selection, column: int, side: Side) -> Selection:
    return selection._replace(labels=(column,)) if side.labels else selection._replace(weight=column)


def _counts_rows(index: Any) -> bool:
    return index.dtype.kind in "iu" and bool(np.array_equal(index, np.arange(len(index))))


class _FrameColumns(Sequence[Any]):
    """Converts only the columns that are looked at: a frame may hold others that Arrow cannot."""

    def __init__(self, columns: list[Any]) -> None:
        self._columns = columns
        self._converted: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, column: Any) -> Any:
        if column not in self._converted:
            self._converted[column] = as_array(self._columns[column])
        return self._converted[column]


def _from_frame(name: str, frame: Any) -> MemoryPart:
    names = [str(title) for title in frame.columns]
    columns = [frame.iloc[:, at].array for at in range(len(names))]
    index = frame.index
    keeps_index = index.name is not None or len(names) < 2 or not _counts_rows(index)
    if keeps_index:
        names.insert(0, "" if index.name is None else str(index.name))
        columns.insert(0, index)
    schema = Schema(_FORMAT, len(names), tuple(names), row_names=0 if keeps_index else None)
    return MemoryPart(name, _FrameColumns(columns), schema, [len(frame)])


def _from_table(name: str, table: Any, library: str) -> MemoryPart:
    import pyarrow as pa

    table = table.to_arrow() if library == "polars" else pa.table(table)
    return MemoryPart(name, table.columns, Schema(_FORMAT, table.num_columns, tuple(table.column_names)))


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
    if value is None or isinstance(value, (float, np.floating)) or type(value).__name__ == "NAType":
        return None
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
