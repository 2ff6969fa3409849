"""Decides which columns of a table hold the ids, the labels and the weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parallel_eval.data.columns import Column, short_fingerprints, whole_numbers
from parallel_eval.data.wording import printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.read.sniff.names import IDS, LABELS, ROW_NAMES, WEIGHTS, bearing, plain
from parallel_eval.read.source import RowCounter, Selection
from parallel_eval.request.options import Side


@dataclass(frozen=True)
class Table:
    name: str
    width: int
    names: list[str] | None
    sample: Callable[[int], Column]  # the first rows of a column
    names_are_hints: bool = False  # they come from a comment, so the file may also count as having no header
    row_names: int | None = None  # a data frame's index, whatever it is called

    def listing(self) -> str:
        if not self.names:
            return f"It has no header and {self.width} column{'s' * (self.width > 1)}, numbered from 1"
        shown = [f"{at + 1} {printable(name, 40) or '(unnamed)'}" for at, name in enumerate(self.names[:60])]
        return f"Its columns are {', '.join(shown)}{', ...' * (self.width > 60)}"

    def find(self, asked: str, option: str) -> int:
        names = self.names or []
        named = [at for at, name in enumerate(names) if name == asked]
        if asked.isdecimal():
            position = int(asked) - 1
            if named and named != [position]:
                raise InputError(
                    f"{self.name}: {option} {asked} is ambiguous, since column {named[0] + 1} is named {asked}. "
                    "Rename that column, or give the other one by its name."
                )
            named = [position] if 0 <= position < self.width else []
        else:
            named = named or [at for at, name in enumerate(names) if name.casefold() == asked.strip().casefold()]
        if len(named) != 1:
            problem = "several columns are" if named else "no column is"
            raise InputError(f"{self.name}: {problem} {quoted(asked)}, which {option} asks for. {self.listing()}.")
        return named[0]

    def usual(self, kind: tuple[set[str], ...], among: list[int]) -> list[int]:
        return bearing(self.names, kind, among) if self.names else []

    def counts_rows(self, column: int) -> bool:
        numbers = whole_numbers(self.sample(column))
        return len(numbers) > 0 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def is_leftover_index(self, column: int, among: list[int]) -> bool:
        """Row numbers from before a sort or a filter, beside a column such as unique_id."""
        rivals = [
            at for at in among if at != column and self.names and plain(self.names[at]).endswith(("id", "key", "index"))
        ]
        if not rivals or (whole_numbers(self.sample(column)) < 0).any():
            return False
        return any(_distinct(short_fingerprints(self.sample(at))) == len(self.sample(at)) for at in rivals)

    def label_comes_first(self, first: int, second: int) -> bool:
        """Whether the first column repeats and the second never does, exactly repeated rows aside."""
        labels, ids = short_fingerprints(self.sample(first)), short_fingerprints(self.sample(second))
        distinct_ids = _distinct(ids)
        return _distinct(labels) < distinct_ids == _distinct(labels * np.uint64(3) + ids)


def _distinct(values: np.ndarray) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1


def choose(table: Table, side: Side, label_options: tuple[str, ...]) -> tuple[Selection, RowCounter | None]:
    """The selection, and a column that merely counts the rows but could serve as ids.

    `label_options` names the option behind each of `side.labels`. A file of weights has a weight in place of labels.
    """
    is_weights = side.role == "weights"
    asked = (side.weight,) if is_weights else side.labels
    id_column = None if side.id is None else table.find(side.id, side.option("id"))
    weight = None if side.weight is None or is_weights else table.find(side.weight, "--weight")
    given = [
        None if name is None else table.find(name, option) for name, option in zip(asked, label_options, strict=True)
    ]
    free = [at for at in range(table.width) if at not in (id_column, weight, *given)]
    unnamed = [at for at in free if table.names and plain(table.names[at]) in ROW_NAMES][:1]
    unnamed = unnamed or [at for at in free if at == table.row_names]
    if unnamed and table.names and not table.names[unnamed[0]] and None in given and free == [0, 1]:
        if unnamed == [1]:
            unnamed = []
        elif table.label_comes_first(0, 1):
            id_column = 1  # row names never repeat, so the "header" was a title
    counter = None
    if id_column is None and len(free) > (None in given):
        usual = table.usual(IDS, free)
        if len(usual) > 1 and side.uses_ids:
            raise _several_ids(table, side)
        if usual:
            id_column = usual[0]
        elif unnamed and table.counts_rows(unnamed[0]):
            counter = unnamed[0]
        elif unnamed:
            id_column = unnamed[0]
            if side.uses_ids and table.width > 2 and table.is_leftover_index(id_column, free):
                raise _several_ids(table, side)
        elif None in given and len(free) == 2:
            id_column = _id_of_two(table, free, is_weights)
        elif (table.names is None or table.names_are_hints or is_weights) and free[0] == 0:
            id_column = 0
    if None in given:
        left = [at for at in free if at not in (id_column, counter)]
        if len(given) > 1:
            left = [at for at in left if at not in table.usual(IDS, left)]
        found = left if len(left) == 1 else table.usual(WEIGHTS if is_weights else LABELS, left)
        if len(found) != 1:
            raise InputError(
                f"{table.name}: cannot tell which column holds the {'weights' if is_weights else 'labels'}. "
                f"{table.listing()}. Choose one with {label_options[given.index(None)]}."
            )
        given = [found[0] if at is None else at for at in given]
    labels = tuple(at for at in given if at is not None)
    selection = Selection(id_column, (), labels[0]) if is_weights else Selection(id_column, labels, weight)
    if counter is None or table.width > 2:
        return selection, None
    return selection, RowCounter(counter, int(whole_numbers(table.sample(counter))[0]))


def _several_ids(table: Table, side: Side) -> InputError:
    return InputError(
        f"{table.name}: several columns could hold the ids. {table.listing()}. Choose one with {side.option('id')}."
    )


def _id_of_two(table: Table, pair: list[int], is_weights: bool) -> int:
    first, second = pair
    named = table.usual(WEIGHTS if is_weights else LABELS, pair)
    if len(named) == 1:
        return second if named == [first] else first
    return second if not is_weights and table.label_comes_first(first, second) else first
