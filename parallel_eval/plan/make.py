"""From the options to a plan."""

from __future__ import annotations

from dataclasses import replace

from parallel_eval.data.codes import LabelRules
from parallel_eval.data.wording import printable
from parallel_eval.errors import InputError
from parallel_eval.plan.inputs import open_input, same_input
from parallel_eval.plan.model import Comparison, Group, Plan
from parallel_eval.plan.pairing import pair_up
from parallel_eval.plan.samples import match_samples
from parallel_eval.read.source import Source
from parallel_eval.request.options import Options, Side
from parallel_eval.runtime.ranks.base import Ranks


def make_plan(ranks: Ranks, options: Options, *, start_only: bool = False) -> Plan:
    """Collective. With `start_only`, nothing but the start of each file is read."""
    if options.matrix is not None:
        return _plan_matrices(ranks, options)
    assert options.goldstandard is not None
    gold_side = replace(options.gold_side, weight=None if options.weights is not None else options.weight)
    gold, side = (replace(each, uses_ids=not options.by_row) for each in (gold_side, options.clustered_side))
    plan = _plan_one_table(ranks, options, gold, side, start_only) or _plan_pairs(
        ranks, options, gold, side, start_only
    )
    if options.levels and options.unclustered == "singletons" and plan.groups[0].weighted:
        raise InputError("--levels sums the weights of like objects, so it cannot go with --unclustered singletons.")
    if options.min_length and not plan.groups[0].weighted:
        raise InputError("--min-length needs the lengths: give --weight or --weights, or a gold file with _LENGTH.")
    return plan


def _plan_matrices(ranks: Ranks, options: Options) -> Plan:
    from parallel_eval.read.matrices import open_matrices

    assert options.matrix is not None
    found = open_matrices(options.matrix, options) if ranks.is_master else []
    groups = [
        Group(
            matrix.source,
            [
                Comparison(
                    matrix.name, matrix.position, matrix.sample, None, False, matrix.not_in_gold, matrix.classless
                )
            ],
            paired=matrix.source,
        )
        for matrix in ranks.broadcast(found)
    ]
    if options.unclustered_count and len(groups) > 1:
        raise InputError("--unclustered-count goes with a single matrix, but these files hold several.")
    return Plan(groups)


def _columns_apart(source: Source, options: Options) -> list[tuple[str, Source]]:
    """A source and a result's name for each label column; with --levels, one for all."""
    count = len(source.parts[0].selection.labels)
    if options.levels:
        return [(source.name, replace(source, levels=count, rules=(LabelRules(keep_empty=True),)))]
    if count == 1:
        return [(source.name, source)]
    return [(_column_title(source, at, options), source.with_labels([at])) for at in range(count)]


def _column_title(source: Source, at: int, options: Options) -> str:
    part = source.parts[0]
    column = printable(part.column_name(part.selection.labels[at]))
    return column if len(options.clustered) == 1 else f"{source.name}:{column}"


def _plan_one_table(ranks: Ranks, options: Options, gold: Side, clustered: Side, start_only: bool) -> Plan | None:
    """Where both sides are columns of the same table, row i is object i."""
    assert options.goldstandard is not None
    two_id_columns = gold.id and clustered.id and gold.id != clustered.id and not options.by_row
    names_labels = any(gold.labels + clustered.labels)
    if len(options.clustered) != 1 or options.weights is not None or two_id_columns or not names_labels:
        return None
    if not same_input(ranks, options.goldstandard, options.clustered[0]):
        return None
    settings = {
        name: getattr(clustered if getattr(gold, name) is None else gold, name)
        for name in ("id", "format", "header", "separator")
    }
    both = replace(gold, labels=gold.labels + clustered.labels, uses_ids=False, **settings)
    label_options = ("--gold-label", *["--clustered-label"] * len(clustered.labels))
    groups = []
    for table in open_input(ranks, options.goldstandard, both, label_options, start_only=start_only):
        table.rules = (gold.rules(), *[clustered.rules()] * len(clustered.labels))
        clustering = replace(table, role="clustered").with_labels(range(1, len(table.rules))).without_weights()
        columns = _columns_apart(clustering, options)
        comparisons = [Comparison(name, at, table.sample, source) for at, (name, source) in enumerate(columns)]
        paired = replace(
            table, rules=(table.rules[0], *(source.rules[0] for _, source in columns)), levels=columns[0][1].levels
        )
        groups.append(Group(table.with_labels([0]), comparisons, paired=paired))
    return Plan(groups)


def _plan_pairs(ranks: Ranks, options: Options, gold_side: Side, side: Side, start_only: bool) -> Plan:
    assert options.goldstandard is not None
    plan = Plan([])
    clusterings: list[list[tuple[str, Source]]] = []  # each with its samples
    for data in options.clustered:
        samples = open_input(ranks, data, side, ("--clustered-label",) * len(side.labels), start_only=start_only)
        clusterings += map(list, zip(*(_columns_apart(sample, options) for sample in samples), strict=True))
    golds = open_input(ranks, options.goldstandard, gold_side, ("--gold-label",), start_only=start_only)
    weights = None
    if options.weights is not None:
        weights_side = Side("weights", labels=(), weight=options.weight)
        weights, *more = open_input(ranks, options.weights, weights_side, ("--weight",), start_only=start_only)
        if more:
            raise InputError(f"{weights.name} holds several samples; --weights takes one weight for each id.")
        golds = [gold.without_weights() for gold in golds]
    if options.tree is not None:
        from parallel_eval.read.trees import open_tree

        leaves = None
        if ranks.is_master:
            plan.tree = open_tree(options.tree, options.memory_bytes())
            leaves = plan.tree.leaf_source()
        leaves = ranks.broadcast(leaves)
        assert leaves is not None
        if leaves.leaves_are_numbers and not golds[0].has_ids:
            leaves = leaves.without_ids()
        clusterings = [[(leaves.name, leaves)]]
    if (options.levels or options.tree is not None) and max(len(golds), len(clusterings[0])) > 1:
        raise InputError(
            "A hierarchy is scored against one sample, but these files hold several. Split them by sample."
        )
    for gold in golds:
        comparisons = []
        for position, clustering in enumerate(clusterings):
            comparisons += match_samples(gold, golds, position, clustering, plan.warnings)
        plan.groups.append(pair_up(Group(gold, comparisons, weights and replace(weights)), options, plan.warnings))
    plan.warnings = list(dict.fromkeys(plan.warnings))
    return plan
