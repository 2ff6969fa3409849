"""The start of a part's columns, read once for all that is guessed from them."""

from __future__ import annotations

from parallel_eval.data.columns import Column
from parallel_eval.read.parts import Part


class FirstColumns:
    def __init__(self, part: Part) -> None:
        self.part = part
        self._values: dict[int, Column] = {}

    def of(self, columns: list[int]) -> list[Column]:
        if unread := sorted(set(columns) - self._values.keys()):
            self._values.update(zip(unread, self.part.first_columns(unread), strict=True))
        return [self._values[column] for column in columns]
