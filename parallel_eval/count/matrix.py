"""The summed matrix as the master sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from parallel_eval.data.columns import Array, Text

COUNT, WEIGHT = 1, 2  # the words of a cell that hold its measures


@dataclass(frozen=True)
class SummedMatrix:
    """The cells can be far more than the master could hold, so they come as blocks, as often as asked.

    A block is an array of cells (cluster | class << 32, count[, weight]). It holds whole rows, each row's cells
    together, and is valid until the next block. Rows from codes.UNLABELLED up hold the unclustered objects.
    """

    blocks: Callable[[], Iterator[Array]]
    column_blocks: Callable[[int], Iterator[Array]]  # whole columns, for one measure; see kernels.counting.transposed
    cells: int
    cluster_limit: int
    class_limit: int
    weighted: bool
    cluster_label: Callable[[int], bytes]
    cluster_labels: Callable[[], Text]
    class_labels: Callable[[], Text]
    not_in_gold: int = 0
    classless_unclustered: int = 0  # from --unclustered-count


def rows_and_columns(block: Array) -> tuple[Array, Array]:
    halves = block.view(np.uint32)
    return halves[:, 0], halves[:, 1]


def measure_of(block: Array, measure: int) -> Array:
    return block[:, measure].astype(np.int64)
