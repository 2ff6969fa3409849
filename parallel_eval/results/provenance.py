"""The record of how a run read its inputs and what it cost."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from parallel_eval.data.wording import plural, printable, shown_path
from parallel_eval.plan.model import Plan
from parallel_eval.read.source import Source
from parallel_eval.request.options import InMemory, Options
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.allocation import peak_bytes

_MASTER_STAGES = ("plan", "score", "write")
_NOTABLE_STREAM_BYTES = 16 << 20


def describe_inputs(plan: Plan) -> list[dict[str, Any]]:
    """One entry an input, with its samples and label columns together."""
    inputs: dict[tuple[str, str], list[Source]] = {}
    for source in plan.sources():
        inputs.setdefault((source.role, source.name), []).append(source)
    return [_describe(sources) for sources in inputs.values()]


def _describe(sources: list[Source]) -> dict[str, Any]:
    first, part = sources[0], sources[0].parts[0]
    samples = {source.sample: source for source in sources}
    files = {file.path: file for source in sources for file in source.files}
    rows = None if first.rows is None else sum(source.rows or 0 for source in samples.values())
    columns: dict[str, Sequence[int | None]] = {
        "id": [part.selection.id],
        "label": list(dict.fromkeys(at for source in sources for at in source.parts[0].selection.labels)),
        "weight": [part.selection.weight],
    }
    names = {
        kind: [printable(part.column_name(at)) for at in found if at is not None] for kind, found in columns.items()
    }
    has_columns = first.role not in ("tree", "matrix") and (
        part.names or (part.format in ("table", "npy") and part.width > 1)
    )
    streamed = [other for source in sources for other in source.parts if other.is_streamed]
    words = [
        ", ".join(
            [*(part.file.encodings if part.file else []), *[part.format] * (part.format != "table"), *part.details]
        ),
        ", ".join(f"{kind} in column {' and '.join(found)}" for kind, found in names.items() if found and has_columns),
        "paired by row" * (not first.has_ids and first.role != "matrix"),
        plural(len(files), "file") * (len(files) > 1),
        plural(len(samples), "sample") * (len(samples) > 1),
        *first.notes,
        "cannot be split, so one rank streams it" * any(other.size > _NOTABLE_STREAM_BYTES for other in streamed),
        ""
        if rows is None
        else f"{rows:,} leaves"
        if first.role == "tree"
        else plural(rows, "cell" if first.role == "matrix" else "row"),
    ]
    return {
        "role": first.role,
        "name": first.name,
        "paths": [shown_path(path) for path in files],
        "bytes": sum(file.size for file in files.values()),
        "format": part.format,
        "columns": names if has_columns else None,
        "rows": rows,
        "splittable": not streamed,
        "description": "; ".join(filter(None, words)),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, InMemory):
        return value.name
    if is_dataclass(value) and not isinstance(value, type):
        settings = {
            field.name: getattr(value, field.name)
            for field in fields(value)
            if getattr(value, field.name) != field.default
        }
        return {
            name: shown for name, setting in settings.items() if name != "role" and (shown := _plain(setting)) != {}
        }
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and abs(value) == float("inf"):
        return str(value)
    return shown_path(value) if isinstance(value, str) else value


def describe_run(job: Job, options: Options) -> dict[str, Any]:
    """Collective; the record on the master. CPU time leaves out waiting for other ranks."""
    ranks, meter = job.ranks, job.meter
    everyone = ranks.gather(
        (meter.seconds, meter.start_up_cpu_seconds, peak_bytes(), ranks.bytes_sent, job.workspace.spilled_bytes)
    )
    if not everyone:
        return {}
    seconds, start_ups, peaks, sent, spilled = zip(*everyone, strict=True)
    work = [sum(cpu for _, cpu in stages.values()) for stages in seconds]
    stages = {
        name: {"seconds": round(wall, 4), "cpu_seconds": round(sum(other.get(name, (0, 0))[1] for other in seconds), 4)}
        for name, (wall, _) in meter.seconds.items()
    }
    return {
        "ranks": ranks.size,
        "seconds": round(time.perf_counter() - meter.started, 4),
        "cpu_seconds": round(sum(work), 4),
        "start_up_cpu_seconds": round(sum(start_ups), 4),
        "busiest_rank_cpu_seconds": round(max(work), 4),
        "sequential_cpu_seconds": round(sum(meter.seconds.get(name, (0, 0))[1] for name in _MASTER_STAGES), 4),
        "stages": stages,
        "peak_memory_bytes": max(peaks),
        "master_peak_memory_bytes": peaks[0],
        "memory_budget_bytes": job.workspace.budget,
        "bytes_exchanged": sum(sent),
        "bytes_spilled": sum(spilled),
        "mpi_library": ranks.library,
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "host": os.uname().nodename,
        "finished": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "options": _plain(options),
    }
