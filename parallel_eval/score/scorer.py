"""The master's side of a run: from each summed matrix to its results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

from parallel_eval.align.remarks import Remarks
from parallel_eval.count.matrix import DistributedMatrix, Matrix
from parallel_eval.count.summed import Summed
from parallel_eval.data.columns import Text
from parallel_eval.data.wording import plural, printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.plan.copies import check_is_no_copied_column
from parallel_eval.plan.describe import describe_input, sources_by_input
from parallel_eval.plan.model import Plan
from parallel_eval.read.source import Source, SourceKey
from parallel_eval.request.inputs import Role
from parallel_eval.request.kinds import (
    FlatRequest,
    LevelsRequest,
    MatrixRequest,
    ObjectsRequest,
    Request,
    TreePairRequest,
    TreeRequest,
)
from parallel_eval.request.outputs import Output
from parallel_eval.request.sampling import Design
from parallel_eval.results.findings import IndexNote
from parallel_eval.results.hierarchy import Hierarchy
from parallel_eval.results.provenance import RunRecord
from parallel_eval.results.result import Result
from parallel_eval.results.scores import Scores, title_of
from parallel_eval.runtime.job import Job
from parallel_eval.score.flat import score_matrix
from parallel_eval.score.hierarchy.regroup import Flat, ScoredHierarchy
from parallel_eval.score.indices import chosen_indices, legend_of
from parallel_eval.score.matches import Details
from parallel_eval.score.overview import overview
from parallel_eval.score.products import ObjectRows, Product, ScoredMatrix, TableRows
from parallel_eval.score.tables import class_table, cluster_table

if TYPE_CHECKING:
    from parallel_eval.read.trees.pair import TreePair
    from parallel_eval.results.comparisons import Contrast
    from parallel_eval.results.tree_comparison import TreeComparison
    from parallel_eval.score.jackknife.bars import ErrorBars

_OVERVIEWS = 6  # results that the report draws in detail
_MOST_GUESSED_SINGLETONS = 10
_RESULT_BYTES, _WEIGHTED_RESULT_BYTES = 20_000, 50_000  # as measured, while the JSON is being made


class Scorer:
    """Scores the comparisons as they come, keeps their results, and hands on what is too large to keep."""

    def __init__(self, job: Job, request: Request, plan: Plan) -> None:
        self._job = job
        self._request = request
        self._plan = plan
        self._has_one_sample = len({panel.comparisons[0].sample for panel in plan.panels}) == 1
        self._golds = {panel.comparisons[0].gold: panel.gold for panel in reversed(plan.panels)}  # their first samples
        self._indices = chosen_indices(request.indices)
        self._legend = legend_of(self._indices)
        self._scores: list[tuple[int, Scores]] = []  # each with its position
        self._overviews = 0
        self._hierarchies: list[Hierarchy] = []
        self._tree_comparison: TreeComparison | None = None
        self._outlines: list[dict[str, list[float]]] = []
        self._warnings = list(plan.warnings)
        self._rows_read: dict[SourceKey, int] = {}
        self._matched_ids: Counter[int] = Counter()  # by the clustering's position, over all its samples
        self._saved_without_group: Counter[tuple[int, str | None, str | None]] = Counter()  # by position, gold, sample
        self._filters = None
        if request.binning.filter_percent or plan.genome_list:
            from parallel_eval.score.binning_filters import Filters  # start-up is paid on every rank

            self._filters = Filters(request.binning, plan.genome_list)
        self._segments = None
        if plan.background is not None:
            from parallel_eval.score.segmentation import SegmentScorer  # only now: start-up is paid on every rank

            self._segments = SegmentScorer(plan.background.label, job.workspace)
        self._comparisons: list[Contrast] = []
        self.error_bars: ErrorBars | None = None
        if request.error_bars:
            from parallel_eval.score.jackknife import bars  # only now: start-up is paid on every rank

            self.error_bars = bars.ErrorBars(job, request, plan)

    def score(self, summed: Summed) -> Iterator[Product]:
        """Scores one comparison: a flat clustering, or a hierarchy and then its cuts or levels."""
        comparison, remarks = summed.comparison, summed.remarks
        if comparison.group is not None and not summed.census.with_class:  # a depth or a missing word emptied it
            column = title_of(quoted(comparison.by or ""), comparison.gold, comparison.sample)
            self._warnings.append(f"No result is given for the groups of {column} that are left without a gold label.")
            return
        if self._has_one_sample and comparison.group is None:  # among several samples, one may well be empty
            _check_has_gold(self._golds[comparison.gold], summed)
        self._warnings += remarks.warnings
        if comparison.group is None:
            self._rows_read |= summed.rows_read
        if summed.groups:
            self._warnings += _group_warnings(summed, self._has_one_sample)
        elif comparison.by and isinstance(self._request, MatrixRequest):
            sign = 1 if comparison.group is None else -1
            whole = comparison.position, comparison.gold, comparison.sample
            self._saved_without_group[whole] += sign * summed.census.with_class
        if comparison.source and summed.census.in_clustering:
            self._matched_ids[comparison.position] += summed.census.in_both
        if summed.cover:
            yield from self._score_cover(summed)
            return
        hierarchy = yield from _naming_gold(self._score_hierarchy(summed), comparison.gold)
        if summed.groups:
            flats = hierarchy.flat_count if hierarchy else 1
            self._require_room_for_results(len(summed.groups.labels), flats, weighted=summed.matrix.weighted)
        if hierarchy is None:
            flat = Flat(comparison.name, summed.matrix, remarks.missing_in_clustering)
            yield from self._score_flat(summed, comparison.position, flat)
        else:
            yield from self._score_cuts(summed, hierarchy)
        if self.error_bars:
            self.error_bars.end_comparison(summed)

    def _score_cuts(self, summed: Summed, hierarchy: ScoredHierarchy) -> Iterator[Product]:
        comparison = summed.comparison
        if comparison.gold:
            hierarchy.scores["gold"] = comparison.gold
        self._hierarchies.append(hierarchy.scores)
        self._outlines.append(hierarchy.outline)
        self._warnings += hierarchy.warnings
        if self._request.gold_sample and self._request.gold_sample.design is Design.SIZE:
            self._warnings.append(
                "--gold-sample size weighs only the strict scores of each full result. The hierarchy's scores, curve "
                "and best cuts are those of the sample as it stands, in which large classes count too much."
            )
        given_name = self._request.scored()[0].name if isinstance(self._request, ObjectsRequest) else None
        for position, flat in enumerate(hierarchy.flats):
            name = f"{given_name}:{flat.name}" if given_name else flat.name
            yield from self._score_flat(summed, position, flat._replace(name=name))

    def score_tree_pair(self, pair: TreePair) -> Iterator[Product]:
        """Scores one tree against another, and then their chosen cuts."""
        from parallel_eval.score.tree_pair.comparison import compare_trees

        assert isinstance(self._request, TreePairRequest)
        self._tree_comparison, outline, flats = yield from compare_trees(self._job, self._request, pair)
        self._outlines.append(outline)
        self._matched_ids[0] = len(pair.shared)
        for source, tree in zip(self._plan.leaves_of_pair, (pair.tree, pair.gold), strict=True):
            self._rows_read[source.key] = tree.leaves
        for position, summed in enumerate(flats):
            yield from self._score_flat(summed, position, Flat(summed.comparison.name, summed.matrix, {}))

    def _score_hierarchy(self, summed: Summed) -> Generator[TableRows, None, ScoredHierarchy | None]:
        # Imported here, since a flat job's start-up should not pay for them.
        if isinstance(self._request, TreeRequest):
            from parallel_eval.score.hierarchy.dendrogram import score_dendrogram

            assert self._plan.tree is not None
            return (yield from score_dendrogram(self._job, self._request, self._plan.tree, summed.matrix))
        if isinstance(self._request, LevelsRequest):
            from parallel_eval.score.hierarchy.levels import score_levels

            assert summed.comparison.source is not None
            return (yield from score_levels(self._job, self._request, summed.comparison.source, summed.matrix))
        if isinstance(self._request, FlatRequest) and summed.comparison.tree:
            from parallel_eval.score.hierarchy.thresholds import score_thresholds

            return (yield from score_thresholds(self._job, self._request, summed.comparison.tree, summed.matrix))
        return None

    def _score_flat(self, summed: Summed, position: int, flat: Flat) -> Iterator[Product]:
        remarks, outputs = summed.remarks, self._request.outputs
        scores, details = self._scored(summed, flat.name, flat.matrix, summed.comparison.group)
        if isinstance(self._request, FlatRequest) and summed.comparison.source:
            _check_labels_say_something(scores, summed.comparison.source, self._golds[summed.comparison.gold])
        if self._request.gold_sample:
            from parallel_eval.score.sampled import estimate_from_sample  # start-up is paid on every rank

            warnings = estimate_from_sample(scores, flat.matrix, self._request.gold_sample, self._job.workspace)
            self._warnings += [warning for warning in warnings if warning not in self._warnings]
        _add_remarks(scores, remarks._replace(missing_in_clustering=flat.missing_in_clustering))
        scores.account.without_group = summed.groups.without_group if summed.groups else 0
        if Output.REPORT in outputs and scores.group is None and self._overviews < _OVERVIEWS:
            scores.overview = overview(self._segments.foreground(flat.matrix) if self._segments else details)
            self._overviews += 1
        if Output.PER_OBJECT in outputs:
            yield self._object_rows(summed, flat, scores, details)
        groups, workspace = summed.groups, self._job.workspace
        if groups and flat.cluster_of is not None:
            groups = groups.regrouped(flat.cluster_of, workspace)
        if self.error_bars:
            self.error_bars.add(position, scores, details, flat.cluster_of, groups)
        yield from self._keep(position, scores, details)
        del details
        for label, matrix in groups.matrices(flat.matrix, workspace) if groups else ():
            scores, details = self._scored(summed, flat.name, matrix, label.decode(errors="backslashreplace"))
            if self.error_bars:
                self.error_bars.add(position, scores, details)
            yield from self._keep(position, scores, details)

    def _require_room_for_results(self, groups: int, flats: int, *, weighted: bool) -> None:
        """Foresees those of all cuts, levels and comparisons, so that the budget which a refusal names is enough."""
        comparisons = sum(len(panel.comparisons) for panel in self._plan.panels) if self._has_one_sample else 1
        results = max(len(self._scores) + flats * groups, comparisons * flats * groups)
        size = results * (_WEIGHTED_RESULT_BYTES if weighted else _RESULT_BYTES)
        self._job.workspace.require(size, f"the results of {plural(groups, 'group')}")

    def _scored(self, summed: Summed, name: str, matrix: Matrix, group: str | None) -> tuple[Scores, Details]:
        comparison, details = summed.comparison, Details(matrix, self._job.workspace)
        excluded, filtered = self._filters.apply(details) if self._filters else (None, None)
        scores = score_matrix(
            name,
            comparison.sample,
            details,
            self._indices,
            self._request.unclustered_as,
            thresholds=self._request.binning.thresholds,
            excluded=excluded,
        )
        scores.account.binning_filters = filtered
        scores.gold, scores.by, scores.group = comparison.gold, comparison.by, group
        if self._segments:
            self._warnings += self._segments.add_to(scores, matrix)
        return scores, details

    def _keep(self, position: int, scores: Scores, details: Details) -> Iterator[Product]:
        """Adds a result, and hands on its tables and its matrix."""
        self._scores.append((position, scores))
        for table, batches in ((Output.PER_CLUSTER, cluster_table), (Output.PER_CLASS, class_table)):
            if table in self._request.outputs:
                for columns in batches(scores, details):
                    yield TableRows(table, columns)
        yield ScoredMatrix(details.matrix, scores.name, position, scores.sample, scores.gold, scores.by, scores.group)

    def _object_rows(self, summed: Summed, flat: Flat, scores: Scores, details: Details) -> ObjectRows:
        from parallel_eval.score.legend import legend_of_result

        names = {"name": scores.name, "sample": scores.sample, **scores.further_names}
        # With --by, only the result over all objects is listed.
        constants = {key: (name or "").encode() for key, name in names.items() if key != "group"}
        has_weights = any(panel.weighted for panel in self._plan.panels)
        legend = legend_of_result(details, flat.cluster_of, constants, has_weights=has_weights)
        assert isinstance(summed.matrix, DistributedMatrix)
        return ObjectRows(summed.matrix.objects(), legend)

    def _score_cover(self, summed: Summed) -> Iterator[Product]:
        from parallel_eval.score.covers.indices import MEANINGS
        from parallel_eval.score.covers.scoring import ScoredCover

        assert summed.cover is not None
        self._legend = {name: IndexNote(MEANINGS[name], headline=True) for name in summed.cover.options.indices}
        outputs, source, gold = self._request.outputs, summed.comparison.source, self._golds[summed.comparison.gold]
        cover = ScoredCover(summed, self._job.workspace, with_labels=outputs.show_labels)
        scores = cover.scores()
        if source and cover.sides_agree:
            check_is_no_copied_column(source, gold)
            if scores.counts["cells"] == scores.counts["objects"]:
                _check_labels_say_something(scores, source, gold)
        _add_remarks(scores, summed.remarks)
        if Output.REPORT in outputs and self._overviews < _OVERVIEWS:
            self._overviews += 1
            scores.overview = cover.overview()
        self._scores.append((summed.comparison.position, scores))
        for table in (Output.PER_CLUSTER, Output.PER_CLASS):
            if table in outputs:
                yield from (TableRows(table, columns) for columns in cover.table(table, scores))

    def finish(self) -> None:
        """On the master, after the last comparison."""
        if not self._matched_ids and not isinstance(self._request, MatrixRequest):
            raise InputError(self._warnings[-1])  # which says that the only clustering has no rows
        if 0 in self._matched_ids.values():
            raise InputError(f"A clustering has no id in common with the gold standard. {self._warnings[-1]}")
        self._account_for_saved_groups()
        if self._filters:
            self._warnings += self._filters.check()
        if self.error_bars:
            with self._job.meter.stage("score"):
                self._comparisons, warnings = self.error_bars.finish()
            self._warnings += warnings

    def _account_for_saved_groups(self) -> None:
        """The objects without a group are those of a saved matrix that its groups' matrices lack."""
        for position, scores in self._scores:
            if scores.group is None and (count := self._saved_without_group[position, scores.gold, scores.sample]):
                scores.account.without_group = count
                column = title_of(quoted(scores.by or ""), scores.gold, None if self._has_one_sample else scores.sample)
                self._warnings.append(_without_group_warning(column, count))

    def result(self, run: RunRecord) -> Result:
        """After `finish`."""
        self._scores.sort(key=lambda entry: entry[0])
        results, means = [scores for _, scores in self._scores], []
        if any(scores.sample or scores.group for scores in results):
            from parallel_eval.results.means import means_of

            means = means_of(self._scores)
        return Result(
            results=results,
            hierarchy=self._hierarchies[0] if self._hierarchies else None,
            hierarchies=self._hierarchies,
            tree_comparison=self._tree_comparison,
            inputs=[describe_input(sources, self._rows_read) for sources in sources_by_input(self._plan)],
            warnings=list(dict.fromkeys(self._warnings + self._unused_missing_words(results))),
            run=run,
            curve_outlines=self._outlines,
            legend=self._legend,
            indices_are_named=self._request.indices is not None,
            means=means,
            comparisons=self._comparisons,
        )

    def _unused_missing_words(self, results: list[Scores]) -> list[str]:
        """A misspelt `unbinned` would otherwise be scored as one large cluster without a word."""
        in_clusterings = {word for scores in results for word in scores.account.missing_in_clustering}
        in_gold = {word for scores in results for word in scores.account.missing_in_gold}
        warnings = []
        for side in self._request.sides():
            met = in_gold if side.role is Role.GOLD else in_clusterings
            if side.rules.words and met.isdisjoint(map(printable, side.rules.words)):
                warnings.append(f"No label equals what {side.option('missing')} names. Check its spelling.")
        return list(dict.fromkeys(warnings))


