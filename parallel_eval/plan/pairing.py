"""Whether objects are paired by id or by row."""

from __future__ import annotations

from dataclasses import replace

from parallel_eval.errors import InputError
from parallel_eval.plan.model import Group
from parallel_eval.read.formats.columnar import SlicedPart, ZippedPart
from parallel_eval.read.source import Source
from parallel_eval.request.options import Options


def pair_up(group: Group, options: Options, warnings: list[str]) -> Group:
    """Makes all the group's inputs go by id, or all by row."""
    sources = group.sources()
    counters = {source.parts[0].row_counter and source.parts[0].row_counter.first for source in sources}
    by_id = not options.by_row and (
        any(source.has_ids for source in sources) or (len(counters) == 1 and None not in counters)
    )
    for source in sources:
        if by_id and not source.has_ids and not source.files and None in counters:
            warnings.append(
                f"{source.name} has pandas' default index, which is joined to the other side's ids. "
                "If its rows are in the other side's order instead, give --by-row."
            )
        if source.role == "clustered" and source.files and _columns_of(source) == _columns_of(group.gold):
            warnings.append(f"Both sides are the same column of {source.name}. Choose with --clustered-label.")
        source.trim = options.trim_bytes()
        if by_id and not source.has_ids:
            source.parts = _counting_rows_as_ids(source, sources).parts
        elif not by_id:
            source.parts = source.without_ids().parts
    if not by_id:
        _check_rows_pair_up(group, options.by_row)
        group.paired = _zipped(group)
    return group


def _columns_of(source: Source) -> list[object]:
    return [(part.file and part.file.identity, part.selection.labels) for part in source.parts]


def _counting_rows_as_ids(source: Source, sources: list[Source]) -> Source:
    if len(source.parts) == 1 and (counter := source.parts[0].row_counter):
        return source.with_parts([source.parts[0].selecting(replace(source.parts[0].selection, id=counter.column))])
    other = next(other for other in sources if other is not source and (other.has_ids or other.parts[0].row_counter))
    remedy = f"name its id column with --{source.role}-id" if source.parts[0].width > 1 else "add the ids"
    if source.files and source.parts[0].format == "table":
        remedy += f" (if each line is a cluster, give --{source.role}-format groups"
        remedy += f"; for another separator, --{source.role}-separator)"
    raise InputError(
        f"{other.name} has ids, but {source.name} has none. "
        f"If both list the same objects in the same order, give --by-row; otherwise {remedy}."
    )


def unequal_lengths(source: Source, rows: int, gold: Source, gold_rows: int) -> InputError:
    unit = "leaves" if source.role == "tree" else "rows"
    has_text = any(part.format == "table" for part in source.parts + gold.parts)
    message = f"{source.name} has {rows:,} {unit} and {gold.name} has {gold_rows:,}. "
    message += "Without ids they are paired by row, so they must be as many."
    if has_text and abs(rows - gold_rows) == 1:
        message += " Was a header taken for a label, or a label for a header? --gold-header and --clustered-header say."
    return InputError(message)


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
