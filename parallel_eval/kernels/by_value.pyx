"""Counts pairs of small integers by their values, before any label has a code."""

import numpy as np

from libc.stdint cimport uint16_t as u16
from libc.string cimport memset

from parallel_eval.kernels.native cimport *

# A second fused type, so that the two columns' types can differ.
ctypedef fused other_integer:
    i32
    i64

cdef enum:
    BATCH = 512  # pairs whose places are worked out, and checked, before any is counted

cdef extern from "by_value.h" nogil:
    bint add_axis_32 "pe_add_axis_32"(u32* offsets, const i32* values, Py_ssize_t count, i32 first, u32 size)
    bint add_axis_64 "pe_add_axis_64"(u32* offsets, const i64* values, Py_ssize_t count, i64 first, u32 size)


def count_values(const integer[::1] clusters, const other_integer[::1] classes, u16[:, ::1] table,
                 i64 first_cluster, i64 first_class, u32[::1] wrapped):
    """Counts pairs in a window whose corner is (first_cluster, first_class), until a batch falls outside it.

    The counts have 16 bits, so that the table fits the cache. Each time that one wraps round, its offset is listed
    in `wrapped`, which needs room for one a pair. Returns the number of pairs taken, and that of those offsets.
    """
    cdef u32 offsets[BATCH]
    cdef u32 rows = table.shape[0], columns = table.shape[1]
    cdef u32* next_wrapped = &wrapped[0]
    cdef Py_ssize_t done = 0, length
    cdef integer top = <integer>first_cluster
    cdef other_integer left = <other_integer>first_class
    if rows == 0 or not window_fits(top, first_cluster, rows) or not window_fits(left, first_class, columns):
        return 0, 0
    with nogil:
        while done < clusters.shape[0]:
            length = min(<Py_ssize_t>BATCH, clusters.shape[0] - done)
            memset(offsets, 0, sizeof(offsets))
            if add_axis(offsets, &clusters[done], length, top, rows):
                break
            if add_axis(offsets, &classes[done], length, left, columns):
                break
            done += length
            next_wrapped = increment_all(&table[0, 0], offsets, length, next_wrapped, &clusters[done], &classes[done])
    return done, next_wrapped - &wrapped[0]


cdef inline bint add_axis(u32* offsets, const integer* values, Py_ssize_t count, integer first,
                          u32 size) noexcept nogil:
    if integer is i32:
        return add_axis_32(offsets, values, count, first, size)
    else:
        return add_axis_64(offsets, values, count, first, size)


cdef inline bint window_fits(integer narrowed, i64 first, i64 length) noexcept:
    """Whether `length` values from `first` on all fit the type of `narrowed`, which is `first` cast to it."""
    cdef i64 last = first + (length - 1)
    return narrowed == first and <integer>last == last


cdef inline u32* increment_all(u16* counts, const u32* offsets, Py_ssize_t length, u32* wrapped,
                               const integer* next_clusters, const other_integer* next_classes) noexcept nogil:
    """Meanwhile, it fetches the next batch."""
    cdef u32 group[GROUP]
    cdef Py_ssize_t i, k
    for i in range(length // GROUP):
        prefetch(next_clusters + i * GROUP)
        prefetch(next_classes + i * GROUP)
        for k in range(GROUP):
            group[k] = offsets[i * GROUP + k]
            load_now(group[k])
        for k in range(GROUP):
            wrapped = increment(counts, group[k], wrapped)
    for i in range(length - length % GROUP, length):
        wrapped = increment(counts, offsets[i], wrapped)
    return wrapped


cdef inline u32* increment(u16* counts, u32 at, u32* wrapped) noexcept nogil:
    counts[at] += 1
    if unlikely(counts[at] == 0):
        wrapped[0] = at
        return wrapped + 1
    return wrapped


def counted_values(const u16[:, ::1] table, Py_ssize_t first_row, Py_ssize_t stop_row):
    """The (row, column, count) arrays of the cells that are not zero, in a range of rows of count_values' table."""
    result = np.empty((3, (stop_row - first_row) * table.shape[1] + 1), np.int64)
    cdef i64[:, ::1] out = result
    cdef i64* rows = &out[0, 0]
    cdef i64* columns = &out[1, 0]
    cdef i64* counts = &out[2, 0]
    cdef Py_ssize_t row, column, found = 0
    cdef i64 count
    with nogil:
        for row in range(first_row, stop_row):
            for column in range(table.shape[1]):
                count = table[row, column]
                # Written always and kept only if not zero: empty and filled cells are too mixed to branch on.
                rows[found] = row
                columns[found] = column
                counts[found] = count
                found += count != 0
    return result[:, :found]
