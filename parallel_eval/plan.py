"""Opens the inputs and decides what is compared with what, by id or by row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from parallel_eval.codes import LabelRules
from parallel_eval.errors import InputError, counted, printable, quoted
from parallel_eval.inputs import open_input, same_input
from parallel_eval.options import Options, Side
from parallel_eval.ranks.base import Ranks
from parallel_eval.read.columnar import SlicedPart, ZippedPart
from parallel_eval.read.source import Source

if TYPE_CHECKING:
    from parallel_eval.read.trees import Dendrogram


@dataclass
class Comparison:
    """One result to come."""

    name: str
    position: int  # of its clustering among the options
    sample: str | None
    source: Source | None  # None where the clustering lacks this sample
    may_be_disjoint: bool = False
    not_in_gold: int = 0  # as a saved matrix states them
    classless_unclustered: int = 0


@dataclass
class Group:
    """The comparisons with one sample of the gold standard."""

    gold: Source
    comparisons: list[Comparison]
    weights: Source | None = None
    paired: Source | None = None  # all label columns as one table, where no join is needed

    @property
    def weighted(self) -> bool:
        return self.weights is not None or self.gold.has_weights

    def sources(self) -> list[Source]:
        clusterings = [comparison.source for comparison in self.comparisons]
        return [source for source in (*clusterings, self.gold, self.weights) if source]


@dataclass
class Plan:
    groups: list[Group]
    warnings: list[str] = field(default_factory=list)
    tree: Dendrogram | None = None  # on the master only

    def sources(self) -> list[Source]:
        return [source for group in self.groups for source in group.sources()]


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
    if len({group.weighted for group in plan.groups}) > 1:
        raise InputError(f"{plan.groups[0].gold.name}: some samples have lengths and some have none. Give all or none.")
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
    return [(_column_title(source, at, options), _only_labels(source, slice(at, at + 1))) for at in range(count)]


def _column_title(source: Source, at: int, options: Options) -> str:
    part = source.parts[0]
    column = printable(part.column_name(part.selection.labels[at]))
    return column if len(options.clustered) == 1 else f"{source.name}:{column}"


def _only_labels(source: Source, kept: slice) -> Source:
    parts = [part.selecting(replace(part.selection, labels=part.selection.labels[kept])) for part in source.parts]
    return replace(source.with_parts(parts), rules=source.rules[kept])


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
        clustering = _only_labels(replace(table, role="clustered"), slice(1, None))
        clustering.parts = [part.selecting(replace(part.selection, weight=None)) for part in clustering.parts]
        columns = _columns_apart(clustering, options)
        comparisons = [Comparison(name, at, table.sample, source) for at, (name, source) in enumerate(columns)]
        paired = replace(
            table, rules=(table.rules[0], *(source.rules[0] for _, source in columns)), levels=columns[0][1].levels
        )
        groups.append(Group(_only_labels(table, slice(0, 1)), comparisons, paired=paired))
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
        golds = [
            gold.with_parts([p.selecting(replace(p.selection, weight=None)) for p in gold.parts]) for gold in golds
        ]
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
            comparisons += _comparisons(gold, golds, position, clustering, plan.warnings)
        plan.groups.append(_paired_up(Group(gold, comparisons, weights and replace(weights)), options))
    plan.warnings = list(dict.fromkeys(plan.warnings))
    return plan


def _comparisons(
    gold: Source, golds: list[Source], position: int, samples: list[tuple[str, Source]], warnings: list[str]
) -> list[Comparison]:
    name, first = samples[0]
    if gold.sample is None:
        return [Comparison(name, position, source.sample, source) for _, source in samples]
    if first.sample is None:
        if len(golds) > 1:
            warnings.append(f"{first.name} names no sample, so all of it is scored against each sample of {gold.name}.")
        return [Comparison(name, position, gold.sample, replace(first), may_be_disjoint=len(golds) > 1)]
    known = {other.sample for other in golds}
    strays = [source.sample or "" for _, source in samples if source.sample not in known]
    if len(golds) == len(samples) == 1:
        if strays:
            warnings.append(
                f"{first.name} calls its sample {quoted(strays[0])}, but {gold.name} {quoted(gold.sample)}."
            )
        return [Comparison(name, position, gold.sample, first)]
    if len(strays) == len(samples):
        raise InputError(
            f"{first.name} and {gold.name} have no sample in common: one has {quoted(strays[0])}, "
            f"the other {quoted(gold.sample)}. Make the @SampleID lines agree."
        )
    if strays:
        warnings.append(
            f"{first.name} has {counted(len(strays), 'sample')} that {gold.name} lacks, such as {quoted(strays[0])}."
        )
    source = next((source for _, source in samples if source.sample == gold.sample), None)
    if source is None:
        warnings.append(f"{first.name} lacks the sample {quoted(gold.sample)}, whose objects count as unclustered.")
    return [Comparison(name, position, gold.sample, source)]


def _paired_up(group: Group, options: Options) -> Group:
    """Makes all the group's inputs go by id, or all by row."""
    sources = group.sources()
    counters = {source.parts[0].row_counter and source.parts[0].row_counter.first for source in sources}
    by_id = not options.by_row and (
        any(source.has_ids for source in sources) or (len(counters) == 1 and None not in counters)
    )
    for source in sources:
        source.trim = options.trim_bytes()
        if by_id and not source.has_ids:
            source.parts = _counting_rows_as_ids(source, sources).parts
        elif not by_id:
            source.parts = source.without_ids().parts
    if not by_id:
        _check_rows_pair_up(group, options.by_row)
        group.paired = _zipped(group)
    return group


