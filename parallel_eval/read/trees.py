"""Dendrograms: SciPy linkages, R hclust merges, HDBSCAN tables, Newick and parent tables. The master reads them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from parallel_eval.data.codes import MISSING_WORDS
from parallel_eval.data.columns import (
    Array,
    Column,
    Text,
    as_text,
    real_numbers,
    value_at,
    whole_numbers,
    write_fingerprints,
)
from parallel_eval.data.convert import to_column
from parallel_eval.data.wording import printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.kernels.dictionary import KeyTable
from parallel_eval.kernels.tree import NewickError, children_first, longest_paths, parse_newick
from parallel_eval.kernels.values import most_of_byte
from parallel_eval.read.formats.columnar import ColumnarPart, MemoryPart
from parallel_eval.read.formats.npy import NpyPart
from parallel_eval.read.formats.table import open_table, read_whole
from parallel_eval.read.formats.text import MAX_ROW, text_start
from parallel_eval.read.io.files import File
from parallel_eval.read.registry import open_binary, recognise
from parallel_eval.read.sniff.names import ROW_NAMES, plain
from parallel_eval.read.source import Selection, Source
from parallel_eval.request.options import Data, InMemory, Side
from parallel_eval.runtime.memory.allocation import check_master_can_hold

BYTES_PER_LEAF = 130  # at the peak of the sweep
_MOST_NODES = 2**31 - 2
_NEWICK = re.compile(rb"((?:\s*#.*\n)*)\s*(\[[^\]]*\]\s*)*\(")
_HEADERS = ("node", "parent", "child", "height", "left_child", "distance")


@dataclass
class Dendrogram:
    """Leaves are nodes 0..leaves-1, children come before their parents, and a root's parent is -1."""

    name: str
    format: str
    parent: Array
    height: Array  # of the inner nodes
    ids: Column  # of the leaves: names, or the numbers that the format gives them
    file: File | None = None
    details: tuple[str, ...] = ()

    @property
    def leaves(self) -> int:
        return len(self.parent) - len(self.height)

    def leaf_source(self) -> Source:
        """The leaves as a clustering of singletons, so that they are joined like any other."""
        numbers = np.arange(self.leaves, dtype=np.int32)
        is_numbered = self.format in ("linkage", "hclust")
        if isinstance(self.ids, Text):
            numbers = numbers[self.ids.lengths() > 0]
        part = MemoryPart(self.name, [self.ids[numbers], numbers])
        part.selection, part.file, part.format, part.details = Selection(0, (1,)), self.file, self.format, self.details
        return Source(self.name, "tree", [part], (None,), leaves_are_numbers=is_numbered)


def open_tree(data: Data, budget: int | None) -> Dendrogram:
    if isinstance(data, InMemory):
        return _from_array(data.name, np.asarray(data.value))
    if len(data) > 1:
        raise InputError("--tree takes one file.")
    file = File.open(data[0])

    require = partial(check_master_can_hold, file.name, budget)
    tree = _read(file, require)
    require(BYTES_PER_LEAF * tree.leaves - tree.parent.nbytes - tree.height.nbytes)
    tree.file = file
    return tree


def _read(file: File, require: Callable[[int], None]) -> Dendrogram:
    kind, head = recognise(file), file.head()
    if kind == "npy":
        require(2 * NpyPart(file).size)
        with file.reading():
            array = np.load(file.path)
        return _from_array(file.name, array)
    if kind in ("parquet", "arrow"):
        return _from_table(file.name, *_read_binary(open_binary(file, kind, Side("tree")), require))
    if opening := _NEWICK.match(head, text_start(head)):
        require(12 * file.head_and_length()[1])
        with file.stream_from(opening.end(1)) as stream:
            comments = b"\n" * opening[1].count(b"\n")  # so that the lines keep their numbers
            return _from_newick(file.name, b"".join([comments, *iter(lambda: stream.read(MAX_ROW), b"")]))
    opened = open_table(file, Side("tree", labels=_HEADERS))
    if opened is None:
        raise InputError(f"{file.name} has no rows.")
    table = opened[0]
    require(2 * table.size + 10 * table.estimated_rows * (table.width + 1))
    names, columns = table.names, read_whole(table)
    top = [value_at(column, 0) for column in columns]
    is_worded = np.isnan(real_numbers(Text.of(top))).all() and not any(
        np.isnan(real_numbers(column[1:3])).any() for column in columns
    )
    # Column names with digits in them, or those that pandas makes up, pass for a row.
    if names is None and len(columns[0]) > 1 and (is_worded or top == [b"0", b"1", b"2", b"3"]):
        names, columns = [name.decode(errors="replace") for name in top], [column[1:] for column in columns]
    return _from_table(file.name, names, columns)


