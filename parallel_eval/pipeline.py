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
from parallel_eval.errors import InputError, printable
from parallel_eval.estimate import check_scratch
from parallel_eval.job import Activity, Job, Meter
from parallel_eval.options import Options
from parallel_eval.plan import Group, Plan, make_plan
from parallel_eval.provenance import describe_inputs, describe_run
from parallel_eval.ranks.base import Ranks
from parallel_eval.read.source import Source
from parallel_eval.report.outputs import Outputs
from parallel_eval.result import Result, Scores
from parallel_eval.score.flat import score_matrix
from parallel_eval.score.indices import chosen_indices
from parallel_eval.score.matches import Details
from parallel_eval.summed import SummedMatrix
from parallel_eval.total import SummedBlocks, on_master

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
        scorer = _Scorer(job, plan, options, outputs)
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


def _check_has_gold(gold: Source, counted: Counted) -> None:
    census = counted.census
    if census.objects > census.without_class.sum() or counted.comparison.classless_unclustered:
        return
    if gold.role == "matrix":
        raise InputError(f"{gold.name} counts no objects, so there is nothing to score.")
    reasons = ", ".join(
        f"{count:,} {spelling}" for spelling, count in counted.classes.spelled(census.without_class).items()
    )
    raise InputError(
        f"No object in {gold.name} has a label ({reasons or 'no rows'}). Check --gold-label and --gold-missing."
    )


class _Scorer:
    """The master's side: scores each matrix, writes what needs it, and keeps the results."""

    def __init__(self, job: Job, plan: Plan, options: Options, outputs: Outputs) -> None:
        self._job, self._plan, self._options, self._outputs = job, plan, options, outputs
        self._scores: list[tuple[int, Scores]] = []
        self._result = Result([], warnings=list(plan.warnings))
        self._matched: dict[int, int] = {}

    def score(self, counted: Counted, matrix: SummedMatrix) -> None:
        comparison = counted.comparison
        if len(self._plan.groups) == 1:
            _check_has_gold(self._plan.groups[0].gold, counted)
        self._result.warnings += counted.warnings
        if comparison.may_be_disjoint:
            self._matched[comparison.position] = self._matched.get(comparison.position, 0) + counted.census.in_both
        if self._plan.tree is None and not self._options.levels:
            missing = counted.clusters.spelled(counted.census.without_cluster)
            self._add(counted, comparison.position, comparison.name, matrix, missing)
            return
        write = self._outputs.write_curve if self._options.curve else None
        if self._plan.tree is not None:
            from parallel_eval.hierarchy.dendrogram import score_dendrogram

            hierarchy = score_dendrogram(self._job, self._plan.tree, matrix, self._options, write)
        else:
            from parallel_eval.hierarchy.levels import score_levels

            assert comparison.source is not None
            hierarchy = score_levels(self._job, comparison.source, matrix, self._options, write)
        self._result.hierarchy, self._result.curve_outline = hierarchy.scores, hierarchy.outline
        self._result.warnings += hierarchy.warnings
        for position, (name, flat, missing) in enumerate(hierarchy.flat):
            self._add(counted, position, name, flat, missing)

    def _add(self, counted: Counted, position: int, name: str, matrix: SummedMatrix, missing: dict[str, int]) -> None:
        job, options, details = self._job, self._options, Details(matrix, self._job.workspace)
        indices = chosen_indices(options.indices)
        scores = score_matrix(name, counted.comparison.sample, details, indices, options.unclustered, job.workspace)
        account = scores.account
        account.unclustered_examples = [printable(name, 60) for name in counted.unclustered_examples]
        account.not_in_gold_examples = [printable(name, 60) for name in counted.not_in_gold_examples]
        account.missing_in_clustering = missing if options.matrix is None else {}
        account.missing_in_gold = counted.classes.spelled(counted.census.without_class)
        with job.meter.stage("write"):
            self._outputs.add(scores, details, position)
        self._scores.append((position, scores))

    def result(self, run: dict[str, object]) -> Result | None:
        if not self._job.ranks.is_master:
            return None
        if 0 in self._matched.values():
            raise InputError(f"A clustering has no id in common with any sample. {self._result.warnings[-1]}")
        ordered = [scores for _, scores in sorted(self._scores, key=lambda entry: entry[0])]
        return replace(self._result, results=ordered, inputs=describe_inputs(self._plan), run=run)
