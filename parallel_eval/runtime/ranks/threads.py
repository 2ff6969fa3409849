"""Ranks as threads. Those of one process meet in memory, and their leader speaks for them to other processes."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.runtime.ranks.base import Ranks, split_rows

T = TypeVar("T")
_WAIT_AFTER_AN_INTERRUPT_SECONDS = 1.5  # a round of reading takes at most one


class _Abandoned(BaseException):
    """Ends a thread whose leader has been interrupted, or will raise the error that all have agreed on."""


class ThreadsRefused(Exception):
    """The system would not start them all. None has done any work."""


class _Failed(NamedTuple):
    """What a thread brings to a meeting in place of a value."""

    error: BaseException


class Team:
    """The threads of one process. Arrays pass between them by reference."""

    def __init__(self, processes: Ranks, size: int) -> None:
        self.processes = processes
        self.size = size
        self.is_waiting = [threading.Event() for _ in range(size)]
        self._brought: list[Any] = [None] * size
        self._arrivals = itertools.count(1)
        self._inboxes: list[SimpleQueue[list[Any] | None]] = [SimpleQueue() for _ in range(size)]
        self._lock = threading.Lock()

    def run(self, work: Callable[[ThreadRanks], T]) -> T:
        """Runs `work` on every thread, and returns what it gives on the first, which is the calling one."""
        leader, *others = (ThreadRanks(self, thread) for thread in range(self.size))
        threads = [threading.Thread(target=_follow, args=(work, ranks), daemon=True) for ranks in others]
        try:
            try:
                for thread in threads:
                    thread.start()
            except RuntimeError:
                raise ThreadsRefused from None
            return _work_together(work, leader)
        finally:
            for inbox in self._inboxes:
                inbox.put(None)  # after an interrupt, this ends each thread at its next meeting
            deadline = time.monotonic() + _WAIT_AFTER_AN_INTERRUPT_SECONDS
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(deadline - time.monotonic())

    def meet(self, thread: int, value: Any) -> list[Any]:
        """Waits for all threads, and returns what each has brought."""
        with self._lock:
            self._brought[thread] = value
            self.is_waiting[thread].set()
            if next(self._arrivals) % self.size == 0:
                everything, self._brought = self._brought, [None] * self.size
                for is_waiting in self.is_waiting:
                    is_waiting.clear()
                for inbox in self._inboxes:
                    inbox.put(everything)
        heard = self._inboxes[thread].get()
        if heard is None:
            raise _Abandoned
        return heard


def _work_together(work: Callable[[ThreadRanks], T], ranks: ThreadRanks) -> T:
    try:
        ranks.meet(None)  # no work begins until all have started
        result = work(ranks)
        ranks.meet(None)  # so that a failure after the last meeting is heard of too
    except BaseException as error:
        # Signals reach only the leader, which must not wait then. A Rust library's panic is no Exception either.
        if isinstance(error, _Abandoned) or (ranks.thread == 0 and not isinstance(error, Exception)):
            raise
        ranks.fail(error)
    return result


def _follow(work: Callable[[ThreadRanks], object], ranks: ThreadRanks) -> None:
    try:
        _work_together(work, ranks)
    except BaseException:
        return  # the leader raises the error that all have agreed on


class ThreadRanks(Ranks):
    """Thread t of process p is rank p × threads + t."""

    def __init__(self, team: Team, thread: int) -> None:
        processes = team.processes
        self._team = team
        self.thread = thread
        self._has_heard_of_failure = False
        self.threads = team.size
        self.rank = processes.rank * team.size + thread
        self.size = processes.size * team.size
        self.on_this_host = processes.on_this_host * team.size
        self.library = processes.library

    def meet(self, value: Any) -> list[Any]:
        """Every thread's value. If one has failed instead, all stop, and the leader raises the first such error."""
        heard = self._team.meet(self.thread, value)
        for each in heard:
            if type(each) is _Failed:
                if self.thread:
                    raise _Abandoned  # threads that raised one error would mix their frames in its traceback
                self._has_heard_of_failure = True
                raise each.error
        return heard

    def _by_leader(self, value: Any, combine: Callable[[list[Any], Ranks], T]) -> T:
        """What `combine` makes of all threads' values. Only the leader may run it where there are other processes."""
        values, processes = self.meet(value), self._team.processes
        if processes.size == 1:
            return combine(values, Ranks())  # not `processes`: even alone, MPI is for the leader only
        combined = None
        if self.thread == 0:
            combined = combine(values, processes)
            self.bytes_sent = processes.bytes_sent
        return cast(T, self.meet(combined)[0])

    def share(self, *numbers: int) -> Array:
        return np.array(self.allgather(numbers), np.int64)

    def allgather(self, value: T) -> list[T]:
        return self._by_leader(value, lambda values, processes: _flattened(processes.allgather(values)))

    def broadcast(self, value: T) -> T:
        return cast(T, self._by_leader(value, lambda values, processes: processes.broadcast(values[0])))

    def broadcast_array(self, array: Array | None, allocate: Callable[[int], Array]) -> Array:
        return self._by_leader(array, lambda arrays, processes: processes.broadcast_array(arrays[0], allocate))

    def gather(self, value: T) -> list[T]:
        gathered = self._by_leader(value, lambda values, processes: _flattened(processes.gather(values)))
        return gathered if self.is_master else []

    def exchange(self, rows: Array, counts: Array) -> Iterator[Array]:
        for pieces in self._steps(rows, counts):
            yield from pieces
        self.meet(None)  # until here, the others may be reading this thread's rows

    def exchange_whole(self, rows: Array, counts: Array) -> tuple[Array, Array]:
        by_sender = list(zip(*self._steps(rows, counts), strict=True))
        whole = np.concatenate([piece for pieces in by_sender for piece in pieces])
        self.meet(None)
        return whole, np.array([sum(map(len, pieces)) for pieces in by_sender], np.int64)

    def _steps(self, rows: Array, counts: Array) -> Iterator[list[Array]]:
        """What arrives, by sender. Between processes it is copied, and so comes in steps of bounded size."""
        outgoing = split_rows(rows, counts)
        if self._team.processes.size == 1:
            yield [pieces[self.thread] for pieces in self.meet(outgoing)]
            return
        row_bytes = rows.itemsize * int(np.prod(rows.shape[1:]))
        most = max(1, self.message_bytes // (self.size * row_bytes))
        for start in range(0, max(int(self.share(int(counts.max())).max()), 1), most):
            step = [piece[start : start + most] for piece in outgoing]
            yield self._by_leader(step, _between_processes)[self.thread]

    def stream_to_master(self, arrays: Iterable[Array]) -> Iterator[Array]:
        # The other threads stand still, so the leader can read their arrays itself.
        streams = self.meet(arrays)
        if self.thread == 0:
            yield from self._team.processes.stream_to_master(itertools.chain.from_iterable(streams))
        self.meet(None)

    def fail(self, error: BaseException) -> NoReturn:
        if not self._has_heard_of_failure:
            self.meet(_Failed(error))
        raise error


def _flattened(lists: list[list[T]]) -> list[T]:
    return [value for values in lists for value in values]


def _between_processes(outgoing: list[list[Array]], processes: Ranks) -> list[list[Array]]:
    """From each thread's pieces by receiving rank to each thread's pieces by sending rank."""
    threads = len(outgoing)
    # In the order of the receiving process, the sending thread, and the receiving thread.
    pieces = [
        pieces[process * threads + receiver]
        for process in range(processes.size)
        for pieces in outgoing
        for receiver in range(threads)
    ]
    lengths = np.array([len(piece) for piece in pieces], np.int64)
    arriving, _ = processes.exchange_whole(lengths, np.full(processes.size, threads * threads))
    rows, _ = processes.exchange_whole(np.concatenate(pieces), lengths.reshape(processes.size, -1).sum(axis=1))
    arrived = split_rows(rows, arriving)
    return [arrived[receiver::threads] for receiver in range(threads)]
