"""Which options each kind of job takes. Any other is refused, so a new option acts nowhere until it is listed here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from parallel_eval.errors import InputError
from parallel_eval.request.options import Options, flag


class JobKind(NamedTuple):
    subject: str  # as a refusal names it
    takes: set[str]
    explanations: Mapping[str, str] = {}  # by keyword: what follows the subject, where there is more to say

    def refusal(self, keyword: str) -> InputError:
        remedy = f"It goes with {_GOES_WITH[keyword]}." if keyword in _GOES_WITH else "Leave it out."
        ending = self.explanations.get(keyword, f". {remedy}")
        return InputError(f"{flag(keyword)} does not apply to {self.subject}{ending}")

    def refuse_others(self, options: Options) -> None:
        of_each_clustering = [
            keyword for own in options.values("each_clustered") for keyword in Options(own).keywords()
        ]
        for keyword in (*options.keywords(), *of_each_clustering):
            if keyword not in self.takes:
                raise self.refusal(keyword)


_GOES_WITH = {
    "cuts": "--tree",
    "cut_heights": "--tree",
    "keep_ties": "--tree",
    "cut_weights": "--tree or a match list with scores",
    "thresholds": "a match list with scores",
    "root": "--tree",
    "gold_tree": "--tree",
    "curve": "--tree, --levels or a match list with scores",
    "unclustered_count": "--matrix",
    "levels": "one -c",
    "name": "-c",
    "by": "-g; a matrix that was saved with it keeps its groups",
    "overlap": "-c and -g, without --levels",
    "universe": "--overlap",
}
_BY_COUNT = "its indices are defined for counts of objects, and not for weights"
_WHY_NOT_FOR_COVERS = {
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


def _of(side: str, names: set[str]) -> set[str]:
    return {f"{side}_{name}" for name in names}


# The options of one side.
_LABEL_RULES = {"missing", "depth", "lineage_separator", "split"}
_TABLE = {"id", "label", "format", "header", "separator"} | _LABEL_RULES
_MATCH_LIST = {"ends", "score", "distance"}

_ANY_JOB = {"output", "report", "memory", "scratch", "threads"}
_IDS = {"trim_ids", "shift_ids"}
_CLUSTERINGS = {"clustered", "each_clustered", "name"} | _of("clustered", _TABLE)
_GOLD = {"goldstandard", "by_row"} | _IDS | _of("gold", _TABLE)
_TREE = {"tree", "root", "keep_ties", "cuts", "cut_heights", "cut_weights", "curve"}
_ANY_RESULT = {"indices", "per_cluster", "per_class"}
_FLAT_RESULT = _ANY_RESULT | {"error_bars", "save_matrix"}
_BINNING = {"filter", "remove_genomes", "keyword", "min_completeness", "max_contamination"}
_PARTITIONS = _ANY_JOB | _FLAT_RESULT | _BINNING | {"unclustered", "gold_sample", "gold_draws"}
_OBJECTS = _GOLD | _of("gold", _MATCH_LIST)
_OBJECTS |= {"weight", "weights", "min_length", "by", "duplicates", "two_sources", "per_object"}
_LABELLED_OBJECTS = _PARTITIONS | _OBJECTS | _CLUSTERINGS | _of("clustered", _MATCH_LIST)

FLAT = JobKind("a flat clustering", _LABELLED_OBJECTS | {"background", "images", "thresholds", "cut_weights", "curve"})
LEVELS = JobKind("a table of levels", _LABELLED_OBJECTS | {"levels", "curve"})
TREE = JobKind("a tree", _PARTITIONS | _OBJECTS | _TREE)
MATRIX = JobKind(
    "a matrix",
    _PARTITIONS
    | {"matrix", "unclustered_count", "background", "by_row"}
    | _of("clustered", _LABEL_RULES)
    | _of("gold", _LABEL_RULES),
    {"per_object": ", which only counts the objects. Give them with -c and -g."},
)
COVERS = JobKind(
    "--overlap",
    _ANY_JOB | _ANY_RESULT | _CLUSTERINGS | _GOLD | {"overlap", "universe"},
    {keyword: f", since {reason}. Leave it out." for keyword, reason in _WHY_NOT_FOR_COVERS.items()},
)
TWO_TREES = JobKind(
    "two trees",
    _ANY_JOB | _TREE | _IDS | {"gold_tree"},
    dict.fromkeys(_FLAT_RESULT, " without a flat result. Add --cuts."),
)
TWO_CUT_TREES = JobKind("two trees", TWO_TREES.takes | _FLAT_RESULT)
