"""Decides which columns of a table hold the ids, the labels and the weights."""

from __future__ import annotations

from functools import cache

import numpy as np

from parallel_eval.data.columns import Array, short_fingerprints, whole_numbers
from parallel_eval.data.wording import listed, plural, printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.read.parts import Part, RowCounter, Schema, Selection
from parallel_eval.read.sniff.names import IDS, LABELS, ROW_NAMES, WEIGHTS, best_named, plain
from parallel_eval.request.inputs import Side

_MOST_LISTED_COLUMNS = 60


def list_columns(schema: Schema) -> str:
    """A sentence for a message."""
    if not schema.names:
        return f"It has no header and {plural(schema.width, 'column')}, numbered from 1"
    shown = [f"{at + 1} {printable(name, 40) or '(unnamed)'}" for at, name in enumerate(schema.names)]
    return f"Its columns are {listed(shown, _MOST_LISTED_COLUMNS)}"


def find_column(where: str, schema: Schema, asked: str, option: str) -> int:
    """The column that an option names, or numbers from 1."""
    names = schema.names or ()
    found = [at for at, name in enumerate(names) if name == asked]
    if asked.isdecimal():
        position = int(asked) - 1
        if found and found != [position]:
            raise InputError(
                f"{where}: {option} {asked} is ambiguous, since column {found[0] + 1} is named {asked}. "
                "Rename that column, or give the other one by its name."
            )
        found = [position] if 0 <= position < schema.width else []
    elif not found:
        found = [at for at, name in enumerate(names) if name.casefold() == asked.strip().casefold()]
    if len(found) != 1:
        problem = "several columns are" if found else "no column is"
        raise InputError(f"{where}: {problem} {quoted(asked)}, which {option} asks for. {list_columns(schema)}.")
    return found[0]


def choose_columns(part: Part, side: Side) -> Selection:
    """Those that the format fixes or the options name, and for the rest those that names and values suggest."""
    return part.schema.fixed or _Choice(part, side).selection()


class _Choice:
    def __init__(self, part: Part, side: Side) -> None:
        self._where, self._schema, self._side = part.name, part.schema, side
        self._names = part.schema.names or ()
        self._values = cache(part.first_values)
        # A file of weights has a weight where other inputs have labels.
        self._wanted = side.labels or tuple(filter(None, [side.weight]))
        self._usual_names = LABELS if side.labels else WEIGHTS
        self._id = self._find(side.id, side.option("id"))
        self._weight = self._find(*side.weight) if side.weight and side.labels else None
        self._given = [self._find(*wanted) for wanted in self._wanted]
        self._free = [at for at in range(self._schema.width) if at not in (self._id, self._weight, *self._given)]

    def _find(self, name: str | None, option: str) -> int | None:
        return None if name is None else find_column(self._where, self._schema, name, option)

    def _best_named(self, kind: tuple[set[str], ...], among: list[int]) -> list[int]:
        return best_named(self._names, kind, among) if self._names else []

    def selection(self) -> Selection:
        id_column, counter = self._id_or_counter()
        left = [at for at in self._free if at not in (id_column, counter)]
        values = tuple(self._guess_values(left) if at is None else at for at in self._given)
        selection = (
            Selection(id_column, values, self._weight) if self._side.labels else Selection(id_column, (), values[0])
        )
        if counter is None or self._schema.width > 2:
            return selection
        return selection._replace(row_counter=RowCounter(counter, int(whole_numbers(self._values(counter))[0])))

    def _id_or_counter(self) -> tuple[int | None, int | None]:
        """The column of ids, or else perhaps one that merely counts the rows."""
        free, must_guess_values = self._free, None in self._given
        if self._id is not None or len(free) <= (1 if must_guess_values else 0):
            return self._id, None
        index = self._row_names()
        if index is not None and not self._names[index] and must_guess_values and free == [0, 1]:
            if index == 1:
                index = None
            elif self._label_comes_first(0, 1):
                return 1, None  # row names never repeat, so the "header" was a title
        if usual := self._best_named(IDS, free):
            if len(usual) > 1 and self._side.uses_ids:
                raise self._several_ids()
            return usual[0], None
        if index is not None:
            if self._counts_rows(index):
                return None, index
            if self._side.uses_ids and self._schema.width > 2 and self._is_leftover_index(index):
                raise self._several_ids()
            return index, None
        if must_guess_values and len(free) == 2:
            return self._id_of_two(*free), None
        is_unnamed = not self._names or self._schema.names_are_hints or not self._side.labels
        return (0 if is_unnamed and free[0] == 0 else None), None

    def _row_names(self) -> int | None:
        by_name = [at for at in self._free if self._names and plain(self._names[at]) in ROW_NAMES]
        by_format = [at for at in self._free if at == self._schema.row_names]
        return next(iter(by_name + by_format), None)

    def _id_of_two(self, first: int, second: int) -> int:
        named = self._best_named(self._usual_names, [first, second])
        if len(named) == 1:
            return second if named == [first] else first
        return second if self._side.labels and self._label_comes_first(first, second) else first

    def _guess_values(self, left: list[int]) -> int:
        if len(self._given) > 1:
            ids = self._best_named(IDS, left)
            left = [at for at in left if at not in ids]
        found = left if len(left) == 1 else self._best_named(self._usual_names, left)
        if len(found) != 1:
            option = self._wanted[self._given.index(None)].option
            raise InputError(
                f"{self._where}: cannot tell which column holds the {'labels' if self._side.labels else 'weights'}. "
                f"{list_columns(self._schema)}. Choose one with {option}."
            )
        return found[0]

    def _counts_rows(self, column: int) -> bool:
        numbers = whole_numbers(self._values(column))
        return len(numbers) > 0 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def _is_leftover_index(self, column: int) -> bool:
        """Row numbers from before a sort or a filter, beside a column such as unique_id."""
        rivals = [at for at in self._free if at != column and plain(self._names[at]).endswith(("id", "key", "index"))]
        if not rivals or (whole_numbers(self._values(column)) < 0).any():
            return False
        return any(_distinct(short_fingerprints(self._values(at))) == len(self._values(at)) for at in rivals)

    def _label_comes_first(self, first: int, second: int) -> bool:
        """Whether the first column repeats and the second never does, exactly repeated rows aside."""
        labels, ids = short_fingerprints(self._values(first)), short_fingerprints(self._values(second))
        distinct_rows = _distinct(labels * np.uint64(3) + ids)
        return _distinct(labels) < _distinct(ids) == distinct_rows

    def _several_ids(self) -> InputError:
        return InputError(
            f"{self._where}: several columns could hold the ids. {list_columns(self._schema)}. "
            f"Choose one with {self._side.option('id')}."
        )


def _distinct(values: Array) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1
