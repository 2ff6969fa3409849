"""The stages of a run: plan, read and align, count, sum to the master, score, report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from parallel_eval.align.counted import Counted, Counting
from parallel_eval.align.join import count_joined
from parallel_eval.align.rows import count_paired
from parallel_eval.count.matrix import SummedMatrix
from parallel_eval.count.total import SummedBlocks, on_master
from parallel_eval.plan.estimate import check_scratch
from parallel_eval.plan.make import make_plan
from parallel_eval.plan.model import Group, Plan
from parallel_eval.request.options import Options
from parallel_eval.results.provenance import describe_run
from parallel_eval.results.result import Result
from parallel_eval.runtime.job import Activity, Job, Meter
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.score.indices import chosen_indices
from parallel_eval.score.scorer import Scorer
from parallel_eval.write.outputs import Outputs

# What libraries take once they are loaded and at work, as measured.
_ARROW_LOADED, _ARROW_WORKING, _PLOTTING = 50 << 20, 40 << 20, 70 << 20


def run(ranks: Ranks, options: Options, activity: Activity | None = None) -> Result | None:
    """Collective; the result on the master. A rank that gets an exception must pass it to `ranks.fail`."""
    with ExitStack() as stack:
        outputs = stack.enter_context(closing(Outputs()))
        job, plan = prepare(ranks, options, outputs, activity or Activity())
        for file in {id(file): file for source in plan.sources() for file in source.files}.values():
            stack.callback(file.close)
        check_scratch(job, plan, options)
        scorer = Scorer(job, plan, options, outputs)
        for_each_matrix(
            job, plan, options, scorer.score, needs_labels=bool(options.outputs().keys() - {"--output", "--curve"})
        )
        result = scorer.result(describe_run(job, options))
        if result:
            job.activity.begin("writing the results")
            outputs.publish(result)
        ranks.share()
        return result


def prepare(
    ranks: Ranks, options: Options, outputs: Outputs, activity: Activity, *, start_only: bool = False
) -> tuple[Job, Plan]:
    """Collective. Whatever can be known to be wrong at the start fails here."""
    meter = Meter(ranks)
    with meter.stage("plan"):
        options.validate()
        chosen_indices(options.indices)
        if ranks.is_master:
            outputs.open(options.outputs())
            outputs.refuse_inputs(options.input_paths())
        plan = make_plan(ranks, options, start_only=start_only)
        if ranks.is_master:
            outputs.refuse_inputs([file.path for source in plan.sources() for file in source.files])
        uses_arrow = options.outputs().keys() - {"--output", "--report"} or any(
            part.uses_arrow for source in plan.sources() for part in source.parts
        )
        libraries = (_ARROW_WORKING + _ARROW_LOADED * ("pyarrow" not in sys.modules)) * bool(uses_arrow)
        libraries += _PLOTTING * (options.report is not None)
        return Job.start(ranks, meter, activity, options.memory_bytes(), options.scratch, libraries), plan


def for_each_matrix(
    job: Job, plan: Plan, options: Options, work: Callable[[Counted, SummedMatrix], None], *, needs_labels: bool
) -> None:
    """Collective. Counts and sums each comparison in turn, and hands its matrix to `work` on the master."""
    for group in plan.groups:
        for counted in _count(Counting(job, options, group.weighted, needs_labels), group):
            with job.meter.stage("sum"):
                job.activity.begin("summing the partial matrices", 1)
                blocks = SummedBlocks(job, counted.partial)
            with job.meter.stage("score"):
                job.activity.begin("scoring")
                on_master(job, blocks, counted.clusters, counted.classes, partial(_with_counts, work, counted))
            del blocks, counted


def _count(counting: Counting, group: Group) -> Iterator[Counted]:
    if group.paired is None:
        yield from count_joined(counting, group)
        return
    waiting = count_paired(counting, group)
    while waiting:
        yield waiting.pop(0)


def _with_counts(work: Callable[[Counted, SummedMatrix], None], counted: Counted, matrix: SummedMatrix) -> None:
    comparison = counted.comparison
    not_in_gold = counted.census.not_in_gold + comparison.not_in_gold
    work(counted, replace(matrix, not_in_gold=not_in_gold, classless_unclustered=comparison.classless_unclustered))
