"""The entry point. It sets the process up before numpy and pyarrow load."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from parallel_eval.cli import streams

if TYPE_CHECKING:
    from parallel_eval.results.result import Result

# Ranks are the parallelism; 128 of them on a node must not each start 128 threads.
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "ARROW_IO_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    # Arrow's own allocator keeps hundreds of megabytes after they are freed.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def main(epilogue: Callable[[Result], str] | None = None) -> NoReturn:
    streams.prepare()
    os.environ.update(ENVIRONMENT)
    # Start-up is paid on every rank, and imports make no garbage worth looking for.
    gc.disable()
    from parallel_eval.cli.command import run_command

    gc.freeze()
    gc.enable()
    sys.exit(run_command(sys.argv[1:], epilogue))


if __name__ == "__main__":
    main()
