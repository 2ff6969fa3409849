"""Says what went wrong in a join, with the ids' text and lines, which a second reading finds."""

from __future__ import annotations

import re

import numpy as np

from parallel_eval.align.counted import EXAMPLES, Counted, Counting
from parallel_eval.align.passes import Found, search
from parallel_eval.data.columns import Array, Text, short_fingerprints
from parallel_eval.data.wording import plural, printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Comparison, Group
from parallel_eval.plan.pairing import unequal_lengths
from parallel_eval.read.sniff.header import shape
from parallel_eval.read.source import Batch, Source
from parallel_eval.runtime.job import Job

NONE = (1 << 64) - 1
_CD_HIT_CUT = 19
_CD_HIT_REMEDY = f"CD-HIT cuts ids to {_CD_HIT_CUT} characters; run it with -d 0."


def check_lengths(gold: Source, other: Source) -> None:
    if not gold.has_ids and gold.rows != other.rows:
        raise unequal_lengths(other, other.rows or 0, gold, gold.rows or 0)


def _rows_with(job: Job, source: Source, fingerprints: Array, wanted: int, unlike: bytes | None = None) -> list[Found]:
    """The first rows whose ids have one of the sorted fingerprints, and whose label is not `unlike`."""
    if not (len(fingerprints) and source.has_ids):
        return []

    def matches(batch: Batch) -> Array:
        assert batch.ids is not None
        seen = short_fingerprints(batch.ids)
        # The sample holds the smallest, so few rows get past this test.
        found = seen <= fingerprints[-1]
        found[found] = fingerprints[np.searchsorted(fingerprints, seen[found])] == seen[found]
        if unlike is not None and found.any():
            values = batch.labels[0] if batch.labels else batch.weights
            assert values is not None
            found &= short_fingerprints(values) != short_fingerprints(Text.of([unlike]))
        return np.asarray(found)

    return search(job, source, matches, min(wanted, len(fingerprints)))


def _two_rows(job: Job, source: Source, fingerprint: int) -> tuple[Found, Found]:
    target = np.array([fingerprint], np.uint64)
    (first,) = _rows_with(job, source, target, 1)
    others = _rows_with(job, source, target, 1, unlike=first.value)
    return first, others[0] if others else first


def check_faults(
    counting: Counting,
    group: Group,
    comparison: Comparison,
    in_gold: int,
    in_clustering: int,
    in_weights: int,
    weightless: int,
) -> None:
    """Collective. Each number is the fingerprint of an id at fault, or NONE."""
    job = counting.job
    for source, fingerprint in ((group.gold, in_gold), (comparison.source, in_clustering)):
        if source and fingerprint != NONE and (counting.options.duplicates == "error" or source.role == "tree"):
            raise _two_labels(source, *_two_rows(job, source, fingerprint))
    if in_weights != NONE:
        (found,) = _rows_with(job, group.weights or group.gold, np.array([in_weights], np.uint64), 1)
        raise InputError(f"{found.where}: {quoted(found.id)} comes again with another weight. Keep one row for it.")
    if weightless != NONE and group.weights:
        (found,) = _rows_with(job, group.gold, np.array([weightless], np.uint64), 1)
        raise InputError(
            f"{group.weights.name} has no weight for {quoted(found.id)} ({found.where}). "
            "Every object with a gold label needs one; add it, or use --trim-ids if the ids differ in a suffix."
        )


def _two_labels(source: Source, first: Found, second: Found) -> InputError:
    if source.role == "tree":
        return InputError(f"{source.name}: two leaves are named {quoted(first.id)}. Give each leaf its own name.")
    part, remedies = source.parts[0], []
    if first.part != second.part and source.role == "clustered":
        remedies.append("Files after one -c are shards of one clustering; to compare clusterings, repeat -c.")
    elif part.width == 2 and part.format in ("table", "parquet", "arrow") and part.selection.id == 0:
        remedies.append(f"If the label comes first (MMseqs2, VAMB), give --{source.role}-id 2 --{source.role}-label 1.")
    if part.format == "clstr" and len(first.id) == _CD_HIT_CUT:
        remedies.append(_CD_HIT_REMEDY)
    if source.trim:
        remedies.append("--trim-ids may have made two ids the same.")
    remedies.append("To score such objects as having no label, give --duplicates drop.")
    return InputError(
        f"{second.where}: the id {quoted(first.id)} has the label {quoted(second.value)}, "
        f"but {quoted(first.value)} at {first.where}. {' '.join(remedies)}"
    )


def explain_matches(job: Job, group: Group, result: Counted, unclustered: Array, not_in_gold: Array) -> None:
    """Collective. Adds examples of the one-sided ids, and objects if too few ids match."""
    source, gold, census = result.comparison.source, group.gold, result.census
    result.unclustered_examples = [found.id for found in _rows_with(job, gold, unclustered, EXAMPLES)]
    if source is None or not source.has_ids:
        return
    result.not_in_gold_examples = [found.id for found in _rows_with(job, source, not_in_gold, EXAMPLES)]
    if source.leaves_are_numbers and not census.in_both == census.in_gold == census.in_clustering:
        raise InputError(
            f"{source.name} has {census.in_clustering:,} leaves, known only by number, and {gold.name} has "
            f"{plural(census.in_gold, 'id')}, of which {census.in_both:,} are those numbers. "
            "If the gold standard's rows are the leaves in order, give --by-row."
        )
    if not (source.rows and gold.rows):
        empty, sample = gold if source.rows else source, source.sample or gold.sample or ""
        result.warnings.append(f"{empty.name} has no rows for the sample {quoted(sample)}.")
    if 2 * census.in_both >= min(census.in_gold, census.in_clustering):
        return
    own, other = (examples[0] if examples else _first_id(job, side) for examples, side in
                  ((result.not_in_gold_examples, source), (result.unclustered_examples, gold)))  # fmt: skip
    sides = f"One has {quoted(own)}, the other {quoted(other)}. {_likely_reason(source, gold, own, other)}"
    if not census.in_both and not result.comparison.may_be_disjoint:
        raise InputError(f"{source.name} and {gold.name} have no id in common. {sides}")
    result.warnings.append(
        f"Only {census.in_both:,} of {source.name}'s {plural(census.in_clustering, 'id')} are in {gold.name}. {sides}"
    )


def _first_id(job: Job, source: Source) -> bytes:
    found = search(job, source, lambda batch: np.ones(batch.rows, bool), 1)
    return found[0].id if found else b""


def _likely_reason(source: Source, gold: Source, own: bytes, other: bytes) -> str:
    for side, name, rival in ((source, own, other), (gold, other, own)):
        if side.parts[0].format == "clstr" and len(name) == _CD_HIT_CUT:
            return _CD_HIT_REMEDY
        if re.search(rb"\s", name) and not re.search(rb"\s", rival):
            return "One side seems to keep FASTA descriptions; --trim-ids space cuts them off."
        if re.fullmatch(rb"\d+\.0+|\d(\.\d+)?e\+\d+", name) and rival.isdigit():
            return "One side's ids were saved as floating-point numbers; save them as integers or text."
        for byte in b";|.-:/_":
            if byte in name and shape(name.partition(bytes([byte]))[0]) == shape(rival):
                return f"If the ids differ only in a suffix, --trim-ids '{printable(bytes([byte]))}' cuts it off."
    return (
        "Check that both describe the same objects, and which columns hold the ids "
        f"(--{source.role}-id, --gold-id); --by-row ignores ids."
    ).replace("--tree-id, ", "")
