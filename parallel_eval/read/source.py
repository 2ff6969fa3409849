"""An input as the plan holds it: its parts, the columns to read from each, and what to do to their values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from parallel_eval.data.codes import LabelRules
from parallel_eval.data.columns import Column, Text, as_text, joined
from parallel_eval.data.wording import printable
from parallel_eval.read.io.files import File
from parallel_eval.read.parts import Batch, Chunk, Part, Progress, Schema, Selection
from parallel_eval.request.inputs import Role
from parallel_eval.runtime.tuning import Tuning

# With --levels, a row's labels travel as one. These ASCII separators stand between them and before quoted ones.
LEVEL_SEPARATOR, LEVEL_QUOTED = b"\x1f", b"\x1e"


class Shard(NamedTuple):
    """Shards hold the same things, but need not hold them in the same columns."""

    part: Part
    selection: Selection


class SourceKey(NamedTuple):
    """What the sources for several label columns of one input have in common."""

    role: Role
    name: str
    sample: str | None


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    role: Role
    shards: tuple[Shard, ...]
    rules: tuple[LabelRules | None, ...] = ()  # for each label column; None where the labels are their own codes
    sample: str | None = None
    notes: tuple[str, ...] = ()  # on files that were left out
    trim_at: bytes = b""
    levels: int = 0  # how many of the last label columns travel as one
    leaves_are_numbers: bool = False
    looks_like_metabat: bool = False  # a headerless, tab-separated pair of columns, with ids that are no numbers

    @property
    def key(self) -> SourceKey:
        return SourceKey(self.role, self.name, self.sample)

    @property
    def schema(self) -> Schema:
        """The first shard's, which stands for all in messages and decisions. So does its selection."""
        return self.shards[0].part.schema

    @property
    def selection(self) -> Selection:
        return self.shards[0].selection

    @property
    def parts(self) -> list[Part]:
        return [shard.part for shard in self.shards]

    @property
    def files(self) -> list[File]:
        return [part.file for part in self.parts if part.file]

    @property
    def has_ids(self) -> bool:
        return self.selection.id is not None

    @property
    def has_weights(self) -> bool:
        return self.selection.weight is not None

    @property
    def label_names(self) -> list[str]:
        return [printable(self.schema.column_name(column)) for column in self.selection.labels]

    @property
    def estimated_rows(self) -> int:
        return sum(part.estimated_rows for part in self.parts)

    @property
    def is_delimited_text(self) -> bool:
        """Whether a header or a separator had to be recognised, and so may have been mistaken."""
        return any("header" in part.options for part in self.parts)

    def hint_about_id(self, name: bytes) -> str | None:
        return self.shards[0].part.hint_about_id(name)

    def reselected(self, change: Callable[[Selection], Selection]) -> Source:
        return replace(self, shards=tuple(Shard(part, change(selection)) for part, selection in self.shards))

    def with_labels(self, kept: Sequence[int]) -> Source:
        """With only some of its label columns, by their places among them."""
        source = self.reselected(lambda old: old._replace(labels=tuple(old.labels[at] for at in kept)))
        return replace(source, rules=tuple(self.rules[at] for at in kept))

    def without_weights(self) -> Source:
        return self.reselected(lambda old: old._replace(weight=None))

    def without_ids(self) -> Source:
        return self.reselected(lambda old: old._replace(id=None))

    def batches(self, chunk: Chunk, progress: Progress, tuning: Tuning) -> Iterator[Batch]:
        part, selection = self.shards[chunk.shard]
        for batch in part.batches(chunk, selection, progress, tuning):
            ids, labels = batch.ids, batch.labels
            if self.trim_at and ids is not None:
                ids = as_text(ids).cut_at(self.trim_at)
            if part.has_numbered_labels and len(self.shards) > 1:
                labels = [_within_file(part.name, label) for label in labels]
            if self.levels:
                labels = [*labels[: -self.levels], joined(labels[-self.levels :], LEVEL_SEPARATOR, LEVEL_QUOTED)]
            yield batch._replace(ids=ids, labels=labels)


def _within_file(name: str, label: Column) -> Text:
    """The labels with the file's name before them."""
    text = as_text(label)
    return joined([Text.repeated(name.encode(), len(text)), text], b":").only(text.lengths() > 0)
