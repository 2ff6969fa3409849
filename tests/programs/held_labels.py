"""Ranks score the labels that they hold, and all hear of an error on one."""

import numpy as np
import pandas as pd
from mpi4py import MPI

from parallel_eval import InputError, evaluate

comm = MPI.COMM_WORLD
clustered, gold = np.random.default_rng(0).integers(-1, 9, (2, 500))
expected = evaluate(clustered=clustered, goldstandard=gold).results
# The master holds nothing, and the two sides are split differently.
mine = np.split(np.arange(500), np.linspace(0, 500, comm.size).astype(int)[:-1])[comm.rank]
others = np.array_split(np.arange(500), comm.size)[comm.rank]

assert evaluate(clustered=clustered[mine], goldstandard=gold[mine], comm=comm).results == expected
assert evaluate(clustered=clustered[mine].tolist(), goldstandard=gold[others], comm=comm).results == expected
assert (
    evaluate(clustered={at: clustered[at] for at in mine}, goldstandard=pd.Series(gold)[others], comm=comm).results
    == expected
)
frame = pd.DataFrame({"cluster": clustered, "class": gold, "batch": 1}).iloc[others]
columns = {"clustered_label": "cluster", "gold_label": "class"}
assert evaluate(clustered=frame, goldstandard=frame, **columns, comm=comm).pairs == expected[0].pairs
try:
    evaluate(clustered=[0.5 if comm.rank == comm.size - 1 else 1], goldstandard=[1], comm=comm)
except InputError as error:
    assert "measurement" in str(error)
    assert comm.allreduce(1) == comm.size  # the communicator is still usable
    if comm.rank == 0:
        print("all agree")
