"""What error bars add to a run's time. NumPy's jackknife of the same labels checks the answer."""

import math

import numpy as np
import workloads

TARGET = 1.5  # by class, over the time without


def pairs(sizes):
    return sizes * (sizes - 1) // 2


def pair_precision_error(found, gold, unit):
    """From the score without each unit, by plain subtraction, which keeps enough digits at this size."""
    keys, cells = np.unique(found << 32 | gold, return_counts=True)
    clusters, classes = np.bincount(found)[keys >> 32], keys & 0xFFFFFFFF
    taken = cells if unit == "classes" else 1
    lost = [pairs(sizes) - pairs(sizes - taken) for sizes in (cells, clusters)]
    if unit == "classes":
        lost = [np.bincount(classes, each)[np.bincount(classes) > 0] for each in lost]
    else:
        lost = [np.repeat(each, cells) for each in lost]
    after = (pairs(cells).sum() - lost[0]) / (pairs(np.bincount(found)).sum() - lost[1])
    return math.sqrt((len(after) - 1) * after.var())


def suite(bench, arguments):
    folder, units = bench.folder("families"), ("classes", "objects")
    ways = [bench.ours(folder, [*arguments, "--error-bars", unit], None) for unit in units]
    (without, _), *runs = bench.in_turn(folder, bench.ours(folder, arguments, None), *ways)
    found, gold = workloads.family_labels()
    rows = []
    for unit, (seconds, answer) in zip(units, runs, strict=True):
        error = answer["results"][0]["standard_errors"]["pair_precision"]
        assert math.isclose(error, pair_precision_error(found, gold, unit), rel_tol=1e-6), error
        rows.append(
            {
                "workload": "families",
                "--error-bars": unit,
                "seconds": seconds,
                "over the time without": seconds / without,
                "target": TARGET if unit == "classes" else None,
                "master's CPU": answer["run"]["sequential_cpu_seconds"],
                "peak MiB": answer["run"]["peak_memory_bytes"] >> 20,
            }
        )
    return rows
