"""Scores c.csv against g.csv, and prints the most bytes that any rank received in one step of an exchange."""

import json

from mpi4py import MPI

from parallel_eval import evaluate

received = [0]


class Watched(MPI.Intracomm):
    """Its duplicates are of this class too."""

    def Ialltoallv(self, outgoing, incoming):
        counts, datatype = incoming[1], incoming[-1]
        received.append(sum(counts) * datatype.size)
        return super().Ialltoallv(outgoing, incoming)


result = evaluate(clustered="c.csv", goldstandard="g.csv", comm=Watched(MPI.COMM_WORLD))
most = MPI.COMM_WORLD.reduce(max(received), MPI.MAX)
if MPI.COMM_WORLD.rank == 0:
    print(json.dumps({"objects": result.counts["objects"], "most_bytes_in_a_step": most}))
