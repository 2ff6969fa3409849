"""What the ranks need to know of one result in order to write its row for each object."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from parallel_eval.data.codes import UNLABELLED
from parallel_eval.data.columns import Array, Text
from parallel_eval.data.layouts import Measure
from parallel_eval.runtime.job import Job
from parallel_eval.score.matches import Details

NONE = -1
_PURPOSE = "the labels for --per-object"
_BYTES_PER_CODE = 40  # while the tables below are made


class Legend(NamedTuple):
    """The labels are numbered afresh, since codes have gaps. NONE stands for no label."""

    clusters: Text
    classes: Text
    cluster_of: Array  # by the code that an object was aligned with
    class_of: Array
    dominant_of: Array  # by cluster
    longest_label: int
    constants: dict[str, bytes]  # the columns that tell one result from another
    has_weights: bool  # in any of the run's results, which all need the same columns


def legend_of_result(
    details: Details, grouping: Array | None, constants: dict[str, bytes], *, has_weights: bool
) -> Legend:
    """For a cut or a level, `grouping` gives each leaf or path the code of its cluster."""
    lines = details.matches(Measure.COUNT).clusters
    codes = len(details.clusters.text) + len(details.classes.text) + (0 if grouping is None else len(grouping))
    details.workspace.require(_BYTES_PER_CODE * codes, _PURPOSE)
    clusters, cluster_of, is_cluster = _without_gaps(details.clusters.text)
    classes, class_of, _ = _without_gaps(details.classes.text)
    dominant_of = _looked_up(class_of, np.where(lines.parts > 0, lines.best, UNLABELLED)[is_cluster])
    if grouping is not None:
        cluster_of = _looked_up(cluster_of, grouping)
    longest = int(max(labels.lengths().max(initial=0) for labels in (clusters, classes)))
    return Legend(clusters, classes, cluster_of, class_of, dominant_of, longest, constants, has_weights)


def _without_gaps(labels: Text) -> tuple[Text, Array, Array]:
    """The labels, each code's number among them, and whether it has one."""
    is_label = labels.lengths() > 0
    return labels[is_label], np.where(is_label, np.cumsum(is_label, dtype=np.int32) - 1, np.int32(NONE)), is_label


def _looked_up(numbers: Array, codes: Array) -> Array:
    """A code beyond the table, as every missing one is, gives NONE."""
    return np.append(numbers, np.int32(NONE)).take(codes, mode="clip")


def shared_legend(job: Job, legend: Legend | None) -> Legend:
    """The master's, on all ranks. The threads of a process share one copy."""

    def allocate(length: int) -> Array:
        return job.workspace.zeros((length,), np.uint8, _PURPOSE)

    def shared(at: int, kind: type) -> Any:
        value: Any = legend and legend[at]
        if kind is Text:
            parts = (value.data, value.spans) if legend else (None, None)
            return Text(*(job.ranks.broadcast_array(part, allocate) for part in parts))
        return job.ranks.broadcast_array(value, allocate) if kind is np.ndarray else job.ranks.broadcast(value)

    kinds = job.ranks.broadcast(list(map(type, legend or ())))
    return Legend(*(shared(at, kind) for at, kind in enumerate(kinds)))
