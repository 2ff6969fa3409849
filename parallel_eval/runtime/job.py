"""What every stage needs: the ranks, the budget, the sizes that follow from it, and the clock."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from parallel_eval.data.wording import shown_size
from parallel_eval.errors import InputError
from parallel_eval.runtime.memory.allocation import default_budget, default_scratch, resident_bytes
from parallel_eval.runtime.memory.workspace import Workspace
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.runtime.tuning import Tuning

_LEAST_HEADROOM = 32 << 20


@dataclass
class Activity:
    """What the job is doing now. The progress display reads it from another thread."""

    what: str = "starting"
    done: float = 0
    total: float = 0
    unit: str = ""
    since: float = field(default_factory=time.monotonic)

    def begin(self, what: str, total: float = 0, unit: str = "") -> None:
        self.what, self.done, self.total, self.unit, self.since = what, 0, total, unit, time.monotonic()


class Meter:
    """Wall time, and CPU time without waiting, by stage. An inner stage's time is not the outer one's."""

    def __init__(self, ranks: Ranks) -> None:
        self._ranks = ranks
        self.seconds: dict[str, list[float]] = {}
        self._open = ["other"]
        self._last = self._now()
        self.started, self.start_up_cpu_seconds = self._last

    def _now(self) -> tuple[float, float]:
        return time.perf_counter(), time.process_time() - self._ranks.waiting_cpu_seconds

    def _charge(self) -> None:
        now, spent = self._now(), self.seconds.setdefault(self._open[-1], [0.0, 0.0])
        spent[0] += now[0] - self._last[0]
        spent[1] += now[1] - self._last[1]
        self._last = now

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._charge()
        self._open.append(name)
        try:
            yield
        finally:
            self._charge()
            self._open.pop()


@dataclass(frozen=True)
class Job:
    ranks: Ranks
    workspace: Workspace
    tuning: Tuning
    meter: Meter
    activity: Activity

    @classmethod
    def start(
        cls, ranks: Ranks, meter: Meter, activity: Activity, memory: int | None, scratch: str | None, libraries: int = 0
    ) -> Job:
        """Agrees on one budget, so that all ranks size their buckets and rounds alike.

        `libraries` is the memory that code not yet loaded or used will take.
        """
        offers = ranks.share(memory or default_budget(ranks.on_this_host), resident_bytes() + libraries)
        budget, taken = int(offers[:, 0].min()), int(offers[:, 1].max())
        if memory is None:
            budget = max(budget, taken + 2 * _LEAST_HEADROOM)
        elif memory < taken + _LEAST_HEADROOM:
            raise InputError(
                f"--memory {shown_size(memory)} is too little: the process takes {shown_size(taken)} before it "
                f"reads anything. Give at least --memory {shown_size(taken + _LEAST_HEADROOM + (8 << 20))}."
            )
        working = min(max((budget - taken) // 3, 20 << 20), max(96 << 20, ranks.size << 20))
        tuning = Tuning().within(working, budget - taken - working, ranks.size).overridden()
        ranks.message_bytes = tuning.message_bytes
        workspace = Workspace(budget, budget - taken - working, scratch or default_scratch(), tuning.spill_above)
        return cls(ranks, workspace, tuning, meter, activity)

    def alone(self) -> Job:
        """For what the master does by itself through the stages' own code."""
        return Job(Ranks(), self.workspace, self.tuning, self.meter, self.activity)
