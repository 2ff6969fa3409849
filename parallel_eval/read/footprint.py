"""The memory that an input's container forces on its reader, which the budget must set aside."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from parallel_eval.read.io.keeping import PARQUET_FOOTER, forget, require
from parallel_eval.read.parts import Part
from parallel_eval.read.source import Source
from parallel_eval.runtime.memory.allocation import MIB

ARROW_WORKING_BYTES = 40 * MIB  # on top of the loaded library, as measured


def reader_bytes(sources: Sequence[Source], library_bytes: int) -> int:
    """The most that one part takes, since a rank reads one at a time. It is refused if the budget is too small."""
    size, purpose = max(_needs(sources), default=(0, ""))
    if size:
        forget(PARQUET_FOOTER)  # or it would count twice
        require(size + library_bytes, purpose)
    return size


def _needs(sources: Sequence[Source]) -> Iterator[tuple[int, str]]:
    columns: dict[Part, set[int]] = {}  # one table may serve both sides
    for source in sources:
        for part, selection in source.shards:
            columns.setdefault(part, set()).update(selection.columns())
    for part, wanted in columns.items():
        yield part.held_bytes(sorted(wanted)), part.what_is_held()
    for source in sources:
        # The largest shard stands for all, of which there may be thousands.
        if compressed := [file for file in source.files if file.compression]:
            file = max(compressed, key=lambda file: file.size)
            yield file.decoder_bytes(), f"the window that {file.name} was compressed with"
