"""One pass of all ranks over an input: the master deals the chunks, and the ranks read theirs in rounds.

After a fault the ranks still finish the chunks that come before it. So the one reported is the first in the
file at any rank count, and the lines above it have all been counted.
"""

from __future__ import annotations

import heapq
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np

from parallel_eval.data.columns import Array, BadValue, value_at
from parallel_eval.errors import Failure, InputError
from parallel_eval.read.formats.table import TablePart
from parallel_eval.read.source import BadRow, Batch, Chunk, Misplaced, Part, Source, Tally
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.runtime.tuning import Tuning

_LONGEST_ROUND_SECONDS = 1.0
_MOST_CHUNKS_A_RANK = 128
_NOWHERE = 1 << 62


class Consumer(Protocol):
    def take(self, batch: Batch, first_row: int) -> bool:
        """Returns whether the round should end."""

    def settle(self, share_read: float) -> None:
        """Collective, after each round."""


C = TypeVar("C", bound=Consumer)


@dataclass(frozen=True)
class Found:
    where: str
    part: int
    id: bytes
    value: bytes  # its label, or else its weight


class _Enough(Exception):
    pass


def deal(ranks: Ranks, tuning: Tuning, parts: list[Part]) -> list[Chunk]:
    """Collective. The chunks in the order of the input, each with the rank that has had least so far."""
    chunks = []
    if ranks.is_master:
        total = sum(part.size for part in parts)
        each = min(-(-total // (ranks.size * tuning.chunk_bytes)), _MOST_CHUNKS_A_RANK)
        size = max(-(-total // (ranks.size * max(each, 1))), tuning.least_chunk_bytes)
        loads = [(0, rank) for rank in range(ranks.size)]
        for index, part in enumerate(parts):
            for chunk in part.chunks(size):
                chunk.part = index
                if chunk.rank is None:
                    load, chunk.rank = loads[0]
                    heapq.heapreplace(loads, (load + max(chunk.size, 1), chunk.rank))
                chunks.append(chunk)
    return ranks.broadcast(chunks)


class _Pass:
    def __init__(self, job: Job, source: Source, chunks: list[Chunk]) -> None:
        self._job, self._source, self._chunks = job, source, chunks
        self._tallies: dict[int, Tally] = {}
        self._stop_at = _NOWHERE
        self._bytes_done = 0
        self.index = 0  # of the chunk in hand

    def place(self, batch: Batch, row: int) -> int:
        return int(self._tallies[self.index].rows + row if batch.places is None else batch.places[row])

    def _feed(self, consumer: Consumer) -> Iterator[bool]:
        for index, chunk in enumerate(self._chunks):
            if chunk.rank != self._job.ranks.rank or index > self._stop_at:
                continue
            self.index, tally = index, self._tallies.setdefault(index, Tally())
            batch = None
            try:
                for batch in self._source.batches(chunk, tally, self._job.tuning):
                    is_full = consumer.take(
                        batch, chunk.first_row + tally.rows if batch.numbers is None else chunk.first_row
                    )
                    tally.rows += batch.rows
                    if batch.places is None:
                        tally.places = tally.rows
                    batch = None
                    yield is_full
                    if self.index > self._stop_at:
                        return
            except BadValue as bad:
                raise BadRow(self.place(batch, bad.row) if batch else tally.places + bad.row, bad.problem) from None
            self._bytes_done += chunk.size
            tally.done = 0

    def run(self, consumer: Consumer) -> dict[int, Tally]:
        """Collective. Raises the first fault; otherwise the master gets every chunk's tally."""
        ranks, activity = self._job.ranks, self._job.activity
        total = max(sum(chunk.size for chunk in self._chunks), 1)
        feed, done = self._feed(consumer), False
        fault: Exception | None = None
        while True:
            deadline = time.monotonic() + _LONGEST_ROUND_SECONDS
            try:
                done = not any(is_full or time.monotonic() > deadline for is_full in feed)
            except (BadRow, Misplaced, InputError, _Enough) as error:
                fault, done = error.with_traceback(None), True
            in_hand = (
                self._tallies[self.index].done * self._chunks[self.index].size if self.index in self._tallies else 0
            )
            state = ranks.share(done, self.index if fault else _NOWHERE, int(self._bytes_done + in_hand))
            self._stop_at = int(state[:, 1].min())
            share_read = min(int(state[:, 2].sum()) / total, 1.0)
            activity.done = share_read * activity.total
            consumer.settle(share_read)
            if state[:, 0].all():
                break
        parts = ranks.gather((self._tallies, fault if self.index == self._stop_at else None))
        self._tallies = {index: tally for tallies, _ in parts for index, tally in tallies.items()}
        first = next((fault for _, fault in parts if fault is not None and not isinstance(fault, _Enough)), None)
        if first is not None:
            for file in self._source.files:
                file.check_unchanged()
            if isinstance(first, BadRow):
                raise InputError(f"{self.where(self._stop_at, first.place)}: {first.problem}")
            if not isinstance(first, Misplaced):
                raise first
        if ranks.broadcast(first is not None):
            raise Misplaced
        return self._tallies

    def where(self, index: int, place: int) -> str:
        """On the master, after the run."""
        own = self._chunks[index].part
        part = self._source.parts[own]
        above = sum(self._tallies[at].places for at in range(index) if self._chunks[at].part == own)
        return f"{part.name}, {part.unit} {part.first_place + above + place}"


class _Skim:
    def take(self, batch: Batch, first_row: int) -> bool:
        return False

    def settle(self, share_read: float) -> None:
        pass


def read(job: Job, source: Source, new_consumer: Callable[[], C], *, number_rows: bool = False) -> C:
    """Collective. Feeds every row to a consumer exactly once.

    Chunks are first assumed to start outside quotes. If one turns out not to, all start again with a new consumer.
    """
    source.chunks = deal(job.ranks, job.tuning, source.parts)
    if any(isinstance(part, TablePart) and part.layout.has_quoted_newlines for part in source.parts):
        _survey_quotes(job, source)
    try:
        return _read_once(job, source, new_consumer, number_rows)
    except Misplaced:
        pass
    _survey_quotes(job, source)
    return _read_once(job, source, new_consumer, number_rows)


def _read_once(job: Job, source: Source, new_consumer: Callable[[], C], number_rows: bool) -> C:
    _number(job, source, number_rows)
    job.activity.begin(
        f"reading {source.name}", sum(part.size for part in source.parts), "B" if source.files else "rows"
    )
    consumer = new_consumer()
    tallies = _Pass(job, source, source.chunks).run(consumer)
    source.rows = job.ranks.broadcast(_verified_rows(source, tallies) if job.ranks.is_master else 0)
    return consumer


def _verified_rows(source: Source, tallies: dict[int, Tally]) -> int:
    for file in source.files:
        file.check_unchanged()
    owed = [0] * len(source.parts)
    for index, chunk in enumerate(source.chunks):
        tally = tallies.get(index)
        if tally is None or chunk.rows not in (None, tally.rows):
            name = source.parts[chunk.part].name
            raise InputError(f"{name} is damaged: it does not hold as many rows as it says. Write or copy it again.")
        owed[chunk.part] += tally.bytes_owed
    for part, difference in zip(source.parts, owed, strict=True):
        if difference:
            raise Failure(f"The bytes read from {part.name} are {difference:,} off its length, so it was not scored.")
    return sum(tally.rows for tally in tallies.values())


def _survey_quotes(job: Job, source: Source) -> None:
    job.activity.begin(f"following the quotes in {source.name}")
    ends = {}
    for turn in range(0, len(source.chunks), job.ranks.size):
        for index, chunk in enumerate(source.chunks[turn : turn + job.ranks.size], turn):
            part = source.parts[chunk.part]
            if chunk.rank == job.ranks.rank and chunk.in_quotes is None and isinstance(part, TablePart):
                ends[index] = part.ends_in_quotes(chunk, job.tuning)
        job.ranks.share()
    ends = {index: pair for known in job.ranks.allgather(ends) for index, pair in known.items()}
    inside = False
    for index, chunk in enumerate(source.chunks):
        chunk.in_quotes = inside = inside and chunk.part == source.chunks[index - 1].part
        inside = index in ends and ends[index][inside]


def _number(job: Job, source: Source, number_rows: bool) -> None:
    """Tells each chunk how many rows or lines lie above it, by a pass of its own if no metadata says."""
    chunks, tallies = source.chunks, {}
    lines_needed = len(chunks) > len(source.parts) and any(part.needs_line_numbers for part in source.parts)
    if lines_needed or (number_rows and any(chunk.rows is None for chunk in chunks[:-1])):
        job.activity.begin(f"counting the rows of {source.name}", sum(chunk.size for chunk in chunks), "B")
        tallies = job.ranks.broadcast(_Pass(job, source, chunks[:-1]).run(_Skim()))
    for index, (above, chunk) in enumerate(pairwise(chunks)):
        tally = tallies.get(index) or Tally(above.rows or 0)
        chunk.first_row = above.first_row + tally.rows
        chunk.first_place = above.first_place + tally.places if above.part == chunk.part else 0


class _Search:
    def __init__(self, scan: _Pass, matches: Callable[[Batch], Array], wanted: int) -> None:
        self._scan, self._matches, self._wanted, self._batches = scan, matches, wanted, 0
        self.hits: list[tuple[int, int, bytes, bytes]] = []

    def take(self, batch: Batch, first_row: int) -> bool:
        for row in np.flatnonzero(self._matches(batch))[: self._wanted - len(self.hits)]:
            value = batch.labels[0] if batch.labels else batch.weights
            assert batch.ids is not None and value is not None
            self.hits.append(
                (self._scan.index, self._scan.place(batch, row), value_at(batch.ids, row), value_at(value, row))
            )
        if len(self.hits) == self._wanted:
            raise _Enough
        self._batches += 1
        return self._batches % 16 == 0

    def settle(self, share_read: float) -> None:
        pass


def search(job: Job, source: Source, matches: Callable[[Batch], Array], wanted: int) -> list[Found]:
    """Collective. Reads an input again up to its first `wanted` matching rows, since records carry no text."""
    job.activity.begin(f"looking up ids in {source.name}", sum(chunk.size for chunk in source.chunks), "B")
    scan = _Pass(job, source, source.chunks)
    finder = _Search(scan, matches, wanted)
    scan.run(finder)
    hits = sorted(hit for known in job.ranks.gather(finder.hits) for hit in known)[:wanted]
    return job.ranks.broadcast(
        [Found(scan.where(index, place), source.chunks[index].part, name, value) for index, place, name, value in hits]
    )
