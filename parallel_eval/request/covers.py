"""What --overlap asks for. A cover is a clustering or a gold standard whose objects may have several labels."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.request.inputs import Role
from parallel_eval.request.options import Options, flag

CELL_INDICES = ("average_f1", "onmi", "onmi_lfk")  # from the labels' sizes and the cells
PAIR_INDICES = ("omega", "bcubed_precision", "bcubed_recall", "bcubed_f1")  # from the pairs of objects, and so costly
COVER_INDICES = CELL_INDICES + PAIR_INDICES

# Covers share most of their parsing with partitions, so any option that is not listed here is refused.
_OF_EACH_SIDE = ("id", "label", "format", "header", "separator", "missing", "depth", "lineage_separator", "split")
_OF_COVERS = (
    *("clustered", "each_clustered", "name", "goldstandard", "overlap", "universe", "indices"),
    *(f"{role}_{name}" for role in (Role.CLUSTERING, Role.GOLD) for name in _OF_EACH_SIDE),
    *("by_row", "share_index", "indexes_differ", "shift_ids", "trim_ids"),
    *("output", "per_cluster", "per_class", "report", "memory", "scratch", "threads"),
)
_BY_COUNT = "its indices are defined for counts of objects, and not for weights"
_WHY_REFUSED = {
    "weight": _BY_COUNT,
    "weights": _BY_COUNT,
    "min_length": "it reads no weights",
    **dict.fromkeys(("filter", "remove_genomes", "min_completeness", "max_contamination"), "it has no binning scores"),
    "gold_sample": "it has no strict scores to estimate",
    "error_bars": "its indices do not follow from the sums that the jackknife lowers",
    "by": "the labels' sizes and the pairs of objects are not counted by group",
    "per_object": "that table has room for one cluster and one class an object",
    "duplicates": "an id with two labels keeps both",
    "unclustered": "an object without a cluster is scored as it is, with none",
    "save_matrix": "the cells of two covers do not give their labels' sizes, so they could not be scored again",
}


class Universe(StrEnum):
    """Which objects are scored."""

    GOLD = "gold"  # those with a class
    UNION = "union"  # those with a class or a cluster


class CoverOptions(NamedTuple):
    universe: Universe
    indices: tuple[str, ...]

    @property
    def needs_pairs(self) -> bool:
        return any(name in PAIR_INDICES for name in self.indices)


def cover_options(options: Options) -> CoverOptions:
    options.take("overlap")
    for keyword in options.left_over():
        if keyword not in _OF_COVERS:
            reason = f", since {_WHY_REFUSED[keyword]}" if keyword in _WHY_REFUSED else ""
            raise InputError(f"{flag(keyword)} does not apply to --overlap{reason}. Leave it out.")
    universe = options.take_choice("universe", Universe) if "universe" in options else Universe.GOLD
    return CoverOptions(universe, _chosen(options.take_all("indices")))


def _chosen(names: tuple[str, ...]) -> tuple[str, ...]:
    wanted = tuple(dict.fromkeys(name.strip().lower().replace("-", "_") for name in names))
    if unknown := [name for name in wanted if name not in (*COVER_INDICES, "all")]:
        choices = ", ".join(COVER_INDICES)
        raise InputError(
            f"--indices: {quoted(unknown[0])} is no index of overlapping labels. Choose from all, {choices}."
        )
    return COVER_INDICES if "all" in wanted else wanted or CELL_INDICES
