"""Parsing and normalising trees, without recursion. Leaves are nodes 0..n-1; a root's parent is -1."""

import numpy as np

from libc.math cimport INFINITY, NAN, isfinite
from libc.stdlib cimport strtod

from parallel_eval.kernels.native cimport *

cdef enum:
    NO_NODE = -1
    ORDERED = -1  # in place of a node's number of waiting children

cdef bint ENDS_NAME[256]
for _byte in bytearray(b"(),:;[\r\n"):
    ENDS_NAME[_byte] = True


class NewickError(Exception):
    """Text that is not Newick. Its args are the byte offset, and what is wrong there."""


cdef int fail(Py_ssize_t offset, str problem) except -1:
    # Raising takes much code. Here it does not keep the parser's steps from being inlined.
    raise NewickError(offset, problem)


cdef struct Parser:
    u8* text
    Py_ssize_t at, end
    i32 current  # the node being read, or NO_NODE between nodes
    i32 opened  # the node of the innermost open bracket, or NO_NODE
    bint has_length  # whether the current node's branch length has been read

    # The nodes so far.
    Py_ssize_t count
    i32* parent
    double* length
    u64* name
    u8* is_leaf
    i64* offset  # where each starts in the text


def parse_newick(u8[::1] text, Py_ssize_t most_nodes):
    """(parent, branch length or NaN, name span, is a leaf), with nodes in the order of their start.

    `text` ends with an extra zero byte. Quoted names are unescaped in place.
    """
    parents = np.empty(most_nodes, np.int32)
    lengths = np.full(most_nodes, NAN)
    names = np.zeros(most_nodes, np.uint64)
    leaf_flags = np.ones(most_nodes, np.uint8)
    cdef i32[::1] parent = parents
    cdef double[::1] length = lengths
    cdef u64[::1] name = names
    cdef u8[::1] is_leaf = leaf_flags
    cdef i64[::1] offset = np.empty(most_nodes, np.int64)
    cdef Parser parser = Parser(
        text=&text[0], at=0, end=text.shape[0] - 1, current=NO_NODE, opened=NO_NODE, has_length=False,
        count=0, parent=&parent[0], length=&length[0], name=&name[0], is_leaf=&is_leaf[0], offset=&offset[0])
    cdef Py_ssize_t count = read_nodes(parser)
    return parents[:count], lengths[:count], names[:count], leaf_flags[:count]


cdef Py_ssize_t read_nodes(Parser parser) except -1:
    """Reads the whole text, a token at a time, and returns the number of nodes."""
    cdef Py_ssize_t start
    cdef u8 byte
    while parser.at < parser.end:
        start = parser.at
        byte = parser.text[start]
        parser.at += 1
        if byte <= c' ' or (byte == c';' and parser.current == NO_NODE and parser.opened == NO_NODE):
            continue
        if byte == c'[':
            skip_comment(&parser, start)
            continue

        if parser.current == NO_NODE:
            start_node(&parser, start)
        elif byte == c'(':
            fail(start, "a comma or semicolon is missing before this (")

        if byte == c'(':
            open_bracket(&parser)
        elif byte == c',' or byte == c')':
            end_child(&parser, start)
            if byte == c')':
                close_bracket(&parser)
        elif byte == c';':
            if parser.opened != NO_NODE:
                break
            parser.current = NO_NODE
        elif byte == c':':
            read_length(&parser)
        else:
            read_name(&parser, start)
    if parser.opened != NO_NODE:
        fail(parser.offset[parser.opened], "unbalanced brackets: this ( is never closed")
    return parser.count


cdef inline void start_node(Parser* parser, Py_ssize_t start) noexcept:
    parser.current = parser.count
    parser.count += 1
    parser.parent[parser.current] = parser.opened
    parser.offset[parser.current] = start
    parser.has_length = False


cdef inline void open_bracket(Parser* parser) noexcept:
    parser.is_leaf[parser.current] = False
    parser.opened = parser.current
    parser.current = NO_NODE


cdef inline int end_child(Parser* parser, Py_ssize_t start) except -1:
    if parser.opened == NO_NODE:
        fail(start, "unbalanced brackets: this stands outside every (")
    parser.current = NO_NODE
    parser.has_length = False
    return 0


cdef inline void close_bracket(Parser* parser) noexcept:
    """Returns to the bracket's own node, whose name and branch length may follow."""
    parser.current = parser.opened
    parser.opened = parser.parent[parser.opened]


