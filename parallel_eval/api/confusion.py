"""A confusion matrix as a value: count batches into it, add matrices up, save, load and score."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Any, Literal

import pyarrow as pa

from parallel_eval import pipeline
from parallel_eval.align.counted import Counted
from parallel_eval.api.evaluation import PathLike, evaluate, have_one_index, to_data, to_side
from parallel_eval.count.matrix import SummedMatrix
from parallel_eval.data.wording import plural
from parallel_eval.errors import InputError
from parallel_eval.read.matrices import HeldCells
from parallel_eval.request.options import InMemory, Options
from parallel_eval.results.result import Result
from parallel_eval.runtime.job import Activity
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.write.outputs import Outputs
from parallel_eval.write.pending import PendingFile
from parallel_eval.write.saved import MatrixWriter, cell_schema, cell_tables

_LEAST_CELLS_TO_MERGE = 1 << 16


class ConfusionMatrix:
    """Sparse, and matched by label when added, so batches need not agree on any numbering.

    Cells add up over batches; pair counts and indices do not. So add the matrices, and score the sum. Each object
    must be in exactly one batch, with both of its labels.
    """

    def __init__(self) -> None:
        self.held_cells = HeldCells(cell_schema(False).empty_table(), 0, 0)
        self._merged_cells = 0

    @classmethod
    def of(
        cls,
        *,
        clustered: Any,
        goldstandard: Any,
        weights: Any = None,
        clustered_missing: str | int | Sequence[str | int] = (),
        gold_missing: str | int | Sequence[str | int] = (),
    ) -> ConfusionMatrix:
        """The matrix of one batch. The arguments are those of `evaluate`."""
        if all(hasattr(side, "__len__") and len(side) == 0 for side in (clustered, goldstandard)):
            return cls()
        return cls._count(
            Options(
                clustered=(to_data("clustered", clustered),),
                goldstandard=to_data("goldstandard", goldstandard),
                weights=None if weights is None else to_data("weights", weights),
                by_row=have_one_index(clustered, goldstandard, weights),
                clustered_side=to_side("clustered", missing=clustered_missing),
                gold_side=to_side("gold", missing=gold_missing),
            )
        )

    @classmethod
    def load(cls, path: PathLike) -> ConfusionMatrix:
        """From a file that --matrix takes."""
        return cls._count(Options(matrix=(os.fsdecode(path),)))

    @classmethod
    def _count(cls, options: Options) -> ConfusionMatrix:
        found: list[HeldCells] = []

        def keep(_: Counted, matrix: SummedMatrix) -> None:
            cells = pa.concat_tables([cell_schema(matrix.weighted).empty_table(), *cell_tables(matrix)])
            found.append(HeldCells(cells.combine_chunks(), matrix.not_in_gold, matrix.classless_unclustered))

        job, plan = pipeline.prepare(Ranks(), options, Outputs(), Activity())
        if sum(len(group.comparisons) for group in plan.groups) > 1:
            raise InputError("These files hold several samples or clusterings, but a ConfusionMatrix is of one.")
        pipeline.for_each_matrix(job, plan, options, keep, needs_labels=True)
        matrix = cls()
        matrix.held_cells, matrix._merged_cells = found[0], len(found[0].cells)
        return matrix

    def update(self, *, clustered: Any, goldstandard: Any, **options: Any) -> None:
        """Counts another batch, as `of` does."""
        total = self + self.of(clustered=clustered, goldstandard=goldstandard, **options)
        self.held_cells, self._merged_cells = total.held_cells, total._merged_cells

    def __add__(self, other: ConfusionMatrix) -> ConfusionMatrix:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        own, added = self.held_cells, other.held_cells
        tables = [table for table in (own.cells, added.cells) if len(table)] or [own.cells]
        if tables[0].schema != tables[-1].schema:
            raise InputError("Only one of these matrices has weights, so they cannot be added.")
        total = ConfusionMatrix()
        total.held_cells = HeldCells(
            pa.concat_tables(tables), own.not_in_gold + added.not_in_gold, own.classless + added.classless
        )
        total._merged_cells = max(self._merged_cells, other._merged_cells)
        # Merging only when the cells have doubled keeps a long run of small batches linear.
        is_due = len(total.held_cells.cells) > 2 * total._merged_cells + _LEAST_CELLS_TO_MERGE
        return total._merged() if is_due else total

    def __radd__(self, other: Literal[0]) -> ConfusionMatrix:
        """So that sum() works."""
        return self + ConfusionMatrix() if other == 0 else NotImplemented

    def _merged(self) -> ConfusionMatrix:
        if len(self.held_cells.cells) == self._merged_cells:
            return self
        return self._count(Options(matrix=InMemory("matrix", self.held_cells)))

    def to_arrow(self) -> Any:
        """The cells as a pyarrow.Table, in the order of their labels. The cluster of the unclustered is null."""
        return self._merged().held_cells.cells.sort_by([("cluster", "ascending"), ("class", "ascending")])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConfusionMatrix):
            return NotImplemented
        return self.held_cells[1:] == other.held_cells[1:] and bool(self.to_arrow().equals(other.to_arrow()))

    def save(self, path: PathLike) -> None:
        """As --save-matrix does."""
        cells, not_in_gold, classless = self._merged().held_cells
        with closing(PendingFile(os.fsdecode(path), "save")) as file:
            writer = MatrixWriter(file)
            entry = {
                "name": "matrix",
                "position": 0,
                "sample": None,
                "not_in_gold": not_in_gold,
                "unclustered_count": classless,
            }
            writer.write(iter([cells]), "weight" in cells.column_names, **entry)
            writer.close()
            file.stage()
            file.publish()

    def score(self, **options: Any) -> Result:
        """Takes the options of `evaluate`, such as indices, unclustered or report."""
        return evaluate(matrix=self.held_cells, **options)

    def __repr__(self) -> str:
        cells = self._merged().held_cells.cells
        objects = int(cells["count"].to_numpy().sum())
        return f"<ConfusionMatrix of {plural(objects, 'gold object')} in {plural(len(cells), 'cell')}>"
