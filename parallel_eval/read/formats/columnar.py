"""What the binary formats share, and those whose rows can be read from any place."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Protocol

from parallel_eval.data.columns import BadValue, Column, Text
from parallel_eval.data.convert import to_column
from parallel_eval.errors import InputError
from parallel_eval.read.sniff.columns import Table
from parallel_eval.read.source import Batch, Chunk, Part, Selection, Tally, even_ranges
from parallel_eval.runtime.tuning import Tuning

SAMPLE_ROWS = 1 << 15


class ColumnarPart(Part):
    selection = Selection()
    row_names: int | None = None

    @abstractmethod
    def arrays(self, chunk: Chunk, columns: list[int], most_rows: int) -> Iterator[list[Any]]:
        """Slices of the columns, as numpy or Arrow arrays."""

    def batches(self, chunk: Chunk, tally: Tally, tuning: Tuning) -> Iterator[Batch]:
        for arrays in self.arrays(chunk, self.selection.columns(), tuning.batch_rows):
            tally.done = (tally.rows + len(arrays[0])) / chunk.rows if chunk.rows else 0
            yield self.batch(arrays)

    def batch(self, arrays: list[Any]) -> Batch:
        chosen = self.selection
        columns = {
            at: to_column(array, is_number=at in (chosen.weight, chosen.count))
            for at, array in zip(chosen.columns(), arrays, strict=True)
        }
        batch = chosen.batch(columns)
        if isinstance(batch.ids, Text) and not batch.ids.lengths().all():
            raise BadValue(int(batch.ids.lengths().argmin()), "the id is empty or null. Mend or remove the row.")
        return batch

    def table(self) -> Table:
        def sample(column: int) -> Column:
            for chunk in self.chunks(self.size):
                for (array,) in self.arrays(chunk, [column], SAMPLE_ROWS):
                    try:
                        return to_column(array, is_number=True)
                    except BadValue:
                        return Text.repeated(b"", len(array))
            return Text.of([])

        return Table(self.name, self.width, self.names, sample, row_names=self.row_names)


class Slicer(Protocol):
    def __call__(self, column: int, start: int, stop: int, /) -> Any: ...


class SlicedPart(ColumnarPart):
    """`estimated_rows` is exact, and any range of rows can be read."""

    holders: list[int] | None = None  # the rows that each rank holds, for data in memory
    order = "C"

    @abstractmethod
    def slicer(self) -> AbstractContextManager[Slicer]: ...

    def chunks(self, size: int) -> list[Chunk]:
        rows = self.estimated_rows
        if self.holders is not None:
            return [Chunk(0, held, held, held, rank) for rank, held in enumerate(self.holders) if held]
        ranges = even_ranges(0, rows, -(-size * rows // max(self.size, 1)))
        return [Chunk(start, stop, (stop - start) * self.size // max(rows, 1), stop - start) for start, stop in ranges]

    def arrays(self, chunk: Chunk, columns: list[int], most_rows: int) -> Iterator[list[Any]]:
        with self.slicer() as read:
            for start in range(chunk.start, chunk.stop, most_rows):
                yield [read(column, start, min(start + most_rows, chunk.stop)) for column in columns]


class MemoryPart(SlicedPart):
    """Arrays that the ranks already hold. They are never sent along with the plan."""

    format = "memory"

    def __init__(self, name: str, columns: list[Any], names: list[str] | None = None) -> None:
        self.name, self.columns, self.names, self.width = name, columns, names, len(columns)
        self.held_by([len(columns[0])])

    def held_by(self, rows: list[int]) -> None:
        self.holders = rows
        self.size = self.estimated_rows = sum(rows)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "columns": []}

    def __copy__(self) -> MemoryPart:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def slicer(self) -> AbstractContextManager[Slicer]:
        return nullcontext(lambda column, start, stop: self.columns[column][start:stop])

    def table(self) -> Table:
        return replace(super().table(), sample=lambda at: to_column(self.columns[at][:SAMPLE_ROWS], is_number=True))


class ZippedPart(SlicedPart):
    """Several parts with the same rows side by side, as one table: the gold standard first."""

    format = "zipped"

    def __init__(self, parts: list[SlicedPart]) -> None:
        self._parts = parts
        self._origins = [(at, label) for at, part in enumerate(parts) for label in part.selection.labels]
        labels = tuple(range(len(self._origins)))
        self._origins += [
            (at, part.selection.weight) for at, part in enumerate(parts) if part.selection.weight is not None
        ]
        self.selection = Selection(None, labels, len(labels) if len(self._origins) > len(labels) else None)
        self.name = " and ".join(dict.fromkeys(part.name for part in parts))
        self.size, self.estimated_rows = sum(part.size for part in parts), parts[0].estimated_rows
        self.holders = parts[0].holders

    @contextmanager
    def slicer(self) -> Iterator[Slicer]:
        with ExitStack() as stack:
            slicers = [stack.enter_context(part.slicer()) for part in self._parts]

            def read(column: int, start: int, stop: int) -> Any:
                at, own_column = self._origins[column]
                try:
                    return to_column(slicers[at](own_column, start, stop), is_number=column == self.selection.weight)
                except BadValue as error:
                    raise InputError(f"{self._parts[at].name}, row {start + error.row + 1}: {error.problem}") from None

            yield read
