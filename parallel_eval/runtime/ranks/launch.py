"""Decides from the environment whether this process is one rank of many, and joins the others if so."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

from parallel_eval.errors import InputError
from parallel_eval.runtime.ranks.base import Ranks

INSTALL_MPI = "Load your cluster's MPI (module load openmpi), or install one here with: pip install mpich"
SRUN_REMEDY = (
    "Under SLURM, use srun --mpi=pmi2 for MPICH and Intel MPI, or srun --mpi=pmix for Open MPI. "
    "Otherwise use the mpirun that came with the library; MPI4PY_LIBMPI=/path/to/libmpi.so chooses another library. "
    "For independent one-process runs, add --serial."
)


def launched_ranks(environment: Mapping[str, str] = os.environ) -> int:
    """How many copies the launcher started. SLURM_NTASKS is no guide: a serial run in a batch job has it too."""
    for name in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE"):
        if name in environment:
            return int(environment[name])
    # A shell from `srun --pty` is one task of a larger step; an srun inside it inherits the port.
    in_shell = "SLURM_PTY_PORT" in environment and environment.get("SLURM_PROCID", "0") == "0"
    if in_shell and "PMIX_RANK" not in environment:
        return 1
    return int(environment.get("SLURM_STEP_NUM_TASKS", 1))


def launched_as_first(environment: Mapping[str, str] = os.environ) -> bool:
    names = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
    return next((environment[name] for name in names if name in environment), "0") == "0"


def describe_library() -> str:
    from parallel_eval.runtime.ranks import mpi

    library = mpi.load_library()
    return mpi.library_name(library) if library else "none found, so one process only"


def connect() -> Ranks:
    expected = launched_ranks()
    # Some launchers (Cray's PALS, prun) give a rank but no size.
    size_unknown = not {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} & os.environ.keys()
    if expected == 1 and not (size_unknown and {"PMIX_RANK", "PMI_RANK"} & os.environ.keys()):
        return Ranks()
    from parallel_eval.runtime.ranks import mpi

    library = mpi.load_library()
    if library is None:
        raise InputError(f"A launcher started this job, but no MPI library could be loaded. {INSTALL_MPI}")
    name = mpi.library_name(library)
    if launched_as_first() and _start_may_abort(name, library.Get_library_version()):
        # A mismatch can abort inside MPI_Init, where nothing more can be said.
        print(
            f"parallel-eval: the launcher may not match {name}. If MPI fails to start: {SRUN_REMEDY}", file=sys.stderr
        )
    library.Init_thread(library.THREAD_FUNNELED)
    if library.COMM_WORLD.Get_size() == 1 < expected:
        library.Finalize()
        raise InputError(
            f"The launcher started {expected} processes, but {name} sees each as a job of its own: "
            f"the two do not match. {SRUN_REMEDY}"
        )
    return mpi.MpiRanks(library.COMM_WORLD, owns_mpi=True)


def _start_may_abort(name: str, build: str) -> bool:
    has_pmix = "PMIX_RANK" in os.environ
    if name.startswith("Open MPI"):
        return not has_pmix
    return name.startswith("MPICH") and has_pmix and "PMI_SIZE" not in os.environ and "with-pmix" not in build