cdef inline int skip_comment(Parser* parser, Py_ssize_t start) except -1:
    while parser.at < parser.end and parser.text[parser.at] != c']':
        parser.at += 1
    if parser.at == parser.end:
        fail(start, "this [ comment is never closed")
    parser.at += 1
    return 0


cdef inline int read_length(Parser* parser) except -1:
    cdef char* numeral = <char*>parser.text + parser.at
    cdef char* stop
    cdef double length = strtod(numeral, &stop)
    if stop == numeral or not isfinite(length):
        fail(parser.at, "this branch length is not a finite number (NaN counts as none)")
    parser.length[parser.current] = length
    parser.has_length = True
    parser.at += stop - numeral
    return 0


cdef inline int read_name(Parser* parser, Py_ssize_t start) except -1:
    """Reads the name whose first byte, at `start`, has been passed."""
    cdef u8 first = parser.text[start]
    cdef Py_ssize_t stop
    if parser.has_length or parser.name[parser.current]:
        fail(start, "a comma is missing before this name")
    if first == c'\'' or first == c'"':
        stop = unescape_to_quote(parser, first)
        if parser.at >= parser.end:
            fail(start, "this quote is never closed")
        start += 1
        parser.at += 1
    else:
        stop = parser.at
        while stop < parser.end and not ENDS_NAME[parser.text[stop]]:
            stop += 1
        parser.at = stop
    if stop - start > MAX_FIELD:
        fail(start, "this name is longer than 1 MiB")
    parser.name[parser.current] = trimmed(parser.text, start, stop, False)
    return 0


cdef inline Py_ssize_t unescape_to_quote(Parser* parser, u8 quote) noexcept:
    """Moves to the closing quote, turning doubled quotes into single ones. Returns where the text now stops."""
    cdef u8* text = parser.text
    cdef Py_ssize_t at = parser.at, stop = parser.at, end = parser.end
    while at < end and (text[at] != quote or text[at + 1] == quote):
        text[stop] = text[at]
        at += 2 if text[at] == quote else 1
        stop += 1
    parser.at = at
    return stop


def children_first(const i32[::1] parent):
    """An order of the nodes with every child before its parent. Nodes on a cycle are left out."""
    cdef Py_ssize_t nodes = parent.shape[0], node, count = 0
    cdef i32[::1] waiting = np.zeros(nodes, np.int32)  # each node's children that are not yet in the order
    result = np.empty(nodes, np.int32)
    cdef i32[::1] order = result
    cdef i32 at
    with nogil:
        for node in range(nodes):
            if parent[node] >= 0:
                waiting[parent[node]] += 1
        for node in range(nodes):
            at = node
            while at >= 0 and waiting[at] == 0:
                waiting[at] = ORDERED
                order[count] = at
                count += 1
                at = parent[at]
                if at >= 0:
                    waiting[at] -= 1
    return result[:count]


def longest_paths(const i32[::1] parent, const double[::1] length, Py_ssize_t leaves):
    """Each inner node's longest path down to a leaf. Children are numbered before parents."""
    result = np.full(parent.shape[0] - leaves, -INFINITY)
    cdef double[::1] height = result
    cdef Py_ssize_t node, above
    cdef double below
    for node in range(parent.shape[0]):
        if parent[node] >= 0:
            below = height[node - leaves] if node >= leaves else 0
            above = parent[node] - leaves
            height[above] = max(height[above], below + length[node])
    return result


def effective_heights(const i32[::1] parent, const double[::1] height, Py_ssize_t leaves):
    """Each inner node's height, raised to the highest below it."""
    result = np.array(height)
    cdef double[::1] effective = result
    cdef Py_ssize_t inner, above
    for inner in range(height.shape[0]):
        above = parent[leaves + inner] - leaves
        if above >= 0:
            effective[above] = max(effective[above], effective[inner])
    return result


def highest_joined(const i32[::1] parent, const u8[::1] joins_parent, Py_ssize_t leaves):
    """For each inner node, the top of the chain of nodes that join their parents, as an inner number."""
    result = np.empty(joins_parent.shape[0], np.int32)
    cdef i32[::1] top = result
    cdef Py_ssize_t inner
    for inner in range(top.shape[0] - 1, -1, -1):
        if joins_parent[inner]:
            top[inner] = top[parent[leaves + inner] - leaves]
        else:
            top[inner] = inner
    return result
