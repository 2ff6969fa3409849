"""The `obs` table of an AnnData file. The expression matrix is never touched."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from parallel_eval.data.columns import BadValue, Column, as_text
from parallel_eval.data.convert import to_column
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import SlicedPart, Slicer
from parallel_eval.read.io.files import File


class H5adPart(SlicedPart):
    format = "h5ad"
    uses_arrow = True
    row_names = 0

    def __init__(self, file: File) -> None:
        self.file: File = file
        self.name = file.name
        with self._obs() as obs:
            if obs is None or "_index" not in obs.attrs:
                raise InputError(f"{self.name} has no obs table of AnnData 0.7 or later. Save it again with anndata.")
            self._keys = [_text(obs.attrs["_index"]), *map(_text, obs.attrs.get("column-order", []))]
            index = obs[self._keys[0]]
            self.estimated_rows = len(index if hasattr(index, "dtype") else index.get("values") or index["codes"])
        self.names = ["obs_names" if self._keys[0] == "_index" else self._keys[0], *self._keys[1:]]
        self.width, self.size = len(self.names), 32 * self.estimated_rows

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
        categories: dict[int, Column] = {}

        def read(column: int, start: int, stop: int) -> Any:
            with self.file.reading():
                stored = obs[self._keys[column]]
                old_categories = obs.get(f"__categories/{self._keys[column]}")
                if hasattr(stored, "dtype") and old_categories is None:
                    return stored[start:stop]
                if old_categories is None and "mask" in stored:
                    return _nullable(stored, slice(start, stop))
                codes = (stored if old_categories is not None else stored["codes"])[start:stop]
                levels = stored["categories"] if old_categories is None else old_categories
                if column not in categories:
                    known = levels[:] if hasattr(levels, "dtype") else _nullable(levels, slice(None))
            if column not in categories:
                categories[column] = to_column(known)
            if codes.max(initial=-1) >= len(categories[column]):
                raise BadValue(int(codes.argmax()), "a category's code has no name. The file is damaged.")
            if not len(categories[column]):
                return np.full(len(codes), np.nan)
            labels = categories[column][np.maximum(codes, 0)]
            return labels if codes.min() >= 0 else as_text(labels).only(codes >= 0)

        with self._obs() as obs:
            yield read


def _nullable(stored: Any, rows: slice) -> Any:
    import pyarrow as pa

    return pa.array(stored["values"][rows], mask=stored["mask"][rows])


def _text(name: str | bytes) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)
