"""Opens one input on all ranks: the master looks at the files, and tells the others what it found."""

from __future__ import annotations

from importlib import import_module

from parallel_eval.errors import InputError
from parallel_eval.read.io.files import HEAD_BYTES, File, input_name, list_files
from parallel_eval.read.registry import open_files, open_parts
from parallel_eval.read.source import Part, Source
from parallel_eval.request.options import Data, InMemory, Side
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.runtime.tuning import Tuning


def same_input(ranks: Ranks, first: Data, second: Data) -> bool:
    """Collective."""
    if isinstance(first, InMemory) or isinstance(second, InMemory):
        return isinstance(first, InMemory) and isinstance(second, InMemory) and first.value is second.value
    same = False
    if ranks.is_master and len(first_files := list_files(first)) == len(second_files := list_files(second)):
        same = all(
            File.open(a).identity == File.open(b).identity for a, b in zip(first_files, second_files, strict=True)
        )
    return ranks.broadcast(same)


def open_input(
    ranks: Ranks, data: Data, side: Side, label_options: tuple[str, ...], *, start_only: bool
) -> list[Source]:
    """Collective. One source for each sample."""
    rules = (side.rules(),) * len(side.labels)
    if isinstance(data, InMemory):
        return [Source(data.name, side.role, [_open_in_memory(ranks, data, side, label_options)], rules)]
    files = ranks.broadcast(open_files(data, side) if ranks.is_master else [])
    # Each rank checks a share of the shards, and the first, since thousands of ranks would swamp the file system.
    for file, _ in [files[0], *files[ranks.rank :: ranks.size]]:
        file.check_visible(ranks.rank)
    if any(name in ("parquet", "arrow") for _, name in files):
        import_module("parallel_eval.read.formats.arrow")  # now, while the master does, and not when its plan arrives
    if all(name == "bioboxes" for _, name in files):
        samples: dict[str, list[Part]] = {}
        for file, _ in files:
            for sample, part in _open_samples(ranks, file, side, start_only):
                samples.setdefault(sample, []).append(part)
        if len({part.selection.weight is None for parts in samples.values() for part in parts}) > 1:
            raise InputError(f"{input_name(data)}: some samples have lengths and some have none. Give all or none.")
        return [Source(input_name(data), side.role, parts, rules, sample) for sample, parts in samples.items()]
    parts, notes = ranks.broadcast(open_parts(files, side, label_options) if ranks.is_master else ([], []))
    return [Source(input_name(data), side.role, parts, rules, notes=tuple(notes))]


def _open_in_memory(ranks: Ranks, data: InMemory, side: Side, label_options: tuple[str, ...]) -> Part:
    from parallel_eval.read.formats.objects import open_object

    part = open_object(data, side, label_options)
    seen = ranks.allgather((part.estimated_rows, part.selection, part.row_counter))
    holding = [(selection, counter) for rows, selection, counter in seen if rows]
    if not holding:
        raise InputError(f"{data.name} has no rows.")
    # A Series whose index starts at 0 on one rank has real keys if it goes on elsewhere.
    keyed = [layout for layout in holding if layout[0].id is not None]
    if len({(selection.labels, selection.weight) for selection, _ in holding}) > 1:
        raise InputError(f"The ranks' parts of {data.name} are not laid out alike. Name the id and label columns.")
    part.selection, part.row_counter = (keyed or holding)[0]
    part.held_by([rows for rows, _, _ in seen])
    if ranks.size > 1:
        part.shape = None
    return part


def _open_samples(ranks: Ranks, file: File, side: Side, start_only: bool) -> list[tuple[str, Part]]:
    """The ranks share the search for the lines that open the samples."""
    from parallel_eval.read.formats import bioboxes

    tuning, finder = Tuning().overridden(), bioboxes.TagFinder(file)
    if start_only:
        finder.stop = min(HEAD_BYTES, len(file.head()))
    chunks = finder.chunks(max(min(tuning.chunk_bytes, -(-file.size // ranks.size)), tuning.least_chunk_bytes))
    found = ranks.gather([finder.tags(chunk, tuning) for chunk in chunks[ranks.rank :: ranks.size]])
    samples: list[tuple[str, Part]] = []
    if ranks.is_master:
        samples += bioboxes.open_samples(
            file, side, [found[at % ranks.size][at // ranks.size] for at in range(len(chunks))]
        )
    return ranks.broadcast(samples)
