"""What the strict scores cost. They cannot be turned off, so `keyed` is timed with work for them and without.

As it is, it has no object outside the gold standard. With its sides swapped, the same bytes hold 2 million such.
"""

import math

import numpy as np
import workloads


def swapped_pair_precision():
    classes, clusters, kept = workloads.keyed_labels()
    cells = np.bincount(clusters[kept].astype(np.int64) * (classes.max() + 1) + classes[kept])
    full_sizes, sizes_in_gold = np.bincount(clusters), np.bincount(clusters[kept])
    return (cells * (cells - 1)).sum() / (sizes_in_gold * (full_sizes - 1)).sum()


def suite(bench):
    folder, sides = bench.folder("keyed"), ("clustered.csv", "gold.csv")
    ways = (bench.ours(folder, ["-c", found, "-g", gold], None) for found, gold in (sides, sides[::-1]))
    (without, _), (seconds, answer) = bench.in_turn(folder, *ways)
    result, run = answer["results"][0], answer["run"]
    assert math.isclose(result["strict"]["pair_precision"], swapped_pair_precision()), result["strict"]
    return [
        {
            "outside the gold standard": result["counts"]["not_in_gold"],
            "seconds": seconds,
            "over the time with none": seconds / without,
            "all scoring, % of the time": 100 * run["stages"]["score"]["seconds"] / seconds,
        }
    ]
