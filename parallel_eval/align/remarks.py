"""What there is to say about a comparison's objects: who lacks a label and why, and whether enough ids match."""

from __future__ import annotations

import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from parallel_eval.align.labels import lacks_label
from parallel_eval.align.objects import Alignment, Joined
from parallel_eval.data.census import Census
from parallel_eval.data.codes import EMPTY_SPELLING
from parallel_eval.data.columns import Array
from parallel_eval.data.wording import plural, printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Comparison, Group
from parallel_eval.read.parts import Batch
from parallel_eval.read.passes import Reading
from parallel_eval.read.search import rows_with_ids, search
from parallel_eval.read.sniff.header import shape
from parallel_eval.read.source import Source
from parallel_eval.request.inputs import Role
from parallel_eval.runtime.job import Job

_EXAMPLES = 3
_EXAMPLE_LENGTH = 60
_CLASS, _CLUSTER = 0, 1  # the label columns of a table whose rows are already paired


class Remarks(NamedTuple):
    unclustered_examples: list[str]
    not_in_gold_examples: list[str]
    missing_in_clustering: dict[str, int]  # objects, by spelling
    missing_in_gold: dict[str, int]
    warnings: list[str]


class _Examples(NamedTuple):
    """Some ids that have a label on one side only."""

    unclustered: list[bytes]
    not_in_gold: list[bytes]


def examine(job: Job, group: Group, alignment: Alignment[Any], census: Census) -> Remarks:
    """All ranks search for examples. If no id matches, that is an error."""
    trail, warnings = alignment.trail, []
    if isinstance(trail, Joined):
        examples = _examples_from_join(job, trail)
        if trail.clustering and trail.clustering.source.has_ids:
            warnings = _check_matches(job, alignment.comparison, trail.clustering, trail.gold, census, examples)
    elif trail.table.source.has_ids and not group.has_levels and not group.min_length:
        examples = _examples_from_table(job, trail.table, census)
    else:
        examples = _Examples([], [])
    missing_in_clustering = alignment.clusters.spelled(census.without_cluster)
    if group.gold.role is Role.MATRIX:
        missing_in_clustering.pop(EMPTY_SPELLING, None)  # that is how a matrix writes its unclustered objects
    return Remarks(
        [printable(name, _EXAMPLE_LENGTH) for name in examples.unclustered],
        [printable(name, _EXAMPLE_LENGTH) for name in examples.not_in_gold],
        missing_in_clustering,
        alignment.classes.spelled(census.without_class),
        warnings,
    )


def _examples_from_join(job: Job, trail: Joined) -> _Examples:
    unclustered = rows_with_ids(job, trail.gold, trail.unclustered, _EXAMPLES)
    not_in_gold = rows_with_ids(job, trail.clustering, trail.not_in_gold, _EXAMPLES) if trail.clustering else []
    return _Examples([row.id for row in unclustered], [row.id for row in not_in_gold])


def _examples_from_table(job: Job, table: Reading, census: Census) -> _Examples:
    def has_only(having: int, lacking: int, batch: Batch) -> Array:
        rules = table.source.rules
        has_first = ~lacks_label(batch.labels[having], rules[having])
        return np.asarray(has_first & lacks_label(batch.labels[lacking], rules[lacking]))

    def first_ids(having: int, lacking: int, count: int) -> list[bytes]:
        if not count:
            return []
        return [row.id for row in search(job, table, partial(has_only, having, lacking), min(count, _EXAMPLES))]

    return _Examples(first_ids(_CLASS, _CLUSTER, census.unclustered), first_ids(_CLUSTER, _CLASS, census.not_in_gold))


def _check_matches(
    job: Job, comparison: Comparison, clustering: Reading, gold: Reading, census: Census, examples: _Examples
) -> list[str]:
    """Returns warnings."""
    name, gold_name = clustering.source.name, gold.source.name
    if clustering.source.leaves_are_numbers and not census.in_both == census.in_gold == census.in_clustering:
        raise InputError(
            f"{name} has {census.in_clustering:,} leaves, known only by number, and {gold_name} has "
            f"{plural(census.in_gold, 'id')}, of which {census.in_both:,} are those numbers. "
            "If the gold standard's rows are the leaves in order, give --by-row."
        )
    if not (clustering.rows and gold.rows):
        sample = clustering.source.sample or gold.source.sample or ""
        return [f"{gold_name if clustering.rows else name} has no rows for the sample {quoted(sample)}."]
    if 2 * census.in_both >= min(census.in_gold, census.in_clustering):
        return []
    own = examples.not_in_gold[0] if examples.not_in_gold else _first_id(job, clustering)
    other = examples.unclustered[0] if examples.unclustered else _first_id(job, gold)
    reason = _likely_reason(clustering.source, gold.source, own, other)
    explanation = f"One has {quoted(own)}, the other {quoted(other)}. {reason}"
    if not census.in_both and not comparison.may_be_disjoint:
        raise InputError(f"{name} and {gold_name} have no id in common. {explanation}")
    return [
        f"Only {census.in_both:,} of {name}'s {plural(census.in_clustering, 'id')} are in {gold_name}. {explanation}"
    ]


def _first_id(job: Job, reading: Reading) -> bytes:
    found = search(job, reading, lambda batch: np.ones(batch.rows, bool), 1)
    return found[0].id if found else b""


def _likely_reason(clustering: Source, gold: Source, own: bytes, other: bytes) -> str:
    """Why two ids, one from each side, may be written differently."""
    for source, name, rival in ((clustering, own, other), (gold, other, own)):
        if hint := source.hint_about_id(name):
            return hint
        if re.search(rb"\s", name) and not re.search(rb"\s", rival):
            return "One side seems to keep FASTA descriptions; --trim-ids space cuts them off."
        if re.fullmatch(rb"\d+\.0+|\d(\.\d+)?e\+\d+", name) and rival.isdigit():
            return "One side's ids were saved as floating-point numbers; save them as integers or text."
        for mark in (b";", b"|", b".", b"-", b":", b"/", b"_"):
            stem, has_mark, _ = name.partition(mark)
            if has_mark and shape(stem) == shape(rival):
                return f"If the ids differ only in a suffix, --trim-ids {quoted(mark)} cuts it off."
    options = ", ".join(source.role.option("id") for source in (clustering, gold) if source.role.has_options)
    return (
        f"Check that both describe the same objects, and which columns hold the ids ({options}); --by-row ignores ids."
    )
