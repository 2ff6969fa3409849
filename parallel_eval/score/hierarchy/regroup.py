"""Flat matrices from a finer one, through the same counting and summing code as a flat job."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from parallel_eval.count.matrix import COUNT, WEIGHT, SummedMatrix, measure_of, rows_and_columns
from parallel_eval.count.partial import Census, PartialMatrix
from parallel_eval.count.total import SummedBlocks
from parallel_eval.data.codes import ABSENT, UNLABELLED
from parallel_eval.data.columns import Array
from parallel_eval.runtime.job import Job


@dataclass
class Hierarchy:
    """`flat` makes each cut's or level's name, matrix and missing labels in turn, so that one is held at a time."""

    scores: dict[str, Any]
    outline: dict[str, list[float]]
    flat: Iterator[tuple[str, SummedMatrix, dict[str, int]]]
    warnings: list[str] = field(default_factory=list)


def regrouped(
    job: Job,
    fine: SummedMatrix,
    cluster_of: Array,
    cluster_limit: int,
    *,
    lone_rows: bool = False,
    classless_column: bool = False,
    keep: Callable[[Array], Array] | None = None,
) -> tuple[SummedBlocks, Census]:
    """Row r of `fine` goes to cluster_of[r], which may be a missing code. `keep` picks cells by their rows.

    With `classless_column`, column 0 of `fine` holds the objects that have no class.
    """
    partial = PartialMatrix(job.alone(), fine.cells, weighted=fine.weighted, lone_rows=lone_rows)
    partial.fit(cluster_limit, fine.class_limit - classless_column)
    for block in fine.blocks():
        if keep:
            block = block[keep(rows_and_columns(block)[0])]
        rows, columns = rows_and_columns(block)
        clusters = cluster_of.take(rows, mode="clip")
        clusters[rows >= UNLABELLED] = ABSENT
        weights = measure_of(block, WEIGHT) if fine.weighted else None
        # Less one, column 0 wraps round to ABSENT.
        partial.add(clusters, columns - int(classless_column), weights, measure_of(block, COUNT))
    return SummedBlocks(job.alone(), partial), partial.census()
