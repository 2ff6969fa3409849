"""Ranks score the lazy arrays and the sets that they hold. The master holds nothing."""

import dask.array as da
import numpy as np
from mpi4py import MPI

from parallel_eval import InputError, evaluate

comm = MPI.COMM_WORLD
clustered, gold = np.random.default_rng(0).integers(0, 9, (2, 500))
expected = evaluate(clustered=clustered, goldstandard=gold)


def own_share(count):
    return np.split(np.arange(count), np.linspace(0, count, comm.size).astype(int)[:-1])[comm.rank]


rows = own_share(500)
found = evaluate(clustered=da.from_array(clustered[rows], 70), goldstandard=da.from_array(gold[rows], 99), comm=comm)
assert found.results == expected.results

sets = [set(np.flatnonzero(clustered == label).tolist()) for label in own_share(9)]
found = evaluate(clustered=sets, goldstandard={at: gold[at] for at in rows}, comm=comm)
assert found.results == expected.results
assert found.results[0].account.largest_cluster == expected.results[0].account.largest_cluster

try:
    evaluate(clustered=[1], goldstandard=[1], levels="no" if comm.rank else False, comm=comm)
except InputError as error:
    assert "True or False" in str(error)
    if comm.rank == 0:
        print("all agree")
