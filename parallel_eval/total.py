"""Sums the partial matrices to the master, the way MPI reduces a long vector.

Each block of rows is first summed on one rank. The finished blocks then reach the master in turn, so that it
needs memory for its margins and one block.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np

from parallel_eval.columns import Array
from parallel_eval.count import PartialMatrix
from parallel_eval.job import Job
from parallel_eval.kernels.counting import CellSum
from parallel_eval.labels import LabelCodes
from parallel_eval.memory.store import Buckets, Store
from parallel_eval.summed import SummedMatrix

T = TypeVar("T")


class SummedBlocks:
    """The finished blocks that this rank holds."""

    def __init__(self, job: Job, partial: PartialMatrix) -> None:
        """Collective."""
        self._job, self._store = job, Store(job.workspace)
        self._extents: list[tuple[int, int]] = []
        self.width, self.cluster_limit, self.class_limit = partial.width, partial.cluster_limit, partial.class_limit
        buckets = partial.finish()
        total = CellSum(self.width, lambda shape, dtype: job.workspace.zeros(shape, dtype, "the largest rows' cells"))
        for first in range(0, buckets.count, job.ranks.size):
            self._sum_blocks(buckets, first, total)
            block = total.take()
            if len(block):
                self._extents.append((self._store.append(block), block.nbytes))
            job.activity.done = job.activity.total * first / buckets.count

    def _sum_blocks(self, buckets: Buckets, first: int, total: CellSum) -> None:
        """Rank r sums block first + r."""
        ranks, nothing = self._job.ranks, np.empty((0, self.width), np.uint64)
        most = max(1, self._job.tuning.message_bytes // (8 * self.width * ranks.size))
        streams = [_in_pieces(buckets.pieces(first + rank), most) for rank in range(ranks.size)]
        while True:
            pieces = [next(stream, (nothing, False)) for stream in streams]
            counts = np.array([len(piece) for piece, _ in pieces], np.int64)
            total.add(pieces[ranks.rank][0])
            pieces[ranks.rank], counts[ranks.rank] = (nothing, pieces[ranks.rank][1]), 0
            for arrived in ranks.exchange(np.concatenate([piece for piece, _ in pieces]), counts):
                total.add(arrived)
            if not ranks.share(any(more for _, more in pieces)).any():
                return

    def to_master(self) -> Iterator[Array]:
        """Collective."""
        held = (self._store.read(offset, length) for offset, length in self._extents)
        for block in self._job.ranks.stream_to_master(held):
            yield block.view(np.uint64).reshape(-1, self.width)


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
        "blocks": blocks.to_master if ranks.is_master else lambda: list(blocks.to_master()),
        "cluster_label": clusters.text_of,
        "cluster_labels": clusters.all_text,
        "class_labels": classes.all_text,
    }
    if not ranks.is_master:
        request: tuple[Any, ...] = ()
        while request := ranks.broadcast(request):
            services[request[0]](*request[1:])
        return None

    def asking(name: str) -> Callable[..., Any]:
        def ask(*arguments: Any) -> Any:
            ranks.broadcast((name, *arguments))
            return services[name](*arguments)

        return ask

    result = work(
        SummedMatrix(
            asking("blocks"),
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
