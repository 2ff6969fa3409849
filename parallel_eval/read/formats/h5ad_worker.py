"""A program that reads AnnData's `obs`, and volumes in HDF5. A damaged file can crash HDF5 or send it into a loop.

It answers pickled requests on standard input until that ends, and imports nothing of this package.
"""

from __future__ import annotations

import math
import pickle
import resource
import signal
import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import IO, Any

# In processor time, so that a slow file system cannot use it up. The signal's default is to end the process.
_SECONDS_A_REQUEST, _SECONDS_A_VALUE = 5.0, 2e-5
_BYTES_A_REQUEST, _BYTES_A_VALUE = 1 << 30, 1 << 14  # a damaged length can ask for gigabytes
_OPEN_AT_ONCE = 2  # the two sides


def outline(store: Any) -> tuple[str, list[str], int] | None:
    """The index's key, the columns' keys and the number of rows."""
    obs = store.get("obs")
    if obs is None or "_index" not in obs.attrs:
        return None
    index_key = _text(obs.attrs["_index"])
    index = obs[index_key]
    rows = (index if _is_array(index) else index["values" if "values" in index else "codes"]).shape[0]
    return index_key, [_text(key) for key in obs.attrs.get("column-order", [])], rows


def values(store: Any, key: str, rows: int, start: int, stop: int) -> tuple[Any, Any] | None:
    """Some of a column's values or codes, with their mask or None. None if it is no plain column."""
    stored = store["obs"][key]
    if not _is_array(stored) and "codes" in stored:
        stored = stored["codes"]
    elif not _is_array(stored) and "mask" not in stored:
        if _text(stored.attrs.get("encoding-type", "categorical")).startswith(("categorical", "nullable")):
            raise ValueError(f"the column {key} lacks its values")
        return None
    if _data(stored).shape[:1] != (rows,):
        raise ValueError(f"the column {key} is not as long as the index")
    return _with_mask(stored, start, stop) if _data(stored).ndim == 1 else None


def categories(store: Any, key: str) -> tuple[Any, Any] | None:
    """As `values`, if the column holds codes. AnnData 0.7 kept the categories in a group of their own."""
    stored = store["obs"][key]
    if not _is_array(stored):
        names = stored["categories"] if "codes" in stored else None
    else:
        names = store.get(f"obs/__categories/{key}")
    return None if names is None else _with_mask(names, 0, _data(names).shape[0])


def data_sets(store: Any) -> list[str]:
    """The paths of those that hold numbers."""
    paths: list[str] = []
    store.visit(paths.append)
    return [path for path in paths if _is_array(store[path]) and store[path].shape and store[path].dtype.kind in "biuf"]


def layout(store: Any, path: str) -> tuple[Any, ...] | None:
    """A data set's shape, chunks, type and axes, and the attribute `offset`, which CREMI's files have."""
    data: Any = store.get(path) if path else None
    if not _is_array(data) or not data.shape:
        return None
    for source in data.virtual_sources() if data.is_virtual else ():
        # HDF5 would give the fill value for it.
        if not any((folder / source.file_name).exists() for folder in (Path(data.file.filename).parent, Path())):
            raise ValueError(f"it refers to {source.file_name}, which is missing")
    offset = data.attrs.get("offset")
    has_numbers = _is_array(offset) and offset.dtype.kind in "iuf"
    axes = list(map(_text, data.attrs.get("DIMENSION_LABELS", ())))
    return data.shape, data.chunks, data.dtype, axes, offset.tolist() if has_numbers else None


def voxels(store: Any, path: str, box: tuple[slice, ...]) -> Any:
    data = store[path]
    _allow_for(math.prod(side.stop - side.start for side in box) + math.prod(data.chunks or ()))
    return data[box]


def _is_array(stored: Any) -> bool:
    """Rather than a group, in either library."""
    return hasattr(stored, "shape")


def _data(stored: Any) -> Any:
    return stored if _is_array(stored) else stored["values"]


def _with_mask(stored: Any, start: int, stop: int) -> tuple[Any, Any]:
    data = _data(stored)
    # HDF5 decompresses whole chunks, however few values are asked for.
    _allow_for(stop - start + (min(data.chunks[0], data.shape[0]) if data.chunks else 0))
    found = data[start:stop]
    if found.dtype.kind == "T":  # Zarr's strings, which Arrow does not take
        found = found.astype(object)
    return found, None if data is stored else stored["mask"][start:stop].astype(bool)


def _text(name: str | bytes) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)


def _allow_for(count: int) -> None:
    """Limits the time and the memory to far more than a sound file needs for so many values."""
    allowed = _data_bytes_at_start() + _BYTES_A_REQUEST + _BYTES_A_VALUE * count
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError, OverflowError):  # the hard limit is lower still
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, hard_limit))
    signal.setitimer(signal.ITIMER_PROF, _SECONDS_A_REQUEST + _SECONDS_A_VALUE * count)


@cache
def _data_bytes_at_start() -> int:
    """The limit counts addresses, and a preloaded library may have reserved terabytes of them."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    return 0


@cache
def _library(name: str) -> Any:
    if name == "h5py":
        with suppress(ImportError):
            import_module("hdf5plugin")  # the filters that AnnData offers beside gzip and lzf
    return import_module(name)


@lru_cache(_OPEN_AT_ONCE)
def _opened(library: Any, path: str) -> Any:
    if library.__name__ == "zarr":
        return library.open_group(library.storage.LocalStore(path, read_only=True), mode="r")
    # HDF5 cannot open a file that has no name. Many cluster file systems have no locks.
    source = open(path, "rb") if path.startswith("/dev/fd/") else path  # noqa: PTH123, SIM115
    return library.File(source, "r", locking=False)


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    functions: list[Any] = [outline, values, categories, data_sets, layout, voxels]
    by_name = {function.__name__: function for function in functions}
    while requests.peek(1):  # type: ignore[attr-defined]
        path, name, arguments = pickle.load(requests)
        library = _library("zarr" if Path(path).is_dir() else "h5py")
        _allow_for(0)
        try:
            answer = pickle.dumps((None, by_name[name](_opened(library, path), *arguments)), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            answer = pickle.dumps((str(error) or type(error).__name__, None))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _serve(sys.stdin.buffer, sys.stdout.buffer)
