"""All the scores of one matrix."""

from __future__ import annotations

from parallel_eval.count.matrix import COUNT, WEIGHT
from parallel_eval.data.wording import printable
from parallel_eval.results.result import Counts, LargestCluster, Measures, Pairs, Scores
from parallel_eval.runtime.memory.workspace import Workspace
from parallel_eval.score.binning import binning_scores
from parallel_eval.score.indices import Index, compute
from parallel_eval.score.matches import Details
from parallel_eval.score.statistics import Statistics


def score_matrix(
    name: str, sample: str | None, details: Details, indices: list[Index], mode: str, workspace: Workspace
) -> Scores:
    matrix = details.matrix
    plain = Statistics.of(matrix, COUNT, mode, workspace)
    measures = _measures(plain, indices, matrix.not_in_gold)
    scores = Scores(measures.counts, measures.pairs, measures.indices, name, sample)
    code, size, ties = plain.largest_cluster
    if size:
        label = printable(matrix.cluster_label(code)) if ties == 1 else None
        scores.account.largest_cluster = LargestCluster(label, size, ties)
    scores.account.unclustered_as = mode
    if matrix.weighted:
        weighted = Statistics.of(matrix, WEIGHT, mode, workspace)
        scores.weighted = _measures(weighted, [index for index in indices if index.for_weights], None)
        if mode != "drop":
            plain, weighted = (Statistics.of(matrix, measure, "drop", workspace) for measure in (COUNT, WEIGHT))
        scores.binning = binning_scores(details.matches(WEIGHT), plain, weighted)
    return scores


def _measures(s: Statistics, indices: list[Index], not_in_gold: int | None) -> Measures:
    counts = Counts(
        objects=s.objects,
        unclustered=s.unclustered,
        not_in_gold=not_in_gold,
        clusters=s.clusters.count,
        classes=s.classes.count,
        cells=s.cells,
    )
    ss, sd, ds, dd = s.pairs
    return Measures(counts, Pairs(ss=ss, sd=sd, ds=ds, dd=dd), {index.name: compute(index, s) for index in indices})
