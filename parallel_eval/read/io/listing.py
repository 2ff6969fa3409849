"""From the paths that a user gives to the files of one input."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from parallel_eval.data.wording import shown_path
from parallel_eval.errors import InputError, NoRows
from parallel_eval.read.io.files import File

# How hidden files, and the markers of Spark and of archivers, start.
_NOT_DATA = (".", "_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_started_", "_committed_", "__MACOSX")


def open_files(paths: tuple[str, ...]) -> list[File]:
    """A directory stands for the files under it."""
    files: dict[tuple[int, int], File] = {}
    for path in paths:
        inside = sorted(_files_under(Path(path))) if Path(path).is_dir() else [path]
        if not inside:
            raise NoRows(f"{shown_path(path)} is a directory with no files in it.")
        for file in map(File.open, inside):
            if file.identity in files:
                raise InputError(f"{file.name} is given twice in one input, so its rows would count twice.")
            files[file.identity] = file
    return list(files.values())


def _files_under(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{shown_path(error.filename)}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(_NOT_DATA)]
        yield from (str(Path(parent, name)) for name in names if not name.startswith(_NOT_DATA))


def input_name(paths: tuple[str, ...]) -> str:
    first, *others = paths
    return f"{shown_path(first)} and {len(others)} more" if others else shown_path(first)
