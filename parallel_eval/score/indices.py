"""The registry of indices. The help, the outputs, the docs' table and the property tests all follow from it.

Ratios of counts are taken between Python integers, so they are correctly rounded at any size.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from parallel_eval.count.matrix import COUNT
from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.score.costly import adjusted_information, best_matching_size
from parallel_eval.score.statistics import Statistics, pairs_among

Value = float | int | None


@dataclass(frozen=True)
class Index:
    name: str
    compute: Callable[[Statistics], Value]
    meaning: str
    perfect: float | None = 1.0  # for identical partitions; None where it depends on more than that
    lowest: float = 0.0
    mirror: str | None = None  # the index that it becomes when the two sides swap
    headline: bool = False
    costly: bool = False
    needs_objects: bool = True
    for_weights: bool = True


def ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def adjusted_rand(ss: float, sd: float, ds: float, dd: float) -> float:
    """Hubert and Arabie (1985), in a form whose numerator's terms never exceed the denominator."""
    return 2 * (ss * dd - sd * ds) / ((ss + sd) * (sd + dd) + (ss + ds) * (ds + dd)) if sd or ds else 1.0


def _coverage(s: Statistics) -> Value:
    return ratio(s.gold_objects - s.unclustered, s.gold_objects)


def _precision(s: Statistics) -> float:
    return s.clusters.largest_cells / s.objects


def _f1(s: Statistics) -> float:
    pure, complete = s.clusters.largest_cells, s.classes.largest_cells
    return 2 * pure * complete / (pure * s.gold_objects + complete * s.objects)


def _ari_all(s: Statistics) -> Value:
    if s.matrix.classless_unclustered:
        return None
    if s.mode == "one-cluster" and s.unclustered:
        s = Statistics.of(s.matrix, COUNT, "singletons", s.workspace)
    ss, sd, _, _ = s.pairs
    ds = (s.classes.squares + s.unclustered_squares - s.gold_objects) // 2 - ss
    return adjusted_rand(ss, sd, ds, pairs_among(s.gold_objects) - ss - sd - ds)


def _fowlkes_mallows(s: Statistics) -> float:
    ss, sd, ds, _ = s.pairs
    return math.sqrt(ss * ss / ((ss + sd) * (ss + ds))) if ss else 0.0


def _nmi(s: Statistics) -> float:
    return min(2 * s.information / (s.clusters.entropy + s.classes.entropy), 1.0)


def _explained(s: Statistics, entropy: float, spread: float) -> float:
    return min(s.information / entropy, 1.0) if spread else 1.0


def _b_cubed_f1(s: Statistics) -> float:
    return harmonic_mean(s.clusters.b_cubed / s.objects, s.classes.b_cubed / s.objects)


