"""Each rank counts its own objects. Their matrices are refused until they are added up."""

import numpy as np
import pytest
from mpi4py import MPI

from parallel_eval import ConfusionMatrix, InputError, evaluate

comm = MPI.COMM_WORLD
clustered, gold = np.random.default_rng(comm.rank).integers(0, 9, (2, 50 * comm.rank))
own = ConfusionMatrix.of(clustered=clustered, goldstandard=gold)

for matrix in (own, [[1, 2], [3, comm.rank]]):
    with pytest.raises(InputError, match="allreduce"):
        evaluate(matrix=matrix, comm=comm)
expected = evaluate(clustered=clustered, goldstandard=gold, comm=comm)
assert evaluate(matrix=comm.allreduce(own), comm=comm).indices == expected.indices
assert evaluate(matrix=[[1, 2], [3, 4]], comm=comm).counts["objects"] == 10
if comm.rank == 0:
    print("all agree")
