"""The terms that all formats share: an input is a Source, made of Parts, read in Chunks, giving Batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from parallel_eval.data.codes import LabelRules
from parallel_eval.data.columns import Array, Column, Text, as_text, joined
from parallel_eval.read.io.files import File
from parallel_eval.runtime.tuning import Tuning

# With --levels, a row's labels travel as one. These ASCII separators stand between them and before quoted ones.
LEVEL_SEPARATOR, LEVEL_QUOTED = b"\x1f", b"\x1e"


@dataclass(frozen=True)
class Selection:
    """Which columns to read, numbered from 0."""

    id: int | None = None
    labels: tuple[int, ...] = ()
    weight: int | None = None
    count: int | None = None  # in a matrix, the objects that a row stands for

    def columns(self) -> list[int]:
        return sorted({column for column in (self.id, *self.labels, self.weight, self.count) if column is not None})

    def batch(self, columns: dict[int, Column], places: Array | None = None) -> Batch:
        ids, weights, counts = (None if at is None else columns[at] for at in (self.id, self.weight, self.count))
        rows = len(next(iter(columns.values())))
        return Batch(rows, ids, [columns[at] for at in self.labels], weights, counts, places)


class RowCounter(NamedTuple):
    """A column that merely counts the rows. It serves as ids only against an input that has them."""

    column: int
    first: int


@dataclass(slots=True)
class Batch:
    """Some rows of a chunk. Its arrays are valid until the next batch is asked for."""

    rows: int
    ids: Column | None
    labels: list[Column]
    weights: Column | None = None
    counts: Column | None = None
    places: Array | None = None  # each row's line within the chunk, in text
    numbers: Array | None = None  # each row's number within the chunk, where they do not come in order


@dataclass(slots=True)
class Chunk:
    """A range of one part, in the part's own unit: bytes, rows or row groups."""

    start: int
    stop: int
    size: int  # in bytes, to deal the work evenly
    rows: int | None = None  # where known before reading
    rank: int | None = None
    part: int = 0
    first_row: int = 0  # set where the rows or lines must be numbered through the whole input
    first_place: int = 0
    in_quotes: bool | None = None  # whether its first line starts inside a quoted field, where known


@dataclass(slots=True)
class Tally:
    """What reading a chunk has covered."""

    rows: int = 0
    places: int = 0  # lines of text, or rows
    done: float = 0.0  # the share of the chunk, for progress
    bytes_owed: int = 0  # its length less the bytes of the rows that it owns; a part's chunks must add up to 0


class Misplaced(Exception):
    """A chunk ends inside a quoted field, so the next one started in the wrong state."""


class BadRow(Exception):
    """A fault at a line or row, counted from the start of the chunk."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(place, problem)
        self.place, self.problem = place, problem


class Part(ABC):
    """One file, one sample of a file, or data in memory."""

    format: str
    name: str
    size: int
    estimated_rows: int
    selection: Selection
    file: File | None = None
    details: tuple[str, ...] = ()
    names: list[str] | None = None
    width = 2
    row_counter: RowCounter | None = None
    shape: tuple[int, ...] | None = None
    unit, first_place = "row", 1
    numbered_labels = False  # its labels count its clusters, so they mean nothing in another file
    needs_line_numbers = False
    uses_arrow = False

    @property
    def is_streamed(self) -> bool:
        """Whether one rank must read all of it."""
        return False

    @abstractmethod
    def chunks(self, size: int) -> list[Chunk]:
        """Chunks of about `size` bytes where the format allows."""

    @abstractmethod
    def batches(self, chunk: Chunk, tally: Tally, tuning: Tuning) -> Iterator[Batch]: ...

    def selecting(self, selection: Selection) -> Self:
        part = copy(self)
        part.selection = selection
        return part

    def column_name(self, column: int) -> str:
        return self.names[column] if self.names and self.names[column] else str(column + 1)


@dataclass
class Source:
    """One input. `rules` has an entry for each label column; None means that the labels are their own codes."""

    name: str
    role: str
    parts: list[Part]
    rules: tuple[LabelRules | None, ...] = ()
    sample: str | None = None
    notes: tuple[str, ...] = ()
    trim: bytes = b""
    levels: int = 0  # how many of the last label columns travel as one
    leaves_are_numbers: bool = False
    chunks: list[Chunk] = field(default_factory=list)
    rows: int | None = None  # known once it has been read

    @property
    def has_ids(self) -> bool:
        return self.parts[0].selection.id is not None

    @property
    def has_weights(self) -> bool:
        return self.parts[0].selection.weight is not None

    @property
    def estimated_rows(self) -> int:
        return sum(part.estimated_rows for part in self.parts)

    @property
    def files(self) -> list[File]:
        return [part.file for part in self.parts if part.file]

    def with_parts(self, parts: list[Part]) -> Source:
        return replace(self, parts=parts, chunks=[])

    def with_labels(self, kept: Iterable[int]) -> Source:
        """With only some of its label columns, by their places among them."""
        kept = list(kept)
        selections = [
            replace(part.selection, labels=tuple(part.selection.labels[at] for at in kept)) for part in self.parts
        ]
        parts = [part.selecting(selection) for part, selection in zip(self.parts, selections, strict=True)]
        return replace(self.with_parts(parts), rules=tuple(self.rules[at] for at in kept))

    def without_weights(self) -> Source:
        return self.with_parts([part.selecting(replace(part.selection, weight=None)) for part in self.parts])

    def without_ids(self) -> Source:
        return self.with_parts([part.selecting(replace(part.selection, id=None)) for part in self.parts])

    def batches(self, chunk: Chunk, tally: Tally, tuning: Tuning) -> Iterator[Batch]:
        part = self.parts[chunk.part]
        for batch in part.batches(chunk, tally, tuning):
            if self.trim and batch.ids is not None:
                batch.ids = as_text(batch.ids).cut_at(self.trim)
            if part.numbered_labels and len(self.parts) > 1:
                batch.labels = [_within_file(part.name, label) for label in batch.labels]
            if self.levels:
                batch.labels[-self.levels :] = [joined(batch.labels[-self.levels :], LEVEL_SEPARATOR, LEVEL_QUOTED)]
            yield batch


def _within_file(name: str, label: Column) -> Text:
    text = as_text(label)
    return joined([Text.repeated(name.encode(), len(text)), text], b":").only(text.lengths() > 0)


def even_ranges(start: int, stop: int, size: int) -> list[tuple[int, int]]:
    count = max(1, -(-(stop - start) // max(size, 1)))
    return [(start + (stop - start) * i // count, start + (stop - start) * (i + 1) // count) for i in range(count)]
