"""Several gold standards from one input: one for each label column and depth."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Panel
from parallel_eval.read.source import Source


class Gold(NamedTuple):
    name: str | None  # None where it is the only one
    column: int  # its place among the input's label columns
    depth: int | None  # None where the rules already have the only one

    def applied_to(self, panel: Panel) -> Panel:
        """The panel, whose classes are already this column, with this depth and under this name."""
        if self.name is None:
            return panel
        # A saved matrix may be one of several already.
        named = (each._replace(gold=", ".join(filter(None, (each.gold, self.name)))) for each in panel.comparisons)
        paired = panel.paired and self._cut(panel.paired)
        return panel._replace(gold=self._cut(panel.gold), paired=paired, comparisons=tuple(named))

    def _cut(self, source: Source) -> Source:
        classes, *others = source.rules
        if self.depth is None or classes is None:
            return source
        return replace(source, rules=(replace(classes, depth=self.depth), *others))


def golds_of(columns: list[str], depths: tuple[int, ...]) -> list[Gold]:
    """Every column at every depth, in the order of the options."""
    for place, column in enumerate(columns):
        if column in columns[:place]:
            raise InputError(f"--gold-label names the column {quoted(column)} twice. Leave one out.")
    golds = []
    for place, column in enumerate(columns):
        for depth in depths if len(depths) > 1 else [None]:
            words = [column] if len(columns) > 1 else []
            if depth is not None:
                words.append(f"depth {depth}")
            golds.append(Gold(", ".join(words) or None, place, depth))
    return golds