def _naming_gold(
    scoring: Generator[TableRows, None, ScoredHierarchy | None], gold: str | None
) -> Generator[TableRows, None, ScoredHierarchy | None]:
    """Among several gold standards, the rows of a curve end with their own."""
    while True:
        try:
            rows = next(scoring)
        except StopIteration as end:
            hierarchy: ScoredHierarchy | None = end.value
            return hierarchy
        if gold:
            rows.columns["gold"] = Text.repeated(gold.encode(), len(rows.columns["clusters"]))
        yield rows


def _add_remarks(scores: Scores, remarks: Remarks) -> None:
    scores.account.unclustered_examples = remarks.unclustered_examples
    scores.account.not_in_gold_examples = remarks.not_in_gold_examples
    scores.account.missing_in_clustering = remarks.missing_in_clustering
    scores.account.missing_in_gold = remarks.missing_in_gold
    scores.account.merged_rows = remarks.merged_rows


def _check_has_gold(gold: Source, summed: Summed) -> None:
    if summed.census.with_class or summed.matrix.left_out.classless_unclustered:
        return
    if gold.role is Role.MATRIX:
        raise InputError(f"{gold.name} counts no objects, so there is nothing to score.")
    name = title_of(gold.name, summed.comparison.gold)
    reasons = ", ".join(f"{count:,} {spelling}" for spelling, count in summed.remarks.missing_in_gold.items())
    raise InputError(
        f"No object in {name} has a label ({reasons or 'no rows'}). Check --gold-label and --gold-missing."
    )


