"""A program that reads AnnData's `obs` for h5ad.py. A damaged file can crash HDF5 or send it into an endless loop.

It answers pickled requests on standard input until that ends, and imports nothing of this package.
"""

from __future__ import annotations

import pickle
import resource
import signal
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import h5py

# In processor time, so that a slow file system cannot use it up. The signal's default is to end the process.
_SECONDS_A_REQUEST, _SECONDS_A_VALUE = 5.0, 2e-5
_BYTES_A_REQUEST, _BYTES_A_VALUE = 1 << 30, 1 << 14  # a damaged length can ask for gigabytes


def outline(obs: Any) -> tuple[str, list[str], int] | None:
    """The index's key, the columns' keys and the number of rows."""
    if obs is None or "_index" not in obs.attrs:
        return None
    index_key = _text(obs.attrs["_index"])
    index = obs[index_key]
    rows = len(index if isinstance(index, h5py.Dataset) else index["values" if "values" in index else "codes"])
    return index_key, [_text(key) for key in obs.attrs.get("column-order", [])], rows


def values(obs: Any, key: str, rows: int, start: int, stop: int) -> tuple[Any, Any] | None:
    """Some of a column's values or codes, with their mask or None. None if it is no plain column."""
    stored = obs[key]
    if isinstance(stored, h5py.Group) and "codes" in stored:
        stored = stored["codes"]
    elif isinstance(stored, h5py.Group) and "mask" not in stored:
        if _text(stored.attrs.get("encoding-type", "categorical")).startswith(("categorical", "nullable")):
            raise ValueError(f"the column {key} lacks its values")
        return None
    if len(_data(stored)) != rows:
        raise ValueError(f"the column {key} is not as long as the index")
    return _with_mask(stored, start, stop) if _data(stored).ndim == 1 else None


def categories(obs: Any, key: str) -> tuple[Any, Any] | None:
    """As `values`, if the column holds codes. AnnData 0.7 kept the categories in a group of their own."""
    stored = obs[key]
    if isinstance(stored, h5py.Group):
        names = stored["categories"] if "codes" in stored else None
    else:
        names = obs.get(f"__categories/{key}")
    return None if names is None else _with_mask(names, 0, len(_data(names)))


def _data(stored: Any) -> Any:
    return stored if isinstance(stored, h5py.Dataset) else stored["values"]


def _with_mask(stored: Any, start: int, stop: int) -> tuple[Any, Any]:
    data = _data(stored)
    # HDF5 decompresses whole chunks, however few values are asked for.
    _allow_for(stop - start + (min(data.chunks[0], len(data)) if data.chunks else 0))
    return data[start:stop], None if data is stored else stored["mask"][start:stop].astype(bool)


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


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    functions: dict[str, Any] = {"outline": outline, "values": values, "categories": categories}
    store, open_path = None, None
    while requests.peek(1):  # type: ignore[attr-defined]
        path, name, arguments = pickle.load(requests)
        _allow_for(0)
        try:
            if store is None or path != open_path or name == "outline":
                store = None  # closes the last one
                # HDF5 cannot open a file that has no name. Many cluster file systems have no locks.
                source = open(path, "rb") if path.startswith("/dev/fd/") else path  # noqa: PTH123, SIM115
                store, open_path = h5py.File(source, "r", locking=False), path
            answer = pickle.dumps((None, functions[name](store.get("obs"), *arguments)), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            answer = pickle.dumps((str(error) or type(error).__name__, None))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ImportError):
        import_module("hdf5plugin")  # the filters that AnnData offers beside gzip and lzf
    _serve(sys.stdin.buffer, sys.stdout.buffer)
