"""The rows of a text table that may be no objects, or may be objects after all: headers, titles and totals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parallel_eval.data.columns import Text, short_fingerprints
from parallel_eval.plan.candidates import Candidate
from parallel_eval.read.parts import ID_SEPARATOR, EdgeRow
from parallel_eval.read.source import Shard, Suspect
from parallel_eval.request.inputs import Side

_TOTALS = (b"Total", b"TOTAL", b"total", b"Totals", b"Grand Total", b"Sum", b"SUM", b"All")


def suspects_of(shards: Sequence[Shard], side: Side, ids: Candidate | None) -> tuple[Suspect, ...]:
    """The join looks these up. Without ids, a doubtful row has an empty id."""
    part, selection = shards[0]
    if "header" not in part.options or not side.role.has_options:
        return ()
    option = side.option("header")

    def suspect(row: EdgeRow, is_dropped: bool, remedy: str) -> Suspect:
        name = ID_SEPARATOR.join(row.fields[column] for column in selection.ids)
        return Suspect(name, f"{part.name}, line {row.line}", is_dropped, remedy)

    suspects = [
        suspect(row, False, f"Say whether it is a header with {option} yes or no.") for row in part.doubtful_rows
    ]
    if ids:
        suspects += [
            suspect(row, True, f"If it is an object, give {option} no; if not, yes.")
            for row in part.dropped_rows
            if row.fields[selection.ids[0]]
        ]
        if ids.are_numbered:
            suspects += [Suspect(word, part.name, False, "Remove the row if it is a total.") for word in _TOTALS]
    return tuple(suspects)


def drops_an_object(suspects: Sequence[Suspect], other: Candidate) -> bool:
    """Whether the first rows of the other input already show that a dropped row is an object."""
    dropped = [suspect.id for suspect in suspects if suspect.is_dropped]
    return bool(dropped) and bool(np.isin(short_fingerprints(Text.of(dropped)), other.fingerprints).any())
