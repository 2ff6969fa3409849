"""Each of two ranks holds half of the labels. The first prints every rank's table of the objects."""

import json

from mpi4py import MPI

from parallel_eval import evaluate

comm = MPI.COMM_WORLD
own = slice(10 * comm.rank, 10 * comm.rank + 10)
table = evaluate(
    clustered=list("pq" * 10)[own], goldstandard=list("aab" * 6 + "bb")[own], per_object=True, comm=comm
).per_object
tables = comm.gather([list(row.values())[:5] for row in table.to_pylist()])
if comm.rank == 0:
    print(json.dumps(tables))
