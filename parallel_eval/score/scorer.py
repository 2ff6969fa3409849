"""The master's side of a run: from each summed matrix to its results."""

from __future__ import annotations

from dataclasses import replace

from parallel_eval.align.counted import Counted
from parallel_eval.count.matrix import SummedMatrix
from parallel_eval.data.wording import printable
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Plan
from parallel_eval.read.source import Source
from parallel_eval.request.options import Options, Side
from parallel_eval.results.provenance import describe_inputs
from parallel_eval.results.result import Result, Scores
from parallel_eval.runtime.job import Job
from parallel_eval.score.flat import score_matrix
from parallel_eval.score.indices import chosen_indices
from parallel_eval.score.matches import Details
from parallel_eval.write.outputs import Outputs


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


class Scorer:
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
        if comparison.source:
            self._matched[comparison.position] = self._matched.get(comparison.position, 0) + counted.census.in_both
        if self._plan.tree is None and not self._options.levels:
            missing = counted.clusters.spelled(counted.census.without_cluster)
            self._add(counted, comparison.position, comparison.name, matrix, missing)
            return
        write = self._outputs.write_curve if self._options.curve else None
        if self._plan.tree is not None:
            from parallel_eval.score.hierarchy.dendrogram import score_dendrogram

            hierarchy = score_dendrogram(self._job, self._plan.tree, matrix, self._options, write)
        else:
            from parallel_eval.score.hierarchy.levels import score_levels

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
            raise InputError(f"A clustering has no id in common with the gold standard. {self._result.warnings[-1]}")
        ordered = [scores for _, scores in sorted(self._scores, key=lambda entry: entry[0])]
        if self._options.matrix is None:
            self._warn_of_unused(
                self._options.clustered_side, [scores.account.missing_in_clustering for scores in ordered]
            )
            self._warn_of_unused(self._options.gold_side, [scores.account.missing_in_gold for scores in ordered])
        return replace(self._result, results=ordered, inputs=describe_inputs(self._plan), run=run)

    def _warn_of_unused(self, side: Side, removed: list[dict[str, int]]) -> None:
        """A misspelt `unbinned` would otherwise be scored as one large cluster without a word."""
        words = set(map(printable, side.rules().words))
        if words and not any(words & spellings.keys() for spellings in removed):
            self._result.warnings.append(f"No label equals what {side.option('missing')} names. Check its spelling.")
