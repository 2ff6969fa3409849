"""AMBER's genome-binning scores (Meyer et al., 2018), under the names of its results.tsv.

Bins and genomes are matched by base pairs, and the `_seq` scores reuse that match, as in AMBER.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.kernels.values import exact_sum
from parallel_eval.score.indices import INDICES, compute, harmonic_mean, ratio
from parallel_eval.score.matches import Matches, shares
from parallel_eval.score.statistics import Statistics

CONTAMINATIONS, COMPLETENESSES = (0.1, 0.05), (0.5, 0.7, 0.9)


def binning_scores(by_weight: Matches, plain: Statistics, weighted: Statistics) -> dict[str, Any]:
    """The statistics are those with the unclustered objects left out."""
    bins, genomes = by_weight.clusters, by_weight.classes
    is_bin, is_genome = bins.objects > 0, genomes.full_objects > 0
    genome_of = bins.best[is_bin]
    unmapped = int(is_genome.sum()) - len(np.unique(genome_of))
    scores: dict[str, Any] = {}
    for unit, assigned, statistics, bin_size, bin_hit, genome_size, genome_hit in (
        ("bp", "bps", weighted, bins.size, bins.best_size, genomes.full_size, genomes.best_size),
        ("seq", "seqs", plain, bins.objects, bins.best_objects, genomes.full_objects, genomes.best_objects),
    ):
        purity = shares(bin_hit[is_bin], bin_size[is_bin])
        bin_recall = shares(bin_hit[is_bin], genome_size[genome_of])
        hits, binned, total = int(bin_hit.sum()), statistics.objects, statistics.gold_objects
        precision, recall = ratio(hits, binned), ratio(int(genome_hit.sum()), total)
        precision_avg, precision_sem = _mean_and_error(purity)
        recall_avg, recall_sem = _mean_and_error(shares(genome_hit[is_genome], genome_size[is_genome]))
        recall_cami1, _ = _mean_and_error(np.concatenate([bin_recall, np.zeros(unmapped)]))
        scores |= {
            f"percentage_of_assigned_{assigned}": ratio(binned, total),
            f"accuracy_{unit}": ratio(hits, total),
            f"misclassification_{unit}": ratio(binned - hits, binned),
            f"precision_weighted_{unit}": precision,
            f"recall_weighted_{unit}": recall,
            f"f1_score_per_{unit}": _f1(precision, recall),
            f"precision_avg_{unit}": precision_avg,
            f"precision_avg_{unit}_sem": precision_sem,
            f"recall_avg_{unit}": recall_avg,
            f"recall_avg_{unit}_sem": recall_sem,
            f"f1_score_{unit}": _f1(precision_avg, recall_avg),
            f"recall_avg_{unit}_cami1": recall_cami1,
            f"f1_score_{unit}_cami1": _f1(precision_avg, recall_cami1),
            f"rand_index_{unit}": compute(INDICES["rand"], statistics),
            f"adjusted_rand_index_{unit}": compute(INDICES["ari"], statistics),
        }
        if unit == "bp":
            recovered = [
                {
                    "completeness": completeness,
                    "contamination": contamination,
                    "bins": int(((bin_recall > completeness) & (purity > 1 - contamination)).sum()),
                }
                for contamination in CONTAMINATIONS
                for completeness in COMPLETENESSES
            ]
    return {**scores, "recovered": recovered}


def _f1(precision: float | None, recall: float | None) -> float | None:
    return None if precision is None or recall is None else harmonic_mean(precision, recall)


def _mean_and_error(values: Array) -> tuple[float | None, float | None]:
    if not len(values):
        return None, None
    mean = exact_sum(values) / len(values)
    # Scaled up, since the fixed-point sum would drop the squares of small deviations.
    squares = exact_sum(((values - mean) * 2.0**20) ** 2) / 2.0**40
    return mean, math.sqrt(squares / (len(values) - 1) / len(values)) if len(values) > 1 else None
