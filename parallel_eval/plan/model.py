"""What a run will compare."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from parallel_eval.read.source import Source

if TYPE_CHECKING:
    from parallel_eval.read.trees import Dendrogram


@dataclass
class Comparison:
    """One result to come."""

    name: str
    position: int  # of its clustering among the options
    sample: str | None
    source: Source | None  # None where the clustering lacks this sample
    may_be_disjoint: bool = False
    not_in_gold: int = 0  # as a saved matrix states them
    classless_unclustered: int = 0


@dataclass
class Group:
    """The comparisons with one sample of the gold standard."""

    gold: Source
    comparisons: list[Comparison]
    weights: Source | None = None
    paired: Source | None = None  # all label columns as one table, where no join is needed

    @property
    def weighted(self) -> bool:
        return self.weights is not None or self.gold.has_weights

    def sources(self) -> list[Source]:
        clusterings = [comparison.source for comparison in self.comparisons]
        return [source for source in (*clusterings, self.gold, self.weights) if source]


@dataclass
class Plan:
    groups: list[Group]
    warnings: list[str] = field(default_factory=list)
    tree: Dendrogram | None = None  # on the master only

    def sources(self) -> list[Source]:
        return [source for group in self.groups for source in group.sources()]
