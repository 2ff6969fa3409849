"""Large tables, written batch by batch as Parquet, TSV or CSV."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from parallel_eval.count.matrix import COUNT, WEIGHT
from parallel_eval.data.columns import Array, Text
from parallel_eval.kernels.values import pack_text
from parallel_eval.results.result import Scores
from parallel_eval.score.matches import Details, Matches, shares
from parallel_eval.write.pending import PendingFile
from parallel_eval.write.rows import FORMULA, NUMERAL

Columns = dict[str, Array | Text]
_BATCH_ROWS = 1 << 15


def to_arrow(column: Array | Text) -> Any:
    """Empty text and NaN become null. Built from buffers, because pa.array() would import pandas."""
    buffers: tuple[Array, ...]
    if isinstance(column, Text):
        kind, buffers, valid = pa.large_binary(), pack_text(column.data, column.spans), column.lengths() > 0
    else:
        kind, buffers, valid = pa.from_numpy_dtype(column.dtype), (np.ascontiguousarray(column),), column == column
    return pa.Array.from_buffers(
        kind, len(column), [pa.py_buffer(b) for b in (np.packbits(valid, bitorder="little"), *buffers)]
    )


class TableWriter:
    def __init__(self, file: PendingFile, suffix: str) -> None:
        self._file, self._separator = file, {".tsv": b"\t", ".csv": b","}.get(suffix)
        self._parquet: Any = None
        self._has_header = False

    def write(self, columns: Columns) -> None:
        arrays = {name: to_arrow(column) for name, column in columns.items()}
        with self._file.writing() as stream:
            if self._separator is None:
                import pyarrow.parquet as pq

                table = pa.table({name: _as_unicode(array) for name, array in arrays.items()})
                self._parquet = self._parquet or pq.ParquetWriter(stream, table.schema)
                self._parquet.write_table(table)
                return
            if not self._has_header:
                stream.write(self._separator.join(name.encode() for name in arrays) + b"\n")
                self._has_header = True
            stream.write(_delimited(list(arrays.values()), self._separator).data)

    def close(self) -> None:
        if self._parquet:
            with self._file.writing():
                self._parquet.close()


def _as_unicode(array: Any) -> Any:
    if array.type != pa.large_binary():
        return array
    try:
        return array.cast(pa.large_string())
    except pa.ArrowInvalid:
        return pa.array(
            [value and value.decode(errors="backslashreplace") for value in array.to_pylist()], pa.large_string()
        )


def _delimited(arrays: list[Any], separator: bytes) -> Array:
    """Not pyarrow's CSV writer, which quotes every label and refuses bytes that are not UTF-8."""
    import pyarrow.compute as pc

    def constant(text: bytes) -> Any:
        return to_arrow(Text.of([text]))[0]

    fields = []
    for array in arrays:
        if array.type != pa.large_binary():
            fields.append(array.cast(pa.large_string()).cast(pa.large_binary()))
            continue
        is_formula = pc.and_not(pc.match_substring_regex(array, FORMULA), pc.match_substring_regex(array, NUMERAL))
        if pc.any(is_formula).as_py():
            array = pc.if_else(is_formula, pc.binary_replace_slice(array, 0, 0, "'"), array)
        needs_quotes = pc.match_substring_regex(array, '["\r\n\t,;]' if separator == b"," else '["\r\n\t]')
        if pc.any(needs_quotes).as_py():
            opened = pc.binary_replace_slice(pc.replace_substring(array, '"', '""'), 0, 0, '"')
            array = pc.if_else(needs_quotes, pc.binary_replace_slice(opened, 1 << 30, 1 << 30, '"'), array)
        fields.append(array)
    lines = pc.binary_join_element_wise(*fields, constant(separator), null_handling="replace")
    lines = pc.binary_replace_slice(lines, 1 << 30, 1 << 30, "\n")
    _, offsets, data = lines.buffers()
    return np.frombuffer(data or b"", np.uint8)[: np.frombuffer(offsets, np.int64)[len(lines)]]


def _cluster_columns(details: Details, matches: Matches, codes: Array) -> Columns:
    lines, main = matches.clusters, matches.clusters.best[codes]
    return {
        "size": lines.size[codes],
        "dominant_class": details.classes.text[main],
        "purity": shares(lines.best_size[codes], lines.size[codes]),
        "entropy_bits": matches.entropy[codes] / math.log(2),
        "completeness": shares(
            lines.best_size[codes], matches.classes.size[main] + matches.classes.unclustered_size[main]
        ),
    }


def _class_columns(details: Details, matches: Matches, codes: Array) -> Columns:
    lines = matches.classes
    size, is_clustered = lines.size[codes] + lines.unclustered_size[codes], lines.parts[codes] > 0
    names = details.clusters.text
    return {
        "size": size,
        "unclustered": lines.unclustered_size[codes],
        "best_cluster": names[lines.best[codes]].only(is_clustered) if len(names) else Text.repeated(b"", len(codes)),
        "recall": shares(lines.best_size[codes], size),
        "clusters": lines.parts[codes],
    }


def line_tables(kind: str, scores: Scores, details: Details) -> Iterator[Columns]:
    """The rows of the per-cluster or per-class table, largest first."""
    plain = details.matches(COUNT)
    side, lines, columns_of = (
        (details.clusters, plain.clusters, _cluster_columns)
        if kind == "cluster"
        else (details.classes, plain.classes, _class_columns)
    )
    order = side.largest_first(lines.full_size)
    for start in range(0, max(len(order), 1), _BATCH_ROWS):
        codes = order[start : start + _BATCH_ROWS]
        columns = {kind: side.text[codes], **columns_of(details, plain, codes)}
        if details.matrix.weighted:
            weighted = columns_of(details, details.matches(WEIGHT), codes)
            columns |= {f"weighted_{name}": column for name, column in weighted.items() if name != "clusters"}
        for name, value in (("name", scores.name), ("sample", scores.sample or "")):
            columns[name] = Text.repeated(value.encode(), len(codes))
        yield columns
