"""Parsing and normalising trees, without recursion. Leaves are nodes 0..n-1; a root's parent is -1."""

import numpy as np

from libc.math cimport INFINITY, NAN, isfinite
from libc.stdlib cimport strtod

from parallel_eval.kernels.native cimport *

cdef bint ENDS_NAME[256]
for _byte in bytearray(b"(),:;[\r\n"):
    ENDS_NAME[_byte] = True


class NewickError(Exception):
    """args: the byte offset, and what is wrong there."""


def parse_newick(u8[::1] text, Py_ssize_t most_nodes):
    """(parent, branch length or NaN, name span, is a leaf), with nodes in the order of their start.

    `text` ends with an extra zero byte. Quoted names are unescaped in place.
    """
    arrays = (np.empty(most_nodes, np.int32), np.full(most_nodes, NAN), np.zeros(most_nodes, np.uint64),
              np.ones(most_nodes, np.uint8), np.empty(most_nodes, np.int64))
    cdef i32[::1] parent = arrays[0]
    cdef double[::1] length = arrays[1]
    cdef u64[::1] name = arrays[2]
    cdef u8[::1] is_leaf = arrays[3]
    cdef i64[::1] offset = arrays[4]
    cdef Py_ssize_t at = 0, end = text.shape[0] - 1, start, used, count = 0
    cdef i32 current = -1, opened = -1  # the node being read, and the innermost open bracket
    cdef u8 byte
    cdef char* stop
    cdef bint measured = False
    while at < end:
        byte, start = text[at], at
        at += 1
        if byte <= 32 or (byte == 59 and current < 0 and opened < 0):
            continue
        if byte == 91:
            while at < end and text[at] != 93:
                at += 1
            if at == end:
                raise NewickError(start, "this [ comment is never closed")
            at += 1
            continue
        if current < 0:
            current, parent[count], offset[count], measured = count, opened, start, False
            count += 1
        elif byte == 40:
            raise NewickError(start, "a comma or semicolon is missing before this (")
        if byte == 40:
            is_leaf[current], opened, current = False, current, -1
        elif byte == 44 or byte == 41:
            if opened < 0:
                raise NewickError(start, "unbalanced brackets: this stands outside every (")
            current, measured = -1, False
            if byte == 41:
                current, opened = opened, parent[opened]
        elif byte == 59:
            if opened >= 0:
                break
            current = -1
        elif byte == 58:
            length[current] = strtod(<char*>&text[at], &stop)
            if stop == <char*>&text[at] or not isfinite(length[current]):
                raise NewickError(at, "this branch length is not a finite number (NaN counts as none)")
            at, measured = stop - <char*>&text[0], True
        elif measured or name[current]:
            raise NewickError(start, "a comma is missing before this name")
        else:
            if byte == 39 or byte == QUOTE:
                used = at
                while at < end and (text[at] != byte or text[at + 1] == byte):
                    text[used] = text[at]
                    at += 2 if text[at] == byte else 1
                    used += 1
                if at >= end:
                    raise NewickError(start, "this quote is never closed")
                start, at = start + 1, at + 1
            else:
                while at < end and not ENDS_NAME[text[at]]:
                    at += 1
                used = at
            if used - start > MAX_FIELD:
                raise NewickError(start, "this name is longer than 1 MiB")
            name[current] = trimmed(&text[0], start, used, False)
    if opened >= 0:
        raise NewickError(offset[opened], "unbalanced brackets: this ( is never closed")
    return tuple(array[:count] for array in arrays[:4])


def children_first(const i32[::1] parent):
    """An order of the nodes with every child before its parent. Nodes on a cycle are left out."""
    cdef Py_ssize_t nodes = parent.shape[0], node, count = 0
    cdef i32[::1] waiting = np.zeros(nodes, np.int32)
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
                waiting[at], order[count], at = -1, at, parent[at]
                count += 1
                if at >= 0:
                    waiting[at] -= 1
    return result[:count]


def longest_paths(const i32[::1] parent, const double[::1] length, Py_ssize_t leaves):
    """Each inner node's longest path down to a leaf. Children are numbered before parents."""
    result = np.full(parent.shape[0] - leaves, -INFINITY)
    cdef double[::1] height = result
    cdef Py_ssize_t node
    cdef double below
    for node in range(parent.shape[0]):
        if parent[node] >= 0:
            below = height[node - leaves] if node >= leaves else 0
            height[parent[node] - leaves] = max(height[parent[node] - leaves], below + length[node])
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
        top[inner] = top[parent[leaves + inner] - leaves] if joins_parent[inner] else inner
    return result