def _counting_rows_as_ids(source: Source, sources: list[Source]) -> Source:
    if len(source.parts) == 1 and (counter := source.parts[0].row_counter):
        return source.with_parts([source.parts[0].selecting(replace(source.parts[0].selection, id=counter.column))])
    other = next(other for other in sources if other is not source and (other.has_ids or other.parts[0].row_counter))
    remedy = f"name its id column with --{source.role}-id" if source.parts[0].width > 1 else "add the ids"
    if source.files and source.parts[0].format == "table":
        remedy += f" (if each line is a cluster, give --{source.role}-format groups)"
    raise InputError(
        f"{other.name} has ids, but {source.name} has none. "
        f"If both list the same objects in the same order, give --by-row; otherwise {remedy}."
    )


def unequal_lengths(source: Source, rows: int, gold: Source, gold_rows: int) -> InputError:
    unit = "leaves" if source.role == "tree" else "rows"
    has_text = any(part.format == "table" for part in source.parts + gold.parts)
    hint = " Was a header taken for a label, or a label for a header? --gold-header and --clustered-header say which."
    return InputError(
        f"{source.name} has {rows:,} {unit} and {gold.name} has {gold_rows:,}. "
        "Without ids they are paired by row, so they must be as many."
        + hint
        * (has_text and abs(rows - gold_rows) == 1)
    )


def _check_rows_pair_up(group: Group, forced: bool) -> None:
    gold = group.gold
    for source in group.sources():
        shape = source.parts[0].shape
        if shape and len(shape) == 2 and shape[1] == 2 and not forced:
            raise InputError(
                f"{source.name} has shape {shape}. If its columns are id and label, give --{source.role}-id 1 "
                f"--{source.role}-label 2; if every element is a label, give --by-row."
            )
    for source in group.sources():
        if source is gold:
            continue
        part, gold_part = source.parts[0], gold.parts[0]
        is_wide = [side.width > 1 and not side.row_counter for side in (part, gold_part)]
        is_same = [file.identity for file in source.files] == [file.identity for file in gold.files] != []
        if all(is_wide) and not (forced or is_same or source.role == "tree"):
            raise InputError(
                f"{source.name} and {gold.name} have no column that is known to hold ids. Name them with "
                f"--{source.role}-id and --gold-id, or give --by-row if both list the same objects in the same order."
            )
        if all(isinstance(side, SlicedPart) for side in source.parts + gold.parts):
            if source.estimated_rows != gold.estimated_rows:
                raise unequal_lengths(source, source.estimated_rows, gold, gold.estimated_rows)
            shapes = [[side.shape for side in each.parts] for each in (source, gold)]
            if (
                part.shape
                and gold_part.shape
                and max(len(part.shape), len(gold_part.shape)) > 1
                and shapes[0] != shapes[1]
            ):
                raise InputError(
                    f"{source.name} has shape {part.shape} and {gold.name} has {gold_part.shape}. "
                    "Their elements are paired by position, so the shapes must be the same."
                )


def _zipped(group: Group) -> Source | None:
    """The inputs side by side, if they can be cut at the same rows."""
    *others, gold = [source for source in group.sources() if source is not group.weights]
    sources = [gold, *others, *filter(None, [group.weights])]
    parts = [part for source in sources for part in source.parts if isinstance(part, SlicedPart)]
    if len(others) < len(group.comparisons) or not len(sources) == len(parts) == sum(len(s.parts) for s in sources):
        return None
    if any((part.holders, part.order) != (parts[0].holders, parts[0].order) for part in parts):
        return None
    zipped = ZippedPart(parts)
    rules = tuple(source.rules[0] for source in (gold, *others))
    return Source(zipped.name, "paired", [zipped], rules, levels=others[0].levels)
