"""Newick, of any arity. A node's height is its longest path down to a leaf."""

from __future__ import annotations

import re

import numpy as np

from parallel_eval.data.columns import Text
from parallel_eval.data.wording import printable
from parallel_eval.errors import InputError
from parallel_eval.kernels.tree import NewickError, longest_paths, parse_newick
from parallel_eval.read.formats.text import text_start
from parallel_eval.read.io.files import File
from parallel_eval.read.opening import Start
from parallel_eval.read.trees.dendrogram import NO_PARENT, Dendrogram, check_size, renumbered
from parallel_eval.runtime.memory.allocation import MasterBudget

_OPENING = re.compile(rb"(?P<comments>(?:\s*#.*\n)*)\s*(\[[^\]]*\]\s*)*\(")
_BYTES_PER_CHARACTER = 12


def _opening(file: File) -> re.Match[bytes] | None:
    head = file.head()
    return _OPENING.match(head, text_start(head))


def is_newick(start: Start) -> bool:
    return _opening(start.file) is not None


def read_newick(file: File, budget: MasterBudget) -> Dendrogram:
    opening = _opening(file)
    assert opening is not None
    _, length = file.head_and_length()
    budget.require(_BYTES_PER_CHARACTER * length)
    blank_lines = b"\n" * opening["comments"].count(b"\n")  # so that the lines keep their numbers
    return _parsed(file.name, blank_lines + file.read_from(opening.end("comments")))


def _parsed(name: str, text: bytes) -> Dendrogram:
    data = np.frombuffer(bytearray(text + b"\0"), np.uint8)
    most_nodes = text.count(b"(") + text.count(b",") + text.count(b";") + 2
    check_size(name, nodes=most_nodes)
    try:
        parent, length, names, is_leaf = parse_newick(data, most_nodes)
    except NewickError as error:
        offset, problem = error.args
        line, line_start = text.count(b"\n", 0, offset) + 1, text.rfind(b"\n", 0, offset) + 1
        near = printable(text[offset : offset + 30])
        raise InputError(f"{name}, line {line}, character {offset - line_start + 1}: {problem}: {near}") from None
    leaves = int(is_leaf.sum())
    check_size(name, nodes=len(parent), leaves=leaves)
    # A node starts in the text before its children do.
    parent, old_number = renumbered(parent, np.arange(len(parent))[::-1], is_leaf.view(bool))
    length = length[old_number]
    details: tuple[str, ...] = ()
    if np.isnan(length[parent != NO_PARENT]).all():
        length, details = np.ones(len(parent)), ("no branch lengths, so each counts 1",)
    height = longest_paths(parent, np.nan_to_num(length), leaves)
    return Dendrogram(name, "newick", parent, height, Text(data, names[old_number[:leaves]]), details)