def _read_binary(part: ColumnarPart, require: Callable[[int], None]) -> tuple[list[str] | None, list[Text]]:
    import pyarrow as pa

    require(32 * part.estimated_rows * part.width)
    everything = list(range(part.width))
    pieces = [arrays for chunk in part.chunks(part.size) for arrays in part.arrays(chunk, everything, 1 << 20)]
    if not pieces:
        raise InputError(f"{part.name} has no rows.")
    columns = (pa.chunked_array(column) for column in zip(*pieces, strict=True))
    if any(pa.types.is_nested(array.type) for array in pieces[0]):
        raise InputError(f"{part.name} has a column of lists or records, which no table of a tree has.")
    return part.names, [as_text(to_column(column.cast(pa.large_string()))) for column in columns]


def _from_array(name: str, array: Array) -> Dendrogram:
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not 2 <= array.shape[1] <= 4:
        raise InputError(f"{name} has shape {array.shape}, but a linkage has a row of 2 to 4 numbers for each merge.")
    return _from_merges(name, array[:, 0], array[:, 1], array[:, 2] if array.shape[1] > 2 else None)


def _from_table(name: str, names: list[str] | None, columns: list[Text]) -> Dendrogram:
    known = [plain(title) for title in names or []]
    # Row names are dropped, unless they are the nodes of a parent table.
    if len(known) > 2 and known[0] in ROW_NAMES and (known[1] != "parent" or len(known) > 3):
        known, columns = known[1:], columns[1:]
    named = dict(zip(known, columns, strict=False))
    if "lambdaval" in named:
        raise InputError(f"{name} is HDBSCAN's condensed tree. Save single_linkage_tree_.to_pandas() instead.")
    for pair in (("leftchild", "rightchild"), ("left", "right"), ("child1", "child2")):
        if all(key in named for key in pair):
            heights = [real_numbers(named[key]) for key in ("distance", "height", "dist") if key in named]
            leaves = len(columns[0]) + 1
            if "parent" in named and (real_numbers(named["parent"]) != np.arange(leaves, 2 * leaves - 1)).any():
                raise InputError(f"{name}: the parents must count up from {leaves}, as the merges of a linkage do.")
            left, right = (real_numbers(named[key]) for key in pair)
            return _from_merges(name, left, right, heights[0] if heights else None)
    if len(columns) < 2:
        raise InputError(f"{name} is neither Newick nor a table of merges or of nodes and parents.")
    if "parent" in named:
        node = next(column for title, column in zip(known, columns, strict=True) if title != "parent")
        node = named.get("node", named.get("child", node))
        return _from_parents(name, node, named["parent"], named.get("height", named.get("distance")))
    left, right = real_numbers(columns[0]), real_numbers(columns[1])
    third = columns[2] if len(columns) > 2 else None
    # In a parent table some parent comes twice, or a root has none; a merge table names every node once.
    is_merges = not (np.isnan(left).any() or np.isnan(right).any()) and (
        len(columns) > 3 or (left < 0).any() or ((right >= 0).all() and len(np.unique(right)) == len(right))
    )
    if is_merges:
        return _from_merges(name, left, right, None if third is None else real_numbers(third))
    return _from_parents(name, columns[0], columns[1], third, may_be_labels=True)


def _from_merges(name: str, left: Array, right: Array, height: Array | None) -> Dendrogram:
    merges = len(left)
    leaves = merges + 1
    _check_size(name, leaves, leaves + merges)
    is_hclust = bool(left.min() < 0 or right.min() < 0)
    parent, rows = np.full(leaves + merges, -1, np.int32), np.arange(merges, dtype=np.int32)
    sides = []
    for written in (left, right):
        child = np.where(written < 0, -written - 1, written + (leaves - 1)) if is_hclust else written
        wrong = ~((child >= 0) & (child < rows + leaves) & (child == np.floor(child)))
        if is_hclust:
            wrong |= (written == 0) | (written < -leaves)
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{name}, merge {row + 1}: {written[row]:g} is neither one of the {leaves:,} leaves "
                "nor an earlier merge, so the tree has a cycle or lacks rows."
            )
        sides.append(child.astype(np.int32))
        parent[sides[-1]] = rows + leaves
    if np.count_nonzero(parent >= 0) < 2 * merges:
        children = np.stack(sides, axis=1).reshape(-1)
        order = np.argsort(children, kind="stable")
        repeat = np.flatnonzero(children[order[1:]] == children[order[:-1]])[0]
        first, second = order[repeat : repeat + 2]
        raise InputError(
            f"{name}, merge {second // 2 + 1}: node {(left, right)[second % 2][second // 2]:g} has two parents; "
            f"merge {first // 2 + 1} took it already."
        )
    details = ("no heights, so merge order",) if height is None else ()
    height = rows + 1.0 if height is None else np.array(height, np.float64)
    if np.isnan(height).any():
        raise InputError(f"{name}, merge {int(np.isnan(height).argmax()) + 1}: the height is NaN or not a number.")
    ids = np.arange(is_hclust, leaves + is_hclust, dtype=np.int32)
    return Dendrogram(name, "hclust" if is_hclust else "linkage", parent, height, ids, details=details)