def _group_warnings(summed: Summed, has_one_sample: bool) -> Iterator[str]:
    groups, comparison = summed.groups, summed.comparison
    assert groups is not None
    column = title_of(quoted(comparison.by or ""), comparison.gold, None if has_one_sample else comparison.sample)
    if has_one_sample and not len(groups.labels):
        raise InputError(f"No object with a gold label has a value in the column {column}. Choose another for --by.")
    if groups.without_group:
        yield _without_group_warning(column, groups.without_group)
    if groups.classless_groups:
        yield f"No result is given for {plural(groups.classless_groups, 'group')} of {column} without any gold label."


def _without_group_warning(column: str, count: int) -> str:
    return (
        f"The column {column} has no value for {plural(count, 'gold object')}. "
        "Those count in the result over all objects, but in no group and no mean."
    )


def _check_labels_say_something(scores: Scores, clustering: Source, gold: Source) -> None:
    """Any two columns whose values are all distinct score 1, be they scores, depths or other ids."""
    counts = scores.counts
    guessed = [source for source in (clustering, gold) if source.labels_are_guessed]
    if guessed and counts["clusters"] == counts["classes"] == counts["objects"] > _MOST_GUESSED_SINGLETONS:
        options = " ".join(f"{source.role.option('label')} {quoted(source.label_names[0])}" for source in guessed)
        raise InputError(
            f"Each of the {counts['objects']:,} objects has a cluster of its own in {clustering.name}, and a class of "
            f"its own in {gold.name}. Any two such columns score 1. Name the columns that hold the labels; "
            f"if it is these, {options}."
        )
    if counts["clusters"] == counts["classes"] == counts["cells"]:
        check_is_no_copied_column(clustering, gold)
