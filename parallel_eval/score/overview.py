"""What the report draws of one matrix. Its size does not depend on the matrix's."""

from __future__ import annotations

import numpy as np

from parallel_eval.count.matrix import COUNT, rows_and_columns
from parallel_eval.data.codes import UNLABELLED
from parallel_eval.data.columns import Array, value_at
from parallel_eval.data.wording import printable
from parallel_eval.results.result import Mistake, Overview
from parallel_eval.score.matches import Details, Labelled, Lines

_SHOWN_LINES, _SHOWN_MISTAKES, _CURVE_POINTS = 30, 8, 200
_LABEL_LENGTH = 300


def overview(details: Details) -> Overview:
    clusters, classes, _ = details.matches(COUNT)
    columns = details.classes.largest_first(classes.full_size)[:_SHOWN_LINES]
    rows = details.clusters.largest_first(clusters.size)[:_SHOWN_LINES]
    if np.count_nonzero(clusters.size) > _SHOWN_LINES:
        # The largest of each side need not meet at all, so half of the rows are the largest classes' matches.
        matches = classes.best[columns[classes.size[columns] > 0]]
        rows = _first_distinct(rows[: _SHOWN_LINES // 2], matches, rows)
        columns = _first_distinct(clusters.best[rows], columns)
    rows, columns = _along_diagonal(rows, columns, clusters, classes)
    row_at, column_at = _places(rows, len(clusters.size)), _places(columns, len(classes.size))
    cells = np.zeros((len(rows) + 2, len(columns) + 1), np.int64)  # then other clusters, and the unclustered
    for block in details.matrix.blocks():
        row, column = rows_and_columns(block)
        at = np.where(row >= UNLABELLED, len(rows) + 1, row_at.take(row, mode="clip"))
        np.add.at(cells, (at, column_at[column]), block[:, COUNT].astype(np.int64))
    return Overview(
        _names(details.clusters, rows),
        _names(details.classes, columns),
        cells.tolist(),
        _size_curve(clusters.size),
        _size_curve(classes.full_size),
        _worst(clusters, details.clusters, details.classes),
        _worst(classes, details.classes, details.clusters),
    )


def _first_distinct(*codes: Array) -> Array:
    return np.array(list(dict.fromkeys(np.concatenate(codes).tolist()))[:_SHOWN_LINES], np.int64)


def _places(codes: Array, limit: int) -> Array:
    places = np.full(limit + 1, len(codes), np.int8)
    places[codes] = np.arange(len(codes))
    return places


def _along_diagonal(rows: Array, columns: Array, clusters: Lines, classes: Lines) -> tuple[Array, Array]:
    """Classes that share a main cluster stand together, and each cluster stands at its main class."""
    columns = columns[np.argsort(-classes.full_size[columns], kind="stable")]
    mains = np.where(classes.size[columns] > 0, classes.best[columns], -1).tolist()
    columns = columns[np.argsort([mains.index(main) if main >= 0 else len(mains) for main in mains], kind="stable")]
    return rows[np.lexsort((-clusters.size[rows], _places(columns, len(classes.size))[clusters.best[rows]]))], columns


def _names(side: Labelled, codes: Array) -> list[str]:
    return [printable(value_at(side.text, code), _LABEL_LENGTH) for code in codes]


def _size_curve(sizes: Array) -> list[tuple[int, int]]:
    """(rank, size) from the largest down, at ranks spread evenly on a log scale."""
    ordered = np.sort(sizes[sizes > 0])[::-1]
    ranks = np.unique(np.geomspace(1, max(len(ordered), 1), _CURVE_POINTS).round().astype(int))[: len(ordered)]
    return [(int(rank), int(ordered[rank - 1])) for rank in ranks]


def _worst(lines: Lines, own: Labelled, other: Labelled) -> list[Mistake]:
    codes = own.largest_first(lines.size - lines.best_size)[:_SHOWN_MISTAKES]
    return [
        Mistake(name, int(lines.size[code]), int(lines.parts[code]), main, int(lines.best_size[code]))
        for code, name, main in zip(codes, _names(own, codes), _names(other, lines.best[codes]), strict=True)
    ]
