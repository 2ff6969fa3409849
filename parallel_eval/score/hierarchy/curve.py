"""The indices at each cut, and the summaries over cuts. Cuts come in batches, from fine to coarse."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parallel_eval.data.columns import Array

PAIRS = ("ss", "sd", "ds", "dd")
_OUTLINED = ("clusters", "ari", "nmi", "purity", "inverse_purity", "bcubed_f1")
_OUTLINE_STEPS_A_DOUBLING = 24

CurveWriter = Callable[[dict[str, Array]], None]


class Cuts(NamedTuple):
    clusters: Array
    height: Array
    ss: Array
    sd: Array
    ds: Array
    dd: Array
    row_maxima: Array
    column_maxima: Array
    merge_spread: Array  # n H(class | cluster)
    split_spread: Array  # n H(cluster | class)
    cubed_precision: Array  # times n
    cubed_recall: Array


def pair_indices(ss: Array, sd: Array, ds: Array, dd: Array) -> dict[str, Array]:
    """As in score.indices, for many cuts at once. NaN stands for undefined."""
    together, alike = ss + sd, ss + ds
    with np.errstate(invalid="ignore", divide="ignore"):
        indices = {
            "rand": (ss + dd) / (together + ds + dd),
            "ari": 2 * (ss * dd - sd * ds) / (together * (sd + dd) + alike * (ds + dd)),
            "jaccard": ss / (together + ds),
            "fowlkes_mallows": np.where(ss > 0, ss / np.sqrt(together * alike), 0),
            "pair_precision": ss / together,
            "pair_recall": ss / alike,
            "pair_f1": 2 * ss / (together + alike),
        }
    return _perfect_where(sd + ds == 0, indices)


def _perfect_where(identical: Array, indices: dict[str, Array]) -> dict[str, Array]:
    if identical.any():
        for values in indices.values():
            values[identical] = 1
    return indices


def _other_indices(cuts: Cuts, objects: int, class_entropy: float) -> dict[str, Array]:
    merge, split = (np.maximum(spread, 0) / objects for spread in (cuts.merge_spread, cuts.split_spread))
    information = np.where(cuts.clusters > 1, np.maximum(class_entropy - merge, 0), 0)
    precision, recall = cuts.cubed_precision / objects, cuts.cubed_recall / objects
    with np.errstate(invalid="ignore", divide="ignore"):
        similarities = {
            "purity": cuts.row_maxima / objects,
            "inverse_purity": cuts.column_maxima / objects,
            "nmi": 2 * information / (2 * information + merge + split),
            "homogeneity": np.where(cuts.sd > 0, information / class_entropy, 1),
            "completeness": np.where(cuts.ds > 0, information / (information + split), 1),
            "bcubed_precision": precision,
            "bcubed_recall": recall,
            "bcubed_f1": 2 * precision * recall / (precision + recall),
        }
    others = {"entropy_bits": merge / math.log(2), "mi_nats": information, "vi_nats": merge + split}
    return _perfect_where((cuts.sd == 0) & (cuts.ds == 0), similarities) | others


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


class Curve:
    def __init__(self, objects: int, class_entropy: float, write: CurveWriter | None) -> None:
        self._objects, self._class_entropy, self._write = objects, class_entropy, write
        self._weighted_sums: dict[str, float] = defaultdict(float)
        self._last_ss = self._last_sd = self._area = self._precision_sum = 0.0
        self._all_pairs = (0.0, 0.0)  # of one class, and of two
        self._last_step = -1.0
        self.levels = 0
        self.best = {"clusters": 0, "height": math.nan, "ari": -math.inf}
        self.outline: dict[str, list[float]] = {name: [] for name in _OUTLINED}

    def add(self, cuts: Cuts, weights: Array) -> None:
        pairs = {name: getattr(cuts, name).astype(np.float64) for name in PAIRS}
        indices = pair_indices(**pairs) | _other_indices(cuts, self._objects, self._class_entropy)
        self.levels += len(weights)
        counted = slice(None) if weights.all() else weights > 0
        for name, values in (pairs | indices).items():
            self._weighted_sums[name] += float((values[counted] * weights[counted]).sum())
        best = len(weights) - 1 - int(indices["ari"][::-1].argmax())  # a tie goes to the coarser cut
        if indices["ari"][best] >= self.best["ari"]:
            self.best = {
                "clusters": int(cuts.clusters[best]),
                "height": float(cuts.height[best]),
                "ari": float(indices["ari"][best]),
            }
        self._add_joins(pairs["ss"], pairs["sd"])
        self._all_pairs = pairs["ss"][0] + pairs["ds"][0], pairs["sd"][0] + pairs["dd"][0]
        table = {
            "clusters": cuts.clusters,
            "height": cuts.height,
            **{name: getattr(cuts, name) for name in PAIRS},
            **indices,
        }
        self._add_outline(table, best)
        if self._write:
            self._write(table)

    def _add_joins(self, ss: Array, sd: Array) -> None:
        """The pairs that first meet at each cut give the area under the ROC and precision-recall curves."""
        new_same, new_different = np.diff(ss, prepend=self._last_ss), np.diff(sd, prepend=self._last_sd)
        self._area += float((new_different * (ss - new_same / 2)).sum())
        self._precision_sum += float((new_same * ss / np.maximum(ss + sd, 1)).sum())
        self._last_ss, self._last_sd = ss[-1], sd[-1]

    def _add_outline(self, table: dict[str, Array], best: int) -> None:
        steps = np.floor(np.log2(table["clusters"]) * _OUTLINE_STEPS_A_DOUBLING)
        keep = np.diff(steps, prepend=self._last_step) != 0
        keep[best], self._last_step = True, steps[-1]
        for name, points in self.outline.items():
            points += table[name][keep].tolist()

    def summary(self, *, nested: bool = True) -> dict[str, Any]:
        same, different = self._all_pairs
        self._add_joins(np.array([same]), np.array([different]))  # all pairs meet at the root, real or not
        starred = {name: self._weighted_sums[name] for name in PAIRS}
        closeness = pair_indices(*(np.array([value]) for value in starred.values()))
        return {
            "pair_auc": float(self._area / (same * different)) if nested and same and different else None,
            "pair_average_precision": float(self._precision_sum / same) if nested and same else None,
            "best_cut": {**self.best, "height": finite(self.best["height"])},
            "mean": {name: finite(value) for name, value in self._weighted_sums.items() if name not in PAIRS},
            "closeness": starred | {name: finite(value[0]) for name, value in closeness.items()},
        }
