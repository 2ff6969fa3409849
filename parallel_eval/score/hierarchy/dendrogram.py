"""Every cut of a dendrogram in one sweep. The matrix has a row for each leaf."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from parallel_eval.count.matrix import SummedMatrix, rows_and_columns
from parallel_eval.data.codes import UNLABELLED
from parallel_eval.data.columns import Array, as_text
from parallel_eval.data.wording import plural
from parallel_eval.errors import InputError
from parallel_eval.kernels.sweep import Sweep
from parallel_eval.kernels.tree import effective_heights, highest_joined
from parallel_eval.kernels.values import exact_sum
from parallel_eval.read.trees import BYTES_PER_LEAF, Dendrogram
from parallel_eval.request.options import Options
from parallel_eval.runtime.job import Job
from parallel_eval.score.hierarchy.curve import Curve, CurveWriter, Cuts
from parallel_eval.score.hierarchy.regroup import Hierarchy, regrouped
from parallel_eval.score.statistics import pairs_among

_CUTS_AT_A_TIME = 1 << 14


@dataclass(frozen=True)
class _Tree:
    """One root, and inner nodes numbered by heights that never fall towards it."""

    parent: Array
    height: Array
    leaves: int
    inversions: int

    def clusters_at(self, height: float) -> tuple[Array, int]:
        """Each leaf's cluster, numbered from 0 in the order of the nodes, and how many there are."""
        below = self.leaves + int(np.searchsorted(self.height, height, "right")) * (height > -np.inf)
        joins = (self.parent >= 0) & (self.parent < below)
        top = highest_joined(self.parent, joins[self.leaves :].view(np.uint8), self.leaves) + self.leaves
        above = top[self.parent[: self.leaves] - self.leaves]
        nodes = np.where(joins[: self.leaves], above, np.arange(self.leaves, dtype=np.int32))
        numbers = np.cumsum(~joins[:below], dtype=np.uint32)
        return numbers[nodes] - 1, int(numbers[-1])


def _normalised(dendrogram: Dendrogram, keep_ties: bool) -> _Tree:
    parent, height, leaves = dendrogram.parent, dendrogram.height, dendrogram.leaves
    if np.count_nonzero(parent < 0) > 1:
        parent = np.append(np.where(parent < 0, len(parent), parent), -1).astype(np.int32)
        height = np.append(height, np.inf)
    effective = effective_heights(parent, height, leaves)
    inversions = int(np.count_nonzero(effective > height))
    above = parent[leaves:-1] - leaves
    tied = np.append((height[:-1] == height[above]) & (effective[:-1] == effective[above]) & (not keep_ties), False)
    del above
    if not tied.any() and (effective[1:] >= effective[:-1]).all():
        return _Tree(parent, effective, leaves, inversions)
    kept = np.flatnonzero(~tied).astype(np.int32)
    kept = kept[np.argsort(effective[kept], kind="stable")]
    number = np.empty(len(height), np.int32)
    number[kept] = np.arange(leaves, leaves + len(kept), dtype=np.int32)
    number = number[highest_joined(parent, tied.view(np.uint8), leaves)]
    parents = np.concatenate([parent[:leaves], parent[leaves:][kept[:-1]]])
    return _Tree(np.append(number[parents - leaves], np.int32(-1)), effective[kept], leaves, inversions)


def _cut_weights(clusters: Array, before: int, finest: int, kind: str) -> Array:
    """Each k from 2 to finest - 1 gives its weight to the first cut with at most k clusters."""
    if finest <= 2:
        return np.asarray(clusters == finest, np.float64)
    ends = np.maximum(np.concatenate([[before], clusters]), 2)
    steps = ends[:-1] - ends[1:]
    return np.asarray(np.log1p(steps / ends[1:]) / np.log(finest / 2) if kind == "log" else steps / (finest - 2))


def score_dendrogram(
    job: Job, dendrogram: Dendrogram, matrix: SummedMatrix, options: Options, write: CurveWriter | None
) -> Hierarchy:
    job.workspace.require((BYTES_PER_LEAF - 30) * dendrogram.leaves, "the sweep over the tree")
    leaf_class = np.full(dendrogram.leaves, -1, np.int32)
    for block in matrix.blocks():
        rows, columns = rows_and_columns(block)
        leaf_class[rows[rows < UNLABELLED]] = columns[rows < UNLABELLED]
    class_size = np.bincount(leaf_class + 1, minlength=matrix.class_limit + 1)[1:]
    objects = int(class_size.sum())
    if objects < 2:
        raise InputError(f"Only {objects} of {dendrogram.name}'s leaves have a gold label; at least two must.")
    tree = _normalised(dendrogram, options.keep_ties)
    sweep = Sweep(tree.parent, tree.height, leaf_class, class_size)
    sizes = class_size[class_size > 0]
    same_class = int((sizes * (sizes - 1) // 2).sum())
    curve = Curve(objects, exact_sum(sizes * np.log1p((objects - sizes) / sizes)) / objects, write)
    heights_for: dict[int, float] = {}
    before = objects
    job.activity.begin("sweeping the cuts", objects, "clusters")
    while True:
        (clusters, together, ss, *maxima), (height, *reals) = sweep.next_cuts(_CUTS_AT_A_TIME)
        if not len(clusters):
            break
        dd = pairs_among(objects) - same_class - together + ss
        cuts = Cuts(clusters, height, ss, together - ss, same_class - ss, dd, *maxima, *reals)
        curve.add(cuts, _cut_weights(clusters, before, objects, options.cut_weights))
        before = int(clusters[-1])
        job.activity.done = objects - before
        for wanted in options.cuts:
            if before <= wanted:
                heights_for.setdefault(wanted, float(height[(clusters <= wanted).argmax()]))
    pure_pairs, class_f = sweep.totals()
    scores = {
        "objects": objects,
        "levels": curve.levels,
        "leaves": tree.leaves,
        "inversions": tree.inversions,
        "dendrogram_purity": min(pure_pairs / same_class, 1.0) if same_class else None,
        "f_score": exact_sum(class_size * class_f) / objects,
        **curve.summary(),
    }
    named = [(f"cut for {plural(wanted, 'cluster')}", heights_for[wanted]) for wanted in options.cuts]
    named += [(f"cut at height {height:g}", height) for height in options.cut_heights]
    flat = _flat_cuts(job, tree, matrix, named or [("best cut", curve.best["height"])], options)
    return Hierarchy(scores, curve.outline, flat)


def _flat_cuts(
    job: Job, tree: _Tree, matrix: SummedMatrix, heights: list[tuple[str, float]], options: Options
) -> Iterator[tuple[str, SummedMatrix, dict[str, int]]]:
    for name, height in heights:
        cluster_of, count = tree.clusters_at(height)
        blocks, _ = regrouped(job, matrix, cluster_of, count, lone_rows=options.unclustered == "singletons")
        cut = replace(
            matrix,
            blocks=blocks.rows_to_master,
            cells=blocks.cells,
            column_blocks=blocks.columns_to_master,
            cluster_limit=count,
            cluster_label=lambda code: b"%d" % (code + 1),
            cluster_labels=lambda count=count: as_text(np.arange(count) + 1),  # type: ignore[misc]
        )
        yield name, cut, {}
