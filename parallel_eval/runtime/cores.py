"""How many cores this process may use."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from parallel_eval.runtime import slurm
from parallel_eval.runtime.system import control_groups, read_text, whole_number

PROCESSORS = Path("/sys/devices/system/cpu")


def usable_cores(environment: Mapping[str, str] = os.environ) -> int:
    """The least that CPU affinity, the control groups' quotas and SLURM allow.

    A hardware thread counts as a core, unless SLURM was told to use fewer threads of each.
    """
    limits = [_allowed_by_affinity(whole_number(environment, "SLURM_THREADS_PER_CORE")), *_allowed_by_quotas()]
    if cpus := slurm.cpus_of_process(environment):
        limits.append(cpus)
    return min(limits)


def _allowed_by_affinity(threads_a_core: int | None) -> int:
    if not hasattr(os, "sched_getaffinity"):  # macOS
        return os.cpu_count() or 1
    cpus = os.sched_getaffinity(0)
    if not threads_a_core:
        return len(cpus)
    threads_by_core = Counter(read_text(PROCESSORS / f"cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in cpus)
    return sum(min(threads, threads_a_core) for threads in threads_by_core.values())


def _allowed_by_quotas() -> Iterator[int]:
    """Rounded up, so that a quota of one and a half cores can be used in full."""
    for group in control_groups("cpu"):
        quota, _, period = read_text(f"{group}/cpu.max").partition(" ")
        if not quota:  # version 1
            quota, period = read_text(f"{group}/cpu.cfs_quota_us"), read_text(f"{group}/cpu.cfs_period_us")
        # No quota reads "max", or -1.
        if quota.isdecimal() and period.isdecimal():
            yield math.ceil(int(quota) / int(period))
