"""From a request to a plan."""

from __future__ import annotations

from dataclasses import replace

from parallel_eval.data.codes import LabelRules
from parallel_eval.errors import InputError
from parallel_eval.plan.inputs import open_input, same_data
from parallel_eval.plan.matrices import plan_matrices
from parallel_eval.plan.model import Comparison, Group, Plan
from parallel_eval.plan.pairing import pair_up
from parallel_eval.plan.samples import NamedSource, match_samples
from parallel_eval.plan.trees import match_leaves, read_tree
from parallel_eval.plan.validity import check_options_act
from parallel_eval.read.source import Source
from parallel_eval.request.inputs import Input, Role
from parallel_eval.request.kinds import (
    FlatRequest,
    LevelsRequest,
    MatrixRequest,
    ObjectsRequest,
    Request,
    TreeRequest,
)
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.ranks.base import Ranks


def make_plan(job: Job, request: Request, *, start_only: bool = False) -> Plan:
    """All ranks call it, and get the same plan. With `start_only`, nothing but the start of each file is read."""
    ranks = job.ranks
    if isinstance(request, MatrixRequest):
        return plan_matrices(ranks, request)
    assert isinstance(request, ObjectsRequest)
    if _is_one_table(ranks, request):
        plan = _plan_one_table(ranks, request, start_only)
    else:
        plan = _plan_separate_inputs(job, request, start_only)
    has_several_results = len(plan.groups) > 1 or len(plan.groups[0].comparisons) > 1
    if has_several_results and not isinstance(request, FlatRequest):
        raise InputError(
            "A hierarchy is scored against one sample, but these files hold several. Split them by sample."
        )
    check_options_act(request, plan)
    return plan


def _is_one_table(ranks: Ranks, request: ObjectsRequest) -> bool:
    """Whether both sides are columns of the same table, so that row i is object i."""
    clustering, *others = request.scored()
    gold = request.gold
    if others or request.weights or isinstance(request, TreeRequest):
        return False
    names_labels = any(label.name for label in gold.side.labels + clustering.side.labels)
    id_columns = {gold.side.id, clustering.side.id} - {None}
    if not names_labels or (len(id_columns) > 1 and not request.pairing.by_row):
        return False
    return same_data(ranks, gold.data, clustering.data)


def _plan_one_table(ranks: Ranks, request: ObjectsRequest, start_only: bool) -> Plan:
    gold, clustered = request.gold.side, request.scored()[0].side
    both = replace(
        gold,
        labels=gold.labels + clustered.labels,
        id=gold.id or clustered.id,
        format=gold.format or clustered.format,
        header=clustered.header if gold.header is None else gold.header,
        separator=clustered.separator if gold.separator is None else gold.separator,
        uses_ids=False,
    )
    groups = []
    for opened in open_input(ranks, Input(request.gold.data, both), start_only=start_only):
        table = replace(opened, rules=(gold.rules, *(clustered.rules for _ in clustered.labels)))
        clustering = replace(table, role=Role.CLUSTERING).with_labels(range(1, len(table.rules))).without_weights()
        columns = _result_columns(clustering, request)
        comparisons = tuple(Comparison(name, at, table.sample, source) for at, (name, source) in enumerate(columns))
        rules = (gold.rules, *(column.source.rules[0] for column in columns))
        paired = replace(table, rules=rules, levels=columns[0].source.levels)
        groups.append(Group(table.with_labels([0]), comparisons, paired=paired, min_length=request.min_length))
    return Plan(tuple(groups))


def _plan_separate_inputs(job: Job, request: ObjectsRequest, start_only: bool) -> Plan:
    ranks, tree = job.ranks, None
    clusterings: list[list[NamedSource]] = []  # one for each result, with its samples
    if not isinstance(request, TreeRequest):
        for given in request.scored():
            by_sample = [_result_columns(source, request) for source in open_input(ranks, given, start_only=start_only)]
            clusterings += map(list, zip(*by_sample, strict=True))
    golds = open_input(ranks, request.gold, start_only=start_only)
    weights = _open_weights(ranks, request.weights, start_only) if request.weights else None
    if weights:
        golds = [gold.without_weights() for gold in golds]
    if isinstance(request, TreeRequest):
        tree, leaves = read_tree(job, request)
        tree, leaves = match_leaves(job, request, tree, leaves, golds[0], start_only=start_only)
        clusterings = [[NamedSource(leaves.name, leaves)]]

    groups: list[Group] = []
    warnings: list[str] = []
    for gold in golds:
        comparisons: list[Comparison] = []
        for position, samples in enumerate(clusterings):
            comparisons += match_samples(gold, golds, position, samples, warnings)
        group = Group(gold, tuple(comparisons), weights, None, request.min_length, request.pairing.duplicates)
        groups.append(pair_up(group, request.pairing, warnings))
    return Plan(tuple(groups), tuple(dict.fromkeys(warnings)), tree)


def _open_weights(ranks: Ranks, given: Input, start_only: bool) -> Source:
    weights, *more = open_input(ranks, given, start_only=start_only)
    if more:
        raise InputError(f"{weights.name} holds several samples; --weights takes one weight for each id.")
    return weights


def _result_columns(source: Source, request: ObjectsRequest) -> list[NamedSource]:
    """A source for each label column, under the name of its result. Levels travel together, as one label."""
    column_names = source.label_names
    if isinstance(request, LevelsRequest):
        paths = replace(source, levels=len(column_names), rules=(LabelRules(keep_empty=True),))
        return [NamedSource(source.name, paths)]
    if len(column_names) == 1:
        return [NamedSource(source.name, source)]
    prefix = f"{source.name}:" if len(request.scored()) > 1 else ""
    return [NamedSource(prefix + name, source.with_labels([at])) for at, name in enumerate(column_names)]
