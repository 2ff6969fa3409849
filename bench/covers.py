"""The benchmarks of --overlap. As a program, run in a workload's folder, it is the peer, and prints its answer."""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np

ARGUMENTS = ["-c", "clustered.cnl", "-g", "gold.cnl", "--overlap"]
OBJECTS, COMMUNITIES, MEMBERSHIPS = 300_000, 13_000, 2.3


def memberships(rng):
    """(objects, labels) for each side. The clustering keeps 85% of the gold memberships, and moves the others."""
    weights = np.minimum(rng.pareto(1.2, COMMUNITIES) + 1, 2000)
    objects = np.repeat(np.arange(OBJECTS), rng.geometric(1 / MEMBERSHIPS, OBJECTS))
    gold, strays = rng.choice(COMMUNITIES, (2, len(objects)), p=weights / weights.sum())
    found = np.where(rng.random(len(objects)) < 0.15, strays, gold)
    return [np.divmod(np.unique(labels * OBJECTS + objects), OBJECTS)[::-1] for labels in (found, gold)]


def communities(folder, copies=1):
    """A community a line. Further copies have objects and communities of their own, so their average F1 is the same."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for name, (objects, labels) in zip(("clustered", "gold"), memberships(np.random.default_rng(15)), strict=True):
        starts = np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
        with (folder / f"{name}.cnl").open("w") as file:
            for copy in range(copies):
                members = pa.ListArray.from_arrays(starts, pa.array(objects * copies + copy).cast(pa.string()))
                file.write("\n".join(pc.binary_join(members, " ").to_pylist()) + "\n")


def networkit():
    import networkit as nk

    graph = nk.Graph(OBJECTS)
    found, gold = (nk.graphio.CoverReader().read(name, graph) for name in ("clustered.cnl", "gold.cnl"))
    distance = nk.community.OverlappingNMIDistance(nk.community.Normalization.MAX).getDissimilarity(graph, found, gold)
    f1 = [
        nk.community.CoverF1Similarity(graph, *sides).run().getUnweightedAverage()
        for sides in ((found, gold), (gold, found))
    ]
    return {"onmi": 1 - distance, "average_f1": sum(f1) / 2}


def races(bench):
    from workloads import prepared

    folder = prepared(bench.root, "communities", communities)
    targets = {"default": 15, "all": 4}
    (peer, expected), *runs = bench.in_turn(
        folder,
        bench.process(folder, [sys.executable, Path(__file__).resolve()]),
        bench.ours(folder, ARGUMENTS, None),
        bench.ours(folder, [*ARGUMENTS, "--indices", "all"], None),
    )
    rows = []
    for (indices, target), (seconds, answer) in zip(targets.items(), runs, strict=True):
        # No community holds half of the objects, so the disjoint pairs that NetworKit skips cannot count.
        _check(answer, expected)
        rows.append(
            {
                "indices": indices,
                **_costs(seconds, answer),
                "NetworKit": peer,
                "ratio": peer / seconds,
                "target": target,
            }
        )
    return rows


def growth(bench):
    from workloads import prepared

    rows, expected = [], None
    for copies in (1, 10, 100):
        folder = prepared(bench.root, "copies_of_communities", communities, copies)
        [(seconds, answer)] = bench.in_turn(folder, bench.ours(folder, ARGUMENTS, None))
        expected = expected or {"average_f1": answer["results"][0]["overlap"]["average_f1"]}
        _check(answer, expected | {"objects": copies * OBJECTS})
        objects = copies * OBJECTS
        rows.append({"objects": objects, **_costs(seconds, answer), "ns an object": round(1e9 * seconds / objects)})
        shutil.rmtree(folder)
    return rows


def _costs(seconds, answer):
    run = answer["run"]
    return {"seconds": seconds, "all CPU": run["cpu_seconds"], "peak MiB": run["peak_memory_bytes"] >> 20}


def _check(answer, expected):
    found = answer["results"][0]["overlap"]
    for name, value in expected.items():
        assert math.isclose(found[name], value, abs_tol=1e-8), f"{name} is {found[name]}, but the peer has {value}"


if __name__ == "__main__":
    print(json.dumps(networkit()))
