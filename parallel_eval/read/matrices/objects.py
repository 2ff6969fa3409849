"""Python objects as matrices: arrays, sparse arrays, crosstabs, and a ConfusionMatrix's own cells."""

from __future__ import annotations

import numpy as np

from parallel_eval.data.columns import BadValue
from parallel_eval.data.convert import to_column
from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import MemoryPart
from parallel_eval.read.formats.objects.values import as_array
from parallel_eval.read.matrices import grid
from parallel_eval.read.matrices.cells import HeldCells, MatrixPart, cell_selection
from parallel_eval.read.parts import Schema
from parallel_eval.read.source import Shard
from parallel_eval.request.inputs import InMemory


def from_object(data: InMemory) -> MatrixPart:
    name, matrix = data
    if isinstance(matrix, HeldCells):
        names = tuple(matrix.cells.column_names)
        selection = cell_selection(names)
        assert selection is not None
        part = MemoryPart(name, matrix.cells.columns, Schema("memory", len(names), names))
        return MatrixPart(Shard(part, selection), is_saved=True, left_out=matrix.left_out)
    if hasattr(matrix, "tocoo"):
        cells = matrix.tocoo()
        return MatrixPart(grid.cells_shard(name, cells.row + 1, cells.col + 1, cells.data, Schema("memory")))
    if hasattr(matrix, "iloc") and matrix.ndim == 2:
        # A pandas.crosstab keeps its labels, so that its margins and its -1 count as they do in a file.
        try:
            clusters, classes = (to_column(as_array(axis)) for axis in matrix.axes)
        except BadValue as bad:
            raise InputError(f"{name}, among the labels of its rows and columns: {bad.problem}") from None
        return MatrixPart(grid.from_array(name, matrix.to_numpy(), labels=(clusters, classes)))
    return MatrixPart(grid.from_array(name, np.asarray(matrix)))