def _check_size(name: str, leaves: int, nodes: int) -> None:
    if leaves < 2:
        raise InputError(f"{name} has fewer than two leaves, so there is nothing to cut.")
    if nodes > _MOST_NODES:
        raise InputError(f"{name} has {nodes:,} nodes; the limit is {_MOST_NODES:,}.")


def _renumbered(parent: Array, order: Array, is_leaf: Array) -> tuple[Array, Array]:
    """The parents with the leaves first, in their own order, then the others in `order`; and each node's old number."""
    old = np.concatenate([np.flatnonzero(is_leaf), order[~is_leaf[order]]]).astype(np.int32)
    new = np.full(len(parent) + 1, -1, np.int32)
    new[old] = np.arange(len(old), dtype=np.int32)
    return new[parent[old]], old


def _from_newick(name: str, text: bytes) -> Dendrogram:
    data = np.frombuffer(bytearray(text + b"\0"), np.uint8)
    most_nodes = text.count(b"(") + text.count(b",") + text.count(b";") + 2
    _check_size(name, 2, most_nodes)
    try:
        parent, length, names, is_leaf = parse_newick(data, most_nodes)
    except NewickError as error:
        offset, problem = error.args
        line, start = text.count(b"\n", 0, offset) + 1, text.rfind(b"\n", 0, offset) + 1
        near = printable(text[offset : offset + 30])
        raise InputError(f"{name}, line {line}, character {offset - start + 1}: {problem}: {near}") from None
    is_leaf = is_leaf.view(bool)
    leaves = int(is_leaf.sum())
    _check_size(name, leaves, len(parent))
    parent, old = _renumbered(parent, np.arange(len(parent))[::-1], is_leaf)
    unmeasured = bool(np.isnan(length[old][parent >= 0]).all())
    height = longest_paths(parent, np.nan_to_num(length[old], nan=float(unmeasured)), leaves)
    details = ("no branch lengths, so each counts 1",) * unmeasured
    return Dendrogram(name, "newick", parent, height, Text(data, names[old[:leaves]]), details=details)


def _numbered(table: KeyTable, names: Text) -> Array:
    records = np.empty((len(names), 2), np.uint64)
    write_fingerprints(names, records)
    return (table.number(records, 1, 0) & 0x7FFFFFFF).astype(np.int32)


def _from_parents(name: str, nodes: Text, parents: Text, third: Text | None, may_be_labels: bool = False) -> Dendrogram:
    """`may_be_labels`: a third column with no name may be xcluster's gold labels, which only leaves have."""
    _check_size(name, 2, 2 * len(nodes))
    numbers = real_numbers(parents)
    if not most_of_byte(nodes.data, nodes.spans, ord(".")) and (whole_numbers(nodes) >= 0).all():
        # The root's NaN makes pandas write whole numbers as 4.0.
        parents = parents.cut_at(b".") if (numbers[~np.isnan(numbers)] % 1 == 0).all() else parents
    no_parent = Text.of([b"", b"-1", *MISSING_WORDS])
    table = KeyTable()
    table.move_to(np.zeros((3 * len(nodes) + 64, 2), np.uint64))
    node = _numbered(table, nodes)
    listed = table.count
    _numbered(table, no_parent)
    reserved = table.count
    above = _numbered(table, parents)
    # A root's parent is missing, or the root itself. Parents with no row of their own are roots too.
    above = np.where(((above >= listed) & (above < reserved)) | (above == node), -1, above)
    above[above >= reserved] -= reserved - listed
    parent = np.full(table.count - (reserved - listed), -1, np.int32)
    row_of = np.zeros(len(parent), np.int64)
    parent[node], row_of[node] = above, np.arange(len(node))
    if (twice := parent[node] != above).any():
        row = int(twice.argmax())
        raise InputError(
            f"{name}, rows {row + 1} and {row_of[node[row]] + 1}: "
            f"the node {quoted(value_at(nodes, row))} has two parents."
        )
    order = children_first(parent)
    if len(order) < len(parent):
        row = int(row_of[np.setdiff1d(np.arange(len(parent)), order)[0]])
        raise InputError(
            f"{name}, row {row + 1}: the node {quoted(value_at(nodes, row))} is its own ancestor: a cycle."
        )
    is_leaf = np.ones(len(parent), bool)
    is_leaf[parent[parent >= 0]] = False
    leaves = int(is_leaf.sum())
    _check_size(name, leaves, len(parent))
    parent, old = _renumbered(parent, order, is_leaf)
    inner = old[leaves:]
    height = None if third is None else np.where(inner < listed, real_numbers(third)[row_of[inner]], np.inf)
    details: tuple[str, ...] = ()
    if height is None or (may_be_labels and np.isnan(height[inner < listed]).all()):
        height, details = longest_paths(parent, np.ones(len(parent)), leaves), ("no heights, so each edge counts 1",)
    elif np.isnan(height).any():
        row = int(row_of[inner[np.isnan(height).argmax()]])
        raise InputError(f"{name}, row {row + 1}: the height of {quoted(value_at(nodes, row))} is NaN or not a number.")
    return Dendrogram(name, "parent table", parent, height, nodes[row_of[old[:leaves]]], details=details)
