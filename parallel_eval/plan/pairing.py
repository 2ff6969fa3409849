"""Whether objects are paired by id or by row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from parallel_eval.errors import InputError
from parallel_eval.plan.model import Group
from parallel_eval.read.formats.columnar import SlicedPart, ZippedPart
from parallel_eval.read.source import Shard, Source
from parallel_eval.request.inputs import Role
from parallel_eval.request.kinds import Pairing


def pair_up(group: Group, pairing: Pairing, warnings: list[str]) -> Group:
    """The group with all its inputs going by id, or all by row."""
    sources = group.sources()
    for source in group.clusterings:
        if source.role is Role.CLUSTERING and source.files and _label_columns(source) == _label_columns(group.gold):
            warnings.append(f"Both sides are the same column of {source.name}. Choose with --clustered-label.")
    counters = {source.selection.row_counter for source in sources}
    first_numbers = {counter and counter.first for counter in counters}
    all_count_alike = None not in counters and len(first_numbers) == 1
    if pairing.by_row or not (all_count_alike or any(source.has_ids for source in sources)):
        group = _with_sources(group, Source.without_ids)
        _check_rows_pair_up(group, is_forced=pairing.by_row)
        return group._replace(paired=_zipped(group))
    for source in sources:
        if not source.has_ids and not source.files and None in counters:
            warnings.append(
                f"{source.name} has pandas' default index, which is joined to the other side's ids. "
                "If its rows are in the other side's order instead, give --by-row."
            )
    return _with_sources(group, lambda source: replace(_with_ids(source, sources), trim_at=pairing.trim_at))


def _with_sources(group: Group, change: Callable[[Source], Source]) -> Group:
    comparisons = tuple(
        each._replace(source=change(each.source)) if each.source else each for each in group.comparisons
    )
    return group._replace(
        comparisons=comparisons, gold=change(group.gold), weights=change(group.weights) if group.weights else None
    )


def _label_columns(source: Source) -> list[object]:
    return [(part.file and part.file.identity, selection.labels) for part, selection in source.shards]


def _with_ids(source: Source, sources: list[Source]) -> Source:
    """Where it has no ids, a column that counts its rows may serve."""
    if source.has_ids:
        return source
    counter = source.selection.row_counter
    if counter and len(source.shards) == 1:
        return source.reselected(lambda selection: selection._replace(id=counter.column))
    other = next(other for other in sources if other is not source and (other.has_ids or other.selection.row_counter))
    option = source.role.option
    remedy = f"name its id column with {option('id')}" if source.schema.width > 1 else "add the ids"
    if source.is_delimited_text:
        remedy += f" (if each line is a cluster, give {option('format')} groups"
        remedy += f"; for another separator, {option('separator')})"
    raise InputError(
        f"{other.name} has ids, but {source.name} has none. "
        f"If both list the same objects in the same order, give --by-row; otherwise {remedy}."
    )


def unequal_lengths(source: Source, rows: int, gold: Source, gold_rows: int) -> InputError:
    unit = "leaves" if source.role is Role.TREE else "rows"
    message = f"{source.name} has {rows:,} {unit} and {gold.name} has {gold_rows:,}. "
    message += "Without ids they are paired by row, so they must be as many."
    if (source.is_delimited_text or gold.is_delimited_text) and abs(rows - gold_rows) == 1:
        message += " Was a header taken for a label, or a label for a header? --gold-header and --clustered-header say."
    return InputError(message)


def _check_rows_pair_up(group: Group, *, is_forced: bool) -> None:
    if not is_forced:
        for source in group.sources():
            _check_is_no_pair_of_columns(source)
    for source in group.sources():
        if source is not group.gold:
            if not is_forced:
                _check_ids_are_not_overlooked(source, group.gold)
            _check_shapes(source, group.gold)


def _check_is_no_pair_of_columns(source: Source) -> None:
    shape, option = source.schema.shape, source.role.option
    if shape and len(shape) == 2 and shape[1] == 2:
        raise InputError(
            f"{source.name} has shape {shape}. If its columns are id and label, give {option('id')} 1 "
            f"{option('label')} 2; if every element is a label, give --by-row."
        )


def _check_ids_are_not_overlooked(source: Source, gold: Source) -> None:
    """Two different tables with spare columns may well have ids, and rows in different orders."""
    both_have_spare_columns = all(each.schema.width > 1 and not each.selection.row_counter for each in (source, gold))
    are_same_files = bool(gold.files) and [file.identity for file in source.files] == [
        file.identity for file in gold.files
    ]
    if both_have_spare_columns and not are_same_files and source.role is not Role.TREE:
        options = f"{source.role.option('id')} and --gold-id"
        raise InputError(
            f"{source.name} and {gold.name} have no column that is known to hold ids. Name them with "
            f"{options}, or give --by-row if both list the same objects in the same order."
        )


def _check_shapes(source: Source, gold: Source) -> None:
    """Only where the lengths are known before reading."""
    if not all(isinstance(part, SlicedPart) for part in source.parts + gold.parts):
        return
    if source.estimated_rows != gold.estimated_rows:
        raise unequal_lengths(source, source.estimated_rows, gold, gold.estimated_rows)
    shape, gold_shape = source.schema.shape, gold.schema.shape
    if not (shape and gold_shape) or len(shape) == len(gold_shape) == 1:
        return
    if [part.schema.shape for part in source.parts] != [part.schema.shape for part in gold.parts]:
        raise InputError(
            f"{source.name} has shape {shape} and {gold.name} has {gold_shape}. "
            "Their elements are paired by position, so the shapes must be the same."
        )


def _zipped(group: Group) -> Source | None:
    """The inputs side by side as one table, the gold standard first, if they can be cut at the same rows."""
    if len(group.clusterings) < len(group.comparisons):
        return None
    labelled = [group.gold, *group.clusterings]
    labels: list[tuple[SlicedPart, int]] = []
    weight = None
    cuts = set()
    for source in [*labelled, group.weights] if group.weights else labelled:
        (part, selection), *others = source.shards
        if others or not isinstance(part, SlicedPart):
            return None
        cuts.add((tuple(part.held_rows or ()), part.in_fortran_order))
        labels += [(part, column) for column in selection.labels]
        if selection.weight is not None:
            weight = (part, selection.weight)
    if len(cuts) > 1:
        return None
    zipped = ZippedPart(labels, weight)
    rules = tuple(source.rules[0] for source in labelled)
    return Source(zipped.name, Role.GOLD, (Shard(zipped, zipped.selection),), rules, levels=group.clusterings[0].levels)
