"""Opens one input on all ranks: the master looks at the files, and tells the others what it found."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from itertools import groupby

from parallel_eval.errors import InputError
from parallel_eval.read.formats.columnar import MemoryPart
from parallel_eval.read.formats.objects import open_object
from parallel_eval.read.io.files import File
from parallel_eval.read.io.listing import input_name, open_files
from parallel_eval.read.opening import Opened, Opening
from parallel_eval.read.parts import Part, Selection
from parallel_eval.read.registry import LABEL_FORMATS, recognise
from parallel_eval.read.sniff.columns import choose_columns
from parallel_eval.read.source import Shard, Source
from parallel_eval.request.inputs import Data, InMemory, Input, Paths, Side
from parallel_eval.runtime.ranks.base import Ranks


def same_data(ranks: Ranks, first: Data, second: Data) -> bool:
    """Whether both are one object, or the same files under any names. All ranks call it."""
    if isinstance(first, InMemory) or isinstance(second, InMemory):
        return isinstance(first, InMemory) and isinstance(second, InMemory) and first.value is second.value

    def identities(data: Paths) -> list[tuple[int, int]]:
        return [file.identity for file in open_files(data.paths)]

    return ranks.from_master(lambda: identities(first) == identities(second))


def open_input(ranks: Ranks, given: Input, *, start_only: bool) -> list[Source]:
    """One source for each sample. All ranks call it."""
    data, side = given
    rules = tuple(side.rules for _ in side.labels)
    if isinstance(data, InMemory):
        return [Source(data.name, side.role, (_open_in_memory(ranks, data, side),), rules)]
    name = input_name(data.paths)
    parts, notes = _open_parts(data, Opening(side, ranks, start_only))
    samples: dict[str | None, list[Shard]] = {}
    for part, selection in zip(parts, ranks.from_master(lambda: _selections(parts, side)), strict=True):
        samples.setdefault(part.sample, []).append(Shard(part, selection))
    return [Source(name, side.role, tuple(shards), rules, sample, tuple(notes)) for sample, shards in samples.items()]


def _open_parts(data: Paths, opening: Opening) -> Opened:
    ranks = opening.ranks
    found = ranks.from_master(lambda: _files_and_formats(data, opening.side))
    files = [file for file, _ in found]
    # Each rank checks a share of the shards, and the first, since thousands of ranks would swamp the file system.
    for file in [files[0], *files[ranks.rank :: ranks.size]]:
        file.check_visible(ranks.rank)
    opened = Opened([], [])
    for name, run in groupby(found, key=lambda entry: entry[1]):
        entry = LABEL_FORMATS[name]
        assert entry.open is not None
        if entry.library:
            import_module(entry.library)  # now, while the master does, and not when its plan arrives
        open_run = partial(entry.open, [file for file, _ in run], opening)
        parts, notes = open_run() if entry.opens_on_all_ranks else ranks.from_master(open_run)
        opened = Opened(opened.parts + parts, opened.notes + notes)
    if not opened.parts:
        raise InputError(f"{files[0].name} has no rows. Check that the tool that wrote it finished.")
    return opened


def _files_and_formats(data: Paths, side: Side) -> list[tuple[File, str]]:
    if side.format not in (None, *LABEL_FORMATS):
        raise InputError(f"{side.option('format')} takes one of {', '.join(LABEL_FORMATS)}.")
    files = open_files(data.paths)
    if side.format:
        return [(file, side.format) for file in files]
    formats = [recognise(file, list(LABEL_FORMATS.values())) for file in files]
    for_all = next((entry for entry in formats if entry.takes_whole_input), None)
    return [(file, (for_all or entry).name) for file, entry in zip(files, formats, strict=True)]


def _selections(parts: list[Part], side: Side) -> list[Selection]:
    """The columns of each part. One that is laid out like the first is read like it."""
    for part in parts:
        if side.named_columns and "columns" not in part.options:
            raise InputError(f"{part.name} lists its clusters' members; it has no columns to choose from.")
    first, *others = parts
    selections = [choose_columns(first, side)]
    for part in others:
        is_alike = part.schema.width == first.schema.width and part.schema.names in (None, first.schema.names)
        selections.append(selections[0] if is_alike and not part.schema.fixed else choose_columns(part, side))
        _check_are_shards(Shard(first, selections[0]), Shard(part, selections[-1]))
    return selections


def _check_are_shards(first: Shard, other: Shard) -> None:
    def holdings(shard: Shard) -> tuple[bool, ...]:
        return shard.selection.id is None, shard.selection.weight is None, shard.part.sample is None

    if holdings(first) == holdings(other):
        return
    if first.part.sample is not None and other.part.sample is not None:
        raise InputError(f"{other.part.name}: some samples have lengths and some have none. Give all or none.")
    raise InputError(
        f"{other.part.name} is not laid out like {first.part.name}, so they cannot be shards of one input. "
        "To score several clusterings, repeat -c; to leave a file out, name the others."
    )


def _open_in_memory(ranks: Ranks, data: InMemory, side: Side) -> Shard:
    own = open_object(data, side)
    everyone = ranks.allgather((own.estimated_rows, choose_columns(own, side)))
    selections = [selection for rows, selection in everyone if rows]
    if not selections:
        raise InputError(f"{data.name} has no rows.")
    if len({(selection.labels, selection.weight) for selection in selections}) > 1:
        raise InputError(f"The ranks' parts of {data.name} are not laid out alike. Name the id and label columns.")
    # A Series whose index starts at 0 on one rank has real keys if it goes on elsewhere.
    keyed = [selection for selection in selections if selection.id is not None]
    schema = own.schema if ranks.size == 1 else own.schema._replace(shape=None)
    return Shard(MemoryPart(data.name, own.columns, schema, [rows for rows, _ in everyone]), (keyed or selections)[0])
