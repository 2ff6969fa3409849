"""Each object's sets of labels, from the records of a bucket that has been joined."""

from __future__ import annotations

import numpy as np

from parallel_eval.align.objects import LabelSets
from parallel_eval.data.codes import ABSENT, reason_of
from parallel_eval.data.columns import Array
from parallel_eval.data.layouts import PLAIN_WIDTH
from parallel_eval.kernels.join import Join
from parallel_eval.kernels.label_sets import gather_sets
from parallel_eval.runtime.memory.workspace import Workspace

_BYTES_PER_RECORD = 64


def label_sets(workspace: Workspace, join: Join, pieces: list[Array], codes: Array) -> LabelSets:
    """From one side's records. Leaves each object's least code in `codes`, in place of the join's conflicts."""
    workspace.require(_BYTES_PER_RECORD * sum(map(len, pieces)), "a bucket of ids")
    records = pieces[0] if len(pieces) == 1 else np.concatenate([np.empty((0, PLAIN_WIDTH), np.uint64), *pieces])
    missing = np.zeros(reason_of(ABSENT) + 1, np.uint64)
    starts, labels, repeats = gather_sets(records, join.entries_of(records), codes, missing)
    return LabelSets(starts, labels, missing, repeats)
