"""The columns that a partitioned data set keeps in the names of its folders."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from parallel_eval.read.io.files import File

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def keys_in(folder: Path) -> dict[str, bytes]:
    """Spark, pandas and DuckDB keep a column that they partition by in the folders' names, as key=value."""
    pairs = [name.split("=", 1) for name in folder.parts if "=" in name[1:]]
    return {
        unquote(key): b"" if text == _NULL_PARTITION else unquote_to_bytes(os.fsencode(text)) for key, text in pairs
    }


def partition_keys(files: Sequence[File], named: Sequence[str] = ()) -> list[str]:
    """Those below a directory that was given, those that differ between the files, and those that options name.

    Any other belongs to a folder above the data set, such as a run's own k=5.
    """
    folders = [keys_in(Path(file.path).parent) for file in files]
    below = {
        key
        for file in files
        if file.found_under is not None
        for key in keys_in(Path(file.path).parent.relative_to(file.found_under))
    }
    asked = {name.casefold() for name in named}
    return [
        key
        for key in dict.fromkeys(key for own in folders for key in own)
        if key in below or key.casefold() in asked or len({own.get(key) for own in folders}) > 1
    ]
