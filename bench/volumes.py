"""Label volumes: their data and their suites."""

import json
import math
import os
from itertools import product

import numpy as np
from workloads import prepared

ZARR = ["-c", "clustered.zarr", "-g", "gold.zarr"]
CHUNK = 64
MIB = 2**20
# The large volume is a stack of like tiles, whose chunk files are links to those of the first.
TILE, TILES = (128, 512, 512), (10, 6, 5)


def cells(rng, shape, count):
    """(prediction, gold): Voronoi cells with ragged walls. The prediction is shifted, with some merges and splits."""
    from scipy.spatial import cKDTree

    coarse = [length // 4 for length in shape]
    places = np.indices(coarse, np.float32).reshape(3, -1).T
    seeds = rng.random((count + count // 20, 3)) * coarse
    ids = rng.permutation(len(seeds)).astype(np.uint64) + 1
    merged = np.where(rng.random(len(seeds)) < 0.05, np.roll(ids, 1), ids)
    ids[: count // 50] = merged[: count // 60] = 0
    for labels, used, shift in ((merged, len(seeds), 1), (ids, count, 0)):
        nearest = labels[cKDTree(seeds[:used]).query(places)[1]].reshape(coarse)
        volume = np.empty(shape, np.uint64)
        y, x = np.indices(shape[1:])
        for z in range(shape[0]):
            # Slanted, so that the walls do not lie on the coarse grid.
            volume[z] = nearest[z // 4, (y + z % 4 + shift) // 4 % coarse[1], (x + (y + z) % 4) // 4 % coarse[2]]
        yield volume


def write_zarr(path, volume, shape=None):
    import zarr

    array = zarr.create_array(path, shape=shape or volume.shape, chunks=(CHUNK,) * 3, dtype=volume.dtype)
    array[tuple(map(slice, volume.shape))] = volume


def cube(folder):
    for name, volume in zip(("clustered", "gold"), cells(np.random.default_rng(9), (512,) * 3, 10**4), strict=True):
        write_zarr(folder / f"{name}.zarr", volume)


def tiled(folder, tiles=TILES):
    """Every cell of the tile's matrix is multiplied by the number of tiles, which gives the answer."""
    volumes = list(cells(np.random.default_rng(10), TILE, 2500))
    chunks = [length // CHUNK for length in TILE]
    for name, volume in zip(("clustered", "gold"), volumes, strict=True):
        write_zarr(folder / f"{name}.zarr", volume, tuple(np.multiply(TILE, tiles).tolist()))
        for place in product(*map(range, np.multiply(chunks, tiles))):
            path, first = (folder.joinpath(f"{name}.zarr/c", *map(str, at)) for at in (place, np.mod(place, chunks)))
            if path != first:
                path.parent.mkdir(parents=True, exist_ok=True)
                os.link(first, path)
    (folder / "answer.json").write_text(json.dumps(scores_of_copies(*volumes, math.prod(tiles))))


def scores_of_copies(found, gold, copies):
    in_gold = gold != 0
    (_, rows), (_, columns) = (np.unique(side[in_gold], return_inverse=True) for side in (found, gold))
    counts = [np.unique(keys, return_counts=True)[1] for keys in (rows * (columns.max() + 1) + columns, rows, columns)]
    voxels = int(in_gold.sum())
    joint, of_segments, of_objects = (-(sizes / voxels * np.log2(sizes / voxels)).sum() for sizes in counts)
    both, in_segment, in_object = (sum(math.comb(copies * size, 2) for size in sizes.tolist()) for sizes in counts)
    return {
        "vi_split_bits": joint - of_objects,
        "vi_merge_bits": joint - of_segments,
        "adapted_rand_error": 1 - 2 * both / (in_segment + in_object),
    }


def check(answer, expected):
    found = answer["results"][0]["segmentation"]
    for name, value in expected.items():
        assert math.isclose(found[name], value, abs_tol=1e-8), f"{name} is {found[name]}, but should be {value}"


def race(bench):
    folder = prepared(bench.root, "volumes", cube)
    processes = (bench.ours(folder, ZARR, None), bench.ours(folder, ZARR), bench.peer(folder, "skimage_volumes"))
    (typed, answer), (launched, of_ranks), (peer, expected) = bench.in_turn(folder, *processes)
    check(answer, expected)
    assert answer["results"] == of_ranks["results"]
    return [
        {
            "seconds": typed,
            "seconds on 2 ranks": launched,
            "scikit-image seconds": peer,
            "ratio": peer / typed,
            "ratio on 2 ranks": peer / launched,
            "target": 6,
            "peak MiB": answer["run"]["peak_memory_bytes"] // MIB,
        }
    ]


def large(bench, tiles=TILES):
    folder = prepared(bench.root, f"volumes-{math.prod(tiles)}-tiles", tiled, tiles)
    seconds, answer = bench.ours(folder, [*ZARR, "--memory", "500M"], None)()
    check(answer, json.loads((folder / "answer.json").read_text()))
    voxels, peak = answer["results"][0]["counts"]["objects"], answer["run"]["peak_memory_bytes"]
    assert voxels == math.prod(TILE) * math.prod(tiles) and peak <= 500 * MIB, answer["run"]
    return [{"voxels": voxels, "seconds": seconds, "threads": answer["run"]["threads"], "peak MiB": peak // MIB}]
