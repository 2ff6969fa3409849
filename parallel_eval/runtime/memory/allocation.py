"""What the job was given, and what this process uses."""

from __future__ import annotations

import ctypes
import os
import resource
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from parallel_eval.data.wording import shown_size
from parallel_eval.errors import InputError

MIB = 1 << 20
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
SAFE_SHARE = 0.8  # the rest is for the launcher, MPI's shared segments and the page cache


def default_budget(ranks_on_host: int, environment: Mapping[str, str] = os.environ) -> int:
    """This rank's share of the tightest of SLURM's allocation, the control group's limit and free memory."""
    limits = [_available() + resident_bytes() * ranks_on_host, *_group_limits()]
    if per_node := int(environment.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(per_node * MIB)
    if per_cpu := int(environment.get("SLURM_MEM_PER_CPU", 0)):
        cpus = int(environment.get("SLURM_CPUS_PER_TASK", 1)) * ranks_on_host
        limits.append(per_cpu * int(environment.get("SLURM_CPUS_ON_NODE", cpus)) * MIB)
    return int(min(limits) * SAFE_SHARE) // ranks_on_host


class MasterBudget(NamedTuple):
    """For an input that the master reads whole while planning, before there is a ledger."""

    input_name: str
    memory: int | None

    def require(self, size: int) -> None:
        """Refuses the input if `size` more bytes would not fit."""
        if self.memory is not None and resident_bytes() + size > self.memory:
            needed = shown_size(1.2 * (resident_bytes() + size) + 128 * MIB)
            raise InputError(f"The master holds the whole of {self.input_name}. That needs --memory {needed} or more.")


def keep_freed_buffers() -> None:
    """glibc would give each batch's megabyte or two back to the system, and fault it in again for the next."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_TRIM_THRESHOLD, 8 * MIB)
        mallopt(_MMAP_THRESHOLD, 4 * MIB)


def default_scratch() -> str:
    return os.environ.get("TMPDIR") or os.environ.get("SLURM_TMPDIR") or "/tmp"


def resident_bytes() -> int:
    return _kernel_figure("/proc/self/status", "VmRSS") or peak_bytes()


def peak_bytes() -> int:
    # On Linux, getrusage also counts the parent's peak from before exec.
    usage = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return _kernel_figure("/proc/self/status", "VmHWM") or usage


def _available() -> int:
    half_installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    return _kernel_figure("/proc/meminfo", "MemAvailable") or half_installed


def _lines(path: str | Path) -> list[str]:
    try:
        return Path(path).read_text(errors="replace").splitlines()
    except OSError:
        return []


def _kernel_figure(path: str, name: str) -> int:
    return next((int(line.split()[1]) << 10 for line in _lines(path) if line.startswith(f"{name}:")), 0)


def _group_limits() -> Iterator[int]:
    for line in _lines("/proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_file = "memory.limit_in_bytes" if controllers else "memory.max"
        # SLURM limits the job's group, which lies above the task's.
        for level in (Path(group), *Path(group).parents):
            for value in _lines(f"/sys/fs/cgroup/{controllers}/{level}/{limit_file}"):
                if value.isdecimal():
                    yield int(value)
