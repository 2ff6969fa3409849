"""Sums the partial matrices to the master, the way MPI reduces a long vector.

Each block of rows is first summed on one rank. The finished blocks then reach the master in turn, by rows and
then by columns, so that it needs memory for one block only.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np

from parallel_eval.align.labels import LabelCodes
from parallel_eval.count.matrix import SummedMatrix
from parallel_eval.count.partial import PartialMatrix, cell_buckets
from parallel_eval.data.columns import Array
from parallel_eval.kernels.counting import CellSum, transposed
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.store import Buckets, Store

T = TypeVar("T")
_LONG_LINES = "the cells of the largest cluster or class"


class SummedBlocks:
    """The finished blocks that this rank holds."""

    def __init__(self, job: Job, partial: PartialMatrix) -> None:
        """Collective."""
        self._job = job
        self.width, self.cluster_limit, self.class_limit = partial.width, partial.cluster_limit, partial.class_limit
        self._rows = _Blocks(job, partial.finish(), merge=True)
        self.cells = self._rows.cells

    def rows_to_master(self) -> Iterator[Array]:
        """Collective."""
        return self._rows.to_master()

    def columns_to_master(self, measure: int) -> Iterator[Array]:
        """Collective. Regrouping the cells here spares the master a random access for each, and all its margins."""
        job = self._job
        with job.meter.stage("sum"):
            buckets = cell_buckets(job, self.cells, 3)
            for block in self._rows.held():
                job.workspace.require(24 * len(block), _LONG_LINES)
                buckets.add(transposed(block, measure))
            columns = _Blocks(job, buckets, merge=False)
        return columns.to_master()


class _Blocks:
    def __init__(self, job: Job, buckets: Buckets, *, merge: bool) -> None:
        """Collective. Rank r gathers the buckets r, r + ranks, and so on, from all ranks."""
        self._job, self._store, self._width = job, Store(job.workspace), buckets.width
        self._extents: list[tuple[int, int]] = []
        total = CellSum(
            self._width,
            lambda shape, dtype: job.workspace.zeros(shape, dtype, _LONG_LINES),
        )
        for first in range(0, buckets.count, job.ranks.size):
            self._gather(buckets, first, total.add if merge else total.append)
            block = total.take()
            if len(block):
                self._extents.append((self._store.append(block), block.nbytes))
            job.activity.done = job.activity.total * first / buckets.count
        lengths = [length for _, length in self._extents]
        sizes = job.ranks.share(sum(lengths), max(lengths, default=0))
        self.cells, self._longest = int(sizes[:, 0].sum()) // (8 * self._width), int(sizes[:, 1].max())

    def _gather(self, buckets: Buckets, first: int, add: Callable[[Array], None]) -> None:
        ranks, nothing = self._job.ranks, np.empty((0, self._width), np.uint64)
        for piece in buckets.pieces(first + ranks.rank):
            add(piece)
        most = max(1, self._job.tuning.message_bytes // (8 * self._width * ranks.size))
        streams = [
            _in_pieces(iter(()) if rank == ranks.rank else buckets.pieces(first + rank), most)
            for rank in range(ranks.size)
        ]
        while True:
            pieces, more = zip(*(next(stream, (nothing, False)) for stream in streams), strict=True)
            for arrived in ranks.exchange(np.concatenate(pieces), np.array([len(piece) for piece in pieces], np.int64)):
                add(arrived)
            if not ranks.share(any(more)).any():
                return

    def held(self) -> Iterator[Array]:
        self._job.workspace.require(self._longest, _LONG_LINES)  # to read one back, or to receive it
        return (self._store.read(*extent).view(np.uint64).reshape(-1, self._width) for extent in self._extents)

    def to_master(self) -> Iterator[Array]:
        for block in self._job.ranks.stream_to_master(self.held()):
            yield block.view(np.uint64).reshape(-1, self._width)


def _in_pieces(arrays: Iterator[Array], most: int) -> Iterator[tuple[Array, bool]]:
    """The rows again, up to `most` at a time, each piece with whether more follow."""
    held: list[Array] = []
    room = most
    for array in arrays:
        while len(array):
            if not room:
                yield np.concatenate(held), True
                held, room = [], most
            held.append(array[:room])
            array, room = array[room:], room - len(held[-1])
    if held:
        yield held[0] if len(held) == 1 else np.concatenate(held), False


def on_master(
    job: Job,
    blocks: SummedBlocks,
    clusters: LabelCodes,
    classes: LabelCodes,
    work: Callable[[SummedMatrix], T],
) -> T | None:
    """Runs `work` on the master, while the other ranks hand over the blocks and labels that it asks for."""
    ranks = job.ranks
    services: dict[str, Callable[..., Any]] = {
        "blocks": blocks.rows_to_master,
        "column_blocks": blocks.columns_to_master,
        "cluster_label": clusters.text_of,
        "cluster_labels": clusters.all_text,
        "class_labels": classes.all_text,
    }
    if not ranks.is_master:
        request: tuple[Any, ...] = ()
        while request := ranks.broadcast(request):
            answer = services[request[0]](*request[1:])
            if isinstance(answer, Iterator):
                next(answer, None)  # sends all, and yields nothing here
        return None

    def asking(name: str) -> Callable[..., Any]:
        def ask(*arguments: Any) -> Any:
            ranks.broadcast((name, *arguments))
            return services[name](*arguments)

        return ask

    result = work(
        SummedMatrix(
            asking("blocks"),
            asking("column_blocks"),
            blocks.cells,
            blocks.cluster_limit,
            blocks.class_limit,
            blocks.width > 2,
            asking("cluster_label"),
            cache(asking("cluster_labels")),
            cache(asking("class_labels")),
        )
    )
    ranks.broadcast(())
    return result
