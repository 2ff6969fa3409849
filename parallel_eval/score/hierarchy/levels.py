"""A table of levels: label columns, or the depths of a lineage, nested or not.

The ranks count each object's labels as one path, so the matrix has a row for each distinct path. Column 0
holds the objects with no class. Every level's matrix follows from it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from parallel_eval.align.labels import LabelCodes, number_labels
from parallel_eval.count.matrix import COUNT, SummedMatrix, measure_of, rows_and_columns
from parallel_eval.data.codes import MISSING, UNLABELLED, LabelRules
from parallel_eval.data.columns import Array, Text, value_at
from parallel_eval.data.wording import printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.kernels.values import exact_sum, most_of_byte, sort_ranks, split_text
from parallel_eval.read.source import LEVEL_QUOTED, LEVEL_SEPARATOR, Source
from parallel_eval.request.options import Options
from parallel_eval.runtime.job import Job
from parallel_eval.score.hierarchy.curve import Curve, CurveWriter, Cuts
from parallel_eval.score.hierarchy.regroup import Hierarchy, regrouped
from parallel_eval.score.statistics import Statistics

MAX_DEPTH = 100


@dataclass(frozen=True)
class _Level:
    name: str
    of_path: Array  # the label's code
    labels: LabelCodes

    def matrix(
        self, job: Job, paths: SummedMatrix, *, lone_rows: bool = False, listed_only: bool = False
    ) -> tuple[SummedMatrix, dict[str, int]]:
        keep = (lambda rows: rows < UNLABELLED) if listed_only else None
        blocks, census = regrouped(
            job, paths, self.of_path, self.labels.limit, lone_rows=lone_rows, classless_column=True, keep=keep
        )
        matrix = replace(
            paths,
            blocks=blocks.rows_to_master,
            cells=blocks.cells,
            column_blocks=blocks.columns_to_master,
            cluster_limit=self.labels.limit,
            class_limit=blocks.class_limit,
            cluster_label=self.labels.text_of,
            cluster_labels=self.labels.all_text,
            not_in_gold=census.not_in_gold,
        )
        return matrix, self.labels.spelled(census.without_cluster)


def _read_levels(job: Job, source: Source, paths: Text, options: Options) -> list[_Level]:
    job.workspace.require(12 * len(paths) * source.levels, "the levels' labels")
    spans = split_text(paths.data, paths.spans, source.levels, LEVEL_SEPARATOR[0], LEVEL_QUOTED[0])
    if spans is None:
        raise InputError(f"{source.name}: with --levels, a label cannot hold the control character 0x1F.")
    rules, part = options.clustered_side.rules(), source.parts[0]
    columns: list[tuple[str, Text, LabelRules]]
    if source.levels > 1:
        names = [printable(part.column_name(column)) for column in part.selection.labels]
        columns = [(name, Text(paths.data, own), rules) for name, own in zip(names, spans, strict=True)]
    else:
        lineage = Text(paths.data, spans[0])
        deepest = min(most_of_byte(lineage.data, lineage.spans, ord(";")) + 1, rules.depth or MAX_DEPTH + 1)
        if deepest > MAX_DEPTH:
            raise InputError(f"{source.name} has a lineage of over {MAX_DEPTH} parts. Cut it with --clustered-depth.")
        columns = [(f"depth {depth}", lineage, replace(rules, depth=depth)) for depth in range(1, deepest + 1)]
    levels = [_Level(name, *number_labels(job.alone(), text, own_rules)) for name, text, own_rules in columns]
    # Lineages that end in a semicolon have nothing at their last depth.
    while source.levels == 1 and len(levels) > 1 and not levels[-1].labels.limit:
        levels.pop()
    return levels


def _cuts(statistics: list[Statistics]) -> Cuts:
    columns = [
        (
            *(s.clusters.count, float(at), *s.pairs, s.clusters.largest_cells, s.classes.largest_cells),
            *(s.clusters.spread, s.classes.spread, s.clusters.b_cubed, s.classes.b_cubed),
        )
        for at, s in enumerate(statistics)
    ]
    kind = None if sum(statistics[0].pairs) < 1 << 63 else np.float64
    return Cuts(*(np.array(column, kind) for column in zip(*columns, strict=True)))


def score_levels(
    job: Job, source: Source, paths: SummedMatrix, options: Options, write: CurveWriter | None
) -> Hierarchy:
    levels = _read_levels(job, source, paths.cluster_labels(), options)
    # A missing label makes a singleton; an object that the clustering does not list at all is left out.
    statistics = []
    for level in levels:
        matrix, _ = level.matrix(job, paths, listed_only=True)
        statistics.append(replace(Statistics.of(matrix, COUNT, "singletons", job.workspace), matrix=paths))
    fine_first = sorted(range(len(levels)), key=lambda at: (-statistics[at].clusters.count, statistics[at].pairs))
    objects = statistics[0].objects
    if objects < 2:
        raise InputError(f"Only {objects} of {source.name}'s objects have a gold label; at least two must.")
    curve = Curve(objects, statistics[0].classes.entropy, write)
    curve.add(_cuts([statistics[at] for at in fine_first]), np.full(len(levels), 1 / len(levels)))
    cells = _PathCells(job, paths)
    ordered = [levels[at] for at in fine_first]
    conflict = next(filter(None, (cells.two_parents(*pair) for pair in pairwise(ordered))), None)
    pure_pairs, f_sum = cells.purity_and_f(ordered, with_root=conflict is None)
    same_class = statistics[0].pairs[0] + statistics[0].pairs[2]
    scores = {
        "objects": objects,
        "levels": len(levels),
        "nested": conflict is None,
        "dendrogram_purity": min(pure_pairs / same_class, 1.0) if same_class and conflict is None else None,
        "f_score": f_sum / objects,
        **curve.summary(nested=conflict is None),
    }
    warnings = [] if conflict is None else [
        f"The levels are not nested: {conflict}. Dendrogram purity, pair AUC and average precision need nesting."
    ]  # fmt: skip
    return Hierarchy(scores, curve.outline, _flat_levels(job, levels, paths, options), warnings)


def _flat_levels(
    job: Job, levels: list[_Level], paths: SummedMatrix, options: Options
) -> Iterator[tuple[str, SummedMatrix, dict[str, int]]]:
    for level in levels:
        yield level.name, *level.matrix(job, paths, lone_rows=options.unclustered == "singletons")


class _PathCells:
    """The (path, class) cells of the objects that count in the hierarchy."""

    def __init__(self, job: Job, paths: SummedMatrix) -> None:
        kept, held = [], 0
        for block in paths.blocks():
            rows, columns = rows_and_columns(block)
            kept.append(block[(rows < UNLABELLED) & (columns > 0), :2])
            held += len(kept[-1])
            job.workspace.require(120 * held, "the cells of the levels")
        cells = np.concatenate(kept)
        (self._path, self._class), self._count = rows_and_columns(cells), measure_of(cells, COUNT)

    def _totals(self, keys: Array) -> Array:
        """For each cell, the objects in all cells with its key."""
        distinct, group = np.unique(keys, return_inverse=True)
        totals = np.zeros(len(distinct), np.int64)
        np.add.at(totals, group, self._count)
        return np.asarray(totals[group])

    def two_parents(self, fine: _Level, coarse: _Level) -> str | None:
        child, parent = fine.of_path[self._path], coarse.of_path[self._path]
        both = child.astype(np.uint64) << 32 | parent
        # Objects with no coarser label are singletons there, so they part company.
        with_parent = np.where(parent < MISSING, self._totals(both), 1)
        split = (child < MISSING) & (with_parent < self._totals(child))
        if not split.any():
            return None
        names = fine.labels.all_text()
        suspects = np.unique(child[split])
        first = int(suspects[sort_ranks(names.data, names.spans[suspects]).argmin()])
        parents = np.unique(parent[child == first])
        texts = coarse.labels.all_text()[parents[parents < MISSING]]
        shown = [quoted(value_at(texts, row)) for row in np.argsort(sort_ranks(texts.data, texts.spans))[:2]]
        under = " and ".join(shown) if len(shown) > 1 else " and ".join([*shown, "no label"])
        return f"{quoted(value_at(names, first))} in {fine.name} lies under {under} in {coarse.name}"

    def purity_and_f(self, levels: list[_Level], *, with_root: bool) -> tuple[float, float]:
        """The numerators of dendrogram purity and of the F-score."""
        class_size = self._totals(self._class)
        best_f, pure_pairs, below = np.zeros(int(self._class.max()) + 1), 0.0, np.ones(len(class_size), np.int64)
        nodes = [level.of_path[self._path] for level in levels] + [np.zeros(len(class_size), np.uint32)] * with_root
        scale = 2.0 ** -max(int(self._count.sum()).bit_length() - 30, 0)  # keeps pair counts within the fixed point
        for node in nodes:
            size = np.where(node < MISSING, self._totals(node), 1)
            own = np.where(node < MISSING, self._totals(node.astype(np.uint64) << 32 | self._class), 1)
            # Each object first meets own - below others of its class here.
            pure_pairs += exact_sum(self._count * scale * ((own - below) * scale / 2) * (own / size)) / scale**2
            np.maximum.at(best_f, self._class, 2 * own / (size + class_size))
            below = own
        return pure_pairs, exact_sum(self._count * best_f[self._class])
