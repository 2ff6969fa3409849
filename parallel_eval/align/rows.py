"""Counts inputs whose rows are already paired, in one table or in arrays of one shape. No id travels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from parallel_eval.align import passes
from parallel_eval.align.counted import EXAMPLES, Counted, Counting
from parallel_eval.align.labels import LabelCodes, lacks_label
from parallel_eval.align.numbers import checked_numbers
from parallel_eval.count.partial import PartialMatrix, ValuePairs
from parallel_eval.data.codes import MISSING
from parallel_eval.data.columns import Array, Column, Text
from parallel_eval.plan.model import Group
from parallel_eval.read.source import Batch, Chunk, Source


@dataclass
class _Tally:
    """One clustering's labels, partial matrix and rows that wait for their codes."""

    clusters: LabelCodes
    partial: PartialMatrix
    by_value: ValuePairs
    numbers: Array  # clusters, classes
    amounts: Array  # counts, weights
    used: int = 0
    has_counts: bool = False


class _RowCounter:
    def __init__(self, counting: Counting, source: Source) -> None:
        self._counting, job = counting, counting.job
        self.classes = counting.class_codes(source.rules[0])
        self._round_rows = job.tuning.round_rows
        room = self._round_rows + job.tuning.batch_rows
        self.tallies = [
            _Tally(
                counting.cluster_codes(rules),
                counting.partial_matrix(source.estimated_rows),
                ValuePairs(job, source.estimated_rows),
                np.empty((2, room), np.uint32),
                np.empty((2, room), np.int64),
            )
            for rules in source.rules[1:]
        ]

    def take(self, batch: Batch, first_row: int) -> bool:
        classes = batch.labels[0]
        for tally, clusters in zip(self.tallies, batch.labels[1:], strict=True):
            if (
                isinstance(clusters, Text)
                or isinstance(classes, Text)
                or batch.weights is not None
                or batch.counts is not None
            ):
                self._hold(tally, clusters, classes, batch)
            elif (taken := tally.by_value.add(clusters, classes)) < batch.rows:
                self._hold(tally, clusters[taken:], classes[taken:], batch)
        return self.classes.is_full or any(self._is_full(tally) for tally in self.tallies)

    def _is_full(self, tally: _Tally) -> bool:
        return tally.used >= self._round_rows or tally.clusters.is_full

    def _hold(self, tally: _Tally, clusters: Column, classes: Column, batch: Batch) -> None:
        rows = slice(tally.used, tally.used + len(clusters))
        tally.clusters.encode(clusters, tally.numbers[0, rows])
        self.classes.encode(classes, tally.numbers[1, rows])
        if batch.counts is not None:
            tally.amounts[0, rows], tally.has_counts = checked_numbers(batch.counts, "count", None), True
        if batch.weights is not None:
            weights = checked_numbers(
                batch.weights, "weight", batch.ids, lambda: self.classes.resolve(tally.numbers[1, rows]) < MISSING
            )
            np.maximum(weights, 0, out=tally.amounts[1, rows])
        tally.used = rows.stop

    def settle(self, share_read: float, only: _Tally | None = None) -> None:
        with self._counting.job.meter.stage("count"):
            self.classes.agree(share_read)
            for tally in [only] if only else self.tallies:
                tally.clusters.agree(share_read)
                self._count(tally)
            self.classes.end_round()

    def _count(self, tally: _Tally) -> None:
        tally.partial.fit(tally.clusters.limit, self.classes.limit)
        (clusters, classes), (counts, weights) = tally.numbers[:, : tally.used], tally.amounts[:, : tally.used]
        class_codes = self.classes.resolve(classes)
        weights = weights if self._counting.weighted else None
        self._counting.drop_short(class_codes, weights)
        tally.partial.add(tally.clusters.resolve(clusters), class_codes, weights, counts if tally.has_counts else None)
        tally.clusters.end_round()
        tally.used = 0

    def finish(self) -> None:
        """Collective. What was counted by value now gets its labels, like any other rows."""
        for tally in self.tallies:
            cells = tally.by_value.cells()
            while self._hold_cells(tally, cells):
                self.settle(1.0, tally)
            tally.clusters.end_reading()
        self.classes.end_reading()

    def _hold_cells(self, tally: _Tally, cells: Iterator[tuple[Array, Array, Array]]) -> bool:
        """Collective. Whether any rank had some left."""
        for clusters, classes, counts in cells:
            self._hold(tally, clusters, classes, Batch(len(counts), None, [], counts=counts))
            if self._is_full(tally):
                break
        return bool(self._counting.job.ranks.share(tally.used).any())


def count_paired(counting: Counting, group: Group) -> list[Counted]:
    """Collective. The first label column of the group's `paired` source is the gold standard's."""
    tuning = counting.job.tuning.shared_by(len(group.comparisons), counting.job.workspace.usable)
    counting = replace(counting, job=replace(counting.job, tuning=tuning))
    job, table = counting.job, group.paired
    assert table is not None
    # A faulty weight is reported with its object's id.
    source = table if counting.weighted else table.without_ids()
    with job.meter.stage("read"):
        counter = passes.read(job, source, lambda: _RowCounter(counting, source))
        counter.finish()
    for described in group.sources():
        described.rows = source.rows
    results = [
        Counted(comparison, tally.partial, tally.clusters, counter.classes, tally.partial.census())
        for comparison, tally in zip(group.comparisons, counter.tallies, strict=True)
    ]
    if table.has_ids and not table.levels and not counting.options.min_length:
        with job.meter.stage("look up"):
            for column, result in enumerate(results, 1):
                _add_examples(counting, table.with_labels((0, column)), source.chunks, result)
    return results


def _add_examples(counting: Counting, table: Source, chunks: list[Chunk], result: Counted) -> None:
    def labelled_in(having: int, lacking: int, batch: Batch) -> Array:
        has, lacks = (lacks_label(batch.labels[at], table.rules[at]) for at in (having, lacking))
        return np.asarray(lacks & ~has)

    census, table.chunks = result.census, chunks
    neither = int(census.without_class.sum()) - census.not_in_gold
    for examples, count, sides in (
        (result.unclustered_examples, int(census.without_cluster.sum()) - neither, (0, 1)),
        (result.not_in_gold_examples, census.not_in_gold, (1, 0)),
    ):
        if count:
            found = passes.search(counting.job, table, partial(labelled_in, *sides), min(count, EXAMPLES))
            examples += [row.id for row in found]