# fmt: off
_INDICES = (
    Index("coverage", _coverage, "share of the gold objects that are clustered",
          perfect=None, headline=True, needs_objects=False),
    Index("precision", _precision, "share of the clustered objects that are of their cluster's main class",
          mirror="inverse_purity", headline=True),
    Index("purity", _precision, "another name for precision", mirror="inverse_purity"),
    Index("recall", lambda s: ratio(s.classes.largest_cells, s.gold_objects),
          "share of all gold objects that are in their class's main cluster",
          perfect=None, headline=True, needs_objects=False),
    Index("f1", _f1, "harmonic mean of precision and recall", perfect=None, headline=True),
    Index("inverse_purity", lambda s: s.classes.largest_cells / s.objects,
          "recall among the clustered objects only", mirror="purity"),
    Index("f_measure", lambda s: s.f_sum / s.objects, "each class's best F1 with any cluster, averaged by class size"),
    Index("split_join", lambda s: 2 * s.objects - s.clusters.largest_cells - s.classes.largest_cells,
          "objects to move to turn one side into the other; 0 is best", perfect=0, mirror="split_join"),
    Index("matching_accuracy", lambda s: best_matching_size(s) / s.objects,
          "accuracy under the best one-to-one matching of the labels", mirror="matching_accuracy", costly=True),
    Index("rand", lambda s: (s.pairs[0] + s.pairs[3]) / sum(s.pairs), "share of the pairs on which both sides agree",
          mirror="rand", headline=True),
    Index("jaccard", lambda s: ratio(s.pairs[0], sum(s.pairs[:3])),
          "pairs together on both sides, over those together on either", mirror="jaccard", headline=True),
    Index("ari", lambda s: adjusted_rand(*s.pairs), "adjusted Rand index: agreement on pairs, 0 by chance",
          lowest=-0.5, mirror="ari", headline=True),
    Index("ari_all", _ari_all, "ARI with each unclustered object as its own cluster",
          perfect=None, lowest=-0.5, headline=True, for_weights=False),
    Index("fowlkes_mallows", _fowlkes_mallows, "geometric mean of pair precision and pair recall",
          mirror="fowlkes_mallows", headline=True),
    Index("pair_precision", lambda s: ratio(s.pairs[0], s.pairs[0] + s.pairs[1]),
          "share of the pairs in one cluster that are of one class", mirror="pair_recall"),
    Index("pair_recall", lambda s: ratio(s.pairs[0], s.pairs[0] + s.pairs[2]),
          "share of the pairs of one class that are in one cluster", mirror="pair_precision"),
    Index("pair_f1", lambda s: ratio(2 * s.pairs[0], s.pairs[0] + sum(s.pairs[:3])),
          "harmonic mean of pair precision and pair recall", mirror="pair_f1"),
    Index("entropy_bits", lambda s: s.clusters.spread / s.objects / math.log(2),
          "mix of classes within a cluster; 0 is best", perfect=0.0, headline=True),
    Index("mi_nats", lambda s: s.information, "mutual information of clusters and classes",
          perfect=None, mirror="mi_nats"),
    Index("nmi", _nmi, "mutual information over the mean entropy", mirror="nmi", headline=True),
    Index("ami", adjusted_information, "NMI adjusted to be 0 by chance", lowest=-math.inf, mirror="ami", costly=True),
    Index("homogeneity", lambda s: _explained(s, s.classes.entropy, s.clusters.spread),
          "1 when each cluster holds one class", mirror="completeness"),
    Index("completeness", lambda s: _explained(s, s.clusters.entropy, s.classes.spread),
          "1 when each class lies in one cluster", mirror="homogeneity"),
    Index("v_measure", _nmi, "harmonic mean of homogeneity and completeness; equals NMI", mirror="v_measure"),
    Index("vi_merge_nats", lambda s: s.clusters.spread / s.objects, "information lost by merging classes; 0 is best",
          perfect=0.0, mirror="vi_split_nats"),
    Index("vi_split_nats", lambda s: s.classes.spread / s.objects, "information added by splitting classes; 0 is best",
          perfect=0.0, mirror="vi_merge_nats"),
    Index("vi_nats", lambda s: (s.clusters.spread + s.classes.spread) / s.objects,
          "variation of information, the sum of those two; 0 is best", perfect=0.0, mirror="vi_nats"),
    Index("bcubed_precision", lambda s: s.clusters.b_cubed / s.objects,
          "mean share of an object's cluster that is of its class", mirror="bcubed_recall"),
    Index("bcubed_recall", lambda s: s.classes.b_cubed / s.objects,
          "mean share of an object's class that is in its cluster", mirror="bcubed_precision"),
    Index("bcubed_f1", _b_cubed_f1, "harmonic mean of B-cubed precision and recall", mirror="bcubed_f1"),
)
# fmt: on
INDICES = {index.name: index for index in _INDICES}


def chosen_indices(names: tuple[str, ...] | None) -> list[Index]:
    if names is None:
        return [index for index in _INDICES if not index.costly]
    wanted = [name.strip().lower().replace("-", "_") for name in names]
    if unknown := [name for name in wanted if name not in INDICES and name != "all"]:
        raise InputError(f"--indices: {quoted(unknown[0])} is no index. Choose from all, {', '.join(INDICES)}.")
    return list(_INDICES) if "all" in wanted else [INDICES[name] for name in dict.fromkeys(wanted)]


def compute(index: Index, statistics: Statistics) -> Value:
    if index.needs_objects and not statistics.objects:
        return None
    # Recognised from the integers; this also settles the 0/0 of one cluster, or all singletons, on both sides.
    if index.perfect is not None and statistics.identical:
        return index.perfect
    return index.compute(statistics)
