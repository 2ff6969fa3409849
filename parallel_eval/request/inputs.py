"""An input as the user gave it: where its data is, and how to read it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from parallel_eval.data.codes import LabelRules


class InMemory(NamedTuple):
    """A Python object in place of files. With a communicator, each rank holds its own part."""

    name: str
    value: Any


class Paths(NamedTuple):
    """Files or directories, which are the shards of one input."""

    paths: tuple[str, ...]


Data: TypeAlias = Paths | InMemory
LINKS = "links"  # the format of a match list, which any table can hold


class Role(StrEnum):
    """What an input is for. The value is the prefix of its options, and its `role` in the JSON."""

    CLUSTERING = "clustered"
    GOLD = "gold"
    WEIGHTS = "weights"
    TREE = "tree"
    GOLD_TREE = "gold_tree"
    MATRIX = "matrix"

    def option(self, name: str) -> str:
        return f"--{self}-{name}"

    @property
    def has_options(self) -> bool:
        """Whether there are options such as --gold-id for it, which a message may then suggest."""
        return self in (Role.CLUSTERING, Role.GOLD)


class Images(StrEnum):
    """What several TIFF files are."""

    STACK = "stack"
    SEPARATE = "separate"


class Wanted(NamedTuple):
    """A column that must be read."""

    name: str | None  # or its number from 1; None leaves the choice to the evidence
    option: str  # the one that names it


@dataclass(frozen=True)
class Side:
    """How to read one input. Whatever is None is worked out from the data."""

    role: Role
    ids: tuple[str, ...] = ()  # several make one id together
    labels: tuple[Wanted, ...] = ()
    weight: Wanted | None = None
    by: Wanted | None = None  # the column of groups
    ends: tuple[str, ...] = ()  # of a match list: the columns of the left id, and as many of the right
    score: Wanted | None = None
    score_is_distance: bool = False
    format: str | None = None
    header: bool | None = None
    separator: bytes | None = None  # empty for a single column
    rules: LabelRules = field(default_factory=LabelRules)
    images: Images | None = None

    def option(self, name: str) -> str:
        return self.role.option(name)

    @property
    def values(self) -> tuple[Wanted, ...]:
        """What the input is read for: its labels, or the weights of a file of weights."""
        return self.labels or ((self.weight,) if self.weight else ())

    @property
    def named_columns(self) -> list[str]:
        wanted = filter(None, (*self.labels, self.weight, self.by, self.score))
        return [name for name in (*self.ids, *self.ends, *(column.name for column in wanted)) if name]

    @property
    def is_match_list(self) -> bool:
        """Whether the options say so. A header may say so too."""
        return self.format == LINKS or bool(self.ends or self.score)

    @property
    def layout_options(self) -> list[str]:
        """Those of the options about a file's layout that were given."""
        file_format = None if self.format == LINKS else self.format
        settings = {"format": file_format, "header": self.header, "separator": self.separator}
        return [name for name, setting in settings.items() if setting is not None]


@dataclass(frozen=True, eq=False)
class Input:
    data: Data
    side: Side
    name: str | None = None  # that the user gave a clustering's results
