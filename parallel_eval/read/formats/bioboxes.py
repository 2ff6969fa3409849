"""CAMI's bioboxes binning format: samples one after another, each with @ lines and then a table."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from parallel_eval.data.columns import Text, value_at
from parallel_eval.data.wording import printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.kernels.scanner import MarkedLineScanner, Scanner
from parallel_eval.read.formats.table import TablePart
from parallel_eval.read.formats.text import TextPart, Window, text_start
from parallel_eval.read.io.files import File
from parallel_eval.read.sniff.columns import Table
from parallel_eval.read.sniff.layout import Layout
from parallel_eval.read.source import BadRow, Batch, Chunk, Selection, Tally
from parallel_eval.request.options import Side
from parallel_eval.runtime.tuning import Tuning

MAX_SAMPLES = 10_000
_MAX_TAG_LINES = 20 * MAX_SAMPLES
_TAG = re.compile(rb"@|[\w.]+\s*:")


@dataclass(frozen=True)
class TagLine:
    start: int
    line: int
    text: bytes  # without its first @


class BioboxesPart(TablePart):
    format = "bioboxes"
    quoting = hash_is_data = False


class TagFinder(TextPart):
    """Finds the @ lines, so that the samples' places are known before their rows are read."""

    format = "bioboxes"
    selection = Selection()

    def __init__(self, file: File) -> None:
        super().__init__(file, text_start(file.head(3)))
        self.estimated_rows = 0
        self.splittable = not file.is_encoded

    def scanner(self, chunk: Chunk, tuning: Tuning) -> Scanner:
        return MarkedLineScanner(ord("@"), 1024)

    def batch(self, scanner: Scanner, window: Window, rows: int, chunk: Chunk) -> Batch:
        lines = Text(window.data, scanner.spans[0, :rows])
        starts = lines.starts() + (chunk.start + window.offset - window.position - 1)
        return Batch(rows, lines, [starts], places=scanner.lines[:rows])

    def tags(self, chunk: Chunk, tuning: Tuning) -> tuple[list[TagLine], int]:
        """The chunk's tag lines, numbered from its start, and how many lines it has."""
        found: list[TagLine] = []
        tally = Tally()
        try:
            for batch in self.batches(chunk, tally, tuning):
                assert batch.ids is not None and batch.places is not None
                lines = [value_at(batch.ids, row) for row in range(batch.rows)]
                starts = [int(value_at(batch.labels[0], row)) for row in range(batch.rows)]
                found += map(TagLine, starts, batch.places.tolist(), lines)
                if len(found) > _MAX_TAG_LINES:
                    raise InputError(f"{self.name} has over {_MAX_TAG_LINES:,} lines that start with @, the limit.")
        except BadRow as fault:
            raise InputError(f"{self.name}: {fault.problem}") from None
        return [tag for tag in found if _TAG.match(tag.text)], tally.places


def open_samples(file: File, side: Side, chunks: list[tuple[list[TagLine], int]]) -> list[tuple[str, BioboxesPart]]:
    """Each sample's name and table, from the tag lines of the file's chunks."""
    tags, lines = [], 0
    for found, count in chunks:
        tags += [replace(tag, line=tag.line + lines) for tag in found]
        lines += count
    samples, name = [], ""
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        key, _, value = tag.text.partition(b":")
        if key.strip().lower() == b"sampleid":
            name = printable(value.strip(), 1000)
        if tag.text.startswith(b"@"):
            part = _open_table(file, side, tag, following.start if following else None)
            part.estimated_rows = (following.line if following else lines) - tag.line
            samples.append((name, part))
        elif (following.line if following else lines) > tag.line + 1 and _has_rows(file, tag, following):
            raise InputError(f"{file.name}, line {tag.line + 1}: rows follow without an @@SEQUENCEID line above them.")
    file.close()
    if not samples:
        raise InputError(f"{file.name} has no @@SEQUENCEID line, which a bioboxes file needs above its rows.")
    if len(samples) > MAX_SAMPLES:
        raise InputError(f"{file.name} has {len(samples):,} samples; the limit is {MAX_SAMPLES:,}. Split the file.")
    return samples


def _has_rows(file: File, tag: TagLine, following: TagLine | None) -> bool:
    with file.stream_from(tag.start, keep=True) as stream:
        text = stream.read(min(following.start - tag.start, 1 << 16) if following else 1 << 16)
    return any(line.strip(b" \t,;") and not line.startswith(b"#") for line in text.splitlines()[1:])


def _open_table(file: File, side: Side, tag: TagLine, stop: int | None) -> BioboxesPart:
    # The specification's own example has two tabs between names.
    names = [name.decode(errors="replace") for name in re.split(rb"[\t,; ]+", tag.text[1:].strip(b"\t,; "))]
    separator = next((byte for byte in (b"\t", b",", b";", b" ") if byte in tag.text.strip()), b"\t")
    start = tag.start + len(tag.text) + 1
    part = BioboxesPart(file, Layout(separator, len(names), start, tag.line, names), side.role, stop)
    part.splittable = not file.is_encoded
    table = Table(f"{file.name}, line {tag.line + 1}", len(names), names, lambda _: Text.of([]))
    known: dict[str, int] = {name.upper().lstrip("_"): at for at, name in reversed(list(enumerate(names)))}

    def column(asked: str | None, option: str, *usual: str) -> int:
        if asked is not None:
            return table.find(asked, option)
        if found := [known[name] for name in usual if name in known]:
            return int(found[0])
        raise InputError(f"{table.name}: no column is {quoted(usual[0])}. {table.listing()}. Choose with {option}.")

    weighted = side.weight is not None or side.role == "weights" or (side.role == "gold" and "LENGTH" in known)
    part.selection = Selection(
        column(side.id, side.option("id"), "SEQUENCEID"),
        tuple(column(label, side.option("label"), "BINID", "TAXID") for label in side.labels),
        column(side.weight, "--weight", "LENGTH") if weighted else None,
    )
    return part
