"""The `obs` table of an AnnData file. The expression matrix is never touched."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from parallel_eval.data.columns import Array, BadValue, Column, Text, as_text
from parallel_eval.data.convert import to_column
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import SlicedPart, Slicer, with_rows
from parallel_eval.read.io.files import File
from parallel_eval.read.opening import Opened, Opening, Start, open_each
from parallel_eval.read.parts import Schema

_BYTES_PER_ROW = 32  # roughly, of the columns that are read


def is_hdf5(start: Start) -> bool:
    return start.has_magic(b"\x89HDF")


def open_h5ad(files: Sequence[File], opening: Opening) -> Opened:
    return open_each(files, lambda file: with_rows(H5adPart(file)))


class H5adPart(SlicedPart):
    uses_arrow = True

    def __init__(self, file: File) -> None:
        self.file: File = file
        self.name = file.name
        with self._obs() as obs:
            if obs is None or "_index" not in obs.attrs:
                raise InputError(f"{self.name} has no obs table of AnnData 0.7 or later. Save it again with anndata.")
            index_key = _text(obs.attrs["_index"])
            column_keys = [_text(key) for key in obs.attrs.get("column-order", [])]
            index = obs[index_key]
            self.estimated_rows = len(index if _is_dataset(index) else index.get("values") or index["codes"])
        self._keys = [index_key, *column_keys]
        names = ("obs_names" if index_key == "_index" else index_key, *column_keys)
        self.schema = Schema("h5ad", len(names), names, row_names=0)
        self.size = _BYTES_PER_ROW * self.estimated_rows

    @contextmanager
    def _obs(self) -> Iterator[Any]:
        try:
            import h5py
        except ImportError:
            raise InputError(f"{self.name}: reading .h5ad needs h5py. Install it with: pip install h5py") from None
        with self.file.reading():
            # Many cluster file systems have no locks, and nothing is written.
            store = h5py.File(self.file.path, "r", locking=False)
        with store:
            yield store.get("obs")

    @contextmanager
    def slicer(self) -> Iterator[Slicer]:
        categories: dict[int, Column] = {}  # by column

        def read(column: int, start: int, stop: int) -> Any:
            with self.file.reading():
                stored, stored_categories = _stored_column(obs, self._keys[column])
                values = _values(stored, slice(start, stop))
                if stored_categories is None:
                    return values
                names = None if column in categories else _values(stored_categories, slice(None))
            if names is not None:
                categories[column] = to_column(names)
            return _decoded(values, categories[column])

        with self._obs() as obs:
            yield read


def _is_dataset(stored: Any) -> bool:
    return hasattr(stored, "dtype")


def _stored_column(obs: Any, key: str) -> tuple[Any, Any]:
    """Its values and None, or its codes and categories. AnnData 0.7 kept the categories in a group of their own."""
    stored = obs[key]
    if _is_dataset(stored):
        return stored, obs.get(f"__categories/{key}")
    if "mask" in stored:
        return stored, None
    return stored["codes"], stored["categories"]


def _values(stored: Any, rows: slice) -> Any:
    if _is_dataset(stored):
        return stored[rows]
    import pyarrow as pa

    return pa.array(stored["values"][rows], mask=stored["mask"][rows])


def _decoded(codes: Array, categories: Column) -> Column:
    """A negative code is a missing value."""
    if codes.max(initial=-1) >= len(categories):
        raise BadValue(int(codes.argmax()), "a category's code has no name. The file is damaged.")
    if not len(categories):
        return Text.repeated(b"", len(codes))
    labels = categories[np.maximum(codes, 0)]
    return labels if codes.min() >= 0 else as_text(labels).only(codes >= 0)


def _text(name: str | bytes) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)
