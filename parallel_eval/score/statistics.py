"""The sums over a matrix from which all indices follow."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from parallel_eval.count.matrix import SummedMatrix
from parallel_eval.data.columns import Array
from parallel_eval.kernels.fold import Fold
from parallel_eval.runtime.memory.workspace import Workspace


@dataclass(frozen=True)
class Margin:
    """The clusters or the classes. With n a cell and m the size of its line:"""

    sizes: Array  # the distinct m, ascending
    repeats: Array  # how often each occurs
    squares: int  # Σ m²
    largest_cells: int  # Σ over lines of the largest n
    spread: float  # Σ n ln(m / n)
    cell_squares: int  # Σ n²
    b_cubed: float  # Σ n² / m

    @cached_property
    def count(self) -> int:
        return int(self.repeats.sum())

    @cached_property
    def total(self) -> int:
        return int((self.sizes * self.repeats).sum())

    @cached_property
    def entropy(self) -> float:
        """In nats. log1p keeps the digits of a side that is nearly one line."""
        terms = self.repeats * self.sizes * np.log1p((self.total - self.sizes) / self.sizes)
        return math.fsum(terms) / self.total if self.total else 0.0


def pairs_among(objects: int) -> int:
    return objects * (objects - 1) // 2


@dataclass(frozen=True)
class Statistics:
    clusters: Margin
    classes: Margin
    cells: int
    f_sum: float  # Σ over classes of size times best F
    unclustered: int
    unclustered_squares: int  # what the unclustered objects add to the classes' Σ m², where they are left out
    largest_cluster: tuple[int, int, int]  # code, size, how many clusters are that large
    mode: str
    measure: int
    matrix: SummedMatrix = field(repr=False)
    workspace: Workspace = field(repr=False)

    @classmethod
    def of(cls, matrix: SummedMatrix, measure: int, mode: str, workspace: Workspace) -> Statistics:
        """`mode` is that of --unclustered."""
        fold = Fold(measure, mode)
        for block in matrix.blocks():
            fold.add_rows(block)
        for block in matrix.column_blocks(measure):
            fold.add_columns(block)
        sums = fold.finish()
        sums["unclustered"] += matrix.classless_unclustered
        sums.update(clusters=Margin(**sums["clusters"]), classes=Margin(**sums["classes"]))
        return cls(**sums, mode=mode, measure=measure, matrix=matrix, workspace=workspace)

    @property
    def objects(self) -> int:
        return self.classes.total

    @property
    def gold_objects(self) -> int:
        return self.objects + self.unclustered * (self.mode == "drop")

    @property
    def identical(self) -> bool:
        return self.cells == self.clusters.count == self.classes.count

    @cached_property
    def pairs(self) -> tuple[int, int, int, int]:
        """ss, sd, ds, dd"""
        ss = (self.clusters.cell_squares - self.objects) // 2
        sd = (self.clusters.squares - self.clusters.cell_squares) // 2
        ds = (self.classes.squares - self.clusters.cell_squares) // 2
        return ss, sd, ds, pairs_among(self.objects) - ss - sd - ds

    @cached_property
    def information(self) -> float:
        """Mutual information in nats, from the side with less entropy, where less cancels."""
        options = ((self.classes.entropy, self.clusters.spread), (self.clusters.entropy, self.classes.spread))
        entropy, spread = min(options)
        return max(entropy - spread / self.objects, 0.0) if entropy else 0.0
