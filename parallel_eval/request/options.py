"""What the user asked for, the same from the command and from the library."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from parallel_eval.data.codes import MAX_MISSING_LABELS, LabelRules
from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError

FORMATS = ("table", "parquet", "arrow", "npy", "h5ad", "bioboxes", "clstr", "uc", "groups", "fasta")
CHOICES = {
    "unclustered": ("drop", "singletons", "one-cluster"),
    "duplicates": ("error", "drop"),
    "cut_weights": ("log", "uniform"),
}
_BYTE_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "blank": " ", "blanks": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class InMemory:
    """A Python object in place of files. With a communicator, each rank holds its own part."""

    name: str
    value: Any


Data: TypeAlias = tuple[str, ...] | InMemory


@dataclass(frozen=True)
class Side:
    """How to read one kind of input."""

    role: str  # the prefix of its options: clustered, gold or weights
    id: str | None = None
    labels: tuple[str | None, ...] = (None,)  # None: the column that the table suggests
    weight: str | None = None
    format: str | None = None
    header: bool | None = None
    separator: str | None = None
    missing: tuple[str, ...] = ()
    depth: int | None = None
    uses_ids: bool = True

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"{self.option('format')} takes one of {', '.join(FORMATS)}.")
        if self.depth is not None and self.depth < 1:
            raise InputError(f"{self.option('depth')} counts a lineage's parts from 1.")
        if len(self.missing) > MAX_MISSING_LABELS:
            raise InputError(f"{self.option('missing')} can be given at most {MAX_MISSING_LABELS} times.")
        self.separator_byte()

    def option(self, name: str) -> str:
        return f"--{self.role}-{name}"

    def rules(self) -> LabelRules:
        return LabelRules.of(self.missing, minus_one=self.role == "clustered", depth=self.depth or 0)

    def separator_byte(self) -> bytes | None:
        if self.separator is None:
            return None
        return b"" if self.separator == "none" else one_byte(self.separator, self.option("separator"))


@dataclass(frozen=True)
class Options:
    clustered: tuple[Data, ...] = ()
    goldstandard: Data | None = None
    tree: Data | None = None
    matrix: Data | None = None
    weights: Data | None = None
    clustered_side: Side = field(default_factory=lambda: Side("clustered"))
    gold_side: Side = field(default_factory=lambda: Side("gold"))
    weight: str | None = None
    min_length: int = 0
    by_row: bool = False
    trim_ids: str | None = None
    unclustered: str = "drop"
    unclustered_count: int = 0
    duplicates: str = "error"
    indices: tuple[str, ...] | None = None
    levels: bool = False
    cuts: tuple[int, ...] = ()
    cut_heights: tuple[float, ...] = ()
    keep_ties: bool = False
    cut_weights: str = "log"
    output: str | None = None
    per_cluster: str | None = None
    per_class: str | None = None
    curve: str | None = None
    save_matrix: str | None = None
    report: str | None = None
    memory: str | int | None = None
    scratch: str | None = None

    def validate(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"--{name.replace('_', '-')} takes one of {', '.join(choices)}.")
        flat, tree, matrix = bool(self.clustered), self.tree is not None, self.matrix is not None
        weighted = self.weight is not None or self.weights is not None
        cutting = bool(self.cuts or self.cut_heights or self.keep_ties)
        mistakes = [
            (flat + tree + matrix != 1, "Give one of -c (a clustering), --tree and --matrix. --help has examples."),
            (not matrix and self.goldstandard is None, "Give the gold standard with -g."),
            (matrix and self.goldstandard is not None, "--matrix takes the place of both -c and -g."),
            (matrix and (weighted or self.min_length), "A matrix holds no objects to weigh or to filter by length."),
            (self.unclustered_count and not matrix, "--unclustered-count goes with --matrix."),
            (min(self.unclustered_count, self.min_length) < 0, "A count or a length cannot be negative."),
            (
                self.unclustered_count and self.unclustered != "drop",
                "--unclustered needs the objects' classes, which --unclustered-count does not give.",
            ),
            (len(self.gold_side.labels) > 1, "Give --gold-label once: run again for another gold standard."),
            (self.levels and len(self.clustered) != 1, "--levels needs one -c, whose label columns are the levels."),
            (
                self.levels and len(self.clustered_side.labels) > 1 and self.clustered_side.depth,
                "--clustered-depth cuts one lineage column; it cannot go with several --levels columns.",
            ),
            (cutting and not tree, "--cuts, --cut-heights and --keep-ties go with --tree."),
            (self.curve and not (tree or self.levels), "--curve goes with --tree or --levels."),
            (any(cut < 1 for cut in self.cuts), "--cuts takes numbers of clusters, from 1."),
            (any(height != height for height in self.cut_heights), "--cut-heights takes numbers, not NaN."),
        ]
        for wrong, message in mistakes:
            if wrong:
                raise InputError(message)
        self.memory_bytes()
        self.trim_bytes()

    def memory_bytes(self) -> int | None:
        if self.memory is None or isinstance(self.memory, int):
            return self.memory
        match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) *([KMGT])(?:I?B)?", self.memory.strip().upper())
        if not match:
            raise InputError(f"--memory takes a size with a unit, such as 300M or 4G, not {quoted(self.memory)}.")
        return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1))

    def trim_bytes(self) -> bytes:
        stop = b"" if self.trim_ids is None else one_byte(self.trim_ids, "--trim-ids")
        return b" \t" if stop == b" " else stop

    def input_paths(self) -> list[str]:
        inputs = (*self.clustered, self.goldstandard, self.tree, self.matrix, self.weights)
        return [path for data in inputs if isinstance(data, tuple) for path in data]

    def outputs(self) -> dict[str, str]:
        """The files to write, by option."""
        names = ("output", "per_cluster", "per_class", "curve", "save_matrix", "report")
        return {f"--{name.replace('_', '-')}": path for name in names if (path := getattr(self, name)) is not None}


def one_byte(text: str, option: str) -> bytes:
    value = os.fsencode(_BYTE_NAMES.get(text, text))
    if len(value) != 1 or value in b'"\r\n':
        raise InputError(f"{option} takes one ASCII character, or tab or space, not {quoted(text)}.")
    return value
