"""Looks through a whole input for some ids, where the plan cannot be settled from its first rows."""

from __future__ import annotations

import numpy as np

from parallel_eval.data.columns import Array, short_fingerprints
from parallel_eval.read.parts import Batch
from parallel_eval.read.passes import read
from parallel_eval.read.source import Source
from parallel_eval.runtime.job import Job


def ids_found(job: Job, source: Source, fingerprints: Array) -> Array:
    """Whether the source has an id with each of the master's short fingerprints. All ranks call it, and get that."""
    fingerprints = job.ranks.broadcast(fingerprints)
    wanted, places = np.unique(fingerprints, return_inverse=True)
    if not len(wanted):
        return np.zeros(0, bool)
    _, seeker = read(job, source, lambda: _Seeker(wanted))
    everyone = job.ranks.gather(np.packbits(seeker.is_found))
    packed = job.ranks.from_master(lambda: np.bitwise_or.reduce(everyone))
    return np.asarray(np.unpackbits(packed).view(bool)[places])


class _Seeker:
    def __init__(self, wanted: Array) -> None:
        self._wanted = wanted  # sorted
        self.is_found = np.zeros(len(wanted), bool)

    def take(self, batch: Batch, first_row: int) -> bool:
        assert batch.ids is not None
        seen = np.sort(short_fingerprints(batch.ids))  # sorted keys are found several times as fast
        places = np.minimum(np.searchsorted(self._wanted, seen), len(self._wanted) - 1)
        self.is_found[places[self._wanted[places] == seen]] = True
        return False

    def settle(self, share_read: float) -> None:
        pass
