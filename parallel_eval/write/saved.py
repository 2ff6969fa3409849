"""Writes saved matrices. docs/outputs.md describes the format, which every later release must still read."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from parallel_eval.count.matrix import COUNT, WEIGHT, SummedMatrix, measure_of, rows_and_columns
from parallel_eval.data.codes import UNLABELLED
from parallel_eval.data.columns import Column, Text
from parallel_eval.read.matrices import SAVED_KEY, SAVED_VERSION
from parallel_eval.write.pending import PendingFile
from parallel_eval.write.tables import to_arrow

_BATCH_CELLS = 1 << 16


def cell_schema(weighted: bool) -> Any:
    labels = [(name, pa.large_binary()) for name in ("cluster", "class")]
    return pa.schema([*labels, ("count", pa.int64()), *[("weight", pa.int64())] * weighted])


def cell_tables(matrix: SummedMatrix) -> Iterator[Any]:
    """The cells with their labels; the cluster of the unclustered is null."""
    clusters, classes = matrix.cluster_labels(), matrix.class_labels()
    clusters = clusters if len(clusters) else Text.repeated(b"", 1)
    for block in matrix.blocks():
        for start in range(0, len(block), _BATCH_CELLS):
            cells = block[start : start + _BATCH_CELLS]
            rows, columns = rows_and_columns(cells)
            is_clustered = rows < UNLABELLED
            measures = [measure_of(cells, measure) for measure in (COUNT, WEIGHT)[: 1 + matrix.weighted]]
            arrays: list[Column] = [clusters[rows * is_clustered].only(is_clustered), classes[columns], *measures]
            yield pa.Table.from_arrays([to_arrow(array) for array in arrays], schema=cell_schema(matrix.weighted))


class MatrixWriter:
    def __init__(self, file: PendingFile) -> None:
        self._file = file
        self._parquet: Any = None
        self._entries: list[dict[str, Any]] = []
        self._row_groups = 0

    def write(self, tables: Iterator[Any], weighted: bool, **entry: Any) -> None:
        """`entry` has the matrix's name, position, sample, not_in_gold and unclustered_count."""
        first = self._row_groups
        with self._file.writing() as stream:
            self._parquet = self._parquet or pq.ParquetWriter(
                stream, cell_schema(weighted), write_page_checksum=True, store_schema=True
            )
            for table in filter(len, tables):
                self._parquet.write_table(table, row_group_size=len(table))
                self._row_groups += 1
        self._entries.append({**entry, "row_groups": [first, self._row_groups]})

    def close(self) -> None:
        if self._parquet:
            with self._file.writing():
                described = json.dumps({"format_version": SAVED_VERSION, "matrices": self._entries})
                self._parquet.add_key_value_metadata({SAVED_KEY: described})
                self._parquet.close()
